"""From looks to a verdict. A pure function of the plan and the looks, so anyone can repeat it."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal, Self

from semfp.audit.looks import Look
from semfp.audit.plan import Claim, Plan
from semfp.watermark.power import Reach, reach
from semfp.watermark.scorer import Score
from semfp.watermark.sequential import CONCLUSIVE_BITS

Verdict = Literal["detected", "not_detected", "inconclusive"]

# A Z above this, though short of the boundary, is too high to call a clear miss.
UNSETTLED_Z = 3.0

_NO_SCORE = Score(0.0, 0.0, 0.0, 0, 0, None)


@dataclass(frozen=True)
class Finding:
    """Where one fingerprint stands."""

    claim: Claim
    score: Score = _NO_SCORE
    detected_at: int | None = None
    # The log of the smallest α at which some look so far would have said "detected".
    log_p: float = 0.0
    reach: Reach = field(default_factory=lambda: reach(0, 0, 0))

    @property
    def verdict(self) -> Verdict:
        if self.detected_at:
            return "detected"
        clear_miss = self.reach.has_power and self.score.z < UNSETTLED_Z
        return "not_detected" if clear_miss else "inconclusive"

    @property
    def log10_p(self) -> float:
        return self.log_p / math.log(10)

    @property
    def bits(self) -> float:
        return 0.0 - self.log_p / math.log(2)


@dataclass(frozen=True)
class Standing:
    plan: Plan
    findings: tuple[Finding, ...]
    queries: int = 0
    tokens: int = 0
    # How many replies were of each usability, "refused", and "cut off".
    replies: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, plan: Plan, looks: Iterable[Look] = ()) -> Self:
        return reduce(cls.after, looks, cls(plan, tuple(map(Finding, plan.claims))))

    def after(self, look: Look) -> Self:
        spending = self.plan.spending
        boundary = spending.boundary(look.number)
        findings = tuple(
            Finding(
                claim=finding.claim,
                score=score,
                detected_at=finding.detected_at or (look.number if score.z >= boundary else None),
                log_p=min(finding.log_p, spending.adjusted_log_p(look.number, score.log_tail)),
                reach=reach(
                    finding.claim.strength.expected_z(self.plan.statistic, score.usable_pairs),
                    score.z,
                    boundary,
                ),
            )
            for finding, score in zip(self.findings, look.scores, strict=True)
        )
        replies = self.replies.copy()
        replies["refused" if look.refused else look.usability] += 1
        replies["cut off"] += look.cut_off
        return replace(
            self,
            findings=findings,
            queries=look.number,
            tokens=self.tokens + look.tokens,
            replies=replies,
        )

    @property
    def matches(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.detected_at]

    @property
    def leading(self) -> Finding:
        """The finding that headline figures are quoted from."""
        return min(self.findings, key=lambda finding: (finding.log_p, -finding.score.z))

    @property
    def verdict(self) -> Verdict:
        if self.matches:
            return "detected"
        all_missed = all(finding.verdict == "not_detected" for finding in self.findings)
        return "not_detected" if all_missed else "inconclusive"

    @property
    def detected_at(self) -> int | None:
        return min((each.detected_at for each in self.findings if each.detected_at), default=None)

    def has_reached(self, until: str) -> bool:
        """A match ends an audit only once every other copy is settled, so that a merge shows."""
        if until == "budget" or not self.matches:
            return False
        needed_bits = CONCLUSIVE_BITS if until == "128-bits" else 0
        return all(
            each.bits >= needed_bits if each.detected_at else each.verdict == "not_detected"
            for each in self.findings
        )
