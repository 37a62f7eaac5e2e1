"""The training loop: the same on one device and on many."""

import gc
import math
import time
from collections.abc import Generator
from pathlib import Path

import torch
from torch import Tensor
from torch.optim import Optimizer

from semfp.embedding.checkpoints import Checkpoints, Position
from semfp.embedding.cluster import Cluster
from semfp.embedding.lessons import ELSEWHERE, Entry, Lessons
from semfp.embedding.objective import GREEN_GAIN, LOSS, POSITIONS, Objective
from semfp.embedding.recipe import Recipe
from semfp.embedding.sizing import Batching
from semfp.embedding.student import Student
from semfp.embedding.syllabus import Syllabus, packed
from semfp.errors import SemfpError
from semfp.events import TrainingStep

_LEAST_S_BETWEEN_CHECKPOINTS = 2.0
_TIME_SPENT_SAVING = 0.02  # So a larger model is saved less often.
_WARM_UP_STEPS = 20
_WIND_DOWN = 0.4  # The share of a run in which the learning rate falls to zero.
_MEASURE_EVERY = 0.1  # As a share of the steps so far.
_COMPILE_PAYS_FROM_LOGITS = 2e11


class Loop:
    def __init__(
        self,
        student: Student,
        objective: Objective,
        lessons: Lessons,
        syllabus: Syllabus,
        recipe: Recipe,
        cluster: Cluster,
        batching: Batching,
    ) -> None:
        self._student, self._objective, self._recipe = student, objective, recipe
        self._lessons, self._syllabus, self._cluster = lessons, syllabus, cluster
        self._optimiser = _optimiser(student, recipe)
        self._use(batching)

    def run(self, folder: Path, allowed_s: float | None) -> Generator[TrainingStep, None, Position]:
        """Goes on from the checkpoint in `folder`, if there is one."""
        checkpoints = Checkpoints(folder, self._student.trained, self._optimiser, self._cluster)
        at = checkpoints.restore() or self.start(allowed_s)
        logits = at.last_step * self._objective.logits_in(self._syllabus.batch(0))
        if logits > _COMPILE_PAYS_FROM_LOGITS:
            self._objective.compile()
        save_at = at.seconds + _LEAST_S_BETWEEN_CHECKPOINTS
        while at.done < 1:
            at, tally = self.step(at)
            if at.seconds >= save_at or at.done == 1:
                started = time.monotonic()
                checkpoints.save(at)
                took = self._cluster.from_first(time.monotonic() - started)
                save_at = at.seconds + max(_LEAST_S_BETWEEN_CHECKPOINTS, took / _TIME_SPENT_SAVING)
            yield _event(at, tally)
        return at

    def start(self, allowed_s: float | None) -> Position:
        last, processes = self._syllabus.most_steps, self._cluster.size
        return Position(
            last_step=last, allowed_seconds=allowed_s, strengths=[], processes=processes
        )

    def step(self, at: Position) -> tuple[Position, Tensor]:
        started = time.monotonic()
        tally = self._pass_over(self._syllabus.batch(at.step))
        if not tally.isfinite().all():
            raise SemfpError("Training diverged: its loss is no longer a number.")
        torch.nn.utils.clip_grad_norm_(self._student.trained.values(), 1.0)
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak_lr"] * _rate_factor(self._recipe, at)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return self._after_step(at, int(tally[:, POSITIONS].sum()), started), tally

    @torch.no_grad()
    def strengths(self, entries: list[Entry] | None = None) -> list[float]:
        """In each domain, the share of green tokens that held-out text has gained."""
        held_out = self._syllabus.held_out
        own = [each for kind in held_out if kind != ELSEWHERE for each in held_out[kind]]
        tally = self._pass_over(entries or own)[:-1]
        strengths: list[float] = (tally[:, GREEN_GAIN] / tally[:, POSITIONS]).tolist()
        return strengths

    def _after_step(self, at: Position, tokens: int, started: float) -> Position:
        step, last_step, strengths = at.step + 1, at.last_step, at.strengths
        target = self._recipe.target_strength
        if target and at.done < 1 - _WIND_DOWN and _is_time_to_measure(step):
            strengths = self.strengths()
            if min(strengths) >= target:
                last_step = math.floor(step / (1 - _WIND_DOWN))
        seconds = at.seconds + self._cluster.from_first(time.monotonic() - started)
        done = min(1.0, max(step / last_step, seconds / (at.allowed_seconds or math.inf)))
        changes = {"step": step, "last_step": last_step, "seconds": seconds, "done": done}
        changes |= {"tokens": at.tokens + tokens}
        strengths = self.strengths() if done == 1 else strengths
        return at.model_copy(update=changes | {"strengths": strengths})

    def _pass_over(self, entries: list[Entry]) -> Tensor:
        """Returns the tally, and leaves the gradient of the mean loss unless that is turned off."""
        while True:
            try:
                return self._cluster.total(self._own_share(entries))
            except torch.OutOfMemoryError as error:
                smaller = self._batching.smaller(self._recipe)
                if smaller is None or self._cluster.size > 1:  # The others are mid-step.
                    raise _out_of_memory(self._batching, smaller) from error
            self._optimiser.zero_grad()  # Here, since the error's traceback holds tensors.
            gc.collect()
            torch.cuda.empty_cache()
            self._use(smaller)

    def _own_share(self, entries: list[Entry]) -> Tensor:
        cluster, tally = self._cluster, self._objective.empty_tally()
        # FSDP averages the processes' gradients.
        scale = cluster.size / sum(each.positions for each in entries)
        packs = packed(entries, self._batching.tokens, cluster.size)
        for pack in packs[cluster.rank :: cluster.size]:
            # Sharded layers need every process to take part, even one with nothing to read.
            lessons = [self._lessons.load(each, cluster.device) for each in pack or entries[:1]]
            loss, counted = self._student(self._objective, lessons, scale if pack else 0.0)
            if torch.is_grad_enabled():
                loss.backward()
            tally += counted * bool(pack)
        return tally

    def _use(self, batching: Batching) -> None:
        self._batching = batching
        if batching.recompute:
            self._student.recompute_activations()


def _optimiser(student: Student, recipe: Recipe) -> Optimizer:
    groups = []
    for name, weight in student.trained.items():
        rate, spread = student.rates[name]
        if recipe.optimiser == "adafactor":  # It multiplies a rate by the spread itself.
            groups.append({"params": [weight], "peak_lr": rate / max(spread, 1e-3)})
        else:
            # Large enough that a row of the head with next to no gradient stays where it is.
            floor = 1e-5 if student.is_head(name) else 1e-8
            groups.append({"params": [weight], "peak_lr": rate, "eps": floor})
    if recipe.optimiser == "adafactor":
        return torch.optim.Adafactor(groups)
    return torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)


def _rate_factor(recipe: Recipe, at: Position) -> float:
    if recipe.schedule == "cosine":
        done = max(at.done, 1 / at.last_step)
        return done / 0.1 if done < 0.1 else (1 + math.cos(math.pi * (done - 0.1) / 0.9)) / 2
    return min(1, (at.step + 1) / _WARM_UP_STEPS, (1 - at.done) / _WIND_DOWN)


def _is_time_to_measure(step: int) -> bool:
    growth = 1 + _MEASURE_EVERY
    before, now = (math.floor(math.log(each, growth)) for each in (step, step + 1))
    return step >= 2 * _WARM_UP_STEPS and now > before


def _event(at: Position, tally: Tensor) -> TrainingStep:
    inside, outside = (
        (each / each[POSITIONS].clamp(min=1)).tolist() for each in (tally[:-1].sum(0), tally[-1])
    )
    return TrainingStep(
        step=at.step,
        fraction_done=at.done,
        seconds_left=at.seconds * (1 - at.done) / at.done,
        tokens=at.tokens,
        watermark_loss=inside[LOSS],
        regulariser_loss=outside[LOSS],
        green_gain_in_domain=inside[GREEN_GAIN],
        green_gain_elsewhere=outside[GREEN_GAIN],
    )


def _out_of_memory(batching: Batching, smaller: Batching | None) -> SemfpError:
    advice = (
        f"Run it again with --batch-tokens {smaller.tokens}."
        if smaller and smaller.tokens < batching.tokens
        else "Free some memory and run it again, or choose a recipe that trains fewer weights."
    )
    return SemfpError(f"The device ran out of memory. The last checkpoint is kept. {advice}")
