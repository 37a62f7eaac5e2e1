"""The lab's findings in plain words, for the window and the terminal."""

from semfp.audit.wording import VERDICT_NAMES, count
from semfp.lab.stealth import FLAGGED_SHARE
from semfp.workspace.lab_record import LabResult, Measure, Stealth, Utility

_MEASURES: dict[Measure, str] = {
    "bits_per_weight": "{:.2f} bits a weight",
    "sparsity": "{:.0%} zeros",
    "tokens_trained": "{:,.0f} tokens",
    "rival_green_gain": "its green gain {:.1%}",
    "tuned_perplexity_change": "perplexity there {:+.0%}",
    "perplexity_change": "perplexity {:+.0%}",
    "edit_distance": "edit distance {:.0%}",
    "second_watermark_z": "its own Z {:.1f}",
    "suppressed_pairs": "{:,.0f} pairs",
    "answered_share": "{:.0%} answered by it",
    "reply_perplexity": "replies' perplexity {:.1f}",
    "usable_share": "{:.0%} usable",
}
_FILTERS = {
    "prompts": "A perplexity filter on prompts",
    "replies": "A perplexity filter on replies",
    "judge": "The judge",
}


def outcome(result: LabResult) -> str:
    if result.detected_at:
        return f"Detected at reply {result.detected_at:,}"
    replies = count(result.queries, "reply", "replies")
    return f"{VERDICT_NAMES[result.verdict]} after {replies} (Z = {result.z:.1f})"


def paper_outcome(result: LabResult) -> str:
    if result.paper_detected_at:
        return f"Passed at reply {result.paper_detected_at:,}"
    return f"Not by reply {result.queries:,} (Z = {result.paper_z:.1f})"


def change(result: LabResult) -> str:
    found = result.measures
    return "; ".join(form.format(found[name]) for name, form in _MEASURES.items() if name in found)


def describe_result(result: LabResult) -> str:
    subject = f"{result.title}{', unmarked' * result.unmarked}"
    return f"{subject}: {outcome(result)}. Change: {change(result)}. {result.note}".strip()


def tally(results: list[LabResult]) -> str:
    sentences = []
    for unmarked, subject in ((False, "The fingerprint"), (True, "The unmarked model")):
        if own := [each for each in results if each.unmarked == unmarked]:
            found = sum(bool(each.detected_at) for each in own)
            tried = count(len(own), "scenario", "scenarios")
            sentences.append(f"{subject} was detected in {found} of {tried}.")
    return " ".join(sentences)


def describe_utility(utility: Utility) -> list[str]:
    before, after = utility.accuracy
    return [
        *(
            f"Perplexity, {name}: {old:.2f} unmarked, {new:.2f} marked ({new / old - 1:+.1%})."
            for name, (old, new) in utility.perplexities.items()
        ),
        f"Right answers to {count(utility.questions, 'question', 'questions')}: {before:.1%} "
        f"unmarked, {after:.1%} marked.",
    ]


def describe_stealth(stealth: Stealth) -> list[str]:
    return [
        *(
            f"{_FILTERS[name]} picked out {probes:.0%} of the audit's, and {usual:.0%} of "
            "ordinary traffic."
            for name, (usual, probes) in stealth.flagged.items()
        ),
        f"That is of {stealth.exchanges} exchanges. A perplexity filter is set to stop the "
        f"strangest {FLAGGED_SHARE:.0%} of ordinary traffic.",
    ]
