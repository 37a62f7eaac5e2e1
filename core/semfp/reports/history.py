"""What a report says of when things happened: the provenance timeline and the custody record."""

from collections import Counter

from semfp.audit.chain import Link
from semfp.audit.plan import Claim
from semfp.audit.wording import STOPPING_RULES, count
from semfp.reports.evidence import Evidence
from semfp.workspace.register import Entry

_OWN_CLOCK = "The owner's records"
_MOST_STRETCHES = 20  # The evidence has them all.
_MOST_FILES = 8


def clock_time(iso: str) -> str:
    return f"{iso[:10]} {iso[11:19]} UTC"


def priority(claim: Claim, evidence: Evidence) -> str:
    """Whether anyone but the owner says that the key came first."""
    own = [each for each in evidence.provenance if each.commitment == claim.commitment]
    stamps = sorted((each.facts for each in own if each.kind == "stamped"), key=lambda f: f["Time"])
    if not stamps:
        sentence = "No timestamp shows that the key came first; that is the owner's word."
    else:
        is_first = stamps[0]["Time"][:19] <= evidence.audit.plan.sealed_at[:19]
        sentence = (
            f"“{stamps[0]['Authority']}” timestamped the fingerprint's commitment on "
            f"{stamps[0]['Time'][:10]}, {'before' if is_first else 'but only after'} this audit."
        )
    if disclosed := [each.at[:10] for each in own if each.kind == "disclosed"]:
        sentence += f" It was first disclosed on {disclosed[0]}; whoever holds it could imitate it."
    return sentence


def timeline(evidence: Evidence) -> list[dict[str, object]]:
    plan = evidence.audit.plan
    names = {claim.commitment: claim.name for claim in plan.claims}
    events = [_event(each, names[each.commitment]) for each in evidence.provenance]
    events += [
        (plan.sealed_at, "Audit plan sealed", [], "The operator's records"),
        (evidence.written_at, "Report written", [], "The operator's records"),
    ]
    return [
        {"time": clock_time(at), "title": title, "lines": lines, "source": source}
        for at, title, lines, source in sorted(events, key=lambda event: event[0])
    ]


def custody(evidence: Evidence) -> list[tuple[str, str]]:
    chain, scored = evidence.chain, len(evidence.looks)
    kinds = Counter(link.kind for link in chain)
    starts = [link for link in chain if link.kind == "started"]
    stretches = [
        f"From {clock_time(run.started_at)}, up to {run.max_queries:,} queries. "
        f"{STOPPING_RULES[run.until]}. Outcome: {run.state.replace('running', 'interrupted')}."
        for run in evidence.audit.status.runs
    ]
    stored = kinds["reply"] - kinds["withdrawn"]
    certificates = {each.reply.certificate_sha256 for each in evidence.replies} - {""}
    rows = [
        ("Collection", _some(stretches, _MOST_STRETCHES)),
        ("Replies", f"{stored:,} stored, of which the first {scored:,} in the plan's order count"),
        ("Taken back", count(kinds["withdrawn"], "paste", "pastes") * bool(kinds["withdrawn"])),
        ("Errors", count(kinds["error"], "failed attempt", "failed attempts")),
        ("Server certificates", _some(sorted(certificates), _MOST_FILES)),
        ("Software", _some(_distinct(starts, "software"), _MOST_FILES)),
        ("Plan SHA-256", chain[0].facts["plan"]),
        (f"Last of {len(chain):,} links", chain[-1].digest()),
    ]
    return [(name, text) for name, text in rows if text]


def _event(entry: Entry, fingerprint: str) -> tuple[str, str, list[str], str]:
    lines = [f"Fingerprint: {fingerprint}", *entry.describe()]
    source = "An RFC 3161 token, in the evidence" if entry.kind == "stamped" else _OWN_CLOCK
    return entry.at, entry.title, _some(lines, 4 + _MOST_FILES).split("\n"), source


def _distinct(links: list[Link], fact: str) -> list[str]:
    return list(dict.fromkeys(link.facts[fact] for link in links))


def _some(lines: list[str], most: int) -> str:
    more = [f"… and {len(lines) - most:,} more"] if len(lines) > most else []
    return "\n".join(lines[:most] + more)
