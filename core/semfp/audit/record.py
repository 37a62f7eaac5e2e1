"""Everything that a workspace holds of one audit, and whether it hangs together."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager

from semfp.audit.chain import START, Link, sealing_facts
from semfp.audit.looks import Look
from semfp.audit.store import Audit, AuditStore, StoredReply
from semfp.errors import VerificationError
from semfp.records import OutsideText, Record, sha256


class AuditRecord(Record):
    audit: Audit
    chain: list[Link]
    errors: list[OutsideText]  # One for each link of that kind.
    replies: list[StoredReply]  # All that arrived, of which the first `len(looks)` were scored.
    looks: list[Look]
    expected_counts: list[str]  # For each look, in base 64: see `pack_expected`.


def gather_record(store: AuditStore, audit_id: str) -> AuditRecord:
    audit_id = store.audit(audit_id).id
    with store.running(audit_id):  # So that nothing is added while we read.
        packed = store.packed_expectations(audit_id)
        return AuditRecord(
            audit=store.audit(audit_id),
            chain=store.chain(audit_id),
            errors=store.errors(audit_id),
            replies=store.replies(audit_id),
            looks=store.looks(audit_id),
            expected_counts=[base64.b64encode(each).decode() for each in packed],
        )


def check_record(record: AuditRecord, *, is_withheld: bool = False) -> None:
    """Raises `VerificationError`."""
    with step("checking the custody chain"):
        _check_links(record)
    facts, plan = record.chain[0].facts, record.audit.plan
    own = sealing_facts(plan)
    with step("checking the profile"):
        require(is_withheld or facts["profiles"] == own["profiles"], "it is not the one sealed")
    with step("checking the plan"):
        sealed = facts["plan_withheld" if is_withheld else "plan"]
        require(sealed == own["plan"], "it is not the one that was sealed")
        _check_runs(record)
    with step("checking the replies"):
        _check_replies(record, is_withheld)


@contextmanager
def step(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged file can make its parsers raise anything.
        cause = str(error).rstrip(".")[:300] or "it is damaged"
        raise VerificationError(f"Verification failed while {name}: {cause}.") from error


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _check_links(record: AuditRecord) -> None:
    require([link.kind for link in record.chain[:1]] == ["sealed"], "it does not start at a plan")
    previous = START
    for position, link in enumerate(record.chain, 1):
        require(link.previous == previous, f"it is broken before link {position}")
        previous = link.digest()


def _check_runs(record: AuditRecord) -> None:
    runs, begun = record.audit.status.runs, 0
    for link in record.chain:
        begun += link.kind == "started"
        require(begun <= len(runs), "a stretch of collecting is missing")
        if link.kind == "started":
            terms = runs[begun - 1].terms()
            require(terms.items() <= link.facts.items(), "its stopping rule has changed")
        elif link.kind == "ended":
            require(link.facts["state"] == runs[begun - 1].state, "its outcome has changed")
    require(begun == len(runs), "a stretch of collecting has been added")


def _check_replies(record: AuditRecord, is_withheld: bool) -> None:
    chained: dict[int, str | None] = {}
    for link in record.chain:
        if link.kind == "reply":
            require(link.number not in chained, f"query {link.number} was answered twice")
            chained[link.number] = link.content_sha256
        elif link.kind == "withdrawn":
            require(record.audit.plan.suspect.kind == "pasted", "a reply was withdrawn")
            del chained[link.number]
    scored = list(range(1, record.audit.status.queries + 1))
    require([look.number for look in record.looks] == scored, "a score is missing or misplaced")
    require(sorted(chained)[: len(scored)] == scored, "a score has no reply")
    ended = (int(link.facts["scored"]) for link in record.chain if link.kind == "ended")
    require(max(ended, default=0) <= len(scored), "the last scores are missing")
    if is_withheld:
        return
    numbers = [each.reply.number for each in record.replies]
    if missing := chained.keys() - numbers:
        raise ValueError(f"reply {min(missing)} is missing")
    require(len(numbers) == len(chained), "a reply has been added")
    require(numbers == sorted(chained), "they are out of order")
    for each in record.replies:
        require(each.digest() == chained[each.reply.number], f"reply {each.reply.number} differs")
    errors = [link.content_sha256 for link in record.chain if link.kind == "error"]
    require([sha256(each.encode()) for each in record.errors] == errors, "an error's text differs")
    require(len(record.expected_counts) == len(scored), "some expected counts are missing")
