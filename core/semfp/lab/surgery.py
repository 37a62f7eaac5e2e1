"""Rounding and averaging weights, and the way into the lab's torch code. For child processes."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from semfp.embedding.anatomy import layers_of
from semfp.embedding.model_folder import load_model, save_model
from semfp.errors import SemfpError
from semfp.events import Job, Progress
from semfp.workspace.lab_record import Measures

# bfloat16 would round a small change back to the weight that it started from.
STORED_TYPE = torch.float16
_GROUP = 64  # Weights that share a 16-bit scale and a 16-bit offset.


def serve(target: str, *arguments: object) -> Job[Any]:
    """`target` is "module:job", within the lab."""
    transformers.logging.disable_progress_bar()
    job = resolve_name(f"{__package__}.{target}")
    try:
        return (yield from job(*arguments))
    except torch.OutOfMemoryError as error:
        raise SemfpError("This scenario does not fit in the device's memory.") from error


def matrices(model: PreTrainedModel) -> dict[nn.Module, Tensor]:
    """[outputs, inputs] views of the layers' weights. Deployers leave embeddings and head alone."""
    found = (each for each in layers_of(model).modules() if isinstance(each, nn.Linear | Conv1D))
    return {m: m.weight.data.T if isinstance(m, Conv1D) else m.weight.data for m in found}


def round_weights(source: Path, out: Path, bits: int) -> Job[Measures]:
    model = load_model(source, STORED_TYPE)
    weights, stored_bits, count = list(matrices(model).values()), 0.0, 0
    for done, weight in enumerate(weights):
        yield Progress(f"Rounding to {bits} bits", done, len(weights))
        for group in weight.split(_GROUP, 1):
            low, high = group.float().aminmax(dim=1, keepdim=True)
            step = ((high - low) / (2**bits - 1)).clamp(min=1e-8)
            group.copy_(((group - low) / step).round() * step + low)
            levels = (group.sort(1).values.diff(dim=1) != 0).sum(1).max().item() + 1
            stored_bits += group.numel() * (int(levels) - 1).bit_length() + 32 * len(group)
        count += weight.numel()
    save_model(model, source, out)
    return {"bits_per_weight": stored_bits / count}


def average(first: Path, second: Path, out: Path) -> Job[Measures]:
    yield Progress("Merging the models")
    model, others = load_model(first, STORED_TYPE), load_model(second, "auto").state_dict()
    for name, weight in model.named_parameters():
        weight.data = ((weight.data.float() + others[name]) / 2).to(STORED_TYPE)
    save_model(model, first, out)
    return {}
