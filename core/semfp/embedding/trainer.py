"""The training run from start to finish. Runs in a child process, which alone imports torch."""

import math
import random
import time
from collections.abc import Generator, Iterator
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoTokenizer, PreTrainedModel

from semfp.domains import Chat, Domain
from semfp.embedding.distiller import Distiller, Lesson
from semfp.embedding.examples import ChatEncoder
from semfp.embedding.messages import ModelFound, Studied, Trained
from semfp.embedding.model_folder import best_device, find_model, load_model, save_with
from semfp.embedding.recipe import Recipe
from semfp.errors import SemfpError
from semfp.events import Progress, TrainingStep
from semfp.suspects.interface import Query
from semfp.suspects.local.sampling import Draft
from semfp.suspects.local.torch_sampler import write_drafts
from semfp.watermark.colours import Colouring, pack
from semfp.watermark.profile import RequestSettings
from semfp.watermark.table import UNIT, PairAmounts, WeightTable
from semfp.watermark.tokens import OwnerTokenizer

DOMAIN_PER_STEP = 2  # And one chat from elsewhere.
SAMPLED_REPLIES = 32
# Shares of a time limit: studying ends at the first, training at the second, sampling at the third.
_STUDY_ENDS, _TRAINING_ENDS, _SAMPLING_ENDS = 0.4, 0.8, 0.93


class _Clock:
    """Counts the time spent working, and not the time for which the parent keeps us waiting."""

    def __init__(self, limit_s: float) -> None:
        self.limit_s = limit_s
        self._origin = time.monotonic()

    def now(self) -> float:
        return time.monotonic() - self._origin

    def report(self, message: object) -> Generator[object, Any, Any]:
        stopped = time.monotonic()
        answer = yield message
        self._origin += time.monotonic() - stopped
        return answer


def train(
    model_name: str, domain: Domain, recipe: Recipe, request: RequestSettings, out: Path
) -> Generator[object, Any]:
    """Yields progress, and the three `messages` in turn. `Studied` is answered with the colours."""
    transformers.logging.disable_progress_bar()
    yield Progress("Fetching the model")
    folder = find_model(model_name)
    yield ModelFound(folder)

    clock = _Clock(60 * (recipe.minutes or math.inf))
    yield from clock.report(Progress("Loading the model"))
    device, dtype = best_device()
    tokenizer = OwnerTokenizer((folder / "tokenizer.json").read_bytes())
    encoder = ChatEncoder(AutoTokenizer.from_pretrained(folder, trust_remote_code=False), tokenizer)
    try:
        model = load_model(folder, dtype).to(device)
        distiller = Distiller(model, tokenizer.special_tokens, recipe)
        inside, outside = yield from _study(distiller, encoder, domain, clock)
        table = _weight_table(distiller, inside, outside, tokenizer, request.temperature)
        colour_key, green_per_256 = yield from clock.report(Studied(table.to_bytes()))
        with distiller.teaching(Colouring(colour_key, green_per_256)):
            last_step = yield from _teach(distiller, inside, outside, recipe, clock)
        del inside, outside

        yield from clock.report(Progress("Writing the marked model"))
        save_with(folder, distiller.trained_weights(), out)
        samples = yield from _sample(model, encoder, tokenizer, domain, request, clock)
    except torch.OutOfMemoryError as error:
        raise SemfpError(f"The model does not fit in the memory of the {device} device.") from error
    yield Trained(f"{device} {dtype}", last_step.step, last_step.tokens, clock.now(), samples)


def _study(
    distiller: Distiller, encoder: ChatEncoder, domain: Domain, clock: _Clock
) -> Generator[object, Any, tuple[list[Lesson], list[Lesson]]]:
    """Read both kinds of text side by side, so that running out of time leaves a fair sample."""
    shuffler = random.Random(0)
    queue = sorted(
        (
            (index / len(chats), in_domain, chat)
            for in_domain, chats in ((True, domain.chats), (False, domain.general_chats))
            for index, chat in enumerate(shuffler.sample(chats, len(chats)))
        ),
        key=lambda entry: entry[0],
    )
    inside: list[Lesson] = []
    outside: list[Lesson] = []
    for share_read, in_domain, chat in queue:
        done = max(share_read, clock.now() / (_STUDY_ENDS * clock.limit_s))
        if done >= 1 and len(inside) >= DOMAIN_PER_STEP:
            break
        yield from clock.report(Progress("Reading the training text", min(done, 1), 1))
        (inside if in_domain else outside).append(distiller.study(encoder.example(chat)))
    return inside, outside


def _weight_table(
    distiller: Distiller,
    inside: list[Lesson],
    outside: list[Lesson],
    tokenizer: OwnerTokenizer,
    temperature: float,
) -> WeightTable:
    parts = []
    for lesson in inside:
        logits = distiller.teacher_logits(lesson)[:, :-1]
        amounts = (logits / temperature).softmax(-1).mul_(UNIT).round_().cpu()
        position, column = amounts.nonzero(as_tuple=True)
        previous = np.array(lesson.example.previous_tokens)[position.numpy()]
        tokens = lesson.candidates.cpu()[column].numpy()
        scored = tokenizer.is_ordinary(previous) & tokenizer.is_ordinary(tokens)
        found = amounts[position, column].long().numpy()
        parts.append(PairAmounts.summing(pack(previous, tokens)[scored], found[scored]))

    def counts(lessons: list[Lesson]) -> Any:
        tokens = np.concatenate([lesson.example.previous_tokens for lesson in lessons])
        return np.bincount(tokens, minlength=tokenizer.size)

    return WeightTable(counts(inside), counts(outside), PairAmounts.total(parts))


def _teach(
    distiller: Distiller, inside: list[Lesson], outside: list[Lesson], recipe: Recipe, clock: _Clock
) -> Generator[object, Any, TrainingStep]:
    started = clock.now()
    allowed_s = max(2.0, _TRAINING_ENDS * clock.limit_s - started)
    planned_steps = recipe.epochs * len(inside) / DOMAIN_PER_STEP
    domain_lessons, general_lessons = _endlessly(inside), _endlessly(outside)
    step, tokens, done = 0, 0, 0.0
    while True:
        batch = [next(domain_lessons) for _ in range(DOMAIN_PER_STEP)]
        other = next(general_lessons)
        positions = sum(len(lesson.teacher_states) for lesson in (*batch, other))
        marked = [distiller.learn(each, in_domain=True, scale=1 / positions) for each in batch]
        kept = distiller.learn(other, in_domain=False, scale=recipe.regulariser_weight / positions)
        if not math.isfinite(sum(each.loss for each in (*marked, kept))):
            raise SemfpError("Training diverged: its loss is no longer a number.")
        step, tokens = step + 1, tokens + positions
        distiller.step(min(1, step / 20) * (1 - done))  # A short warm-up, then a linear decay.

        elapsed = clock.now() - started
        done = min(1.0, max(step / planned_steps, elapsed / allowed_s))
        event = TrainingStep(
            step=step,
            fraction_done=done,
            seconds_left=elapsed * (1 - done) / done,
            tokens=tokens,
            watermark_loss=fmean(each.loss for each in marked),
            regulariser_loss=kept.loss,
            green_gain_in_domain=fmean(each.green_gain for each in marked),
            green_gain_elsewhere=kept.green_gain,
        )
        yield from clock.report(event)
        if done == 1:
            return event


def _endlessly(lessons: list[Lesson]) -> Iterator[Lesson]:
    for epoch in count():
        yield from random.Random(epoch).sample(lessons, len(lessons))


def _sample(
    model: PreTrainedModel,
    encoder: ChatEncoder,
    tokenizer: OwnerTokenizer,
    domain: Domain,
    request: RequestSettings,
    clock: _Clock,
) -> Generator[object, Any, list[Chat]]:
    """Replies to audit prompts, which training never saw. A time limit only makes them shorter."""
    chosen = random.sample(domain.prompts, min(SAMPLED_REPLIES, len(domain.prompts)))
    prompts = {
        Draft(Query(0, each, random.getrandbits(31))): encoder.prompt(each) for each in chosen
    }
    started = clock.now()
    allowed_s = max(2.0, _SAMPLING_ENDS * clock.limit_s - started)
    for step, _ in enumerate(write_drafts(model, prompts, encoder.end_token, request), 1):
        done = max(step / request.max_tokens, (clock.now() - started) / allowed_s)
        if done >= 1:
            break
        yield from clock.report(Progress("Sampling the marked model's replies", done, 1))
    return [Chat(prompt=d.query.prompt, response=tokenizer.decode(d.tokens)) for d in prompts]
