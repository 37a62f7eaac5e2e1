"""What the training process tells its parent, apart from progress."""

from dataclasses import dataclass
from pathlib import Path

from semfp.domains import Chat


@dataclass(frozen=True)
class ModelFound:
    folder: Path


@dataclass(frozen=True)
class Studied:
    """The last thing computed before the profile is frozen, and so before any colour exists."""

    weight_table: bytes


@dataclass(frozen=True)
class Trained:
    device: str
    steps: int
    tokens: int
    seconds: float
    samples: list[Chat]
