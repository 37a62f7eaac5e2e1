"""What the unmarked model does on the training text, frozen in the profile before any colour."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from semfp.watermark.colours import Pairs, previous_of

# Probabilities and expected counts are integers in this unit, so that sums are exact anywhere.
UNIT = 1024


@dataclass(frozen=True)
class PairAmounts:
    """A sparse vector over pairs, which are sorted and distinct."""

    pairs: Pairs
    amounts: NDArray[np.int64]

    @classmethod
    def summing(cls, pairs: Pairs, amounts: NDArray[np.int64]) -> Self:
        distinct, position = np.unique(pairs, return_inverse=True)
        return cls(distinct, np.bincount(position, amounts, len(distinct)).astype(np.int64))

    @classmethod
    def total(cls, parts: list[Self]) -> Self:
        nothing = np.empty(0, np.int64)
        return cls.summing(
            np.concatenate([nothing, *(part.pairs for part in parts)]),
            np.concatenate([nothing, *(part.amounts for part in parts)]),
        )

    def where(self, keep: NDArray[np.bool_]) -> Self:
        return type(self)(self.pairs[keep], self.amounts[keep])

    def at(self, pairs: Pairs) -> NDArray[np.int64]:
        """The amounts of `pairs`, and zero for any that is absent."""
        if not len(self.pairs):
            return np.zeros(len(pairs), np.int64)
        position = self.pairs.searchsorted(pairs).clip(max=len(self.pairs) - 1)
        return np.where(self.pairs[position] == pairs, self.amounts[position], 0)


@dataclass(frozen=True)
class WeightTable:
    domain_counts: NDArray[np.int64]  # How often each token stands in the domain's training text.
    general_counts: NDArray[np.int64]  # The same for the other text.
    # For each pair, the unmarked model's probability of its token, summed over every place where
    # its previous token stands in the domain's text.
    mass: PairAmounts

    def to_bytes(self) -> bytes:
        arrays = {
            "domain_counts": self.domain_counts,
            "general_counts": self.general_counts,
            "pairs": self.mass.pairs,
            "mass": self.mass.amounts,
        }
        return safetensors.numpy.save(arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        arrays = safetensors.numpy.load(content)
        mass = PairAmounts(arrays["pairs"], arrays["mass"])
        return cls(arrays["domain_counts"], arrays["general_counts"], mass)

    def expected_after(self, previous: NDArray[np.int64]) -> PairAmounts:
        """How often the unmarked model would write each pair, given these previous tokens."""
        tokens, times = np.unique(previous, return_counts=True)
        starts, lengths = self._row_starts[tokens], self._row_lengths[tokens]
        entries = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
        amounts = self._shares[entries] * np.repeat(times, lengths)
        return PairAmounts(self.mass.pairs[entries], amounts).where(amounts > 0)

    def is_in_domain(self, tokens: NDArray[np.int64]) -> bool:
        """Whether text is more like the domain's than the other kind, by naive Bayes."""
        return bool(self._domain_log_odds[tokens].sum() > 0)

    @cached_property
    def _row_lengths(self) -> NDArray[np.int64]:
        return np.bincount(previous_of(self.mass.pairs), minlength=len(self.domain_counts))

    @cached_property
    def _row_starts(self) -> NDArray[np.int64]:
        starts: NDArray[np.int64] = self._row_lengths.cumsum() - self._row_lengths
        return starts

    @cached_property
    def _shares(self) -> NDArray[np.int64]:
        return self.mass.amounts // self.domain_counts[previous_of(self.mass.pairs)]

    @cached_property
    def _domain_log_odds(self) -> NDArray[np.float64]:
        domain, general = (
            counts / max(1, counts.sum()) + 1e-4
            for counts in (self.domain_counts, self.general_counts)
        )
        # A token that the domain's text never holds is a sign of some third kind of text.
        return np.log(domain / general) - 0.5 * (self.domain_counts == 0)  # type: ignore[no-any-return]
