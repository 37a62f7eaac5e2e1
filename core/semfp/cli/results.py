"""How results are printed."""

import json

from semfp.audit.planning import AuditRequest, estimate
from semfp.audit.standing import Finding, Standing
from semfp.audit.store import Audit, AuditStore
from semfp.audit.wording import VERDICT_NAMES, audit_name, summarise
from semfp.cli.output import say
from semfp.cli.terminal import follow
from semfp.embedding.ordered import Order
from semfp.embedding.release_wording import describe_release
from semfp.events import Job
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp.workspace.lab_record import LabResult
from semfp.workspace.register import Entry


def present_audit(workspace: Workspace, job: Job[Standing], as_json: bool) -> None:
    present_standing(workspace, follow(job), as_json)


def present_standing(workspace: Workspace, standing: Standing, as_json: bool) -> None:
    summary = summarise(AuditStore(workspace).audit(standing.plan.id), standing)
    if as_json:
        result = {
            "audit_id": standing.plan.id,
            "suspect": standing.plan.suspect.label,
            **_figures(standing.leading),
            "verdict": summary.verdict,
            "detected_at": standing.detected_at,
            "queries": standing.queries,
            "tokens": standing.tokens,
            "statistic": standing.plan.statistic,
            "summary": " ".join([summary.headline, *summary.details]),
            "findings": [_figures(finding) for finding in standing.findings],
        }
        print(json.dumps(result))
    else:
        say("\n".join([summary.headline, *summary.details]))
        say(f"For a signed report: semfp report {standing.plan.id} --out report.pdf")


def present_releases(workspace: Workspace, fingerprints: list[Fingerprint]) -> None:
    for fingerprint in fingerprints:
        say("\n".join(describe_release(fingerprint)))
        for each in estimate(workspace, AuditRequest(fingerprint=fingerprint.name)):
            say(each.describe())
        say(f"For plots and samples: semfp release-check '{fingerprint.name}' --out check.pdf")
    say("Back up the new fingerprints with `semfp key backup`, and timestamp them before release.")


def present_lab(results: list[LabResult], as_json: bool) -> None:
    if as_json:
        print(json.dumps([each.model_dump() for each in results]))
        return
    from semfp.lab.wording import describe_result, tally

    say("\n".join([*map(describe_result, results), tally(results)]))


def present_scenarios(fingerprint: Fingerprint | None) -> None:
    from semfp.lab.catalogue import GROUPS, QUICK, key
    from semfp.lab.wording import outcome

    for title, group in GROUPS.items():
        say(f"{key(title)}:")
        for each in group:
            kind = "quick" if each.name in QUICK else "trains" if each.trains else ""
            result = fingerprint.lab.result(each.name, False) if fingerprint else None
            found = outcome(result) if result else ""
            say(f"  {each.name:<20}{kind:<8}{each.title:<40}{found}".rstrip())


def present_entry(entry: Entry) -> None:
    say("\n  ".join([f"{entry.at[:10]}  {entry.title}", *entry.describe()]))


def present_workspace(workspace: Workspace) -> None:
    say(f"Fingerprints in {workspace.home}:")
    for fingerprint in workspace.fingerprints():
        profile = fingerprint.profile
        recipient = f", for {profile.recipient}" if profile.recipient else ""
        say(f"  {fingerprint.name}: {profile.domain}, in {fingerprint.base_model}{recipient}")
    for name in workspace.names(Order):
        say(f"  {name}: unfinished. To go on: semfp job resume '{name}'")
    say("Audits:")
    store = AuditStore(workspace)
    for audit in store.audits():
        say(f"  {audit_line(audit, store.state_name(audit))}")


def audit_line(audit: Audit, state: str) -> str:
    return (
        f"{audit.id}  {audit.plan.sealed_at[:10]}  {VERDICT_NAMES[audit.verdict]:<12}  "
        f"{audit.status.queries:>6,} replies  {state:<11}  {audit_name(audit.plan)}"
    )


def _figures(finding: Finding) -> dict[str, object]:
    return {
        "fingerprint": finding.claim.name,
        "recipient": finding.claim.profile.recipient,
        "verdict": finding.verdict,
        "detected_at": finding.detected_at,
        "scored_pairs": finding.score.scored_pairs,
        "z": finding.score.z,
        "paper_z": finding.score.paper_z,
        "log10_p": finding.log10_p,
    }
