"""The models, text and scratch space that scenarios work with."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from semfp.child import in_child
from semfp.control import Control
from semfp.embedding.export import export_gguf
from semfp.embedding.model_files import find_model
from semfp.errors import InputError
from semfp.events import Job, Progress
from semfp.files import once
from semfp.lab.likelihood import perplexities
from semfp.lab.request import LabRequest
from semfp.lab.texts import TextSet, load_texts
from semfp.records import Record, canonical_json, file_sha256, sha256
from semfp.suspects.interface import SuspectRecord
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint


class _Perplexity(Record):
    value: float


@dataclass(frozen=True)
class Rig:
    workspace: Workspace
    fingerprint: Fingerprint
    request: LabRequest
    control: Control
    folder: Path  # The model that the deployer starts from.
    work: Path
    rewriter: SuspectRecord | None

    @cached_property
    def texts(self) -> dict[str, TextSet]:
        return load_texts(self.workspace, self.fingerprint.profile.domain, self.request.texts)

    @cached_property
    def texts_digest(self) -> str:
        own = sorted(self.request.texts)
        return sha256(canonical_json({n: [c.digest() for c in self.texts[n].taught] for n in own}))

    def export(self, folder: Path, quantisation: str, out: Path) -> Job[float]:
        """Returns the file's bits a weight."""
        exported = yield from export_gguf(
            folder,
            quantisation,
            out,
            self.control,
            overwrite=True,
            llama_cpp=self.request.llama_cpp,
        )
        return exported.bits_per_weight

    def released(self, quantisation: str = "Q8_0") -> Job[Path]:
        """The deployer's model as it came."""
        path = self.work / f"released-{quantisation}.gguf"
        if not path.exists():
            yield from self.export(self.folder, quantisation, path)
        return path

    def unmarked_file(self) -> Job[Path]:
        path = self.workspace.reference(self.fingerprint.profile) or self.work / "unmarked.gguf"
        if not path.exists():
            yield from self.export((yield from unmarked_folder(self.fingerprint)), "Q8_0", path)
        return path

    def released_perplexity(self, text_set: str) -> Job[float]:
        chats = self.texts[text_set].held_out

        def measure() -> Job[_Perplexity]:
            path = yield from self.released("F16")
            (value,) = yield from perplexities(path, [chats], self.control)
            return _Perplexity(value=value)

        digest = sha256(canonical_json([each.digest() for each in chats]))
        return (yield from once(self.work / f"{digest}.json", _Perplexity, measure)).value

    def in_child(self, target: str, *arguments: object) -> Job[Any]:
        """Run a job that needs torch."""
        yield Progress("Loading the model")
        serve = "semfp.lab.surgery:serve"
        return (yield from in_child(serve, target, *arguments, control=self.control))

    def clear(self) -> None:
        """Delete the files that scenarios share. They can be made again."""
        for path in self.work.glob("*.gguf"):
            path.unlink()


def marked_folder(fingerprint: Fingerprint, moved_to: Path | None, control: Control) -> Job[Path]:
    """Results join the fingerprint's record, so they must be of the model that it was made in."""
    folder = Path(moved_to or fingerprint.marked_folder).expanduser().absolute()
    yield Progress("Checking the marked model")
    for name, digest in fingerprint.check.files.items():
        if not name.endswith(".safetensors"):
            continue
        if not (folder / name).is_file():
            raise InputError(
                f"The marked model is not in {folder}: there is no {name}. Name its folder."
            )
        if file_sha256(folder / name, control.checkpoint) != digest:
            raise InputError(f"{folder / name} is not the one marked with {fingerprint.name!r}.")
    return folder


def unmarked_folder(fingerprint: Fingerprint) -> Job[Path]:
    yield Progress("Fetching the unmarked model")
    return find_model(fingerprint.base_model)


def work_folder(workspace: Workspace, fingerprint: Fingerprint, unmarked: bool = False) -> Path:
    folder = workspace.home / "lab" / fingerprint.id / ("unmarked" if unmarked else "marked")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
