"""Identifying a model by its files."""

from collections.abc import Sequence
from pathlib import Path

from semfp.control import Control
from semfp.records import file_sha256, sha256

# A model is checked, sealed and then run, and hashing a large one takes minutes.
_digests: dict[tuple[object, ...], str] = {}


def identify(files: Sequence[Path], control: Control) -> tuple[str, dict[str, str]]:
    """An identity that their names do not affect, and details with each file's SHA-256."""
    digests = [_digest(path, control) for path in files]
    size = {"Size": f"{sum(path.stat().st_size for path in files):,} bytes"}
    if len(files) == 1:
        return f"sha256:{digests[0]}", {"SHA-256": digests[0], **size}
    listed = "\n".join(f"{digest} {path.name}" for digest, path in zip(digests, files, strict=True))
    return f"sha256:{sha256(''.join(sorted(digests)).encode())}", {"SHA-256": listed, **size}


def _digest(path: Path, control: Control) -> str:
    """Any write moves the file's change time, which a program cannot set back on POSIX."""
    found = path.stat()
    state = (path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    if state not in _digests:
        _digests[state] = file_sha256(path, control.checkpoint)
    return _digests[state]
