import unicodedata

import numpy as np
import pytest

from semfp.watermark import pair_index
from semfp.watermark.profile import derive_colouring
from semfp.watermark.reading import MAX_SCORED_TOKENS, read_replies
from semfp.watermark.scorer import Scorer

TEXT = "Le café est très chaud.\nIl faut attendre un peu avant de le boire, même en été."


@pytest.fixture
def read(workspace):
    tokenizer = workspace.tokenizer(workspace.fingerprint("north").profile)
    return lambda texts, prompt="": read_replies(tokenizer, [prompt] * len(texts), texts)


@pytest.fixture
def score(workspace, read):
    fingerprint = workspace.fingerprint("north")
    table = workspace.weight_table(fingerprint.profile)
    colouring = derive_colouring(workspace.checked_seed(fingerprint), fingerprint.profile)

    def score(*batches, prompt=""):
        scorer = Scorer(table, "table", colouring)
        for batch in batches:
            scorer.add(read(batch, prompt))
        return scorer.score()

    return score


def test_batching_does_not_change_a_score(score, world, monkeypatch):
    texts = world.replies["north"][:40]
    at_once = score(texts)
    monkeypatch.setattr(pair_index, "_RECENT_PAIRS", 500)
    assert score(*([text] for text in texts)) == at_once


def test_weights_beat_the_papers_z_on_a_marked_model(score, world):
    found = score(world.replies["north"])
    assert found.z > found.paper_z > 5


def test_spelling_and_reasoning_do_not_change_a_score(score):
    for variant in (
        f"  \n{TEXT} ",
        TEXT.replace("\n", "\r\n"),
        TEXT.replace(" ", "\xa0"),
        unicodedata.normalize("NFD", TEXT),
        f"<think>Let me see.</think>\n{TEXT}",
        f"The template opened this.</think>{TEXT}",
        f"{TEXT}<THINKING>and it was cut off",
    ):
        assert score([variant]) == score([TEXT])


def test_an_exact_repeat_adds_nothing(score):
    assert score([TEXT] * 50) == score([TEXT])


def test_a_pair_is_one_coin_however_often_it_occurs(score):
    looped = score(["de la " * 900])
    assert looped.scored_pairs <= 4


def test_an_echoed_prompt_is_not_scored(score):
    prompt = "Pourquoi faut-il attendre ?"
    assert score([f"{prompt}\n{TEXT}"], prompt=prompt) == score([TEXT], prompt=prompt)
    assert score([f"Bon : {TEXT}"], prompt=TEXT).scored_pairs <= 6


def test_special_tokens_are_not_scored(read):
    (reading,) = read(["un<|end|><|user|>deux"])
    touches_special = (reading.tokens[:-1] < 3) | (reading.tokens[1:] < 3)
    assert touches_special.sum() == 3
    assert np.array_equal(reading.eligible, ~touches_special)


def test_an_endless_reply_is_cut(read):
    assert len(read([TEXT * 20_000])[0].tokens) == MAX_SCORED_TOKENS
