"""llama.cpp's low-level calls, as a model and a many-sequence context. For child processes only."""

import ctypes
import logging
import operator
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import llama_cpp as native
import numpy as np
from gguf import LlamaFileType
from llama_cpp.llama_chat_format import Jinja2ChatFormatter
from numpy.typing import NDArray

from semfp.errors import SuspectError
from semfp.suspects.local import chat_template
from semfp.suspects.local.ggml_devices import GPU, INTEGRATED_GPU, devices, free_bytes
from semfp.suspects.local.gguf_parts import parts_of
from semfp.suspects.local.memory import Memory

logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Span:
    """Consecutive tokens of one sequence, of which the last `outputs` need logits."""

    sequence: int
    start: int
    tokens: Sequence[int]
    outputs: int


class Model:
    def __init__(self, path: Path, *, repack: bool = True, vocabulary_only: bool = False) -> None:
        self.memory = Memory.now(free_bytes(GPU, INTEGRATED_GPU))
        native.llama_backend_init()
        self.weight_bytes = sum(part.stat().st_size for part in parts_of(path))
        parameters = native.llama_model_default_params()
        parameters.n_gpu_layers = -1  # All of them, in a build that has a GPU backend.
        share = self.memory.gpu_share(self.weight_bytes)
        if self.memory.gpu_free and share < 1 and not vocabulary_only:
            parameters.n_gpu_layers = int(share * Model(path, vocabulary_only=True).layers)
        parameters.use_extra_bufts = repack
        parameters.vocab_only = vocabulary_only
        handle = native.llama_model_load_from_file(bytes(path), parameters)
        if not handle:
            raise SuspectError(
                f"llama.cpp could not load {path.name}. The file may be cut short or damaged, "
                "or its architecture newer than this version of llama.cpp."
            )
        self.handle = handle
        vocabulary = native.llama_model_get_vocab(handle)
        assert vocabulary
        self._vocabulary = vocabulary
        self.vocabulary_size = native.llama_vocab_n_tokens(vocabulary)
        self._bos = native.llama_vocab_bos(vocabulary)
        self.template = str(native.llama_model_chat_template(handle, None) or b"", errors="replace")
        self.layers: int = self._shape("block_count", 1)
        self.context_tokens = self._shape("context_length", 2048)

    @property
    def spare_cells(self) -> int:
        """How many tokens' keys and values, at two bytes a number, fit beside the weights."""
        heads = self._shape("attention.head_count", 1)
        head_size = self._shape("attention.key_length", self._shape("embedding_length", 1) // heads)
        cell_bytes = 4 * self.layers * self._shape("attention.head_count_kv", heads) * head_size
        return self.memory.spare(self.weight_bytes) // max(1, cell_bytes)

    def prompt_tokens(self, prompt: str, system: str = "") -> list[int]:
        """The prompt in the file's chat template, or bare if it has none."""
        if system and self.template:
            with suppress(SuspectError):  # Some templates have no system turn.
                text = chat_template.opening(self.template, self._render, prompt, system)
                return self.text_tokens(text)
        prompt = f"{system}\n\n{prompt}" if system else prompt
        if self.template:
            prompt = chat_template.opening(self.template, self._render, prompt)
        return self.text_tokens(prompt)

    def text_tokens(self, text: str) -> list[int]:
        """With one BOS, if the model takes one."""
        tokens = self.tokenize(text)
        if native.llama_vocab_get_add_bos(self._vocabulary) and tokens[:1] != [self._bos]:
            tokens.insert(0, self._bos)
        return tokens

    def tokenize(self, text: str) -> list[int]:
        encoded = text.encode()
        tokens = (native.llama_token * (len(encoded) + 8))()
        count = native.llama_tokenize(
            self._vocabulary, encoded, len(encoded), tokens, len(tokens), False, True
        )
        return list(tokens[:count])

    def detokenize(self, tokens: Sequence[int]) -> str:
        piece = ctypes.create_string_buffer(1024)
        pieces = []
        for token in tokens:
            size = native.llama_token_to_piece(self._vocabulary, token, piece, len(piece), 0, False)
            pieces.append(piece.raw[: max(size, 0)])
        return b"".join(pieces).decode(errors="replace")

    def metadata(self, key: str) -> str:
        value = ctypes.create_string_buffer(256)
        native.llama_model_meta_val_str(self.handle, key.encode(), value, len(value))
        return value.value.decode(errors="replace")

    def ends_reply(self, token: int) -> bool:
        return bool(native.llama_vocab_is_eog(self._vocabulary, token))

    def _shape(self, name: str, otherwise: int) -> int:
        value = self.metadata(f"{self.metadata('general.architecture')}.{name}")
        return int(value) or otherwise if value.isdecimal() else otherwise

    def _render(self, messages: Any) -> str:
        return str(self._formatter(messages=messages, enable_thinking=False).prompt)

    @cached_property
    def _formatter(self) -> Jinja2ChatFormatter:
        end = self._token_text(native.llama_vocab_eos(self._vocabulary))
        return Jinja2ChatFormatter(self.template, end, self._token_text(self._bos))

    def _token_text(self, token: int) -> str:
        if token < 0:
            return ""
        return str(native.llama_vocab_get_text(self._vocabulary, token), errors="replace")


class Context:
    """A key-value cache of `cells` tokens for each of `sequences`."""

    def __init__(
        self, model: Model, *, sequences: int, cells: int, batch_tokens: int, outputs: int
    ) -> None:
        parameters = native.llama_context_default_params()
        parameters.n_ctx = sequences * cells
        parameters.n_seq_max = sequences
        parameters.n_batch = batch_tokens
        parameters.n_outputs_max = outputs
        parameters.kv_unified = False  # In one cache, attention scans every sequence's cells.
        parameters.n_threads = parameters.n_threads_batch = _usable_cores()
        handle = native.llama_init_from_model(model.handle, parameters)
        if not handle:
            raise SuspectError("llama.cpp could not set aside memory for this model.")
        self._handle = handle
        memory = native.llama_get_memory(handle)
        assert memory
        self._memory = memory
        self._vocabulary_size = model.vocabulary_size
        self._batch = native.llama_batch_init(batch_tokens, 0, 1)

    def decode(self, spans: Sequence[Span]) -> NDArray[np.float32]:
        """Returns [outputs, vocabulary] logits, in span order, valid until the next call."""
        batch, row = self._batch, 0
        for span in spans:
            for offset, token in enumerate(span.tokens):
                batch.token[row], batch.pos[row] = token, span.start + offset
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, span.sequence
                batch.logits[row] = offset >= len(span.tokens) - span.outputs
                row += 1
        batch.n_tokens = row
        if status := native.llama_decode(self._handle, batch):
            raise SuspectError(f"llama.cpp failed while running the model (status {status}).")
        shape = (sum(span.outputs for span in spans), self._vocabulary_size)
        return np.ctypeslib.as_array(native.llama_get_logits(self._handle), shape)

    def warm_up(self) -> None:
        """Run the kernels for batches once, so that a build that cannot run them fails now."""
        self.decode([Span(0, 0, [0] * 32, 1)])
        self.forget(0)

    def copy(self, source: int, sequence: int) -> None:
        """Start an empty `sequence` with what `source` has read."""
        native.llama_memory_seq_cp(self._memory, source, sequence, -1, -1)

    def forget(self, sequence: int, start: int = 0) -> None:
        native.llama_memory_seq_rm(self._memory, sequence, start, -1)


def inspect(path: Path) -> Iterator[dict[str, str]]:
    """What the record says of a file, read without loading its weights."""
    model = Model(path, vocabulary_only=True)
    model.prompt_tokens("Hello")  # A broken template should not use up one of the suspect's audits.
    file_types = {str(kind.value): kind.name.split("_", 1)[-1] for kind in LlamaFileType}
    yield {
        "Architecture": model.metadata("general.architecture"),
        "Quantisation": file_types.get(model.metadata("general.file_type"), "unknown"),
        "Prompt format": chat_template.prompt_format(model.template),
        "Memory": model.memory.require_room(model.weight_bytes, path.name),
    }


def describe_build() -> Iterator[str]:
    if not (found := devices()):
        raise SuspectError("This build of llama.cpp has no code for this processor. Reinstall it.")
    names = ", ".join(f"{each.description} ({each.free_bytes / 1e9:.1f} GB free)" for each in found)
    features = re.findall(r"(\w+) = 1", native.llama_print_system_info().decode())
    gpu = "a GPU" if any(each.kind in (GPU, INTEGRATED_GPU) for each in found) else "no GPU"
    yield (
        f"llama-cpp-python {native.__version__} runs GGUF files on {names}, with {gpu}. Threads: "
        f"{_usable_cores()}. It was built with {', '.join(features) or 'no extensions'}."
    )


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens two sequences start with in common."""
    return sum(takewhile(bool, map(operator.eq, first, second)))


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Past a few cores, half are usually hyper-threads, and llama.cpp's barriers suffer on those.
    return max(min(cores or 1, 4), (cores or 1) // 2)
