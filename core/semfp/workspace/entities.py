"""What the workspace records of keys and fingerprints. None of it is secret key material."""

from typing import Annotated, Literal

from pydantic import Field

from semfp.embedding.recipe import Recipe
from semfp.keys.secret_store import SecretReference
from semfp.records import OutsideText, Record, Sha256
from semfp.watermark.power import Strength
from semfp.watermark.profile import Profile
from semfp.workspace.lab_record import LabRecord

NAME = r"\w[\w .\-]{0,63}"
Name = Annotated[str, Field(pattern=f"^{NAME}$")]
FingerprintId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class Key(Record):
    name: Name
    created_at: str
    secret: SecretReference
    state: Literal["active", "deleted", "destroyed"] = "active"  # A deleted one keeps its secret.


class Training(Record):
    """How the marked model was made, and how strongly its own replies then carried the mark."""

    recipe: Recipe
    software: str
    device: str
    steps: int
    tokens: int
    seconds: float
    green_gain: float  # On held-out text in the domain.
    private_prompts: int
    strength: Strength


class Trial(Record):
    """A short audit, as part of a release check."""

    z: Annotated[list[float], Field(min_length=1)]  # After each reply.
    detected_at: int | None


class SideBySide(Record):
    prompt: OutsideText
    before: OutsideText
    after: OutsideText


class ReleaseCheck(Record):
    marked: Trial
    quantised: Trial | None
    unmarked: Trial
    off_domain: Trial
    perplexity_inside: tuple[float, float]  # Before, and after.
    perplexity_outside: tuple[float, float]
    samples: list[SideBySide]
    files: dict[str, Sha256]


class Fingerprint(Record):
    name: Name
    id: FingerprintId
    key: str
    created_at: str
    profile: Profile
    commitment: Sha256
    base_model: OutsideText
    marked_folder: OutsideText
    training: Training
    check: ReleaseCheck
    lab: LabRecord = Field(default_factory=LabRecord)
