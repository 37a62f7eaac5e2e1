import math

import pytest

from semfp.audit.store import AuditStore
from semfp.audit.wording import one_in, summarise
from semfp.domains import load_domain
from support.suspects import audit_of


@pytest.fixture
def words(workspace):
    def words(standing):
        summary = summarise(AuditStore(workspace).audit(standing.plan.id), standing)
        return " ".join([summary.headline, *summary.details])

    return words


@pytest.mark.parametrize("name", ["north", "south", "west"])
def test_each_copy_is_attributed_to_its_own_recipient(workspace, world, words, name):
    standing = audit_of(workspace, world.replies[name], all_copies=True)
    assert standing.plan.spending.fingerprints == 3
    assert [match.claim.name for match in standing.matches] == [name]
    assert f"matches the copy issued to {name.title()} Ltd." in words(standing)


def test_an_audit_goes_on_past_the_first_match_so_that_a_merge_shows(workspace, world, words):
    merged = [world.replies["west" if n % 2 and n > 5 else "north"][n] for n in range(150)]
    standing = audit_of(workspace, merged, all_copies=True, until="verdict")
    assert [match.claim.name for match in standing.matches] == ["north", "west"]
    assert "merged" in words(standing)


def test_not_detected_needs_enough_text_and_says_what_it_rules_out(workspace, world, words):
    brief = audit_of(workspace, world.replies["unmarked"][:2])
    assert brief.verdict == "inconclusive"
    assert "ruled out" not in words(brief)
    standing = audit_of(workspace, world.replies["unmarked"])
    assert standing.verdict == "not_detected"
    for phrase in ("3 times weaker", "80%", "is ruled out", "not a clearance"):
        assert phrase in words(standing)


@pytest.mark.parametrize("cause", ["empty", "from a cache", "refusals", "another language"])
def test_unusable_replies_are_inconclusive_and_explained(workspace, world, words, cause):
    french = max(world.replies["unmarked"], key=len)
    english = [chat.response for chat in load_domain("french").general_chats[:150]]
    replies = {
        "empty": [french, *[""] * 149],
        "from a cache": [french] * 150,
        "refusals": [f"Je ne peux pas ({number})." for number in range(150)],
        "another language": english,
    }[cause]
    standing = audit_of(workspace, replies)
    assert standing.verdict == "inconclusive"
    assert cause in words(standing)


def test_the_operators_prompts_are_labelled(workspace, world, words):
    replies = world.replies["north"]
    assert "operator's word" in words(audit_of(workspace, replies, prompts=["Pourquoi ?"]))
    assert "operator's word" not in words(audit_of(workspace, replies))


@pytest.mark.parametrize(
    ("log10_chance", "odds"),
    [(math.log10(1e-6), "1 in 1,000,000"), (-0.5, "1 in 3"), (-4321.9, "1 in 10⁴³²¹")],
)
def test_odds_round_against_the_accuser_and_never_reach_zero(log10_chance, odds):
    assert one_in(log10_chance) == odds
