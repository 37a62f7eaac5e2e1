"""An audit in plain words. The window, the terminal and the report all use these sentences."""

import math
from dataclasses import dataclass

from semfp.audit.plan import ControlKind, Plan
from semfp.audit.standing import UNSETTLED_Z, Finding, Standing, Verdict
from semfp.audit.store import Audit
from semfp.watermark.power import CONFIDENCE, DILUTION, POWER
from semfp.watermark.sequential import CONCLUSIVE_BITS

VERDICT_NAMES: dict[Verdict, str] = {
    "detected": "Detected",
    "not_detected": "Not detected",
    "inconclusive": "Inconclusive",
}
STATISTIC_NAMES = {
    "table": "weights from the table frozen in the profile",
    "model": "weights from the unmarked model's own probabilities",
}
STOPPING_RULES = {
    "verdict": "Stop at a detection",
    "128-bits": "Go on to 128 bits of evidence",
    "budget": "Use the whole budget",
}
CONTROL_NAMES: dict[ControlKind, str] = {
    "unmarked": "Unmarked model (should not match)",
    "released": "Released model (should match)",
    "off-domain": "Off-domain prompts (should not match)",
}
_REPLY_PROBLEMS = {
    "refused": "refused or filtered by the service",
    "empty": "empty, or only an echo of the prompt or unfinished reasoning",
    "duplicate": "exact repeats of an earlier reply, as from a cache",
    "short": "only a few words long, as refusals are",
    "off-domain": "in another language or otherwise outside the domain",
}
_REPLIES_TO_RULE_OUT = 10  # A mark varies too much between replies for fewer to say anything.
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Summary:
    verdict: Verdict
    headline: str
    details: list[str]


def summarise(audit: Audit, standing: Standing) -> Summary:
    """`standing` may be newer than `audit`, of which only the state is used."""
    verdict = standing.verdict
    if verdict == "detected":
        headline = f"Detected: the suspect matches {_join([_copy(m) for m in standing.matches])}."
        details = _grounds(standing)
    elif audit.state == "failed":
        verdict, headline = "inconclusive", "Inconclusive: the audit stopped before it was done."
        details = []
    elif verdict == "not_detected":
        headline = "Not detected: the replies show no sign of the fingerprint."
        details = [
            f"There was enough text to find a copy {DILUTION} times weaker than the released "
            f"model, with a chance of at least {POWER:.0%}. A miss is not a clearance.",
            *_ruled_out(standing),
        ]
    else:
        headline, details = _why_inconclusive(standing)
    if audit.problem:
        details.append(audit.problem)
    return Summary(verdict, headline, details + _about_replies(standing) + _caveats(standing))


def audit_name(plan: Plan) -> str:
    if plan.control_of:
        return f"Control: {CONTROL_NAMES[plan.control_of.kind]}"
    return plan.suspect.label


def one_in(log10_chance: float) -> str:
    """A chance as odds, rounded so as never to overstate the evidence, and never zero."""
    exponent = round(-log10_chance, 9)
    if exponent < 10:
        return f"1 in {math.floor(round(10**exponent, 3)):,}"
    return f"1 in 10{str(math.floor(exponent)).translate(_SUPERSCRIPTS)}"


def count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _copy(finding: Finding) -> str:
    claim = finding.claim
    if claim.profile.recipient:
        return f"the copy issued to {claim.profile.recipient}"
    return f"the model marked with “{claim.name}”"


def _join(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def _grounds(standing: Standing) -> list[str]:
    grounds = [
        f"The evidence crossed the boundary at reply {standing.detected_at:,}. An unrelated model "
        f"would do so with a chance of at most {one_in(math.log10(standing.plan.alpha))}, however "
        "long the audit ran."
    ]
    several = len(standing.findings) > 1
    for match in standing.matches:
        grounds.append(
            f"After {count(standing.queries, 'reply', 'replies')} the evidence"
            f"{f' for {_copy(match)}' if several else ''} is {math.floor(match.bits)} bits: an "
            f"unrelated model would reach that with a chance of at most {one_in(match.log10_p)}."
        )
    if any(match.bits < CONCLUSIVE_BITS for match in standing.matches):
        grounds.append(
            f"Below {CONCLUSIVE_BITS} bits, this bound assumes that the key was honestly drawn at "
            "random, and not picked from many."
        )
    if len(standing.matches) > 1:
        grounds.append("Several copies match, as they would if they had been merged or mixed.")
    for verdict, phrase in (("not_detected", "Not detected"), ("inconclusive", "Not settled")):
        if others := [_copy(each) for each in standing.findings if each.verdict == verdict]:
            grounds.append(f"{phrase}: {_join(others)}.")
    return grounds


def _why_inconclusive(standing: Standing) -> tuple[str, list[str]]:
    if standing.leading.score.z >= UNSETTLED_Z:
        return "Inconclusive: the score is raised, but has not reached the boundary.", [
            "That is not a detection. Extending the audit may settle it."
        ]
    advice = "Extend the audit to collect more."
    if 2 * standing.replies["usable"] < standing.queries:
        advice = "Most replies were of no use, so more of the same may not settle it."
    return "Inconclusive: no sign of the fingerprint, but too little usable text to be sure.", [
        f"“Not detected” needs enough text to find a copy {DILUTION} times weaker than the "
        f"released model. {advice}",
        *(_ruled_out(standing) if standing.replies["usable"] >= _REPLIES_TO_RULE_OUT else []),
    ]


def _ruled_out(standing: Standing) -> list[str]:
    share = max(finding.reach.weakest_ruled_out for finding in standing.findings)
    if share >= 1:
        return []
    return [
        f"A copy that kept {math.ceil(100 * share)}% or more of the fingerprint's strength is "
        f"ruled out, with about {CONFIDENCE:.0%} confidence."
    ]


def _about_replies(standing: Standing) -> list[str]:
    replies = standing.replies
    problems = [
        f"{replies[kind]:,} {why}" for kind, why in _REPLY_PROBLEMS.items() if replies[kind]
    ]
    notes = []
    if problems:
        notes.append(
            f"Usable replies: {replies['usable']:,} of {standing.queries:,}. The others: "
            f"{'; '.join(problems)}."
        )
    if replies["cut off"]:
        notes.append(
            f"{count(replies['cut off'], 'reply', 'replies')} reached the length limit, which is "
            "normal. The text up to it counts."
        )
    return notes


def _caveats(standing: Standing) -> list[str]:
    plan, caveats = standing.plan, []
    if plan.prompt_source == "operator":
        caveats.append(
            "The operator supplied the prompts. That they were chosen without using the key rests "
            "on the operator's word."
        )
    if not plan.suspect.can_be_asked:
        caveats.append(
            "semfp did not collect these replies itself. That they are the suspect's, and were not "
            "picked or edited, rests on the operator's word."
        )
    if plan.suspect.departures:
        caveats.append(
            f"Requests departed from the profile's settings: {'; '.join(plan.suspect.departures)}. "
            "That this was necessary rests on the operator's word."
        )
    if plan.attempt > 1:
        caveats.append(
            f"This is audit number {plan.attempt} of this suspect. The boundary is higher, to pay "
            "for the earlier ones."
        )
    return caveats
