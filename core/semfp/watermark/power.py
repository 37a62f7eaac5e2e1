"""How much text it takes to find a fingerprint, estimated from the marked model's own replies.

These are estimates, and decide only between "not detected" and "inconclusive". They never feed the
test that says "detected".
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

from semfp.records import Record
from semfp.watermark.sequential import Spending
from semfp.watermark.weights import Statistic

# "Not detected" needs enough text to find a copy this many times weaker, with this probability.
DILUTION = 3
POWER = 0.8
CONFIDENCE = 0.95  # Of the weakest signal that is said to be ruled out.
# Past the first few dozen, replies repeat pairs: distinct ones grow as this power of their number.
_PAIR_GROWTH = 0.85
_FURTHEST_ESTIMATE = 1_000_000


class Strength(Record):
    """What a sample of the marked model's replies scored, just after training."""

    replies: int
    tokens: int
    usable_pairs: int
    z: dict[Statistic, float]

    def expected_z(self, statistic: Statistic, usable_pairs: float) -> float:
        """For an intact copy."""
        return max(0.0, self.z[statistic]) * math.sqrt(usable_pairs / max(1, self.usable_pairs))

    def replies_needed(
        self, statistic: Statistic, spending: Spending, dilution: float = 1, power: float = 0.5
    ) -> int | None:
        """Replies until a copy that is `dilution` times weaker is found. None if out of reach."""
        replies = 1
        while replies <= _FURTHEST_ESTIMATE:
            samples = replies / self.replies
            pairs = self.usable_pairs * min(samples, samples**_PAIR_GROWTH)
            signal = self.expected_z(statistic, pairs) / dilution
            if signal >= spending.boundary(replies) + NormalDist().inv_cdf(power):
                return replies
            replies += 1 + replies // 50
        return None


@dataclass(frozen=True)
class Reach:
    """What an audit that found nothing could have found."""

    has_power: bool
    weakest_ruled_out: float  # As a share of an intact copy's signal; above 1, nothing is.


def reach(expected_z: float, observed_z: float, boundary: float) -> Reach:
    normal = NormalDist()
    return Reach(
        has_power=expected_z / DILUTION >= boundary + normal.inv_cdf(POWER),
        weakest_ruled_out=(max(0.0, observed_z) + normal.inv_cdf(CONFIDENCE))
        / max(expected_z, 0.1),
    )
