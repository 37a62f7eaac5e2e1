"""Watches one set of replies under many random keys, looking after every reply.

Weights never see a colour, so they are worked out once. The scores under all keys are then one
product of the weights' changes with the keys' real AES colours.
"""

import math
from collections import Counter
from statistics import NormalDist

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from semfp.watermark.colours import Colouring, colour_under
from semfp.watermark.sequential import look_share
from semfp.watermark.tail import NullDistribution
from semfp.watermark.tally import Tally

GREEN_PER_256 = 64
GAMMA = GREEN_PER_256 / 256
_KEYS_AT_ONCE = 100


class Watch:
    """`replies` are (reading, expected counts). All of α goes to this one audit."""

    def __init__(self, table, statistics, replies, alphas):
        self.looks = len(replies)
        self._tests = []  # A name, an α, which score, and the threshold for each look.
        changes = []
        for index, statistic in enumerate(statistics):
            tally, nulls, written = Tally(table, statistic), [], []
            for reading, expected in replies:
                change = tally.add([reading], [expected])
                changes.append((change.pairs, change.weight_change))
                written.append((change.first_written, np.ones(len(change.first_written))))
                nulls.append(NullDistribution(tally.weight_values, tally.weight_counts, GAMMA))
            for alpha in alphas:
                watched = [_least_score(n, alpha * look_share(k)) for k, n in enumerate(nulls, 1)]
                self._tests.append((statistic, alpha, index, watched))
                last = [math.inf] * (self.looks - 1) + [_least_score(nulls[-1], alpha)]
                self._tests.append((f"{statistic}, one look", alpha, index, last))
        counts = np.cumsum([len(pairs) for pairs, _ in written])
        for alpha in alphas:
            deviations = NormalDist().inv_cdf(1 - alpha) * np.sqrt(GAMMA * (1 - GAMMA) * counts)
            thresholds = np.where(counts > 0, GAMMA * counts + deviations, math.inf)
            self._tests.append(("paper", alpha, len(statistics), thresholds))

        pairs, amounts = zip(*changes, *written, strict=True)
        self._pairs, columns = np.unique(np.concatenate(pairs), return_inverse=True)
        rows = np.repeat(np.arange(len(pairs)), [len(each) for each in pairs])
        self._changes = sparse.csc_array(
            (np.concatenate(amounts).astype(np.float32), (rows, columns)),
            (len(pairs), len(self._pairs)),
        )

    def scores(self, colourings):
        """[statistics and then the paper's, looks, keys]: the green pairs' total weight."""
        green = np.ascontiguousarray(colour_under(colourings, self._pairs).T).astype(np.float32)
        steps = (self._changes @ green).reshape(-1, self.looks, len(colourings))
        return steps.cumsum(1, dtype=np.float64)

    def false_detections(self, keys, seed):
        """How many of `keys` random keys ever cross, for each (test, α)."""
        random, found = np.random.default_rng(seed), Counter()
        for start in range(0, keys, _KEYS_AT_ONCE):
            batch = range(min(_KEYS_AT_ONCE, keys - start))
            scores = self.scores([Colouring(random.bytes(32), GREEN_PER_256) for _ in batch])
            for name, alpha, index, thresholds in self._tests:
                crossed = scores[index] >= np.asarray(thresholds)[:, None]
                found[name, alpha] += int(crossed.any(0).sum())
        return found


def _least_score(null, level):
    def margin(score):
        return null.log_upper_tail(score) - math.log(level)

    reach = 64.0
    while margin(null.mean + reach) > 0:
        reach *= 4
        if reach > 1e10:
            return math.inf
    return brentq(margin, null.mean, null.mean + reach, xtol=0.01) - 0.01
