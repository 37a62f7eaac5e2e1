"""Writing files so that a crash leaves either the old content or the new."""

import os
import tempfile
from pathlib import Path

from semfp.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".semfp-") as scratch:
        draft = Path(scratch, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    if os.name == "posix":  # The rename is durable only once its folder is.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def prepare_output(path: Path, *, overwrite: bool = False) -> Path:
    """Check, before the long work starts, that its result will have somewhere to go."""
    path = path.expanduser().absolute()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name.")
    require_writable_parent(path)
    return path


def require_writable_parent(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write in {path.parent}: {error.strerror}.") from error
