"""Identifying a model by its files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from semfp.control import Control
from semfp.records import sha256

_CHUNK_BYTES = 2**22


def identify(files: Sequence[Path], control: Control) -> tuple[str, dict[str, str]]:
    """An identity that their names do not affect, and details with each file's SHA-256."""
    digests = [_digest(path, control) for path in files]
    size = {"Size": f"{sum(path.stat().st_size for path in files):,} bytes"}
    if len(files) == 1:
        return f"sha256:{digests[0]}", {"SHA-256": digests[0], **size}
    listed = "\n".join(f"{digest} {path.name}" for digest, path in zip(digests, files, strict=True))
    return f"sha256:{sha256(''.join(sorted(digests)).encode())}", {"SHA-256": listed, **size}


def _digest(path: Path, control: Control) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            control.checkpoint()  # A large model takes minutes.
            digest.update(chunk)
    return digest.hexdigest()
