"""Wanda (Sun et al. 2023) and SparseGPT (Frantar and Alistarh 2023). Runs in a child process.

They are written here because llm-compressor, which has both, holds transformers back.
"""

import math
from pathlib import Path

import torch
from torch import Tensor, nn

from semfp.embedding.model_folder import best_device, load_model, save_model
from semfp.events import Job, Progress
from semfp.lab.compression import PruningMethod
from semfp.lab.surgery import matrices
from semfp.watermark.tokens import OwnerTokenizer
from semfp.workspace.lab_record import Measures

_ROW_TOKENS, _ROWS = 256, 32  # Of calibration text.
_BLOCK = 128
_DAMPING = 0.01


def prune(
    source: Path, out: Path, method: PruningMethod, share: float, texts: list[str]
) -> Job[Measures]:
    """Each matrix is pruned as the text reaches it, so later ones see what earlier ones lost."""
    yield Progress("Pruning")
    device, dtype = best_device()
    model = load_model(source, dtype).to(device).eval()
    weights, remove = matrices(model), {"wanda": wanda, "sparsegpt": sparsegpt}[method]

    def before_use(module: nn.Module, given: tuple[Tensor, ...]) -> None:
        weight = weights[module]
        weight.copy_(remove(weight.float(), given[0].flatten(0, -2).float(), share))

    for module in weights:
        module.register_forward_pre_hook(before_use)
    tokenizer = OwnerTokenizer((source / "tokenizer.json").read_bytes())
    tokens = tokenizer.encode("\n\n".join(texts[: _ROWS * _ROW_TOKENS // 8]))[: _ROWS * _ROW_TOKENS]
    width = min(_ROW_TOKENS, len(tokens))
    rows = torch.tensor(tokens[: len(tokens) // width * width], device=device).view(-1, width)
    with torch.no_grad():
        model.get_decoder()(input_ids=rows, use_cache=False)
    save_model(model, source, out)
    zeros = sum(int((each == 0).sum()) for each in weights.values())
    return {"sparsity": zeros / sum(each.numel() for each in weights.values())}


def wanda(weight: Tensor, inputs: Tensor, share: float) -> Tensor:
    """In each row, drop the weights whose size times their input's norm is least."""
    importance = weight.abs() * inputs.norm(dim=0)
    dropped = importance.topk(round(share * weight.shape[1]), largest=False).indices
    return weight.scatter(1, dropped, 0)


def sparsegpt(weight: Tensor, inputs: Tensor, share: float) -> Tensor:
    """Drop weights a column at a time, and let the columns still to come make up for each."""
    hessian = inputs.T @ inputs
    hessian.diagonal().add_(_DAMPING * hessian.diagonal().mean() + 1e-12)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(hessian))
    factor = torch.linalg.cholesky(inverse, upper=True)
    columns = weight.T.clone(memory_format=torch.contiguous_format)
    for start in range(0, len(columns), _BLOCK):
        part, rest = slice(start, start + _BLOCK), slice(start + _BLOCK, None)
        block, own = columns[part], factor[part, part]
        cost = (block / own.diagonal()[:, None]).abs()
        dropped = cost <= cost.flatten().kthvalue(math.ceil(share * cost.numel())).values
        errors = torch.zeros_like(block)
        for at in range(len(block)):
            errors[at] = block[at] * dropped[at] / own[at, at]
            block[at:].addr_(own[at, at:], errors[at], alpha=-1)
        block.masked_fill_(dropped, 0)
        columns[rest] -= factor[part, rest].T @ errors
    return columns.T
