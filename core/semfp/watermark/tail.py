"""A proven bound on the chance that random colours score as high as ours did.

Null hypothesis: each pair is green with probability γ, independently of the others and of the
weights. One call is valid for one look; `sequential` pays for looking repeatedly.
"""

import math

import numpy as np
import scipy  # It loads `special` on first use, which lets the window open sooner.
from numpy.typing import NDArray

# Berry–Esseen for independent, non-identical terms (Shevtsova 2010).
_BERRY_ESSEEN = 0.56


class NullDistribution:
    """The sum of the green pairs' weights, when `counts[i]` pairs have the weight `weights[i]`."""

    def __init__(self, weights: NDArray[np.int64], counts: NDArray[np.int64], gamma: float) -> None:
        used = (weights != 0) & (counts > 0)
        self._weights = weights[used].astype(float)
        self._counts = counts[used].astype(float)
        self._gamma = gamma
        self.mean = gamma * float(self._counts @ self._weights)

    def log_upper_tail(self, score: float) -> float:
        """An upper bound on log P(sum ≥ score)."""
        return _log_tail(self._weights, self._counts, self._gamma, score)

    def z(self, score: float) -> float:
        """The normal deviate with the tail that the bound gives, so it errs towards zero."""
        if score >= self.mean:
            return z_of_log_p(self.log_upper_tail(score))
        return 0.0 - z_of_log_p(_log_tail(-self._weights, self._counts, self._gamma, -score))


def z_of_log_p(log_p: float) -> float:
    return max(0.0, -float(scipy.special.ndtri_exp(log_p)))


def _log_tail(
    weights: NDArray[np.float64], counts: NDArray[np.float64], gamma: float, score: float
) -> float:
    """Chernoff's bound, times a bound on the factor that it throws away (docs/statistics.md)."""
    if not len(weights) or score <= gamma * (counts @ weights):
        return 0.0
    log_odds = math.log(gamma / (1 - gamma))
    tilt = _solve_tilt(weights, counts, log_odds, score)
    log_moments = np.logaddexp(math.log1p(-gamma), math.log(gamma) + tilt * weights)
    chernoff = float(counts @ log_moments) - tilt * score

    # Each pair's chance under the tilted law.
    green = scipy.special.expit(log_odds + tilt * weights)
    spread = green * (1 - green)
    deviation = math.sqrt(counts @ (weights**2 * spread))
    if deviation < 1e-6:
        return min(chernoff, 0.0)
    third_moment = counts @ (np.abs(weights) ** 3 * spread * (1 - 2 * spread))
    rate = tilt * deviation
    offset = (score - counts @ (weights * green)) / deviation
    log_gaussian = rate * offset + rate**2 / 2 + scipy.special.log_ndtr(-(rate + offset))
    log_factor = np.logaddexp(
        log_gaussian, math.log(2 * _BERRY_ESSEEN * third_moment / deviation**3)
    )
    return min(chernoff + min(float(log_factor), 0.0), 0.0)


def _solve_tilt(
    weights: NDArray[np.float64], counts: NDArray[np.float64], log_odds: float, score: float
) -> float:
    """The tilt whose mean is `score`. The bound holds for any tilt; this one makes it tight."""
    low, high, tilt = 0.0, 40.0, 0.0
    for _ in range(100):
        green = scipy.special.expit(log_odds + tilt * weights)
        shortfall = score - counts @ (weights * green)
        variance = float(counts @ (weights**2 * green * (1 - green)))
        if tilt > 0 and shortfall**2 <= 1e-18 * variance:
            break
        low, high = (tilt, high) if shortfall > 0 else (low, tilt)
        newton = tilt + shortfall / max(variance, 1e-300)
        tilt = float(newton if low < newton < high else (low + high) / 2)
    return tilt
