"""Audits in the workspace's database."""

import os
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Literal

import numpy as np
from filelock import FileLock, Timeout
from pydantic import Field

from semfp.audit.looks import Look
from semfp.audit.plan import Plan, Until
from semfp.audit.spend_cap import SpendCap
from semfp.audit.standing import Standing, Verdict
from semfp.errors import InputError
from semfp.files import exclusively
from semfp.records import OutsideText, Record, now
from semfp.suspects.interface import Reply
from semfp.watermark.table import PairAmounts
from semfp.workspace import Workspace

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
            (earlier,) = connection.execute(
                "SELECT count(*) FROM audits WHERE suspect = ?", (suspect_identity,)
            ).fetchone()
            plan = make_plan(os.urandom(5).hex(), earlier + 1)
            connection.execute(
                "INSERT INTO audits VALUES (?, ?, ?, ?)",
                (plan.id, suspect_identity, plan.stored(), Status().stored()),
            )
        return plan

    def audits(self) -> list[Audit]:
        return self._select("")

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

    def set_status(self, audit_id: str, status: Status) -> None:
        with self._database.writing() as connection:
            connection.execute(_SET_STATUS, (status.stored(), audit_id))

    def add_reply(self, audit_id: str, reply: Reply) -> None:
        record = StoredReply(received_at=now(), reply=reply).stored()
        with self._database.writing() as connection:
            connection.execute(
                "INSERT INTO replies VALUES (?, ?, ?)", (audit_id, reply.number, record)
            )

    def remove_unscored_reply(self, audit_id: str, number: int) -> None:
        """The database refuses if the reply has a look."""
        with self._database.writing() as connection:
            query = "DELETE FROM replies WHERE audit = ? AND number = ?"
            connection.execute(query, (audit_id, number))

    def replies(self, audit_id: str) -> list[StoredReply]:
        with self._database.reading() as connection:
            query = "SELECT record FROM replies WHERE audit = ? ORDER BY number"
            rows = connection.execute(query, (audit_id,))
            return [StoredReply.parse(record) for (record,) in rows]

    def add_look(self, audit_id: str, look: Look, expected: PairAmounts, status: Status) -> None:
        with self._database.writing(durable=False) as connection:  # It follows from the reply.
            connection.execute(
                "INSERT INTO looks VALUES (?, ?, ?, ?)",
                (audit_id, look.number, look.stored(), pack_expected(expected)),
            )
            connection.execute(_SET_STATUS, (status.stored(), audit_id))

    def looks(self, audit_id: str) -> list[Look]:
        return [Look.parse(record) for record in self._of_looks("record", audit_id)]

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

    def _of_looks(self, column: Literal["record", "expected"], audit_id: str) -> list[bytes]:
        with self._database.reading() as connection:
            query = f"SELECT {column} FROM looks WHERE audit = ? ORDER BY number"
            return [value for (value,) in connection.execute(query, (audit_id,))]


_SET_STATUS = "UPDATE audits SET status = ? WHERE id = ?"


def pack_expected(expected: PairAmounts) -> bytes:
    """The gaps between the pairs, then the amounts: little-endian 64-bit integers, deflated."""
    numbers = np.concatenate([np.diff(expected.pairs, prepend=0), expected.amounts])
    return zlib.compress(numbers.astype("<i8").tobytes(), 3)


def unpack_expected(packed: bytes) -> PairAmounts:
    gaps, amounts = np.frombuffer(zlib.decompress(packed), "<i8").reshape(2, -1)
    return PairAmounts(gaps.cumsum(), amounts)
