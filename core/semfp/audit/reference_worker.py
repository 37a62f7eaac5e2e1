"""Runs the unmarked model over a suspect's replies. Runs in a child process."""

from collections.abc import Generator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semfp.suspects.local.llama import Context, Model, Span, common_length
from semfp.suspects.local.sampling import unnormalised_probabilities
from semfp.watermark.colours import pack
from semfp.watermark.reading import MAX_SCORED_TOKENS
from semfp.watermark.table import UNIT, PairAmounts

_MAX_PROMPT_TOKENS = 1024
_CHUNK_TOKENS = 256
_LEAST_PROBABILITY = 1 / 256  # Smaller ones add much to the evidence file and little to the test.

# A prompt, its reply's tokens, and which of the reply's pairs count.
Request = tuple[str, NDArray[np.int64], NDArray[np.bool_]]


def expected_pairs(
    path: Path, temperature: float, repack: bool
) -> Generator[PairAmounts | None, Request]:
    """Answers each request with how often the unmarked model would have written each pair."""
    model = Model(path, repack=repack)
    context = Context(
        model,
        sequences=1,
        cells=_MAX_PROMPT_TOKENS + MAX_SCORED_TOKENS,
        batch_tokens=_MAX_PROMPT_TOKENS + _CHUNK_TOKENS,
        outputs=_CHUNK_TOKENS,
    )
    context.warm_up()
    cached: list[int] = []
    answer = None
    while True:
        prompt, reply, counted = yield answer
        if not len(counted):  # Nothing would be decoded, so the cache must not be said to hold it.
            answer = PairAmounts.total([])
            continue
        prompt_tokens = model.prompt_tokens(prompt)[-_MAX_PROMPT_TOKENS:]
        position = common_length(cached, prompt_tokens)  # The template's opening, usually.
        context.forget(0, position)
        unread, cached, parts = prompt_tokens[position:], prompt_tokens, []
        for start in range(0, len(counted), _CHUNK_TOKENS):
            previous = reply[:-1][start : start + _CHUNK_TOKENS]
            span = Span(0, position, [*unread, *previous.tolist()], len(previous))
            logits = context.decode([span])
            position, unread = position + len(span.tokens), []
            for row in np.flatnonzero(counted[start : start + _CHUNK_TOKENS]):
                masses = unnormalised_probabilities(logits[row], temperature)
                total = masses.sum()
                tokens = np.flatnonzero(masses >= total * _LEAST_PROBABILITY)
                amounts = np.rint(masses[tokens] * (UNIT / total)).astype(np.int64)
                parts.append(PairAmounts(pack(previous[row], tokens), amounts))
        answer = PairAmounts.total(parts)
