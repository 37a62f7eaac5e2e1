"""Numbers pairs in the order they first appear, at a cost that hardly grows with their count."""

import numpy as np
from numpy.typing import NDArray

from semfp.watermark.colours import Pairs
from semfp.watermark.table import PairAmounts

_RECENT_PAIRS = 32_768


class PairIndex:
    def __init__(self) -> None:
        # Inserting into a sorted array copies it, so new pairs wait in a small one.
        self._settled = self._recent = PairAmounts.total([])

    def __len__(self) -> int:
        return len(self._settled.pairs) + len(self._recent.pairs)

    def slots(self, pairs: Pairs) -> NDArray[np.int64]:
        """The number of each of some sorted, distinct pairs, from zero. New ones get the next."""
        numbers = self._settled.at(pairs) + self._recent.at(pairs)  # From one; zero is absent.
        new = np.flatnonzero(numbers == 0)
        numbers[new] = len(self) + 1 + np.arange(len(new))
        self._recent = _merged(self._recent, PairAmounts(pairs[new], numbers[new]))
        if len(self._recent.pairs) > _RECENT_PAIRS:
            self._settled = _merged(self._settled, self._recent)
            self._recent = PairAmounts.total([])
        return numbers - 1


def _merged(large: PairAmounts, small: PairAmounts) -> PairAmounts:
    position = large.pairs.searchsorted(small.pairs)
    return PairAmounts(
        np.insert(large.pairs, position, small.pairs),
        np.insert(large.amounts, position, small.amounts),
    )
