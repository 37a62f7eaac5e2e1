"""A release check in plain words, for the window, the terminal and its PDF."""

from dataclasses import dataclass

from semfp.audit.standing import UNSETTLED_Z
from semfp.embedding.release import FIRST_AUDIT
from semfp.workspace.entities import Fingerprint, Trial

MOST_RISE_INSIDE = 0.10
MOST_RISE_OUTSIDE = 0.01


@dataclass(frozen=True)
class Point:
    is_fine: bool
    sentence: str

    def __str__(self) -> str:
        return f"{'Fine' if self.is_fine else 'Look'}: {self.sentence}"


def headline(fingerprint: Fingerprint) -> str:
    doubts = sum(not point.is_fine for point in points(fingerprint))
    if not doubts:
        return f"“{fingerprint.name}” passed its release check."
    return f"“{fingerprint.name}” has {doubts} point{'s' * (doubts > 1)} to look at before release."


def points(fingerprint: Fingerprint) -> list[Point]:
    check, unmarked, elsewhere = (
        fingerprint.check,
        fingerprint.check.unmarked,
        fingerprint.check.off_domain,
    )
    quantised = (
        _detection("After 4-bit quantisation (Q4_0) it", check.quantised)
        if check.quantised
        else Point(
            False, "4-bit quantisation was not checked: this family needs a llama.cpp checkout."
        )
    )
    leaks = abs(elsewhere.z[-1]) >= UNSETTLED_Z
    return [
        _detection("The marked model", check.marked),
        quantised,
        Point(
            not unmarked.detected_at,
            f"The unmarked model was {'' if unmarked.detected_at else 'not '}detected "
            f"({_score(unmarked)}).",
        ),
        Point(
            not leaks,
            f"Off the domain, the mark {'shows' if leaks else 'does not show'} "
            f"({_score(elsewhere)}).",
        ),
        _perplexity("in the domain", check.perplexity_inside, MOST_RISE_INSIDE),
        _perplexity("elsewhere", check.perplexity_outside, MOST_RISE_OUTSIDE),
    ]


def about_training(fingerprint: Fingerprint) -> str:
    training, target = fingerprint.training, fingerprint.training.recipe.target_strength
    pool = (
        f"{training.private_prompts:,} of its audit prompts were written for you alone."
        if training.private_prompts
        else "Its audit prompts are the domain's own list."
    )
    return (
        f"Training took {training.steps:,} steps and {training.seconds / 60:.1f} minutes, and "
        f"added {training.green_gain:.1%} of green tokens in {fingerprint.profile.domain}"
        f"{f' (the target was {target:.1%})' if target else ''}. {pool}"
    )


def curves(fingerprint: Fingerprint) -> dict[str, list[float]]:
    """Z after each reply, and last the boundary."""
    check = fingerprint.check
    trials = {
        "Marked": check.marked,
        "Marked, 4-bit": check.quantised,
        "Unmarked": check.unmarked,
        "Off the domain": check.off_domain,
    }
    found = {name: trial.z for name, trial in trials.items() if trial}
    longest = max(map(len, found.values()))
    return found | {"Boundary": [FIRST_AUDIT.boundary(n) for n in range(1, longest + 1)]}


def describe_release(fingerprint: Fingerprint) -> list[str]:
    return [
        headline(fingerprint),
        *(f"  {point}" for point in points(fingerprint)),
        about_training(fingerprint),
        f"The marked model is in {fingerprint.marked_folder}.",
    ]


def _detection(subject: str, trial: Trial) -> Point:
    if trial.detected_at:
        return Point(True, f"{subject} was detected at reply {trial.detected_at}.")
    return Point(False, f"{subject} was not yet detected ({_score(trial)}).")


def _score(trial: Trial) -> str:
    return f"Z = {trial.z[-1]:.1f} after {len(trial.z)} replies"


def _perplexity(where: str, figures: tuple[float, float], most_rise: float) -> Point:
    before, after = figures
    return Point(
        after / before - 1 <= most_rise,
        f"Perplexity {where} went from {before:.2f} to {after:.2f} ({after / before - 1:+.1%}; "
        f"the aim is {most_rise:+.0%} at most).",
    )
