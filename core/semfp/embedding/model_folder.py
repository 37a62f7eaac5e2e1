"""Loading and writing Hugging Face model folders. No code in them is ever run."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, PreTrainedModel

from semfp.embedding.model_files import companion_files
from semfp.errors import InputError


def best_device() -> tuple[torch.device, torch.dtype]:
    """bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    if torch.cuda.is_available():
        # cuDNN's attention is planned anew for each length of text, and ours all differ.
        torch.backends.cuda.enable_cudnn_sdp(False)
        narrow = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if narrow else torch.float32
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float32
    has = torch.cpu.get_capabilities()
    narrow = bool(has.get("avx512_bf16") or has.get("amx_bf16"))
    return torch.device("cpu"), torch.bfloat16 if narrow else torch.float32


def describe_device() -> Iterator[str]:
    device, dtype = best_device()
    gpus = (torch.cuda.get_device_properties(each) for each in range(torch.cuda.device_count()))
    names = ", ".join(f"{each.name} ({each.total_memory / 1e9:.0f} GB)" for each in gpus)
    where = names or {"cpu": "the processor (it found no GPU)", "mps": "Apple's GPU"}[device.type]
    yield f"torch {torch.__version__} trains on {where}, in {str(dtype).removeprefix('torch.')}."


def load_model(folder: Path, dtype: torch.dtype | str) -> PreTrainedModel:
    try:
        model: PreTrainedModel = AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"The model in {folder} cannot be loaded: {error}") from error
    return model


def save_model(model: PreTrainedModel, source: Path, out: Path) -> None:
    """Only the weights differ from `source`: all its metadata stays as it was."""
    shutil.rmtree(out, ignore_errors=True)  # A killed run may have left part of one.
    model.save_pretrained(out)
    for path in companion_files(source):
        shutil.copyfile(path, out / path.name)
