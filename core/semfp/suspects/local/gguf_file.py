"""A GGUF file as a suspect. llama.cpp runs in a child process."""

from collections.abc import Generator, Sequence
from pathlib import Path

from semfp.child import Child, ChildCrashedError
from semfp.control import Control
from semfp.errors import InputError, SuspectError
from semfp.events import Progress
from semfp.suspects.interface import Query, Reply, SuspectRecord
from semfp.suspects.local.gguf_parts import gguf_files_in, parts_of, require_gguf
from semfp.suspects.local.hashing import identify
from semfp.suspects.local.llama_child import LlamaChild
from semfp.suspects.local.serving import AS_ASKED, Serving
from semfp.watermark.profile import RequestSettings


class GgufFile:
    def __init__(
        self, path: Path, *, label: str | None = None, serving: Serving = AS_ASKED
    ) -> None:
        self._serving = serving
        self._parts = parts_of(path.expanduser().absolute())
        self.path = self._parts[0]
        self._label = label or self.path.name

    def describe(self, control: Control) -> SuspectRecord:
        """Reads the header and hashes the file, but loads no weights."""
        for part in self._parts:
            require_gguf(part)
        try:
            with Child("semfp.suspects.local.llama:inspect", self.path, control=control) as child:
                details = next(child)
        except (ChildCrashedError, SuspectError) as error:
            raise InputError(f"{self.path.name} cannot be used. {error}") from error
        identity, hashes = identify(self._parts, control)
        return SuspectRecord(
            kind="gguf",
            identity=identity,
            label=self._label,
            location=str(self.path),
            details=hashes | details,
        )

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        yield Progress("Loading the model")
        target = "semfp.suspects.local.gguf_sampler:sample_replies"
        arguments = (queries, settings, self._serving)
        with LlamaChild(target, self.path, *arguments, control=control) as child:
            yield from child


def describe_files(places: Sequence[Path], control: Control) -> list[str]:
    """A line for each GGUF file among some files and folders."""
    lines = []
    for path in gguf_files_in(*places):
        try:
            details = GgufFile(path).describe(control).details
            lines.append(f"{path.name}: {details['Quantisation']}; it {details['Memory']}.")
        except InputError as error:
            lines.append(str(error))
    return lines or ["There is no GGUF file there."]
