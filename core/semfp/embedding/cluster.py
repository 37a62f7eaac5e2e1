"""This process's place among those that train together. Usually it is alone."""

from datetime import timedelta
from typing import Any

import torch
import torch.distributed as distributed
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor

from semfp.embedding.launch import process_count
from semfp.embedding.model_folder import best_device

_PATIENCE = timedelta(days=2)  # The others wait while the first reads the text, or is paused.


class Cluster:
    def __init__(self) -> None:
        self.device, self.dtype = best_device()
        self.size, self.rank = process_count(), 0
        if self.size > 1:
            from accelerate import PartialState

            on_cpu = self.device.type != "cuda"
            state = PartialState(on_cpu, backend="gloo" if on_cpu else "nccl", timeout=_PATIENCE)
            self.device, self.rank = state.device, state.process_index
            self._mesh = init_device_mesh(self.device.type, (self.size,))

    def place(self, module: nn.Module) -> None:
        if self.size == 1:
            module.to(self.device)
        else:
            from torch.distributed.fsdp import fully_shard

            fully_shard(module, mesh=self._mesh)

    def total(self, own: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(own)
        return own

    def from_first(self, value: Any = None) -> Any:
        """What the first process passed."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def wait_for_all(self) -> None:
        self.total(torch.zeros(1, device=self.device)).item()

    def gathered(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Whole and on the CPU, for the first process. The others must call this too."""
        whole = {}
        for name, each in weights.items():
            weight = each.full_tensor() if isinstance(each, DTensor) else each
            if self.rank == 0:
                whole[name] = weight.detach().cpu()
        return whole


def own_shard(tensor: Tensor) -> Tensor:
    """The part that this process holds. Writing to it changes the tensor."""
    plain = tensor.detach()
    return plain.to_local() if isinstance(plain, DTensor) else plain
