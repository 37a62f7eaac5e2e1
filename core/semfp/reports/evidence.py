"""The record that a report carries inside it. It holds no secret and no token's colour."""

import base64
from typing import Literal

import semfp
from semfp.audit.looks import Look
from semfp.audit.standing import Standing, Verdict
from semfp.audit.store import Audit, AuditStore, StoredReply
from semfp.errors import InputError
from semfp.records import Record, now
from semfp.workspace import Workspace

ATTACHMENT_NAME = "evidence.json"


class Evidence(Record):
    format: Literal[1]
    written_at: str
    software: str
    audit: Audit
    verdict: Verdict
    replies: list[StoredReply]  # All that arrived, of which the first `len(looks)` were scored.
    looks: list[Look]
    expected_counts: list[str]  # For each look, in base 64: see `pack_expected`.
    related: list[Audit]

    def standing(self) -> Standing:
        return Standing.of(self.audit.plan, self.looks)


def gather_evidence(workspace: Workspace, audit_id: str) -> Evidence:
    store = AuditStore(workspace)
    with store.running(store.audit(audit_id).id):  # So that nothing is added while we read.
        audit = store.audit(audit_id)
        if not audit.status.queries:
            raise InputError(f"Audit {audit.id} has no scored replies to report on.")
        return Evidence(
            format=1,
            written_at=now(),
            software=semfp.SOFTWARE,
            audit=audit,
            verdict=audit.verdict,
            replies=store.replies(audit.id),
            looks=store.looks(audit.id),
            expected_counts=[
                base64.b64encode(packed).decode() for packed in store.packed_expectations(audit.id)
            ],
            related=store.related(audit.plan),
        )
