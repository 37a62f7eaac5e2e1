"""What the workspace records of keys and fingerprints. None of it is secret key material."""

from typing import Annotated

from pydantic import Field

from semfp.embedding.recipe import Recipe
from semfp.keys.secret_store import SecretReference
from semfp.records import OutsideText, Record, Sha256
from semfp.watermark.power import Strength
from semfp.watermark.profile import Profile


class Key(Record):
    name: str
    created_at: str
    secret: SecretReference


class Training(Record):
    """How the marked model was made, and how strongly its own replies then carried the mark."""

    recipe: Recipe
    device: str
    steps: int
    tokens: int
    seconds: float
    strength: Strength


class Fingerprint(Record):
    name: str
    id: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    key: str
    created_at: str
    profile: Profile
    commitment: Sha256
    base_model: OutsideText
    marked_folder: OutsideText
    training: Training
