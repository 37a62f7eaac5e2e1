"""Replays one pool of real replies in many random orders, as that many audits."""

import math
import random
from statistics import NormalDist

import numpy as np

from semfp.audit.plan import DEFAULT_ALPHA
from semfp.embedding.release import FIRST_AUDIT
from semfp.watermark.scorer import Scorer


def shuffled(pool, count):
    return [random.Random(seed).sample(pool, len(pool)) for seed in range(count)]


def mixed(marked, unmarked, one_in, count):
    """Each reply comes from the marked model with a chance of one in `one_in`."""
    orders = []
    for seed, pools in enumerate(
        zip(shuffled(marked, count), shuffled(unmarked, count), strict=True)
    ):
        chooser, order = random.Random(seed + count), []
        while all(pools):
            order.append(pools[chooser.randrange(one_in) > 0].pop())
        orders.append(order)
    return orders


def looks(table, colouring, statistic, order):
    scorer = Scorer(table, statistic, colouring)
    for number, (reading, expected) in enumerate(order, 1):
        scorer.add([reading], [expected])
        yield number, scorer.score()


def detected_at(table, colouring, statistic, order):
    scores = looks(table, colouring, statistic, order)
    return next((n for n, score in scores if score.z >= FIRST_AUDIT.boundary(n)), math.inf)


def paper_size(colouring, orders):
    """The least fixed number of replies at which the paper's Z passes in half of the orders."""
    size, gamma = min(map(len, orders)), colouring.gamma
    curves = []
    for order in orders:
        each = [reading.pairs[reading.eligible] for reading, _ in order[:size]]
        pairs, first = np.unique(np.concatenate(each), return_index=True)
        reply = np.repeat(np.arange(size), [len(part) for part in each])[first]
        total = np.bincount(reply, minlength=size).cumsum().clip(min=1)
        green = np.bincount(reply, colouring.is_green(pairs), size).cumsum()
        curves.append((green - gamma * total) / np.sqrt(gamma * (1 - gamma) * total))
    passing = np.flatnonzero(np.median(curves, 0) >= NormalDist().inv_cdf(1 - DEFAULT_ALPHA))
    return int(passing[0]) + 1 if len(passing) else f"over {size}"
