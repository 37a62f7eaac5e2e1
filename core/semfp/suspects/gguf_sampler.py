"""Continuous batching: many replies grow at once, and a finished one hands on its slot."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semfp.errors import SuspectError
from semfp.events import Progress
from semfp.suspects.interface import Query, Reply
from semfp.suspects.llama import Context, Model, Span, unnormalised_probabilities
from semfp.watermark.profile import RequestSettings

MAX_SLOTS = 32
# Replies are scored in the plan's order, so the first few run alone to start the curve early.
FIRST_SLOTS = 4
MAX_CELLS = 16_384


@dataclass
class _Slot:
    query: Query
    unread: list[int]
    random: np.random.Generator
    position: int = 0
    generated: list[int] = field(default_factory=list)


def sample_replies(
    path: Path, queries: Sequence[Query], settings: RequestSettings, repack: bool
) -> Iterator[Reply | Progress | None]:
    model = Model(path, repack=repack)
    waiting = deque((query, model.prompt_tokens(query.prompt)) for query in queries)
    longest_prompt = max(len(tokens) for _, tokens in waiting)
    cells_each = longest_prompt + settings.max_tokens
    slot_count = max(1, min(MAX_SLOTS, len(queries), MAX_CELLS // cells_each))
    batch_tokens = longest_prompt + 512
    context = Context(
        model,
        sequences=slot_count,
        cells=slot_count * cells_each,
        batch_tokens=batch_tokens,
        outputs=slot_count,
    )
    context.warm_up()
    yield None
    yield Progress("Asking the model")

    slots: dict[int, _Slot] = {}
    open_slots = min(FIRST_SLOTS, slot_count)
    while waiting or slots:
        room = batch_tokens - slot_count
        for sequence in range(open_slots):
            if sequence not in slots and waiting and len(waiting[0][1]) <= room:
                query, tokens = waiting.popleft()
                slots[sequence] = _Slot(query, tokens, np.random.default_rng(query.seed))
                room -= len(tokens)

        active = sorted(slots.items())
        logits = context.decode([Span(seq, slot.position, slot.unread, 1) for seq, slot in active])
        masses = unnormalised_probabilities(logits, settings.temperature)
        tokens = [_draw(row, slot.random) for row, (_, slot) in zip(masses, active, strict=True)]

        for token, (sequence, slot) in zip(tokens, active, strict=True):
            finished = model.ends_reply(token)
            if not finished:
                slot.position += len(slot.unread)
                slot.unread = [token]
                slot.generated.append(token)
            if finished or len(slot.generated) >= settings.max_tokens:
                del slots[sequence]
                context.forget(sequence)
                open_slots = min(open_slots + 3, slot_count)
                yield Reply(
                    number=slot.query.number,
                    prompt=slot.query.prompt,
                    text=model.detokenize(slot.generated),
                    ending="finished" if finished else "length",
                    raw="",
                )


def _draw(masses: NDArray[np.float32], random: np.random.Generator) -> int:
    """Pick a block of tokens, then one within it: far quicker than one long cumulative sum."""
    starts = np.arange(0, len(masses), 256)
    start = int(starts[_pick(np.add.reduceat(masses, starts), random)])
    return start + _pick(masses[start : start + 256], random)


def _pick(masses: NDArray[np.float32], random: np.random.Generator) -> int:
    cumulative = masses.cumsum(dtype=np.float64)
    if not np.isfinite(cumulative[-1]):
        raise SuspectError("The model's output is not a number: its weights are damaged.")
    return int(cumulative.searchsorted(random.random() * cumulative[-1]))
