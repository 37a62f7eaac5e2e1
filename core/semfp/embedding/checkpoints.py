"""Saving a run so that a kill at any moment leaves a whole checkpoint. It holds no secret."""

import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.optim import Optimizer

from semfp.embedding.cluster import Cluster, own_shard
from semfp.errors import InputError
from semfp.files import flush_to_disk, write_atomically
from semfp.records import Record


class Position(Record):
    """How far a run has come."""

    step: int = 0
    last_step: int
    seconds: float = 0.0
    allowed_seconds: float | None
    tokens: int = 0
    strengths: list[float]  # In each domain, when last measured.
    done: float = 0.0
    processes: int


class Checkpoints:
    """Each process writes its own shard. The first then names the step as the latest."""

    def __init__(
        self, folder: Path, weights: dict[str, Tensor], optimiser: Optimizer, cluster: Cluster
    ) -> None:
        self._folder, self._latest = folder, folder / "latest.json"
        self._weights, self._optimiser, self._cluster = weights, optimiser, cluster

    def save(self, position: Position) -> None:
        path = self._shard(position.step)
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file({name: each.contiguous() for name, each in self._state().items()}, path)
        flush_to_disk(path)
        self._cluster.wait_for_all()
        if self._cluster.rank == 0:
            write_atomically(self._latest, position.stored().encode())
            for older in set(self._folder.glob("step-*")) - {path.parent}:
                shutil.rmtree(older)
        self._cluster.wait_for_all()

    def restore(self) -> Position | None:
        if not self._latest.exists():
            return None
        position = Position.parse(self._latest.read_bytes())
        if position.processes != self._cluster.size:
            raise InputError(f"This run began on {position.processes} processes. Use as many.")
        for weight in self._weights.values():  # An optimiser creates its state at its first step.
            weight.grad = torch.zeros_like(weight)
        self._optimiser.step()
        self._optimiser.zero_grad()
        state = self._state()
        for name, saved in load_file(self._shard(position.step)).items():
            state[name].copy_(saved)
        return position

    def _state(self) -> dict[str, Tensor]:
        state = {}
        for name, weight in self._weights.items():
            state[name] = own_shard(weight)
            for kind, value in self._optimiser.state[weight].items():
                state[f"{name}/{kind}"] = own_shard(value)
        return state

    def _shard(self, step: int) -> Path:
        return self._folder / f"step-{step}" / f"{self._cluster.rank}.safetensors"
