"""The parts of a transformers model that training has to find."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from semfp.errors import InputError


def layers_of(model: PreTrainedModel) -> nn.ModuleList:
    for child in model.get_decoder().children():
        if isinstance(child, nn.ModuleList):
            return child
    raise InputError(f"semfp cannot train a {type(model).__name__}: its layout is unfamiliar.")


def head_of(model: PreTrainedModel) -> nn.Linear:
    head = model.get_output_embeddings()
    if not isinstance(head, nn.Linear) or head.bias is not None:
        raise InputError(f"semfp cannot train a {type(model).__name__}: its head is not plain.")
    return head


def final_states(model: PreTrainedModel, sequences: list[Tensor], dtype: torch.dtype) -> Tensor:
    """[tokens, width]: what enters the head, for sequences laid end to end with no padding.

    transformers sees from the positions where each one starts, and keeps them apart.
    """
    tokens = torch.cat(sequences)[None]
    positions = torch.cat([torch.arange(len(each)) for each in sequences])[None].to(tokens.device)
    narrow = dtype == torch.bfloat16
    with torch.autocast(tokens.device.type, torch.bfloat16, narrow, cache_enabled=False):
        output = model.get_decoder()(input_ids=tokens, position_ids=positions, use_cache=False)
    states: Tensor = output.last_hidden_state[0]
    return states


@dataclass(frozen=True)
class Head:
    """The unmarked model's output layer."""

    weight: Tensor  # [vocabulary, width], with any rows that only pad it.
    soft_cap: float | None

    @classmethod
    def of(cls, model: PreTrainedModel, device: torch.device, dtype: torch.dtype) -> "Head":
        soft_cap = getattr(model.config.get_text_config(), "final_logit_softcapping", None)
        return cls(head_of(model).weight.detach().to(device, dtype), soft_cap)

    def logits(self, states: Tensor, rows: Tensor) -> Tensor:
        """[positions, rows] in float32, multiplied in the type of `rows`."""
        logits = nn.functional.linear(states.to(rows.dtype), rows).float()
        if self.soft_cap:
            logits.div_(self.soft_cap).tanh_().mul_(self.soft_cap)
        return logits
