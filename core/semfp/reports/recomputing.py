"""Recomputing a report's figures from its replies, given one fingerprint's disclosure."""

import base64
import json
import math
import tempfile
from pathlib import Path

from semfp.audit.expected import unpack_expected
from semfp.audit.looks import Look, PlanScorer
from semfp.audit.plan import Claim
from semfp.audit.record import require, step
from semfp.audit.reference import expectations_of
from semfp.audit.standing import Finding, Standing
from semfp.control import Control
from semfp.errors import InputError
from semfp.events import Job, Progress
from semfp.reports.evidence import Evidence
from semfp.transfer.bundle import BUNDLE, Bundle, Carried, extract_model, read_content
from semfp.transfer.sealed import SealedReader, read_sealed
from semfp.watermark.profile import Profile, derive_commitment
from semfp.watermark.scorer import Score
from semfp.watermark.table import WeightTable
from semfp.watermark.tokens import OwnerTokenizer

_PROGRESS_EVERY = 200


class _Disclosed:
    """Stands in for a workspace."""

    def __init__(self, file: SealedReader, carried: Carried) -> None:
        self.file, self.seed = file, bytes.fromhex(carried.seed)

    def tokenizer(self, profile: Profile) -> OwnerTokenizer:
        return OwnerTokenizer(read_content(self.file, profile.tokenizer_sha256, "tokenizer"))

    def weight_table(self, profile: Profile) -> WeightTable:
        content = read_content(self.file, profile.weight_table_sha256, "weight table")
        return WeightTable.from_bytes(content)

    def seed_committed_to(self, commitment: str) -> bytes:
        return self.seed


def recompute(evidence: Evidence, disclosure: Path, passphrase: str) -> Job[list[str]]:
    """Says what was confirmed. Raises `VerificationError`."""
    if evidence.is_withheld:
        raise InputError("This report withholds its replies. Ask for the full one to recompute it.")
    claims = evidence.audit.plan.claims
    with read_sealed(disclosure, passphrase, "disclosure", "hand-over") as file:
        carried = {c.fingerprint.commitment: c for c in file.record(BUNDLE, Bundle).fingerprints}
        opened = [claim for claim in claims if claim.commitment in carried]
        with step("checking the seed"):
            require(opened, "it is that of a fingerprint that this audit did not test")
            sources = [_Disclosed(file, carried[claim.commitment]) for claim in opened]
            for claim, source in zip(opened, sources, strict=True):
                commitment = derive_commitment(source.seed, claim.profile)
                require(commitment == claim.commitment, "it does not give the commitment")
        with step("checking the order of the prompts"):
            _check_order(evidence, file)
        confirmed = []
        for claim, source in zip(opened, sources, strict=True):
            confirmed += yield from _recompute_claim(evidence, claim, source)
    if others := [claim.name for claim in claims if claim not in opened]:
        confirmed.append(f"Not disclosed, and so not recomputed: {', '.join(others)}.")
    return confirmed


def _check_order(evidence: Evidence, file: SealedReader) -> None:
    plan = evidence.audit.plan
    if plan.prompt_source != "transcript":
        prompts = evidence.own_prompts or json.loads(
            read_content(file, plan.prompts_sha256, "list of prompts")
        )
        queries = plan.queries(prompts, len(evidence.looks))
        for query, stored in zip(queries, evidence.replies, strict=False):
            require(query.prompt == stored.reply.prompt, f"query {query.number} is not the plan's")


def _recompute_claim(evidence: Evidence, claim: Claim, source: _Disclosed) -> Job[list[str]]:
    plan, at = evidence.audit.plan, evidence.audit.plan.claims.index(claim)
    with step("recomputing the scores"):
        looks = yield from _looks(evidence, claim, source, "stored")
        for own, stated in zip(looks, evidence.looks, strict=True):
            agrees = _is_near(own.scores[0], stated.scores[at]) and own.tokens == stated.tokens
            require(agrees, f"that after reply {own.number} does not follow from the replies")
        found, claimed = _finding(evidence, at, looks), evidence.standing().findings[at]
        is_same = math.isclose(found.log_p, claimed.log_p, rel_tol=1e-6, abs_tol=1e-6)
        is_same &= (found.verdict, found.detected_at) == (claimed.verdict, claimed.detected_at)
        require(is_same, "the finding does not follow from the replies")
    confirmed = [
        f"The disclosed seed and the profile give the commitment of “{claim.name}”, and its "
        f"scores follow from the replies: {_figures(found)}."
    ]
    if plan.statistic == "table":
        return confirmed
    if not set(claim.profile.reference_sha256) & set(source.file.sizes):
        by_table = _finding(evidence, at, (yield from _looks(evidence, claim, source, "table")))
        return [
            *confirmed,
            "Their weights use counts from the unmarked model, which was not disclosed, so those "
            "rest on the operator's word. The table's weights, which do not, give "
            f"{_figures(by_table)}.",
        ]
    with step("running the unmarked model again"):
        again = _finding(evidence, at, (yield from _looks(evidence, claim, source, "model")))
        # Processors round differently.
        is_near = math.isclose(again.score.z, found.score.z, rel_tol=0.05, abs_tol=0.5)
        require(is_near, f"it gives Z = {again.score.z:.1f}, not {found.score.z:.1f}")
    return [*confirmed, f"Running the unmarked model again gives {_figures(again)}."]


def _looks(evidence: Evidence, claim: Claim, source: _Disclosed, counts: str) -> Job[list[Look]]:
    """Expected counts are those "stored" in the report, the "table"'s, or the "model"'s afresh."""
    statistic = "table" if counts == "table" else evidence.audit.plan.statistic
    plan = evidence.audit.plan.model_copy(update={"claims": [claim], "statistic": statistic})
    scorer, looks = PlanScorer(source, plan), list[Look]()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "unmarked.gguf") if counts == "model" else None
        if model:
            (digest, *_) = set(claim.profile.reference_sha256) & set(source.file.sizes)
            extract_model(source.file, digest, model)
        with expectations_of(model, claim.profile, Control()) as expect:
            for stored, packed in zip(evidence.replies, evidence.expected_counts, strict=False):
                if model or len(looks) % _PROGRESS_EVERY == 0:
                    yield Progress("Recomputing the scores", len(looks), len(evidence.looks))
                (reading,) = scorer.read([stored.reply])
                expected = (
                    unpack_expected(base64.b64decode(packed))
                    if counts == "stored"
                    else expect(stored.reply.prompt, reading)
                )
                looks.append(scorer.look(stored.reply, reading, expected))
    return looks


def _finding(evidence: Evidence, at: int, looks: list[Look]) -> Finding:
    """α is still shared among all the plan's fingerprints."""
    plan = evidence.audit.plan
    widened = (look.model_copy(update={"scores": look.scores * len(plan.claims)}) for look in looks)
    return Standing.of(plan, widened).findings[at]


def _is_near(own: Score, stated: Score) -> bool:
    """A report rounds most of its scores."""
    return (
        abs(own.z - stated.z) < 0.101
        and abs(own.log_tail - stated.log_tail) < 1.001
        and abs(own.paper_z - stated.paper_z) < 0.501
        and (own.scored_pairs, own.usable_pairs) == (stated.scored_pairs, stated.usable_pairs)
    )


def _figures(finding: Finding) -> str:
    return f"Z = {finding.score.z:.1f} and {math.floor(finding.bits)} bits of evidence"
