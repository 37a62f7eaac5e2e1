"""Write a Llama, Mistral or Qwen model folder as a GGUF file. Runs in a child process."""

import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from semfp.embedding.export import UnsupportedFamilyError
from semfp.embedding.gguf_vocabulary import add_vocabulary
from semfp.errors import InputError, SemfpError
from semfp.events import Job, Progress

# By transformers' name for the family.
_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}


def write_gguf(
    folder: Path, quantisation: str, scratch: Path, checkout: Path | None
) -> Job[tuple[Path, float]]:
    """Convert and quantise, into `scratch`. Returns the file and its bits a weight."""
    result = scratch / "f16.gguf"
    try:
        if checkout:
            from semfp.embedding.checkout import convert_with_checkout  # It imports transformers.

            convert_with_checkout(checkout, folder, result)
            tensors = gguf.GGUFReader(result).tensors
            weight_count = sum(each.n_elements for each in tensors)
            header_bytes = min(each.data_offset for each in tensors)
        else:
            weight_count, header_bytes = yield from _write_f16(folder, result)
    except (SafetensorError, json.JSONDecodeError) as error:
        raise InputError(f"A file in {folder} is damaged: {error}") from error
    if quantisation != "F16":
        yield Progress(f"Quantising to {quantisation}")
        result = _quantise(result, quantisation)
    return result, 8 * (result.stat().st_size - header_bytes) / weight_count


def _write_f16(folder: Path, out: Path) -> Job[tuple[int, int]]:
    """Returns the number of weights, and the size of what precedes them in the file."""
    config = json.loads((folder / "config.json").read_bytes())
    if (architecture := _ARCHITECTURES.get(config.get("model_type"))) is None:
        raise UnsupportedFamilyError(
            f"GGUF export covers {', '.join(_ARCHITECTURES)}, and this model is of the family "
            f"{config.get('model_type')!r}."
        )
    writer = gguf.GGUFWriter(out, gguf.MODEL_ARCH_NAMES[architecture])
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    _add_shape(writer, config, head_size)
    rope_factors = _add_rope(writer, config, head_size)
    add_vocabulary(writer, folder, config["vocab_size"])
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])

    with ExitStack() as stack:
        stack.callback(writer.close)
        files = [
            stack.enter_context(safe_open(path, "pt"))
            for path in sorted(folder.glob("*.safetensors"))
            if not path.name.startswith("consolidated")  # Mistral's second copy of the weights.
        ]
        tensors = [
            (file, name)
            for file in files
            for name in file.offset_keys()
            if not name.endswith("rotary_emb.inv_freq")
        ]
        if not tensors:
            raise InputError(f"{folder} holds no weights in .safetensors files.")
        weight_count = 0
        for file, name in tensors:
            gguf_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
            if gguf_name is None:
                raise InputError(f"{name} is not a tensor of this architecture.")
            shape = file.get_slice(name).get_shape()
            dtype = _stored_type(len(shape))
            writer.add_tensor_info(gguf_name, shape, dtype, math.prod(shape) * dtype.itemsize)
            weight_count += math.prod(shape)
        if rope_factors is not None:
            writer.add_tensor_info(
                "rope_freqs.weight", rope_factors.shape, rope_factors.dtype, rope_factors.nbytes
            )
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        header_bytes = out.stat().st_size

        # One tensor at a time, so that memory does not grow with the model.
        for done, (file, name) in enumerate(tensors):
            yield Progress("Converting to GGUF", done, len(tensors))
            tensor = file.get_tensor(name)
            is_rotated = ".q_proj." in name or ".k_proj." in name
            if is_rotated and architecture == gguf.MODEL_ARCH.LLAMA:
                tensor = _interleave_rotary_halves(tensor, head_size)
            writer.write_tensor_data(
                (tensor.half() if tensor.ndim > 1 else tensor.float()).contiguous().numpy()
            )
        if rope_factors is not None:
            writer.write_tensor_data(rope_factors)
    return weight_count, header_bytes


def _stored_type(dimensions: int) -> np.dtype[Any]:
    return np.dtype(np.float16 if dimensions > 1 else np.float32)


def _interleave_rotary_halves(tensor: torch.Tensor, head_size: int) -> torch.Tensor:
    """transformers rotates a head's two halves together; llama.cpp's Llama, adjacent rows."""
    return torch.unflatten(tensor, 0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any], head_size: int) -> None:
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_rope(
    writer: gguf.GGUFWriter, config: dict[str, Any], head_size: int
) -> NDArray[np.float32] | None:
    """Record the position encoding, and return Llama 3's per-frequency factors if it has them."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    base = rope.get("rope_theta") or config.get("rope_theta", 10_000)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(base)
    kind = rope.get("rope_type") or rope.get("type", "default")
    if kind == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope["factor"])
    elif kind == "llama3":
        wavelengths = 2 * math.pi * base ** (np.arange(0, head_size, 2) / head_size)
        turns = rope["original_max_position_embeddings"] / wavelengths
        low, high = rope["low_freq_factor"], rope["high_freq_factor"]
        unscaled_share = np.clip((turns - low) / (high - low), 0, 1)
        return np.asarray(1 / (unscaled_share + (1 - unscaled_share) / rope["factor"]), np.float32)
    elif kind != "default":
        raise UnsupportedFamilyError(f"GGUF export does not cover {kind!r} position scaling.")
    return None


def _quantise(source: Path, quantisation: str) -> Path:
    out = source.with_name("quantised.gguf")
    parameters = llama_cpp.llama_model_quantize_default_params()
    parameters.ftype = gguf.LlamaFileType[f"MOSTLY_{quantisation}"]
    if llama_cpp.llama_model_quantize(bytes(source), bytes(out), parameters) != 0:
        raise SemfpError(f"llama.cpp could not quantise to {quantisation}. Is the disk full?")
    return out
