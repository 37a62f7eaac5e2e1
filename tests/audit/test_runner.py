import sqlite3
from contextlib import closing

import pytest

from semfp.audit import looks
from semfp.audit.controls import run_control
from semfp.audit.highlight import Highlighter
from semfp.audit.planning import AuditRequest, estimate
from semfp.audit.runner import Looked, carry_out, resume
from semfp.audit.store import AuditStore
from semfp.control import Cancelled, Control
from semfp.errors import InputError, SemfpError, SuspectError
from semfp.events import run
from semfp.suspects.local.gguf_file import GgufFile
from support.fake_api import fake_api, replaying
from support.suspects import Scripted, api, audit_of


@pytest.fixture
def store(workspace):
    return AuditStore(workspace)


@pytest.mark.parametrize("statistic", ["table", "model"])
def test_only_the_marked_file_is_detected(workspace, world, statistic):
    def verdict(name):
        suspect = GgufFile(world.files[name])
        return audit_of(workspace, suspect, statistic=statistic, max_queries=100).verdict

    assert verdict("north") == "detected"
    assert "detected" not in (verdict("unmarked"), verdict("south"))


def test_stopping_rules(workspace, world):
    replies = world.replies["north"]
    early, default = audit_of(workspace, replies, until="verdict"), audit_of(workspace, replies)
    assert early.queries == early.detected_at < default.queries < len(replies)
    assert early.leading.bits < 128 <= default.leading.bits
    assert audit_of(workspace, replies, until="budget").queries == len(replies)


def test_the_curve_crosses_exactly_where_the_verdict_falls(workspace, world, store):
    diluted = [world.replies["north" if n % 2 else "unmarked"][n] for n in range(150)]
    standing = audit_of(workspace, diluted)
    boundary = standing.plan.spending.boundary
    crossings = [
        k.number for k in store.looks(standing.plan.id) if k.scores[0].z >= boundary(k.number)
    ]
    assert 1 < standing.detected_at == crossings[0]
    assert standing.leading.log10_p <= -6


def test_decoy_keys_find_nothing_in_marked_replies(workspace, world):
    score = audit_of(workspace, world.replies["north"]).leading.score
    low, high = score.decoy_range
    assert -6 < low < 0 < high < 6 < score.z


def test_the_order_of_arrival_does_not_matter(workspace, world):
    replies = world.replies["north"][:30]
    prompts = ["?"]
    backwards = Scripted(replies, "backwards", arrival_order=reversed)
    first, second = (audit_of(workspace, each, prompts=prompts) for each in (replies, backwards))
    assert (first.queries, first.leading.log_p) == (second.queries, second.leading.log_p)


def test_a_reply_is_stored_before_it_is_scored(workspace, store, monkeypatch):
    monkeypatch.setattr(looks.PlanScorer, "read", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        audit_of(workspace, ["  as it\r\narrived "])
    (failed,) = store.audits()
    assert [each.reply.text for each in store.replies(failed.id)] == ["  as it\r\narrived "]


@pytest.mark.parametrize("statistic", ["table", "model"])
@pytest.mark.parametrize("stop", [SuspectError("gone"), Cancelled()], ids=["failed", "cancelled"])
def test_a_resumed_audit_scores_as_an_unbroken_one(workspace, world, store, statistic, stop):
    replies = world.replies["north"][:20]
    settings = {"prompts": ["?"], "statistic": statistic, "until": "budget"}
    unbroken = audit_of(workspace, replies, **settings)
    with pytest.raises(type(stop)):
        audit_of(workspace, Scripted([*replies[:7], *[stop] * 13], "broken"), **settings)
    plan = store.audits()[-1].plan
    asked_again = [AssertionError("asked twice")] * 7
    suspect = Scripted([*asked_again, *replies[7:]])
    resumed = run(carry_out(workspace, plan, suspect, 20, "budget", Control()))
    assert resumed.leading.score.log_tail == unbroken.leading.score.log_tail
    assert resumed.leading.log_p == unbroken.leading.log_p


def test_an_api_that_fails_can_be_resumed_and_extended(workspace, world, store):
    working = replaying(world.replies["unmarked"])

    def respond(request):
        return working(request) if paid or len(requests) <= 60 else (402, {"error": "pay up"})

    paid = False
    with fake_api(respond) as (url, requests):
        with pytest.raises(SuspectError, match="out of credit"):
            audit_of(workspace, api(url), max_queries=100)
        (failed,) = store.audits()
        assert (failed.state, failed.verdict) == ("failed", "inconclusive")
        paid = True
        assert run(resume(workspace, failed.id)).queries == 100
        assert run(resume(workspace, failed.id, max_queries=120)).queries == 120
    queries = failed.plan.queries(workspace.prompts(failed.plan.prompts_sha256), 120)
    assert [each.reply.prompt for each in store.replies(failed.id)] == [q.prompt for q in queries]


def test_a_full_disk_is_a_clear_stop_that_resumes(workspace, world, store):
    def fill_the_disk(event):
        if isinstance(event, Looked) and event.look.number == 5:
            with workspace.database.reading() as connection:  # The audit's own connection.
                connection.execute("PRAGMA max_page_count = 1")

    with closing(sqlite3.connect(workspace.database.path)) as connection:
        connection.execute("VACUUM")  # Free pages would be room to spare.
    with fake_api(replaying(world.replies["unmarked"])) as (url, _):
        with pytest.raises(SemfpError, match=r"is full.*resume"):
            audit_of(workspace, api(url), fill_the_disk, max_queries=60)
        (stopped,) = store.audits()
        kept = store.replies(stopped.id)
        assert run(resume(workspace, stopped.id)).queries == 60
    assert len(kept) >= 5
    assert set(kept) < set(store.replies(stopped.id))


def test_two_audits_of_one_file_get_different_replies(workspace, world, store):
    first, second = (
        audit_of(workspace, GgufFile(world.files["north"]), prompts=["Pourquoi ?"], max_queries=3)
        for _ in range(2)
    )
    stored = [store.replies(each.plan.id) for each in (first, second)]
    assert [each.reply.text for each in stored[0]] != [each.reply.text for each in stored[1]]
    assert f'"seed": {first.plan.queries(["?"], 1)[0].seed}' in stored[0][0].reply.raw


def test_another_file_cannot_take_over_an_audit(workspace, world, tmp_path):
    (path := tmp_path / "suspect.gguf").write_bytes(world.files["unmarked"].read_bytes())
    standing = audit_of(workspace, GgufFile(path), max_queries=2)
    path.write_bytes(world.files["north"].read_bytes())
    with pytest.raises(InputError, match="has changed"):
        run(resume(workspace, standing.plan.id, max_queries=50))


def test_repeated_audits_share_alpha_whatever_the_file_is_called(workspace, world, tmp_path):
    (renamed := tmp_path / "renamed.gguf").write_bytes(world.files["unmarked"].read_bytes())
    first, second = (
        audit_of(workspace, GgufFile(path), max_queries=2, case=path.name)
        for path in (world.files["unmarked"], renamed)
    )
    assert (first.plan.attempt, second.plan.attempt) == (1, 2)
    assert second.plan.spending.boundary(1) > first.plan.spending.boundary(1)
    assert first.plan.nonce != second.plan.nonce


def test_an_audit_runs_in_one_place_at_a_time(workspace, world):
    def run_it_again(event):
        if isinstance(event, Looked):
            run(carry_out(workspace, event.standing.plan, Scripted([]), 9, "budget", Control()))

    with pytest.raises(InputError, match="running already"):
        audit_of(workspace, world.replies["north"], run_it_again)


def test_a_marked_file_cannot_stand_in_for_the_unmarked_model(workspace, world):
    reference = workspace.reference(workspace.fingerprint("north").profile)
    reference.write_bytes(world.files["north"].read_bytes())
    with pytest.raises(SemfpError, match="has been altered"):
        audit_of(workspace, world.replies["north"], statistic="model")


def test_the_unmarked_model_reads_replies_of_any_length(workspace, world):
    text = max(world.replies["north"], key=len)
    replies = ["", text, "de", "", " ".join(world.replies["north"]), ""]
    prompts = [f"Une question assez longue, la {number}" for number in range(6)]
    standing = audit_of(workspace, replies, statistic="model", prompts=prompts, until="budget")
    assert (standing.queries, standing.replies["empty"]) == (6, 4)


def test_without_the_unmarked_model_the_table_is_used(workspace, world):
    assert audit_of(workspace, ["un"], statistic=None).plan.statistic == "model"
    workspace.reference(workspace.fingerprint("north").profile).unlink()
    assert audit_of(workspace, ["un"], statistic=None).plan.statistic == "table"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"alpha": 0.5}, "α must"), ({"max_queries": 0}, "from 1"), ({"prompts": [" "]}, "empty")],
)
def test_a_bad_request_uses_up_no_attempt(workspace, store, settings, cause):
    with pytest.raises(InputError, match=cause):
        audit_of(workspace, ["un"], **settings)
    assert store.audits() == []


def test_controls_repeat_the_plan(workspace, world, store):
    audit = audit_of(workspace, GgufFile(world.files["north"]))
    found = {
        kind: run(run_control(workspace, audit.plan.id, kind))
        for kind in ("unmarked", "released", "off-domain")
    }
    assert found["released"].verdict == "detected" != found["unmarked"].verdict
    assert {(each.queries, each.plan.nonce) for each in found.values()} == {
        (audit.queries, audit.plan.nonce)
    }
    english = workspace.prompts(audit.plan.profile.off_domain_prompts_sha256)
    assert store.replies(found["off-domain"].plan.id)[0].reply.prompt in english
    assert len(store.related(audit.plan)) == 3


def test_the_planner_is_near_the_truth(workspace, world):
    intact, weakened = estimate(workspace, AuditRequest(fingerprint="north", statistic="table"))
    needed = audit_of(workspace, world.replies["north"]).detected_at
    assert abs(intact.queries - needed) <= 6
    assert weakened.queries > 3 * intact.queries
    assert f"costing {weakened.tokens / 1000:,.2f}" in weakened.describe(1000)


def test_highlighting_spells_the_reply(workspace, world, store):
    text = max(world.replies["north"], key=len).strip() + " œ 🙂"
    standing = audit_of(workspace, [text])
    (stored,) = store.replies(standing.plan.id)
    pieces = Highlighter(workspace, standing.leading.claim).pieces(stored.reply)
    colours = [piece.colour for piece in pieces]
    assert "".join(piece.text for piece in pieces) == text
    assert colours[0] == "unscored"
    assert colours.count("green") > colours.count("red") / 3 > 0
