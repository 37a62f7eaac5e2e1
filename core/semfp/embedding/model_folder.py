"""Finding, loading and writing Hugging Face model folders. No code in them is ever run."""

import shutil
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, PreTrainedModel

from semfp.errors import InputError

# A list of what to take, since a folder may also hold the unmarked weights in other formats.
_COMPANION_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer*",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.*",
    "vocab.*",
    "merges.txt",
    "LICENSE*",
    "NOTICE*",
)


def find_model(id_or_folder: str) -> Path:
    """The folder itself, or the Hugging Face Hub's copy, downloaded if need be."""
    folder = Path(id_or_folder).expanduser()
    if not folder.is_dir():
        try:
            patterns = [*_COMPANION_FILES, "model*.safetensors", "model.safetensors.index.json"]
            folder = Path(snapshot_download(id_or_folder, allow_patterns=patterns))
        except (OSError, HFValidationError) as error:
            raise InputError(
                f"{id_or_folder!r} is not a folder, and could not be fetched from the Hugging Face "
                f"Hub: {str(error).splitlines()[0]}"
            ) from error
    for needed in ("config.json", "tokenizer.json", "*.safetensors"):
        if not any(folder.glob(needed)):
            raise InputError(f"{id_or_folder} has no {needed} file, so it cannot be fingerprinted.")
    return folder.absolute()


def best_device() -> tuple[torch.device, torch.dtype]:
    """bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    if torch.cuda.is_available():
        narrow = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if narrow else torch.float32
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float32
    has = torch.cpu.get_capabilities()
    narrow = bool(has.get("avx512_bf16") or has.get("amx_bf16"))
    return torch.device("cpu"), torch.bfloat16 if narrow else torch.float32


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


def companion_files(folder: Path) -> list[Path]:
    found = (path for pattern in _COMPANION_FILES for path in folder.glob(pattern))
    return [path for path in found if path.is_file() and path.suffix != ".py"]
