"""The container: named parts under a passphrase, streamed. docs/formats.md specifies it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import IO, Annotated, Literal, TypeVar

from cryptography.exceptions import InvalidTag
from pydantic import Field

from semfp.errors import InputError, PassphraseError
from semfp.files import drafting
from semfp.keys import passphrase as passphrases
from semfp.keys.passphrase import Hex, ScryptCost, cipher_for, require_long_enough
from semfp.records import Record

SUFFIX = ".semfp"
MAX_PART_IN_MEMORY = 250_000_000
_FRAME_BYTES = 2**20
_TAG_BYTES = 16
_MAX_HEADER_BYTES = 1000
_FREE_VALUES = 500_000

Stored = TypeVar("Stored", bound=Record)
Kind = Literal["job", "hand-over", "disclosure", "backup", "case"]


class _Header(Record):
    semfp: Kind
    format: Literal[1]
    salt: Hex
    scrypt_log2_n: ScryptCost


class _Listing(Record):
    parts: dict[str, Annotated[int, Field(ge=0)]]  # Their sizes, in the order that they follow.


def write_sealed(path: Path, kind: Kind, passphrase: str, parts: dict[str, bytes | Path]) -> None:
    require_long_enough(passphrase)
    salt, cost = os.urandom(16).hex(), passphrases.SCRYPT_LOG2_N
    header = _Header(semfp=kind, format=1, salt=salt, scrypt_log2_n=cost).stored().encode() + b"\n"
    cipher, frames = cipher_for(passphrase, salt, cost), count()
    sizes = {n: len(p) if isinstance(p, bytes) else p.stat().st_size for n, p in parts.items()}
    with drafting(path) as draft, draft.open("wb") as file:
        file.write(header)
        for part in (_Listing(parts=sizes).stored().encode(), *parts.values()):
            with BytesIO(part) if isinstance(part, bytes) else part.open("rb") as source:
                while chunk := source.read(_FRAME_BYTES):
                    frame = cipher.encrypt(next(frames).to_bytes(12), chunk, header)
                    file.write(len(frame).to_bytes(4) + frame)


@contextmanager
def read_sealed(path: Path, passphrase: str, *kinds: Kind) -> Iterator["SealedReader"]:
    with _opened(path) as file:
        yield SealedReader(file, path.name, passphrase, kinds)


class SealedReader:
    """Parts may be read in any order. Each frame is authenticated before any of it is used."""

    def __init__(self, file: IO[bytes], name: str, passphrase: str, kinds: tuple[Kind, ...]):
        self._file, self._name = file, name
        self._header, header = _header(file, name)
        self.kind = header.semfp
        if self.kind not in kinds:
            raise InputError(f"{name} is a {self.kind} file. This takes: {', '.join(kinds)}.")
        self._cipher = cipher_for(passphrase, header.salt, header.scrypt_log2_n)
        try:
            self.sizes = _Listing.parse(self._frame(0)).parts
        except InvalidTag:
            raise PassphraseError(f"That passphrase does not open {name}.") from None
        self._starts: dict[str, tuple[int, int]] = {}
        offset, frame = file.tell(), 1
        for part, size in self.sizes.items():
            self._starts[part], frames = (offset, frame), -(-size // _FRAME_BYTES)
            offset, frame = offset + size + frames * (4 + _TAG_BYTES), frame + frames
        if offset != file.seek(0, os.SEEK_END):
            raise self._damaged("it is cut short, or has been added to")

    def read(self, part: str, most_bytes: int = MAX_PART_IN_MEMORY) -> bytes:
        if self.sizes.get(part, 0) > most_bytes:
            raise self._damaged(f"its {part} is over {most_bytes // 10**6} MB")
        return b"".join(self.chunks(part))

    def record(self, part: str, kind: type[Stored], most_bytes: int = MAX_PART_IN_MEMORY) -> Stored:
        content = self.read(part, most_bytes)
        # Parsed, each value takes tens of bytes, however few it was written in.
        if sum(map(content.count, (b",", b"[", b"{"))) > max(_FREE_VALUES, len(content) // 10):
            raise self._damaged(f"its {part} holds too many values")
        return kind.parse(content)

    def chunks(self, part: str) -> Iterator[bytes]:
        if part not in self.sizes:
            raise self._damaged(f"it lacks its {part}")
        offset, first = self._starts[part]
        self._file.seek(offset)
        for number, done in enumerate(range(0, self.sizes[part], _FRAME_BYTES), first):
            try:
                chunk = self._frame(number)
            except InvalidTag:
                raise self._damaged("part of it has changed") from None
            if len(chunk) != min(_FRAME_BYTES, self.sizes[part] - done):
                raise self._damaged("a frame has the wrong size")
            yield chunk

    def _frame(self, number: int) -> bytes:
        size = int.from_bytes(self._file.read(4))
        if not _TAG_BYTES < size <= _FRAME_BYTES + _TAG_BYTES:
            raise self._damaged("a frame has the wrong size")
        return self._cipher.decrypt(number.to_bytes(12), self._file.read(size), self._header)

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self._name} is damaged: {cause}.")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        file = path.expanduser().open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    with file:
        yield file


def _header(file: IO[bytes], name: str) -> tuple[bytes, _Header]:
    line = file.readline(_MAX_HEADER_BYTES)
    if not line.startswith(b'{"semfp":'):
        raise InputError(f"{name} is not one of semfp's encrypted files.")
    return line, _Header.parse(line)
