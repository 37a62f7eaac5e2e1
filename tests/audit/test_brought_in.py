"""Replies that semfp did not collect: transcripts, and those pasted from a chat page."""

import csv
import json

import pytest

from semfp.audit.controls import run_control
from semfp.audit.pasting import ChatPage, PastedCollection
from semfp.audit.planning import AuditRequest
from semfp.audit.runner import resume
from semfp.audit.store import AuditStore
from semfp.audit.wording import summarise
from semfp.errors import InputError
from semfp.events import run
from semfp.reports.writer import write_report
from semfp.suspects.transcript import Transcript
from support.suspects import audit_of


def caveats(workspace, standing):
    return " ".join(summarise(AuditStore(workspace).audit(standing.plan.id), standing).details)


def saved(path, replies):
    path.write_text("".join(json.dumps({"response": each}) + "\n" for each in replies))
    return Transcript(path)


def test_a_transcript_is_scored_in_its_order_and_labelled(workspace, world, tmp_path):
    replies = list(filter(str.strip, world.replies["north"]))[:30]
    transcript = saved(tmp_path / "replies.jsonl", replies)
    standing = audit_of(workspace, transcript, max_queries=500, until="budget", statistic="model")
    assert (standing.verdict, standing.queries) == ("detected", 30)
    assert [each.reply.text for each in AuditStore(workspace).replies(standing.plan.id)] == replies
    assert "did not collect these replies" in caveats(workspace, standing)
    assert run(resume(workspace, standing.plan.id, max_queries=99)).queries == 30
    assert run(write_report(workspace, standing.plan.id, tmp_path / "report.pdf")).exists()
    assert run(run_control(workspace, standing.plan.id, "unmarked")).verdict != "detected"
    with pytest.raises(InputError, match="no suspect to ask"):
        run(run_control(workspace, standing.plan.id, "off-domain"))


def test_saving_a_transcript_another_way_does_not_renew_alpha(workspace, tmp_path):
    replies = ["Un, deux", "Trois\nquatre"]
    first = audit_of(workspace, saved(tmp_path / "a.jsonl", replies), max_queries=1)
    with (tmp_path / "b.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["Réponse"], *([each] for each in reversed(replies))])
    assert audit_of(workspace, Transcript(tmp_path / "b.csv")).plan.attempt == 2

    saved(tmp_path / "a.jsonl", replies[::-1])
    with pytest.raises(InputError, match="has changed"):
        run(resume(workspace, first.plan.id, max_queries=2))


def test_pasted_replies_have_no_score_until_they_are_sealed(workspace, world, tmp_path):
    store, page = AuditStore(workspace), ChatPage("chat.example/talk?session=secret")
    audit_id = PastedCollection.begin(workspace, AuditRequest(fingerprint="north"), page).plan.id
    replies = list(filter(str.strip, world.replies["north"]))[:20]
    for text in [*replies, None, "The wrong thing"]:
        collection = PastedCollection(workspace, audit_id)  # As after a restart.
        collection.add(collection.next_query(), text)
    collection.take_back()
    with pytest.raises(InputError, match="not a reply"):
        collection.add(collection.next_query(), collection.next_query().prompt)
    assert store.looks(audit_id) == []
    assert store.state_name(store.audit(audit_id)) == "collecting"
    with pytest.raises(InputError, match="no scored replies"):
        run(write_report(workspace, audit_id, tmp_path / "report.pdf"))

    standing = run(collection.seal())
    assert (standing.verdict, standing.queries, standing.replies["refused"]) == ("detected", 21, 1)
    assert "operator's word" in caveats(workspace, standing)
    assert "secret" not in standing.plan.stored()
    for change in (collection.take_back, lambda: collection.add(collection.next_query(), "More")):
        with pytest.raises(InputError, match="sealed"):
            change()
    with pytest.raises(InputError, match="cannot be added to"):
        run(resume(workspace, audit_id, max_queries=50))
