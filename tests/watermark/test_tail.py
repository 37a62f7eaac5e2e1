import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from semfp.watermark.tail import NullDistribution


def exact_tails(weights, counts, gamma):
    """Every possible score, with the chance of reaching it."""
    lowest, chances = 0, np.ones(1)
    for weight, count in zip(weights, counts, strict=True):
        term = np.zeros(abs(weight) * count + 1)
        term[:: abs(weight)] = binom.pmf(np.arange(count + 1), count, gamma)
        chances = np.convolve(chances, term if weight > 0 else term[::-1])
        lowest += min(weight, 0) * count
    return zip(range(lowest, lowest + len(chances)), chances[::-1].cumsum()[::-1], strict=True)


@given(
    st.dictionaries(st.integers(-12, 12).filter(bool), st.integers(1, 150), min_size=1, max_size=4),
    st.sampled_from([0.05, 0.25, 0.5]),
)
def test_the_bound_is_never_below_the_exact_tail(groups, gamma):
    weights, counts = list(groups), list(groups.values())
    null = NullDistribution(np.array(weights), np.array(counts), gamma)
    tails = list(exact_tails(weights, counts, gamma))
    for score, tail in tails[:: -max(1, len(tails) // 25)]:
        if tail > 1e-290:
            assert null.log_upper_tail(score) >= math.log(tail) - 1e-9


@pytest.mark.parametrize("deviations", [3, 6, 13, 25])
def test_the_bound_is_close_to_the_exact_tail(deviations):
    pairs = 100_000
    score = round(pairs / 4 + deviations * math.sqrt(pairs * 3 / 16))
    bound = NullDistribution(np.array([1]), np.array([pairs]), 0.25).log_upper_tail(score)
    assert 0 <= bound - binom.logsf(score - 1, pairs, 0.25) < math.log(1.5)


def test_overwhelming_evidence_stays_finite():
    null = NullDistribution(np.array([3]), np.array([10**6]), 0.25)
    assert null.log_upper_tail(3 * 10**6) == pytest.approx(10**6 * math.log(0.25))
    assert 1000 < null.z(3 * 10**6) < math.inf


def test_no_weight_is_no_evidence():
    null = NullDistribution(np.array([0, 4]), np.array([9, 0]), 0.25)
    assert (null.log_upper_tail(0), null.z(0)) == (0, 0)
