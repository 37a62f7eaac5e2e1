"""The record that a report carries inside it. It holds no secret and no token's colour."""

import math
from typing import Annotated, Literal

from pydantic import Field

import semfp
from semfp.audit.looks import Look
from semfp.audit.plan import Plan
from semfp.audit.record import AuditRecord, check_record, gather_record
from semfp.audit.standing import Standing, Verdict
from semfp.audit.store import Audit, AuditStore
from semfp.errors import InputError, SemfpError, VerificationError
from semfp.records import Sha256, now
from semfp.watermark.scorer import Score
from semfp.workspace import Workspace
from semfp.workspace.register import Entry, Register

ATTACHMENT_NAME = "evidence.json"


class Evidence(AuditRecord):
    format: Literal[1]
    written_at: str
    software: str
    # Inside what is signed, so that nobody can swap the signature for their own, or strip it bare.
    signer_certificates: Annotated[list[Sha256], Field(min_length=1)]
    is_timestamped: bool
    is_withheld: bool  # Of everything that would reveal the domain.
    verdict: Verdict
    log10_p: float
    own_prompts: list[str]  # If the operator supplied them. A disclosure has the pool.
    related: list[Audit]
    provenance: list[Entry]

    def standing(self) -> Standing:
        return Standing.of(self.audit.plan, self.looks)


def gather_evidence(
    workspace: Workspace,
    audit_id: str,
    signer_certificates: list[str],
    *,
    is_timestamped: bool = False,
    withhold: bool = False,
) -> Evidence:
    store = AuditStore(workspace)
    record = gather_record(store, audit_id)
    audit, plan = record.audit, record.audit.plan
    if plan.suspect.kind == "lab":
        raise InputError(f"Audit {audit.id} is the lab's. It is a rehearsal, and not evidence.")
    if not audit.status.queries:
        raise InputError(f"Audit {audit.id} has no scored replies to report on.")
    try:
        check_record(record)
    except VerificationError as error:
        raise SemfpError(f"Audit {audit.id} has been altered in the workspace. {error}") from error
    standing, is_own = Standing.of(plan, record.looks), plan.prompt_source == "operator"
    evidence = Evidence(
        **dict(record.model_copy(update={"looks": _blurred(plan, record.looks, standing)})),
        format=1,
        written_at=now(),
        software=semfp.SOFTWARE,
        signer_certificates=signer_certificates,
        is_timestamped=is_timestamped,
        is_withheld=withhold,
        verdict=audit.verdict,
        log10_p=standing.leading.log10_p,
        own_prompts=workspace.prompts(plan.prompts_sha256) if is_own else [],
        related=store.related(plan),
        provenance=[e for c in plan.claims for e in Register(workspace).entries(c.commitment)],
    )
    return _withheld(evidence) if withhold else evidence


def _blurred(plan: Plan, looks: list[Look], standing: Standing) -> list[Look]:
    """Two exact scores in a row could give away the colours of a short reply between them.

    So only the looks that decide something stay exact. The rest are rounded against the owner.
    """
    exact = {len(looks), *(finding.detected_at for finding in standing.findings)}
    for at in range(len(plan.claims)):
        chances = [plan.spending.adjusted_log_p(e.number, e.scores[at].log_tail) for e in looks]
        exact.add(chances.index(min(chances)) + 1 if min(chances) < 0 else None)
    return [
        look
        if look.number in exact
        else look.model_copy(update={"scores": [_rounded(each) for each in look.scores]})
        for look in looks
    ]


def _rounded(score: Score) -> Score:
    low, high = score.decoy_range or (0, 0)
    return Score(
        log_tail=float(math.ceil(score.log_tail)),
        z=math.floor(10 * score.z) / 10,
        paper_z=float(round(score.paper_z)),
        scored_pairs=score.scored_pairs,
        usable_pairs=score.usable_pairs,
        decoy_range=score.decoy_range and (round(low, 1), round(high, 1)),
    )


def _withheld(evidence: Evidence) -> Evidence:
    def hidden(audit: Audit) -> Audit:
        """A service's error may quote a prompt."""
        runs = [
            run.model_copy(update={"problem": "(The cause is withheld.)"})
            if run.state == "failed"
            else run
            for run in audit.status.runs
        ]
        status = audit.status.model_copy(update={"runs": runs})
        return Audit(plan=audit.plan.withheld(), status=status)

    gone: dict[str, object] = {
        name: [] for name in ("replies", "errors", "expected_counts", "own_prompts")
    }
    audits = {"audit": hidden(evidence.audit), "related": list(map(hidden, evidence.related))}
    return evidence.model_copy(update=gone | audits)
