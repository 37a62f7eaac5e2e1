"""Continuous batching: many replies grow at once, and a finished one hands on its slot."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semfp.events import Progress
from semfp.suspects.interface import Query, Reply
from semfp.suspects.local.llama import Context, Model, Span, common_length
from semfp.suspects.local.sampling import (
    FIRST_SLOTS,
    MAX_SLOTS,
    Draft,
    too_long,
    unnormalised_probabilities,
)
from semfp.suspects.local.serving import Serving
from semfp.watermark.profile import RequestSettings

_MEASURED_PROMPTS = 32
_PROMPT_TOKENS_PER_BATCH = 512


@dataclass
class _Slot:
    index: int  # Of its query.
    draft: Draft
    position: int
    unread: list[int]


def sample_replies(
    path: Path, queries: Sequence[Query], settings: RequestSettings, serving: Serving, repack: bool
) -> Iterator[Reply | Progress | None]:
    batcher = _Batcher(Model(path, repack=repack), queries, settings, serving)
    yield None
    yield Progress("Asking the model")
    yield from batcher.replies()


class _Batcher:
    def __init__(
        self, model: Model, queries: Sequence[Query], settings: RequestSettings, serving: Serving
    ) -> None:
        self._model, self._queries, self._settings = model, queries, settings
        self._serving = serving
        first, second = self._tokens("A"), self._tokens("B")
        self._prefix = first[: common_length(first, second)]  # The template's opening.
        # Only a few prompts are tokenised now, so that a long list does not delay the start.
        longest = heapq.nlargest(_MEASURED_PROMPTS, queries, lambda q: len(q.prompt.encode()))
        measured = max(len(self._tokens(query.prompt)) for query in longest)
        self._longest_prompt = min(measured * 5 // 4, model.context_tokens)
        cells_each = self._longest_prompt + settings.max_tokens
        self._slot_count = max(1, min(MAX_SLOTS, len(queries), model.spare_cells // cells_each - 1))
        self._context = Context(
            model,
            sequences=self._slot_count + 1,  # The last one holds the prefix.
            cells=cells_each,
            batch_tokens=self._longest_prompt + _PROMPT_TOKENS_PER_BATCH + self._slot_count,
            outputs=self._slot_count + 1,
        )
        self._context.warm_up()
        if self._prefix:
            self._context.decode([Span(self._slot_count, 0, self._prefix, 1)])
        self._slots: dict[int, _Slot] = {}

    def replies(self) -> Iterator[Reply]:
        for index, query in enumerate(self._queries):
            tokens = self._tokens(query.prompt)
            if not 0 < len(tokens) <= self._longest_prompt:
                yield too_long(query)
                continue
            while not self._has_room(index):
                yield from self._step()
            self._admit(index, tokens)
        while self._slots:
            yield from self._step()

    def _tokens(self, prompt: str) -> list[int]:
        serving = self._serving
        opening = self._model.prompt_tokens(prompt + serving.after_prompt, serving.system_prompt)
        return opening + self._model.tokenize(serving.prefill)

    def _draw(self, slot: _Slot, logits: NDArray[np.float32]) -> int:
        if self._serving.bias:
            self._serving.bias(slot.unread[-1], logits)
        if (temperature := self._serving.temperature) == 0:
            return int(logits.argmax())
        temperature = temperature or self._settings.temperature
        return slot.draft.draw(unnormalised_probabilities(logits, temperature))

    def _has_room(self, index: int) -> bool:
        """The batch widens only as the earliest replies end, since the curve waits for them."""
        earliest = min((slot.index for slot in self._slots.values()), default=index)
        widening = self._serving.widening
        if math.isfinite(widening) and index - earliest >= FIRST_SLOTS + widening * earliest:
            return False
        unread = sum(len(slot.unread) for slot in self._slots.values())
        return len(self._slots) < self._slot_count and unread <= _PROMPT_TOKENS_PER_BATCH

    def _admit(self, index: int, tokens: list[int]) -> None:
        shared = len(self._prefix) if tokens[:-1][: len(self._prefix)] == self._prefix else 0
        sequence = self._first_free()
        if shared:
            self._context.copy(self._slot_count, sequence)
        self._slots[sequence] = _Slot(index, Draft(self._queries[index]), shared, tokens[shared:])

    def _first_free(self) -> int:
        return next(sequence for sequence in count() if sequence not in self._slots)

    def _close_gaps(self) -> None:
        """llama.cpp runs only consecutive sequences together."""
        while (free := self._first_free()) < (last := max(self._slots)):
            self._context.copy(last, free)
            self._context.forget(last)
            self._slots[free] = self._slots.pop(last)

    def _step(self) -> Iterator[Reply]:
        self._close_gaps()
        active = sorted(self._slots.items())
        spans = [Span(sequence, slot.position, slot.unread, 1) for sequence, slot in active]
        for logits, (sequence, slot) in zip(self._context.decode(spans), active, strict=True):
            draft = slot.draft
            token = self._draw(slot, logits)
            finished = self._model.ends_reply(token)
            if not finished:
                slot.position += len(slot.unread)
                slot.unread = [token]
                draft.tokens.append(token)
            if finished or len(draft.tokens) >= self._settings.max_tokens:
                del self._slots[sequence]
                self._context.forget(sequence)
                yield draft.reply(self._model.detokenize(draft.tokens), finished=finished)
