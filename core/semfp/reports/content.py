"""What a report says, as plain data for the template."""

import math
from typing import Any

from semfp.audit.standing import Finding, Standing
from semfp.audit.store import Audit
from semfp.audit.wording import (
    CONTROL_NAMES,
    STATISTIC_NAMES,
    STOPPING_RULES,
    VERDICT_NAMES,
    audit_name,
    one_in,
    summarise,
)
from semfp.reports.evidence import Evidence
from semfp.reports.typesetting import excerpt

_SAMPLE_EXCHANGES = 4
_CURVE_POINTS = 400

_PROMPT_SOURCES = {
    "pool": "The pool frozen in the fingerprint's profile",
    "off-domain": "The off-domain list frozen in the fingerprint's profile",
    "operator": "Supplied by the operator",
    "transcript": "Those of the transcript, in its own order",
}
_STATES = {"running": "unfinished"}  # It may have been killed.


def report_content(evidence: Evidence, signer_sha256: str) -> Any:
    audit, plan, standing = evidence.audit, evidence.audit.plan, evidence.standing()
    summary = summarise(audit, standing)
    return {
        "id": plan.id,
        "overview": [
            ("Suspect", plan.suspect.label),
            *([("Case", plan.case)] if plan.case else []),
            *([("Control", CONTROL_NAMES[plan.control_of.kind])] if plan.control_of else []),
            ("Audit", f"{plan.id}, sealed {_time(plan.sealed_at)}"),
        ],
        "verdict": summary.verdict,
        "headline": summary.headline,
        "details": summary.details,
        "curve": _curve(evidence, standing),
        "findings": [_finding(finding) for finding in standing.findings],
        "related": [_related(other) for other in evidence.related],
        "suspect": [("Location", plan.suspect.location), *plan.suspect.details.items()],
        "plan": _plan(evidence, standing),
        "claims": [
            [
                ("Fingerprint", claim.name),
                ("Issued to", claim.profile.recipient or "(no recipient named)"),
                ("Domain", claim.profile.domain),
                ("Created", _time(claim.created_at)),
                ("Profile SHA-256", claim.profile.digest()),
                ("Commitment", claim.commitment),
            ]
            for claim in plan.claims
        ],
        "samples": [
            {
                "number": stored.reply.number,
                "prompt": excerpt(stored.reply.prompt),
                "reply": excerpt(stored.reply.text),
            }
            for stored in evidence.replies[: min(_SAMPLE_EXCHANGES, standing.queries)]
        ],
        "signature": [
            ("Written", f"{_time(evidence.written_at)}, by {evidence.software}"),
            ("Certificate SHA-256", signer_sha256),
        ],
    }


def _plan(evidence: Evidence, standing: Standing) -> list[tuple[str, str]]:
    plan, request = evidence.audit.plan, evidence.audit.plan.profile.request
    runs = [
        f"From {_time(run.started_at)}, up to {run.max_queries:,} queries. "
        f"{STOPPING_RULES[run.until]}. Outcome: {_STATES.get(run.state, run.state)}."
        for run in evidence.audit.status.runs
    ]
    requests = f"Up to {request.max_tokens} tokens, at temperature {request.temperature}"
    requests += "".join(f"; but {each}" for each in plan.suspect.departures)
    unscored = len(evidence.replies) - standing.queries
    return [
        ("Error bound (α)", f"{plan.alpha:g}, or {one_in(math.log10(plan.alpha))}"),
        (
            "Shared between",
            f"Audit {plan.attempt} of this suspect; fingerprints: {len(plan.claims)}",
        ),
        ("Statistic", STATISTIC_NAMES[plan.statistic].capitalize()),
        ("Prompts", _PROMPT_SOURCES[plan.prompt_source]),
        ("Prompts SHA-256", plan.prompts_sha256),
        ("Nonce", plan.nonce),
        ("Requests", requests if plan.suspect.can_be_asked else "Not made by semfp"),
        ("Collection", "\n".join(runs)),
        ("Replies scored", f"{standing.queries:,}, holding {standing.tokens:,} tokens"),
        ("Stored, not scored", f"{unscored:,}, which were later in the plan's order than the stop"),
    ]


def _finding(finding: Finding) -> list[str]:
    return [
        finding.claim.profile.recipient or finding.claim.name,
        VERDICT_NAMES[finding.verdict],
        f"{finding.detected_at:,}" if finding.detected_at else "–",
        f"{finding.score.z:.1f}",
        f"{finding.score.paper_z:.1f}",
        f"{finding.score.scored_pairs:,}",
        f"{math.floor(finding.bits)}",
    ]


def _related(audit: Audit) -> list[str]:
    plan = audit.plan
    return [
        f"{plan.id}\n{_time(plan.sealed_at)}",
        audit_name(plan),
        f"{audit.status.queries:,}",
        f"{audit.status.z:.1f}",
        f"{VERDICT_NAMES[audit.verdict]} ({_STATES.get(audit.state, audit.state)})",
    ]


def _curve(evidence: Evidence, standing: Standing) -> dict[str, object]:
    """Long audits are thinned, but the look that decided is always drawn."""
    leading, plan = standing.findings.index(standing.leading), standing.plan
    stride = math.ceil(standing.queries / _CURVE_POINTS)
    kept = {1, standing.queries, standing.leading.detected_at}
    looks = [look for look in evidence.looks if look.number % stride == 0 or look.number in kept]
    return {
        "replies": [look.number for look in looks],
        "z": [look.scores[leading].z for look in looks],
        "boundary": [plan.spending.boundary(look.number) for look in looks],
        "decoys": [look.scores[0].decoy_range for look in looks],
        "detected_at": standing.leading.detected_at,
    }


def _time(iso: str) -> str:
    return f"{iso[:10]} {iso[11:19]} UTC"
