"""The frozen profile, and the secrets derived from it. docs/formats.md is the specification."""

from typing import Annotated, Literal

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import Field

from semfp.records import Record, Sha256
from semfp.watermark.colours import Colouring


class RequestSettings(Record):
    max_tokens: Annotated[int, Field(ge=1, le=4096)]
    # An integer, since languages disagree on how to print a fraction and the profile is hashed.
    temperature_percent: Annotated[int, Field(ge=1, le=200)]

    @property
    def temperature(self) -> float:
        return self.temperature_percent / 100


class Profile(Record):
    """Everything that feeds the test, fixed before any colour exists.

    The colours derive from its hash, so nothing in it can have been chosen to suit them.
    """

    scheme: Literal[1]
    green_per_256: Annotated[int, Field(ge=1, le=255)]
    domain: str
    recipient: str
    request: RequestSettings
    tokenizer_sha256: Sha256
    prompt_pool_sha256: Sha256
    off_domain_prompts_sha256: Sha256
    weight_table_sha256: Sha256
    reference_sha256: list[Sha256]  # GGUF files of the unmarked model.

    @property
    def gamma(self) -> float:
        return self.green_per_256 / 256

    def content(self) -> dict[str, str]:
        """What it names by hash, apart from the unmarked model."""
        return {
            self.tokenizer_sha256: "tokenizer",
            self.prompt_pool_sha256: "list of prompts",
            self.off_domain_prompts_sha256: "list of prompts",
            self.weight_table_sha256: "weight table",
        }


def derive(secret: bytes, label: str, context: bytes) -> bytes:
    info = f"semfp/1/{label}/".encode() + context
    return HKDF(hashes.SHA256(), length=32, salt=None, info=info).derive(secret)


def derive_seed(key: bytes, fingerprint_id: str) -> bytes:
    """One fingerprint's secret. It can be disclosed without exposing the key's others."""
    return derive(key, "seed", bytes.fromhex(fingerprint_id))


def derive_colour_key(seed: bytes, profile: Profile) -> bytes:
    return derive(seed, "colours", bytes.fromhex(profile.digest()))


def derive_commitment(seed: bytes, profile: Profile) -> str:
    """Binds the seed to the profile and reveals neither, so it can be published."""
    return derive(seed, "commitment", bytes.fromhex(profile.digest())).hex()


def derive_colouring(seed: bytes, profile: Profile) -> Colouring:
    return Colouring(derive_colour_key(seed, profile), profile.green_per_256)
