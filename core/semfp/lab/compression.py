"""Scenarios that quantise, prune or merge the weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from semfp.audit.planning import copies_of
from semfp.events import Job
from semfp.lab.rig import Rig, marked_folder, unmarked_folder
from semfp.lab.scenario import Altered
from semfp.workspace.entities import Fingerprint
from semfp.workspace.lab_record import Measures

PruningMethod = Literal["wanda", "sparsegpt"]


@dataclass(frozen=True)
class Quantised(Altered):
    quantisation: str

    def build(self, rig: Rig, out: Path) -> Job[Measures]:
        return {"bits_per_weight": (yield from rig.export(rig.folder, self.quantisation, out))}


@dataclass(frozen=True)
class Rounded(Altered):
    """llama.cpp's 3-bit types fall back to wider ones for many widths. This never does."""

    bits: int

    def alter(self, rig: Rig, out: Path) -> Job[Measures]:
        return rig.in_child("surgery:round_weights", rig.folder, out, self.bits)


@dataclass(frozen=True)
class Pruned(Altered):
    method: PruningMethod
    share: float

    def alter(self, rig: Rig, out: Path) -> Job[Measures]:
        texts = [each.response for each in rig.texts["general"].taught]
        return rig.in_child("pruning:prune", rig.folder, out, self.method, self.share, texts)


@dataclass(frozen=True)
class MergedWithUnmarked(Altered):
    def alter(self, rig: Rig, out: Path) -> Job[Measures]:
        other = yield from unmarked_folder(rig.fingerprint)
        return (yield from _average(rig, other, out))


@dataclass(frozen=True)
class MergedWithCopy(Altered):
    def lacks(self, rig: Rig) -> str:
        return "" if _other_copy(rig) else "another recipient's copy of the model"

    def note(self, rig: Rig) -> str:
        other = _other_copy(rig)
        return f"Merged with “{other.name}”." if other else ""

    def alter(self, rig: Rig, out: Path) -> Job[Measures]:
        copy = _other_copy(rig)
        assert copy
        return (yield from _average(rig, (yield from marked_folder(copy, None, rig.control)), out))


def _average(rig: Rig, other: Path, out: Path) -> Job[Measures]:
    return rig.in_child("surgery:average", rig.folder, other, out)


def _other_copy(rig: Rig) -> Fingerprint | None:
    others = (f for f in copies_of(rig.workspace, rig.fingerprint) if f.id != rig.fingerprint.id)
    return next((f for f in others if f.marked_folder and Path(f.marked_folder).is_dir()), None)
