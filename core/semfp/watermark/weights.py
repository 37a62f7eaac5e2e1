"""How much each pair's colour counts. No function here is given a colour.

A marked model writes a green pair more often than the unmarked one would, and a red pair less
often, but only as far as training taught it that pair. A weight is the product of the two: how far
the pair's count is from its expected count, and how well the pair could have been learned.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from semfp.watermark.colours import Pairs, previous_of
from semfp.watermark.table import UNIT, WeightTable

# Where expected counts come from: the profile's table, or the unmarked model reading each reply.
Statistic = Literal["table", "model"]

_SCALE = 64
MAX_WEIGHT = 256  # The scale over the least saturation.


@dataclass(frozen=True)
class _Constants:
    """Stored audits depend on these. Other values need a new name in `Statistic`."""

    trust: float  # Below 1, since a suspect may have drifted from the unmarked model.
    smoothing: float  # Added to the expected count, so that one rare pair cannot dominate.
    saturation: float  # Nor can one that is written very often.
    half_learned_count: int  # Of the previous token, in the training text.
    least_mass: float  # A pair that the table lacks still counts least_mass / full_mass.
    full_mass: float


_CONSTANTS = {
    "table": _Constants(0.375, 0.25, 0.375, 96, 0.125, 0.25),
    "model": _Constants(0.75, 1.0, 0.25, 40, 0.125, 0.25),
}


def weigh(
    statistic: Statistic,
    table: WeightTable,
    pairs: Pairs,
    seen: NDArray[np.int64],
    expected: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Uses only + − × ÷, which IEEE 754 makes the same on every machine. Counts are in `UNIT`s."""
    constants = _CONSTANTS[statistic]
    count, mass = table.domain_counts[previous_of(pairs)], table.mass.at(pairs) / UNIT
    scale = UNIT * constants.smoothing + expected + constants.saturation * seen
    excess = (seen - constants.trust * expected) / scale
    practice = count / (count + constants.half_learned_count)
    exposure = (mass + constants.least_mass) / (mass + constants.full_mass)
    weights: NDArray[np.int64] = np.rint(_SCALE * excess * practice * exposure).astype(np.int64)
    return weights
