"""One look at the evidence after each reply, and the scoring that produces it."""

from collections.abc import Sequence
from typing import Protocol

from semfp.audit.plan import Plan
from semfp.records import Record
from semfp.suspects.interface import Reply
from semfp.watermark.profile import Profile, derive_colouring
from semfp.watermark.reading import Reading, read_replies
from semfp.watermark.scorer import Score, Scorer
from semfp.watermark.table import PairAmounts, WeightTable
from semfp.watermark.tally import Usability
from semfp.watermark.tokens import OwnerTokenizer


class Look(Record):
    number: int
    # Of this reply alone:
    tokens: int
    usability: Usability
    refused: bool
    cut_off: bool
    # Of all replies so far, for each of the plan's claims:
    scores: list[Score]


class Materials(Protocol):
    """What scoring needs: from a workspace, or from a disclosure."""

    def tokenizer(self, profile: Profile) -> OwnerTokenizer: ...
    def weight_table(self, profile: Profile) -> WeightTable: ...
    def seed_committed_to(self, commitment: str) -> bytes: ...


class PlanScorer:
    """Scores a plan's replies, which must come in the plan's order."""

    def __init__(self, source: Materials, plan: Plan) -> None:
        self._tokenizer = source.tokenizer(plan.profile)
        self._scorers = [
            Scorer(
                source.weight_table(claim.profile),
                plan.statistic,
                derive_colouring(source.seed_committed_to(claim.commitment), claim.profile),
                plan.decoys() if claim is plan.claims[0] else (),
            )
            for claim in plan.claims
        ]

    def read(self, replies: Sequence[Reply]) -> list[Reading]:
        prompts, texts = [each.prompt for each in replies], [each.text for each in replies]
        return read_replies(self._tokenizer, prompts, texts)

    def catch_up(self, replies: Sequence[Reply], expected: Sequence[PairAmounts]) -> None:
        """Take in replies whose looks are stored already."""
        readings = self.read(replies)
        for scorer in self._scorers:
            scorer.add(readings, expected)

    def look(self, reply: Reply, reading: Reading, expected: PairAmounts) -> Look:
        usabilities = [scorer.add([reading], [expected])[0] for scorer in self._scorers]
        return Look(
            number=reply.number,
            tokens=len(reading.tokens),
            usability=usabilities[0],
            refused=reply.ending in ("filtered", "rejected"),
            cut_off=reply.ending == "length",
            scores=[scorer.score() for scorer in self._scorers],
        )
