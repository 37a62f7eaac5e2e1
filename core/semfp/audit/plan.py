"""What an audit will do, sealed before its first query."""

import hashlib
from typing import Annotated, Literal

from pydantic import Field

from semfp.audit.spend_cap import SpendCap
from semfp.records import OutsideText, Record, Sha256
from semfp.suspects.interface import Query, SuspectRecord
from semfp.watermark.colours import Colouring
from semfp.watermark.power import Strength
from semfp.watermark.profile import Profile, derive
from semfp.watermark.sequential import Spending
from semfp.watermark.weights import Statistic

DEFAULT_ALPHA = 1e-6
MAX_ALPHA = 0.05
MIN_ALPHA = 1e-30
DEFAULT_QUERIES = 1_000
MAX_QUERIES = 100_000
DECOY_KEYS = 40

Until = Literal["verdict", "128-bits", "budget"]
PromptSource = Literal["pool", "off-domain", "operator", "transcript"]
ControlKind = Literal["unmarked", "released", "off-domain"]


class Claim(Record):
    """A fingerprint under test, without its secret."""

    name: str
    created_at: str
    profile: Profile
    commitment: Sha256
    strength: Strength


class ControlOf(Record):
    audit: str
    kind: ControlKind


class Plan(Record):
    format: Literal[1]
    id: Annotated[str, Field(pattern=r"^[0-9a-f]{10}$")]
    sealed_at: str
    software: str
    case: OutsideText
    operator: OutsideText
    authority: OutsideText  # What entitles the operator to query the suspect.
    suspect: SuspectRecord
    # They share a tokenizer, a prompt pool and request settings.
    claims: Annotated[list[Claim], Field(min_length=1)]
    nonce: Sha256
    prompt_source: PromptSource
    prompts_sha256: Sha256
    statistic: Statistic
    alpha: Annotated[float, Field(ge=MIN_ALPHA, le=MAX_ALPHA)]
    attempt: Annotated[int, Field(ge=1)]  # This is the suspect's nth audit in the workspace.
    until: Until
    max_queries: Annotated[int, Field(ge=1, le=MAX_QUERIES)]
    spend_cap: SpendCap | None = None
    control_of: ControlOf | None

    @property
    def profile(self) -> Profile:
        return self.claims[0].profile

    @property
    def spending(self) -> Spending:
        return Spending(self.alpha, self.attempt, len(self.claims))

    def withheld(self) -> "Plan":
        """Without what would reveal the domain. The hash of a public list of prompts would."""
        blank = "0" * 64
        content = ("prompt_pool_sha256", "off_domain_prompts_sha256", "weight_table_sha256")
        hidden = dict.fromkeys(content, blank) | {"domain": "withheld"}
        claims = [
            claim.model_copy(
                update={
                    "name": f"number {number}",
                    "profile": claim.profile.model_copy(update=hidden),
                }
            )
            for number, claim in enumerate(self.claims, 1)
        ]
        return self.model_copy(update={"claims": claims, "nonce": blank, "prompts_sha256": blank})

    def queries(self, prompts: list[str], count: int) -> list[Query]:
        """The first `count` of an endless sequence: the shuffled prompts, again and again."""
        nonce = bytes.fromhex(self.nonce)

        def draw(label: bytes, number: int) -> bytes:
            return hashlib.sha256(nonce + label + number.to_bytes(8, "big")).digest()

        order = list(range(len(prompts)))
        if self.prompt_source != "transcript":  # Its order was fixed when it was collected.
            order.sort(key=lambda index: draw(b"order", index))
        return [
            Query(
                number=number,
                prompt=prompts[order[(number - 1) % len(prompts)]],
                seed=int.from_bytes(draw(b"seed", number)[:4], "big") >> 1,
            )
            for number in range(1, count + 1)
        ]

    def decoys(self) -> list[Colouring]:
        nonce = bytes.fromhex(self.nonce)
        return [
            Colouring(derive(nonce, "decoy", bytes([number])), self.profile.green_per_256)
            for number in range(DECOY_KEYS)
        ]
