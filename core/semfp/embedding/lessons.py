"""What the teacher made of each chat, kept on disk so that it never has to be asked again."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from semfp.files import write_atomically

ELSEWHERE = -1  # In place of a domain's number.


@dataclass(frozen=True)
class Lesson:
    """One chat. Positions are those that predict a token of the reply, or its end."""

    domain: int
    tokens: Tensor  # [tokens]
    trunk: Tensor  # [tokens, width]: what enters the first trained layer. Empty if all are.
    teacher_states: Tensor  # [positions, width]: what enters the head.
    candidates: Tensor  # [candidates]: token ids, the likeliest first.
    others_logit: Tensor  # [positions, 1]: all tokens that are not candidates, as one.

    @property
    def positions(self) -> int:
        return len(self.teacher_states)

    @property
    def previous_tokens(self) -> Tensor:
        return self.tokens[-self.positions :]


@dataclass(frozen=True)
class Entry:
    """Finds a lesson, and says enough of it to plan a batch."""

    shard: int
    number: int
    domain: int
    tokens: int
    positions: int


_TENSORS = [field.name for field in fields(Lesson)][1:]


class Lessons:
    """Shards appear whole or not at all, so a killed study goes on from the last one."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._shards: list[Any] = []
        self.entries: list[Entry] = []
        while self._path(len(self._shards)).exists():
            self._open_next()

    def add(self, lessons: Iterable[Lesson]) -> None:
        tensors: dict[str, Tensor] = {}
        sizes = []
        for number, lesson in enumerate(lessons):
            tensors |= {f"{number}.{name}": getattr(lesson, name).contiguous() for name in _TENSORS}
            sizes.append((lesson.domain, len(lesson.tokens), lesson.positions))
        write_atomically(self._path(len(self._shards)), save(tensors, {"sizes": json.dumps(sizes)}))
        self._open_next()

    def of(self, domain: int) -> list[Entry]:
        return [entry for entry in self.entries if entry.domain == domain]

    def load(self, entry: Entry, device: torch.device) -> Lesson:
        shard = self._shards[entry.shard]
        tensors = (shard.get_tensor(f"{entry.number}.{name}").to(device) for name in _TENSORS)
        return Lesson(entry.domain, *tensors)

    def _open_next(self) -> None:
        index = len(self._shards)
        self._shards.append(safe_open(self._path(index), "pt"))
        sizes = json.loads(self._shards[index].metadata()["sizes"])
        self.entries += [Entry(index, number, *each) for number, each in enumerate(sizes)]

    def _path(self, shard: int) -> Path:
        return self._folder / f"{shard}.safetensors"
