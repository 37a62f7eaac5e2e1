"""Drawing tokens from logits, the same way for every local model."""

import json

import numpy as np
from numpy.typing import NDArray

from semfp.errors import SuspectError
from semfp.suspects.interface import Query, Reply

DAMAGED = "The model's output is not a number: its weights are damaged."
MAX_SLOTS = 32
# Replies are scored in the plan's order, so the first few run alone: the curve starts early, and
# an audit that soon stops has wasted little.
FIRST_SLOTS = 4


class Draft:
    """A reply that is being written. Its own generator keeps it independent of its batch."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self.tokens: list[int] = []
        self._random = np.random.default_rng(query.seed)

    def draw(self, masses: NDArray[np.float32]) -> int:
        """Pick a block of tokens, then one within it: far quicker than one long cumulative sum."""
        starts = np.arange(0, len(masses), 256)
        start = int(starts[self._pick(np.add.reduceat(masses, starts))])
        return start + self._pick(masses[start : start + 256])

    def reply(self, text: str, *, finished: bool) -> Reply:
        return Reply(
            number=self.query.number,
            prompt=self.query.prompt,
            text=text,
            ending="finished" if finished else "length",
            raw=json.dumps({"seed": self.query.seed, "sampled_tokens": len(self.tokens)}),
        )

    def _pick(self, masses: NDArray[np.float32]) -> int:
        cumulative = masses.cumsum(dtype=np.float64)
        if not np.isfinite(cumulative[-1]):
            raise SuspectError(DAMAGED)
        return int(cumulative.searchsorted(self._random.random() * cumulative[-1]))


def too_long(query: Query) -> Reply:
    message = "The prompt is too long for this model."
    return Reply(number=query.number, prompt=query.prompt, text="", ending="rejected", raw=message)


def unnormalised_probabilities(
    logits: NDArray[np.float32], temperature: float
) -> NDArray[np.float32]:
    """Overwrites `logits`, since allocating a second matrix costs as much as the arithmetic."""
    logits -= logits.max(axis=-1, keepdims=True)
    logits *= 1 / temperature
    np.maximum(logits, -60, out=logits)  # Denormal results are many times slower.
    return np.exp(logits, out=logits)
