"""How α is shared out, so that watching, stopping and trying again are all paid for.

Every test gets a share of α that was fixed before its data existed, and the shares sum to at most
one. By the union bound, the chance that any of them ever rejects a true null is at most α.
"""

import math
from dataclasses import dataclass

from semfp.watermark.tail import z_of_log_p

# Of an audit's α, sqrt(H / (H + n)) is still unspent after n replies.
_HORIZON = 8
CONCLUSIVE_BITS = 128


def look_share(look: int) -> float:
    """The share for the look after reply number `look`, from 1. The sum telescopes to one."""
    return math.sqrt(_HORIZON / (_HORIZON + look - 1)) - math.sqrt(_HORIZON / (_HORIZON + look))


def attempt_share(attempt: int) -> float:
    """The share for a suspect's first, second, third… audit: 1/2, 1/12, 1/24…

    A later audit's statistic may have been picked with the earlier scores in view, so its
    1 / (n(n + 1)) is split between the two that it could have been.
    """
    return 1 / (attempt * (attempt + 1)) / min(attempt, 2)


@dataclass(frozen=True)
class Spending:
    """The shares of one audit, for each of the fingerprints that it tests."""

    alpha: float
    attempt: int
    fingerprints: int

    def log_share(self, look: int) -> float:
        return math.log(look_share(look) * attempt_share(self.attempt) / self.fingerprints)

    def boundary(self, look: int) -> float:
        """The Z at which this look says "detected"."""
        return z_of_log_p(math.log(self.alpha) + self.log_share(look))

    def adjusted_log_p(self, look: int, log_tail: float) -> float:
        """The log of the smallest α at which this look would say "detected"."""
        return min(0.0, log_tail - self.log_share(look))
