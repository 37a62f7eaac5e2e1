"""Pools replies into one weight for each distinct pair. It never sees a colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from semfp.watermark.colours import Pairs, previous_of
from semfp.watermark.pair_index import PairIndex
from semfp.watermark.reading import Reading
from semfp.watermark.table import UNIT, PairAmounts, WeightTable
from semfp.watermark.weights import MAX_WEIGHT, Statistic, weigh

SHORT_REPLY_TOKENS = 20

# An empty or duplicate reply adds nothing. The others all count, but only "usable" ones count
# towards there being enough text to say "not detected".
Usability = Literal["usable", "short", "off-domain", "duplicate", "empty"]

_ROW = np.dtype(
    [("seen", "i8"), ("expected", "i8"), ("weight", "i2"), ("written", "?"), ("usable", "?")]
)


@dataclass(frozen=True)
class Change:
    """What some more replies did to the weights."""

    pairs: Pairs
    weight_change: NDArray[np.int64]
    first_written: Pairs  # Pairs that no earlier reply held.
    usability: list[Usability]


class Tally:
    """The result depends on the replies and their order, not on how many each call is given."""

    def __init__(self, table: WeightTable, statistic: Statistic) -> None:
        self._table = table
        self._statistic = statistic
        self._index = PairIndex()
        self._rows = np.zeros(0, _ROW)
        self._texts: set[str] = set()
        self.weight_values = np.arange(-MAX_WEIGHT, MAX_WEIGHT + 1)
        self.weight_counts = np.zeros(len(self.weight_values), np.int64)
        self.written_pairs = 0
        self.usable_pairs = 0

    def add(self, readings: Sequence[Reading], expected: Sequence[PairAmounts] = ()) -> Change:
        """The "model" statistic needs `expected`: the unmarked model's counts for each reply."""
        usability = [self._classify(reading) for reading in readings]
        kept = [at for at, kind in enumerate(usability) if kind not in ("duplicate", "empty")]
        written = _join([readings[at].pairs[readings[at].eligible] for at in kept])
        is_usable = np.repeat(
            np.array([usability[at] == "usable" for at in kept], bool),
            [readings[at].eligible.sum() for at in kept],
        )
        is_counted = _join([readings[at].counted[readings[at].eligible] for at in kept]) > 0
        if self._statistic == "model":
            more_expected = PairAmounts.total([expected[at] for at in kept])
        else:
            more_expected = self._table.expected_after(previous_of(written[is_counted]))

        pairs, position = np.unique(_join([written, more_expected.pairs]), return_inverse=True)
        of_written, of_expected = position[: len(written)], position[len(written) :]
        slots = self._index.slots(pairs)
        if len(self._index) > len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros(len(self._index), _ROW)])
        before = self._rows[slots]
        after = before.copy()
        after["seen"] += UNIT * np.bincount(of_written[is_counted], minlength=len(pairs))
        after["expected"][of_expected] += more_expected.amounts
        after["written"][of_written] = True
        after["usable"][of_written[is_usable]] = True
        after["weight"] = weigh(
            self._statistic, self._table, pairs, after["seen"], after["expected"]
        )
        self._rows[slots] = after

        for rows, sign in ((before, -1), (after, 1)):
            bins = rows["weight"] + MAX_WEIGHT
            self.weight_counts += sign * np.bincount(bins, minlength=len(self.weight_counts))
            self.written_pairs += sign * int(rows["written"].sum())
            self.usable_pairs += sign * int(rows["usable"].sum())
        weight_change = after["weight"].astype(np.int64) - before["weight"]
        moved = weight_change != 0
        first_written = pairs[after["written"] & ~before["written"]]
        return Change(pairs[moved], weight_change[moved], first_written, usability)

    def _classify(self, reading: Reading) -> Usability:
        if not reading.eligible.any():
            return "empty"
        if reading.text in self._texts:
            return "duplicate"
        self._texts.add(reading.text)
        if len(reading.tokens) < SHORT_REPLY_TOKENS:
            return "short"
        return "usable" if self._table.is_in_domain(reading.tokens) else "off-domain"


def _join(arrays: list[NDArray[np.generic]]) -> NDArray[np.int64]:
    return np.concatenate([np.empty(0, np.int64), *arrays])
