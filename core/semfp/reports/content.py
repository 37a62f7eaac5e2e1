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
from semfp.reports.history import clock_time, custody, priority, timeline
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


def report_content(evidence: Evidence, signer_name: str) -> Any:
    audit, plan, standing = evidence.audit, evidence.audit.plan, evidence.standing()
    summary, profiles = summarise(audit, standing), evidence.chain[0].facts["profiles"].split()
    return {
        "id": plan.id,
        "overview": [
            ("Suspect", plan.suspect.label),
            *([("Case", plan.case)] if plan.case else []),
            *([("Control", CONTROL_NAMES[plan.control_of.kind])] if plan.control_of else []),
            ("Audit", f"{plan.id}, sealed {clock_time(plan.sealed_at)}"),
            ("Signed by", f"{signer_name}\n{evidence.signer_certificates[0]}"),
        ],
        "verdict": summary.verdict,
        "headline": summary.headline,
        "details": summary.details,
        "priority": priority(standing.leading.claim, evidence),
        "green_share": f"{plan.profile.gamma:.0%}",
        "is_withheld": evidence.is_withheld,
        "curve": _curve(evidence, standing),
        "findings": [_finding(finding) for finding in standing.findings],
        "controls": [_related(each) for each in evidence.related if each.plan.control_of],
        "related": [_related(each) for each in evidence.related if not each.plan.control_of],
        "timeline": timeline(evidence),
        "custody": custody(evidence),
        "declaration": {
            "operator": plan.operator,
            "suspect": plan.suspect.label,
            "collected": f"{evidence.chain[1].at[:10]} to {evidence.chain[-1].at[:10]}",
            "by_hand": not plan.suspect.can_be_asked,
            "software": plan.software,
            "chain_head": evidence.chain[-1].digest(),
        },
        "suspect": [("Location", plan.suspect.location), *plan.suspect.details.items()],
        "plan": _plan(evidence, standing),
        "claims": [
            [
                ("Fingerprint", claim.name),
                ("Issued to", claim.profile.recipient or "(no recipient named)"),
                ("Domain", claim.profile.domain),
                ("Created", clock_time(claim.created_at)),
                ("Profile SHA-256", digest),
                ("Commitment", claim.commitment),
            ]
            for claim, digest in zip(plan.claims, profiles, strict=True)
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
            ("Written", f"{clock_time(evidence.written_at)}, by {evidence.software}"),
            ("Certificate SHA-256", evidence.signer_certificates[0]),
            ("Timestamp", "In the signature" if evidence.is_timestamped else "None"),
        ],
    }


def _plan(evidence: Evidence, standing: Standing) -> list[tuple[str, str]]:
    plan, request = evidence.audit.plan, evidence.audit.plan.profile.request
    requests = f"Up to {request.max_tokens} tokens, at temperature {request.temperature}"
    requests += "".join(f"; but {each}" for each in plan.suspect.departures)
    secret = [("Prompts SHA-256", plan.prompts_sha256), ("Nonce", plan.nonce)]
    return [
        ("Operator", plan.operator),
        ("Authority to query", plan.authority or "Not stated"),
        ("Stopping rule", f"{STOPPING_RULES[plan.until]}, within {plan.max_queries:,} queries"),
        ("Error bound (α)", f"{plan.alpha:g}, or {one_in(math.log10(plan.alpha))}"),
        (
            "Shared between",
            f"Audit {plan.attempt} of this suspect; fingerprints: {len(plan.claims)}",
        ),
        ("Statistic", STATISTIC_NAMES[plan.statistic].capitalize()),
        ("Prompts", _PROMPT_SOURCES[plan.prompt_source]),
        *([] if evidence.is_withheld else secret),
        ("Requests", requests if plan.suspect.can_be_asked else "Not made by semfp"),
        ("Replies scored", f"{standing.queries:,}, holding {standing.tokens:,} tokens"),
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
        f"{plan.id}\n{clock_time(plan.sealed_at)}",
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
