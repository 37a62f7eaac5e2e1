import math
from typing import get_args

import numpy as np
import pytest

from benchmarks.random_keys import GAMMA, Watch
from semfp.watermark.colours import Colouring
from semfp.watermark.reading import read_replies
from semfp.watermark.scorer import Scorer
from semfp.watermark.sequential import Spending, attempt_share, look_share
from semfp.watermark.tail import NullDistribution, z_of_log_p
from semfp.watermark.tally import Tally
from semfp.watermark.weights import Statistic


def share_over_every_statistic(attempt):
    return attempt_share(attempt) * (1 if attempt == 1 else len(get_args(Statistic)))


@pytest.mark.parametrize("share", [look_share, share_over_every_statistic])
def test_shares_never_sum_past_one(share):
    shares = [share(number) for number in range(1, 200_000)]
    assert min(shares) > 0
    assert 0.99 < math.fsum(shares) < 1


def test_more_attempts_and_more_fingerprints_raise_the_boundary():
    first = Spending(1e-6, 1, 1).boundary(10)
    assert z_of_log_p(math.log(1e-6)) < first < Spending(1e-6, 2, 1).boundary(10)
    assert Spending(1e-6, 1, 3).boundary(10) == pytest.approx(Spending(1e-6 / 3, 1, 1).boundary(10))


@pytest.mark.parametrize("look", [1, 20, 100_000])
def test_the_boundary_is_where_the_adjusted_p_reaches_alpha(look):
    spending = Spending(1e-6, 2, 3)
    log_tail = math.log(1e-6) + spending.log_share(look)
    assert z_of_log_p(log_tail) == spending.boundary(look)
    assert spending.adjusted_log_p(look, log_tail) == pytest.approx(math.log(1e-6))


def table_and_readings(workspace, texts):
    profile = workspace.fingerprint("north").profile
    readings = read_replies(workspace.tokenizer(profile), [""] * len(texts), texts)
    return workspace.weight_table(profile), readings


@pytest.mark.parametrize("text", ["unmarked", "another key", "one paragraph", "loops"])
def test_watching_random_keys_stays_within_alpha(workspace, world, text):
    paragraph = max(world.replies["unmarked"], key=len)
    texts = {
        "unmarked": world.replies["unmarked"],
        "another key": world.replies["north"],
        "one paragraph": [f"{number}. {paragraph}" for number in range(100)],
        "loops": [f"de la {number % 7} et " * (5 + number) for number in range(100)],
    }[text]
    table, readings = table_and_readings(workspace, texts[:100])
    watch = Watch(table, ["table"], [(each, None) for each in readings], [0.05])
    found = watch.false_detections(2000, seed=0)
    assert found["table", 0.05] <= 100
    assert found["table, one look", 0.05] <= 140  # Close to α, so chance may take it a little over.
    if text == "unmarked":
        assert found["paper", 0.05] > 200


def test_the_simulation_scores_as_an_audit_does(workspace, world):
    table, readings = table_and_readings(workspace, world.replies["unmarked"][:20])
    colouring = Colouring(bytes(32), 64)
    scorer, tally = Scorer(table, "table", colouring), Tally(table, "table")
    scorer.add(readings)
    tally.add(readings)
    watch = Watch(table, ["table"], [(each, None) for each in readings], [])
    weighted, green = watch.scores([colouring])[:, -1, 0]
    score, pairs = scorer.score(), tally.written_pairs
    assert NullDistribution(tally.weight_values, tally.weight_counts, GAMMA).z(weighted) == score.z
    assert (green - GAMMA * pairs) / np.sqrt(pairs * 3 / 16) == pytest.approx(score.paper_z)
