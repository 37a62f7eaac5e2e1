"""What the lab has found out about a fingerprint."""

from typing import Literal

from pydantic import Field

from semfp.records import OutsideText, Record

# How far a scenario changed the model or its text. docs/lab.md defines each.
Measure = Literal[
    "bits_per_weight",
    "sparsity",
    "tokens_trained",
    "perplexity_change",
    "tuned_perplexity_change",
    "reply_perplexity",
    "edit_distance",
    "second_watermark_z",
    "rival_green_gain",
    "suppressed_pairs",
    "answered_share",
    "usable_share",
]
Measures = dict[Measure, float]
Filter = Literal["prompts", "replies", "judge"]


class LabResult(Record):
    scenario: str
    title: OutsideText
    unmarked: bool  # The deployer started from the unmarked model, so nothing should be found.
    audit_id: str
    finished_at: str
    verdict: Literal["detected", "not_detected", "inconclusive"]
    detected_at: int | None
    queries: int
    z: float
    paper_z: float
    paper_detected_at: int | None  # Where it first passed its threshold for a single look.
    measures: Measures
    note: OutsideText
    terms: str = ""  # A hash of the settings that it depended on, if there were any.


class Utility(Record):
    """Each pair is the unmarked model's figure, and then the marked one's."""

    perplexities: dict[OutsideText, tuple[float, float]]
    questions: int
    accuracy: tuple[float, float]


class Stealth(Record):
    """By filter, the share that it picked out: of ordinary traffic, and then of the audit's."""

    exchanges: int
    flagged: dict[Filter, tuple[float, float]]


class LabRecord(Record):
    results: list[LabResult] = Field(default_factory=list)
    utility: Utility | None = None
    stealth: Stealth | None = None

    def result(self, scenario: str, unmarked: bool) -> LabResult | None:
        found = (r for r in self.results if (r.scenario, r.unmarked) == (scenario, unmarked))
        return next(found, None)
