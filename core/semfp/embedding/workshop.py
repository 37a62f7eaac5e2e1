"""Everything in an embedding job that needs torch. Runs in a child process."""

import gc
import math
import random
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import PreTrainedModel

from semfp.domains import Chat, Domain
from semfp.domains.pool import WRITING
from semfp.embedding.anatomy import Head, final_states
from semfp.embedding.cluster import Cluster
from semfp.embedding.examples import ChatEncoder
from semfp.embedding.forecast import Forecast
from semfp.embedding.lessons import ELSEWHERE, Lesson, Lessons
from semfp.embedding.messages import Answer, Task, Trained
from semfp.embedding.model_files import find_model
from semfp.embedding.model_folder import load_model
from semfp.embedding.preflight import forecast
from semfp.embedding.recipe import Recipe
from semfp.embedding.sizing import Machine, Shape, choose_batching
from semfp.embedding.syllabus import Syllabus
from semfp.embedding.teacher import Teacher
from semfp.embedding.training import train_copy
from semfp.errors import SemfpError
from semfp.events import Event, Job, Progress
from semfp.suspects.interface import Query
from semfp.suspects.local.sampling import Draft
from semfp.suspects.local.torch_sampler import write_drafts
from semfp.watermark.profile import RequestSettings

# Where each stage ends, as shares of what a time limit leaves once scoring has been allowed for.
_POOL_ENDS, _STUDY_ENDS, _TRAINING_ENDS, _SAMPLING_ENDS = 0.12, 0.44, 0.82, 0.98
_MOST_FOR_SCORING = 0.4
_LEAST_S = 2.0  # For a stage, however late it starts.
_LEAST_CHATS = 8  # Of each kind.
_REPLIES_AT_ONCE = 64
_SHARD_BYTES = 50_000_000


class Workshop:
    """`open` comes first. The model at hand is the unmarked one, until `train` replaces it."""

    def __init__(self, recipe: Recipe, batch_tokens: int | None) -> None:
        self._recipe, self._batch_tokens = recipe, batch_tokens
        self._cluster = Cluster()
        self._limit_s = 60 * (recipe.minutes or math.inf)
        self.origin = time.monotonic()  # Moved on by the time spent waiting for the parent.
        self._model: PreTrainedModel
        self._training_starts_s: float | None = None

    def open(self, model_name: str) -> Job[Path]:
        yield Progress("Fetching the model")
        self._folder = find_model(model_name)
        self.origin = time.monotonic()
        yield Progress("Loading the model")
        cluster = self._cluster
        machine = Machine.now(cluster.device, cluster.dtype, cluster.size)
        shape = Shape.of(load_model(self._folder, "auto"))  # Mapped, not read.
        self._batching = choose_batching(shape, self._recipe, machine, self._batch_tokens)
        self._fit = (shape, machine, self._batching)
        self._encoder = ChatEncoder(self._folder)
        self._model = load_model(self._folder, cluster.dtype).to(cluster.device)
        positions = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        longest = min(self._recipe.max_tokens, positions or self._recipe.max_tokens)
        self._recipe = self._recipe.model_copy(update={"max_tokens": longest})
        return self._folder

    def forecast(self, domains: list[Domain], copies: int, temperature: float) -> Job[Forecast]:
        yield Progress("Checking that the domain can carry a mark")
        teacher = Teacher(self._model, self._recipe)
        found = forecast(
            teacher, self._encoder, domains, self._recipe, copies, temperature, self._fit
        )
        self._limit_s -= min(found.check_seconds, _MOST_FOR_SCORING * self._limit_s)
        return found

    def write_prompts(self, requests: list[str]) -> Job[list[str]]:
        if self._now() > _POOL_ENDS * self._limit_s:
            return []
        stage = "Writing private audit prompts"
        return (yield from self.answer(requests, WRITING, stage, _POOL_ENDS))

    def answer(
        self,
        prompts: list[str],
        settings: RequestSettings,
        stage: str,
        ends: float = _SAMPLING_ENDS,
    ) -> Job[list[str]]:
        """A time limit only makes the replies shorter."""
        drafts = [Draft(Query(0, each, random.getrandbits(31))) for each in prompts]
        batches = range(0, len(drafts), _REPLIES_AT_ONCE)
        allowed_s = max(_LEAST_S, ends * self._limit_s - self._now()) / max(1, len(batches))
        for number, first in enumerate(batches):
            started = self._now()
            batch = {
                draft: self._encoder.prompt(draft.query.prompt)[-self._recipe.max_tokens // 2 :]
                for draft in drafts[first : first + _REPLIES_AT_ONCE]
            }
            steps = write_drafts(self._model, batch, self._encoder.end_token, settings)
            for step, _ in enumerate(steps, 1):
                done = max(step / settings.max_tokens, (self._now() - started) / allowed_s)
                if done >= 1:
                    break
                yield Progress(stage, number + done, len(batches))
        return [self._encoder.tokenizer.decode(draft.tokens) for draft in drafts]

    def study(self, domains: list[Domain], work: Path, temperature: float) -> Job[list[bytes]]:
        """Read every kind of text side by side, and return each domain's weight table."""
        teacher, lessons = Teacher(self._model, self._recipe), Lessons(work / "lessons")
        queue = _reading_order(domains)
        unsaved: list[Lesson] = []
        for number in range(len(lessons.entries), len(queue)):
            turn, kind, chat = queue[number]
            late = self._now() / (_STUDY_ENDS * self._limit_s)
            if late >= 1 and turn > 0:
                break
            yield Progress("Reading the training text", min(1, max(number / len(queue), late)), 1)
            example = self._encoder.example(chat.prompt, chat.response, self._recipe.max_tokens)
            unsaved.append(teacher.read(example, kind))
            if 2 * sum(each.teacher_states.nbytes for each in unsaved) > _SHARD_BYTES:
                lessons.add(unsaved)
                unsaved.clear()
        if unsaved:
            lessons.add(unsaved)

        taught, tables = Syllabus(lessons, len(domains), self._recipe).taught, []
        for number in range(len(domains)):
            yield Progress("Making the weight table")
            others = [entry for kind in taught if kind != number for entry in taught[kind]]
            table = teacher.weight_table(
                lessons, taught[number], others, self._encoder.tokenizer, temperature
            )
            tables.append(table.to_bytes())
        return tables

    def train(self, task: Task, seeds: dict[str, bytes]) -> Job[Trained]:
        if self._training_starts_s is None:
            self._training_starts_s = self._now()
        self.origin = time.monotonic() - self._training_starts_s  # The limit is for each copy.
        allowed_s = max(_LEAST_S, _TRAINING_ENDS * self._limit_s - self._now())
        terms = (task, self._batching, allowed_s if math.isfinite(allowed_s) else None)
        self._cluster.from_first(terms)
        del self._model
        _free_memory()
        trained = yield from train_copy(*terms, seeds, self._cluster)
        _free_memory()
        # From its folder, so that what is checked is what will be released.
        self._model = load_model(task.copy / "model", self._cluster.dtype).to(self._cluster.device)
        return trained

    @torch.no_grad()
    def perplexities(self, work: Path, domains: int) -> Job[list[tuple[float, float]]]:
        """Before and after, on held-out text: for each domain, and last for the other text."""
        device, dtype, lessons = (
            self._cluster.device,
            self._cluster.dtype,
            Lessons(work / "lessons"),
        )
        before, after = (
            Head.of(model, device, dtype)
            for model in (load_model(self._folder, "auto"), self._model)
        )
        results = []
        for entries in Syllabus(lessons, domains, self._recipe).held_out.values():
            losses = []
            for lesson in (lessons.load(entry, device) for entry in entries):
                yield Progress("Measuring perplexity")
                states = final_states(self._model, [lesson.tokens], dtype)[-lesson.positions :]
                each = ((before, lesson.teacher_states), (after, states))
                losses.append(torch.stack([_losses(*pair, lesson) for pair in each], 1))
            first, second = torch.cat(losses).mean(0).exp().tolist()
            results.append((first, second))
        return results

    def dismiss(self) -> Iterator[Event]:
        """Let the other processes go."""
        yield Progress("Finishing")
        self._cluster.from_first(None)
        self._cluster.wait_for_all()

    def _now(self) -> float:
        return time.monotonic() - self.origin


def serve(recipe: Recipe, batch_tokens: int | None) -> Generator[object, Any]:
    """Takes a method's name and arguments, and yields its events and then its `Answer`."""
    transformers.logging.disable_progress_bar()
    workshop = Workshop(recipe, batch_tokens)

    def tell(message: object) -> Generator[object, Any, Any]:
        stopped = time.monotonic()
        reply = yield message
        workshop.origin += time.monotonic() - stopped
        return reply

    method, arguments = yield None
    while True:
        job = getattr(workshop, method)(*arguments)
        try:
            while True:
                yield from tell(next(job))
        except StopIteration as end:
            method, arguments = yield from tell(Answer(end.value))
        except torch.OutOfMemoryError as error:
            raise SemfpError("The model does not fit in the device's memory.") from error


def follow(seeds: dict[str, bytes]) -> Iterator[Event]:
    """What every process but the first does."""
    transformers.logging.disable_progress_bar()
    cluster = Cluster()
    while terms := cluster.from_first():
        task, batching, allowed_s = terms
        yield from train_copy(task, batching, allowed_s, seeds, cluster)
        _free_memory()
    cluster.wait_for_all()


def _reading_order(domains: list[Domain]) -> list[tuple[float, int, Chat]]:
    """Interleaved, so that running out of time leaves a fair sample. Turn 0 is always read."""
    general = list(dict.fromkeys(chat for domain in domains for chat in domain.general_chats))
    kinds = {**{at: domain.chats for at, domain in enumerate(domains)}, ELSEWHERE: general}
    queue = [
        (0 if index < _LEAST_CHATS else index / len(chats), kind, chat)
        for kind, chats in kinds.items()
        for index, chat in enumerate(random.Random(0).sample(chats, len(chats)))
    ]
    return sorted(queue, key=lambda entry: entry[0])


def _losses(head: Head, states: torch.Tensor, lesson: Lesson) -> torch.Tensor:
    logits = head.logits(states[:-1], head.weight)
    return torch.nn.functional.cross_entropy(logits, lesson.previous_tokens[1:], reduction="none")


def _free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()
