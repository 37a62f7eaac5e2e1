"""Where weights meet colours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semfp.watermark.colours import Colouring, colour_under
from semfp.watermark.reading import Reading
from semfp.watermark.table import PairAmounts, WeightTable
from semfp.watermark.tail import NullDistribution
from semfp.watermark.tally import Tally, Usability
from semfp.watermark.weights import Statistic

_PAIRS_AT_ONCE = 65_536


@dataclass(frozen=True)
class Score:
    """All the replies so far, under one fingerprint. Valid for one look: see `sequential`."""

    log_tail: float  # Bounds the log of the chance that random colours score as high.
    z: float
    paper_z: float  # One vote for each distinct pair, and the normal approximation.
    scored_pairs: int
    usable_pairs: int
    decoy_range: tuple[float, float] | None  # The lowest and highest Z under the decoy keys.


class Scorer:
    def __init__(
        self,
        table: WeightTable,
        statistic: Statistic,
        colouring: Colouring,
        decoys: Sequence[Colouring] = (),
    ) -> None:
        self._tally = Tally(table, statistic)
        self._colourings = [colouring, *decoys]
        self._green_weight = np.zeros(len(self._colourings), np.int64)
        self._green_pairs = 0

    def add(
        self, readings: Sequence[Reading], expected: Sequence[PairAmounts] = ()
    ) -> list[Usability]:
        change = self._tally.add(readings, expected)
        for start in range(0, len(change.pairs), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            green = colour_under(self._colourings, change.pairs[part])
            self._green_weight += np.einsum("kp,p->k", green, change.weight_change[part])
        self._green_pairs += int(self._colourings[0].is_green(change.first_written).sum())
        return change.usability

    def score(self) -> Score:
        tally, gamma = self._tally, self._colourings[0].gamma
        null = NullDistribution(tally.weight_values, tally.weight_counts, gamma)
        own, *decoys = self._green_weight.tolist()
        pairs = tally.written_pairs
        return Score(
            log_tail=null.log_upper_tail(own),
            z=null.z(own),
            paper_z=(self._green_pairs - gamma * pairs)
            / math.sqrt(gamma * (1 - gamma) * pairs or 1),
            scored_pairs=pairs,
            usable_pairs=tally.usable_pairs,
            decoy_range=(null.z(min(decoys)), null.z(max(decoys))) if decoys else None,
        )
