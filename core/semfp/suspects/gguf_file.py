"""A GGUF file as a suspect. llama.cpp runs in a child process."""

from collections.abc import Generator, Sequence
from pathlib import Path

from semfp.child import Child, ChildCrashedError
from semfp.control import Control
from semfp.errors import InputError, SuspectError
from semfp.events import Progress
from semfp.records import file_sha256
from semfp.suspects.interface import Query, Reply, SuspectRecord
from semfp.suspects.llama_child import LlamaChild
from semfp.watermark.profile import RequestSettings


class GgufFile:
    def __init__(self, path: Path, *, label: str | None = None) -> None:
        self.path = path.expanduser().absolute()
        self._label = label or self.path.name

    def describe(self, control: Control) -> SuspectRecord:
        require_gguf(self.path)
        try:
            with Child("semfp.suspects.llama:inspect", self.path, control=control) as child:
                digest = file_sha256(self.path)
                details = next(child)
        except (ChildCrashedError, SuspectError) as error:
            raise InputError(f"{self.path.name} cannot be used. {error}") from error
        return SuspectRecord(
            kind="gguf",
            identity=f"sha256:{digest}",
            label=self._label,
            location=str(self.path),
            details={"SHA-256": digest, "Size": f"{self.path.stat().st_size:,} bytes", **details},
        )

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        yield Progress("Loading the model")
        target = "semfp.suspects.gguf_sampler:sample_replies"
        with LlamaChild(target, self.path, queries, settings, control=control) as child:
            yield from child


def require_gguf(path: Path) -> None:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if magic != b"GGUF":
        raise InputError(f"{path.name} is not a GGUF file.")
