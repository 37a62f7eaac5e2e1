"""Reading files within limits, and writing so that a crash leaves the old content or the new."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from semfp.errors import InputError
from semfp.events import Job
from semfp.records import Record

Kept = TypeVar("Kept", bound=Record)


def write_atomically(path: Path, content: bytes) -> None:
    with drafting(path) as draft:
        draft.write_bytes(content)


def once(path: Path, kind: type[Kept], make: Callable[[], Job[Kept]]) -> Job[Kept]:
    """One stage of a job, which a resumed job does not repeat."""
    if not path.exists():
        write_atomically(path, (yield from make()).stored().encode())
    return kind.parse(path.read_bytes())


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A file to write, which becomes `path` if the block ends well."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".semfp-") as scratch:
        draft = Path(scratch, path.name)
        yield draft
        flush_to_disk(draft)
        draft.replace(path)
    flush_to_disk(path)


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    if os.name == "posix":  # A file's name is durable only once its folder is.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def exclusively(lock_file: Path, if_busy: str) -> Iterator[None]:
    """Held by one job at a time. The system frees it if the process dies."""
    lock = FileLock(lock_file, thread_local=False)
    try:
        lock.acquire(timeout=0.2)  # Long enough for someone who is only looking to let go.
    except Timeout:
        raise InputError(if_busy) from None
    try:
        yield
    finally:
        lock.release()


def read_at_most(path: Path, most_bytes: int) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > most_bytes:
        raise InputError(f"{path.name} is larger than {most_bytes // 10**6} MB.")
    return content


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
