"""The base of everything that is stored, hashed or signed."""

import hashlib
import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError

from semfp.errors import InputError, first_problem

Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON and file names can carry and UTF-8 cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


OutsideText = Annotated[str, AfterValidator(well_formed)]


class Record(BaseModel):
    """Immutable and strict: a missing, mistyped or unknown field is refused by name."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)

    @classmethod
    def parse(cls, stored: str | bytes) -> Self:
        try:
            return cls.model_validate_json(stored)
        except ValidationError as error:
            raise InputError(f"Damaged {cls.__name__} record: {first_problem(error)}.") from None

    @classmethod
    def checked(cls, **fields: object) -> Self:
        """Build one from what a user typed."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"Bad value for {first_problem(error)}.") from None

    def canonical(self) -> bytes:
        return canonical_json(self.model_dump(mode="json"))

    def stored(self) -> str:
        return self.model_dump_json()

    def digest(self) -> str:
        return sha256(self.canonical())


def canonical_json(value: object) -> bytes:
    return json.dumps(
        value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
    ).encode()


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_sha256(path: Path, checkpoint: Callable[[], None] = lambda: None) -> str:
    """A large model takes minutes, so `checkpoint` is called along the way."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**22):
            checkpoint()
            digest.update(chunk)
    return digest.hexdigest()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
