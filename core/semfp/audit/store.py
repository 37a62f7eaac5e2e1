"""Audits in the workspace's database."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import Field

from semfp.audit.chain import Link, append_link, insert_link, sealing_facts, software_versions
from semfp.audit.expected import pack_expected
from semfp.audit.looks import Look
from semfp.audit.plan import Plan, Until
from semfp.audit.spend_cap import SpendCap
from semfp.audit.standing import Standing, Verdict
from semfp.errors import InputError
from semfp.files import exclusively
from semfp.records import OutsideText, Record, now, well_formed
from semfp.suspects.interface import Reply, SuspectRecord
from semfp.watermark.table import PairAmounts
from semfp.workspace import Workspace

LAB_IDENTITY = "lab:"  # How the identity of a suspect that the lab made begins.

# "running" is also what a killed audit is left with: see `AuditStore.state_name`.
State = Literal["running", "finished", "cancelled", "failed"]


class Run(Record):
    """One stretch of collecting. Resuming or extending an audit adds another."""

    started_at: str
    max_queries: int
    until: Until
    spend_cap: SpendCap | None = None
    state: State
    problem: OutsideText = ""

    def terms(self) -> dict[str, str]:
        """As the chain records them."""
        cap = self.spend_cap.stored() if self.spend_cap else ""
        return {"max_queries": str(self.max_queries), "until": self.until, "spend_cap": cap}


class Status(Record):
    """The changing part of an audit, kept up to date so that lists need not read its looks."""

    runs: list[Run] = Field(default_factory=list)
    queries: int = 0
    verdict: Verdict = "inconclusive"
    z: float = 0.0


class Audit(Record):
    plan: Plan
    status: Status

    @property
    def id(self) -> str:
        return self.plan.id

    @property
    def state(self) -> State:
        return self.status.runs[-1].state if self.status.runs else "cancelled"

    @property
    def problem(self) -> str:
        return self.status.runs[-1].problem if self.status.runs else ""

    @property
    def max_queries(self) -> int:
        return (self.status.runs[-1] if self.status.runs else self.plan).max_queries

    @property
    def until(self) -> Until:
        return (self.status.runs[-1] if self.status.runs else self.plan).until

    @property
    def spend_cap(self) -> SpendCap | None:
        return (self.status.runs[-1] if self.status.runs else self.plan).spend_cap

    @property
    def is_being_pasted(self) -> bool:
        """Scoring is what seals a collection of pasted replies."""
        return self.plan.suspect.kind == "pasted" and not self.status.runs

    @property
    def verdict(self) -> Verdict:
        """An audit that failed is never a negative finding."""
        if self.state == "failed" and self.status.verdict != "detected":
            return "inconclusive"
        return self.status.verdict


class StoredReply(Record):
    received_at: str
    reply: Reply


class AuditStore:
    def __init__(self, workspace: Workspace) -> None:
        self._database = workspace.database
        self._locks = workspace.home / "locks"

    def seal(self, suspect_identity: str, make_plan: Callable[[str, int], Plan]) -> Plan:
        """Store `make_plan(id, attempt)`. Two audits started at once still get their own shares."""
        with self._database.writing() as connection:
            query = "SELECT max(json_extract(plan, '$.attempt')) FROM audits WHERE suspect = ?"
            earlier = connection.execute(query, (suspect_identity,)).fetchone()[0] or 0
            plan = make_plan(os.urandom(5).hex(), earlier + 1)
            connection.execute(
                "INSERT INTO audits VALUES (?, ?, ?, ?)",
                (plan.id, suspect_identity, plan.stored(), Status().stored()),
            )
            append_link(connection, plan.id, "sealed", facts=sealing_facts(plan))
        return plan

    def case_named(self, typed: str) -> str:
        """As it was first spelled, so that a change of letter case does not split a case in two."""
        name = " ".join(typed.split())
        with self._database.reading() as connection:
            rows = connection.execute("SELECT DISTINCT json_extract(plan, '$.case') FROM audits")
            return next((each for (each,) in rows if each.casefold() == name.casefold()), name)

    def audits(self) -> list[Audit]:
        """All but the lab's, which are rehearsals."""
        return self._select("WHERE suspect NOT LIKE ?", f"{LAB_IDENTITY}%")

    def audit(self, audit_id: str) -> Audit:
        for audit in self._select("WHERE id = ?", audit_id.strip().lower()):
            return audit
        raise InputError(f"There is no audit {audit_id!r}. `semfp list` shows them all.")

    def related(self, plan: Plan) -> list[Audit]:
        """Every other audit of the same suspect or in the same case, and this one's controls."""
        return self._select(
            """WHERE id != ?1 AND (
                suspect = ?2
                OR json_extract(plan, '$.control_of.audit') = ?1
                OR (?3 != '' AND json_extract(plan, '$.case') = ?3)
            )""",
            plan.id,
            plan.suspect.identity,
            plan.case,
        )

    def standing(self, plan: Plan) -> Standing:
        return Standing.of(plan, self.looks(plan.id))

    def start_run(self, audit_id: str, run: Run, suspect: SuspectRecord) -> Audit:
        """`suspect` is as it was found just now."""
        audit = self.audit(audit_id)
        status = audit.status.model_copy(update={"runs": [*audit.status.runs, run]})
        found = {"identity": suspect.identity, "certificate": suspect.certificate}
        facts = run.terms() | found | {"software": software_versions()}
        with self._database.writing() as connection:
            connection.execute(_SET_STATUS, (status.stored(), audit_id))
            append_link(connection, audit_id, "started", facts=facts)
        return Audit(plan=audit.plan, status=status)

    def end_run(self, audit_id: str, state: State, problem: str = "") -> None:
        status, problem = self.audit(audit_id).status, well_formed(problem)
        last = status.runs[-1].model_copy(update={"state": state, "problem": problem})
        status = status.model_copy(update={"runs": [*status.runs[:-1], last]})
        with self._database.writing() as connection:
            connection.execute(_SET_STATUS, (status.stored(), audit_id))
            if state == "failed":
                append_link(connection, audit_id, "error", error=problem)
            facts = {"state": state, "scored": str(status.queries)}
            append_link(connection, audit_id, "ended", facts=facts)

    def add_reply(self, audit_id: str, reply: Reply) -> None:
        stored = StoredReply(received_at=now(), reply=reply)
        with self._database.writing() as connection:
            connection.execute(_ADD_REPLY, (audit_id, reply.number, stored.stored()))
            append_link(connection, audit_id, "reply", reply.number, content=stored.digest())

    def add_error(self, audit_id: str, number: int, error: str) -> None:
        with self._database.writing() as connection:
            append_link(connection, audit_id, "error", number, error=well_formed(error))

    def chain(self, audit_id: str) -> list[Link]:
        with self._database.reading() as connection:
            query = "SELECT record FROM links WHERE audit = ? ORDER BY position"
            return [Link.parse(record) for (record,) in connection.execute(query, (audit_id,))]

    def errors(self, audit_id: str) -> list[str]:
        with self._database.reading() as connection:
            query = "SELECT error FROM links WHERE audit = ? AND error NOTNULL ORDER BY position"
            return [error for (error,) in connection.execute(query, (audit_id,))]

    def put_whole(
        self,
        audit: Audit,
        chain: list[Link],
        errors: list[str],
        replies: list[StoredReply],
        looks: list[tuple[Look, bytes]],
    ) -> None:
        """Store an audit from another workspace, in place of any earlier state of it."""
        plan, texts = audit.plan, iter(errors)
        with self._database.writing() as connection:
            _empty(connection, plan.id)
            row = (plan.id, plan.suspect.identity, plan.stored(), audit.status.stored())
            connection.execute("INSERT OR REPLACE INTO audits VALUES (?, ?, ?, ?)", row)
            for position, link in enumerate(chain, 1):
                error = next(texts) if link.kind == "error" else None
                insert_link(connection, plan.id, position, link, error)
            connection.executemany(
                _ADD_REPLY, ((plan.id, each.reply.number, each.stored()) for each in replies)
            )
            connection.executemany(
                _ADD_LOOK, ((plan.id, look.number, look.stored(), packed) for look, packed in looks)
            )

    def remove_rehearsal(self, audit_id: str) -> None:
        """Only an audit of the lab's can be removed: any other is evidence."""
        with self._database.writing() as connection:
            query = "SELECT 1 FROM audits WHERE id = ? AND suspect LIKE ?"
            if connection.execute(query, (audit_id, f"{LAB_IDENTITY}%")).fetchone():
                _empty(connection, audit_id)
                connection.execute("DELETE FROM audits WHERE id = ?", (audit_id,))

    def remove_unscored_reply(self, audit_id: str, number: int) -> None:
        """The database refuses if the reply has a look."""
        with self._database.writing() as connection:
            query = "DELETE FROM replies WHERE audit = ? AND number = ?"
            if connection.execute(query, (audit_id, number)).rowcount:
                append_link(connection, audit_id, "withdrawn", number)

    def replies(self, audit_id: str, after: int = 0) -> list[StoredReply]:
        with self._database.reading() as connection:
            query = "SELECT record FROM replies WHERE audit = ? AND number > ? ORDER BY number"
            rows = connection.execute(query, (audit_id, after))
            return [StoredReply.parse(record) for (record,) in rows]

    def add_look(self, audit_id: str, look: Look, expected: PairAmounts, status: Status) -> None:
        with self._database.writing(durable=False) as connection:  # It follows from the reply.
            connection.execute(
                _ADD_LOOK,
                (audit_id, look.number, look.stored(), pack_expected(expected)),
            )
            connection.execute(_SET_STATUS, (status.stored(), audit_id))

    def looks(self, audit_id: str, after: int = 0) -> list[Look]:
        return [Look.parse(record) for record in self._of_looks("record", audit_id, after)]

    def curve(self, audit: Audit, most_points: int) -> list[tuple[int, float]]:
        """The highest Z after some evenly spaced replies, ending with the last."""
        last = audit.status.queries
        numbers = json.dumps(list(range(last, 0, -(1 + last // most_points))))
        query = """
            SELECT number, max(json_extract(value, '$.z')) FROM looks, json_each(record, '$.scores')
            WHERE audit = ? AND number IN (SELECT value FROM json_each(?)) GROUP BY number
        """
        with self._database.reading() as connection:
            return connection.execute(query, (audit.id, numbers)).fetchall()

    def packed_expectations(self, audit_id: str) -> list[bytes]:
        return self._of_looks("expected", audit_id)

    def running(self, audit_id: str) -> AbstractContextManager[None]:
        """Held while replies are collected."""
        return exclusively(self._locks / audit_id, f"Audit {audit_id} is running already.")

    def state_name(self, audit: Audit) -> str:
        """The audit's state, or "interrupted" if the process that was running it has died."""
        if audit.is_being_pasted:
            return "collecting"
        if audit.state == "running":
            with suppress(Timeout), FileLock(self._locks / audit.id, timeout=0):
                return "interrupted"
        return audit.state

    def _select(self, condition: str, *values: str) -> list[Audit]:
        with self._database.reading() as connection:
            query = f"SELECT plan, status FROM audits {condition} ORDER BY rowid"
            rows = connection.execute(query, values)
            return [
                Audit(plan=Plan.parse(plan), status=Status.parse(status)) for plan, status in rows
            ]

    def _of_looks(
        self, column: Literal["record", "expected"], audit_id: str, after: int = 0
    ) -> list[bytes]:
        with self._database.reading() as connection:
            query = f"SELECT {column} FROM looks WHERE audit = ? AND number > ? ORDER BY number"
            return [value for (value,) in connection.execute(query, (audit_id, after))]


def _empty(connection: sqlite3.Connection, audit_id: str) -> None:
    for table in ("looks", "replies", "links"):
        connection.execute(f"DELETE FROM {table} WHERE audit = ?", (audit_id,))


_SET_STATUS = "UPDATE audits SET status = ? WHERE id = ?"
_ADD_REPLY = "INSERT INTO replies VALUES (?, ?, ?)"
_ADD_LOOK = "INSERT INTO looks VALUES (?, ?, ?, ?)"
