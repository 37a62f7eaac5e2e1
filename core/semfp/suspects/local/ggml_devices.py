"""llama.cpp's backends and their memory. llama-cpp-python does not bind these calls."""

import ctypes
import os
from dataclasses import dataclass
from pathlib import Path

import llama_cpp
from llama_cpp._ctypes_extensions import load_shared_library

CPU, GPU, INTEGRATED_GPU = 0, 1, 2


@dataclass(frozen=True)
class Device:
    kind: int
    description: str
    free_bytes: int


def devices() -> list[Device]:
    """Call it before any other part of llama.cpp, which would search the working folder."""
    folder = Path(llama_cpp.llama_cpp._base_path)
    # Through libllama where that works. It links a copy under another name, with its own registry.
    registry = base = llama_cpp.llama_cpp._lib
    if os.name == "nt":
        registry, base = (load_shared_library(name, folder) for name in ("ggml", "ggml-base"))
    registry.ggml_backend_dev_count.restype = ctypes.c_size_t
    registry.ggml_backend_dev_get.restype = ctypes.c_void_p
    base.ggml_backend_dev_description.restype = ctypes.c_char_p
    if not registry.ggml_backend_dev_count():  # A portable build has a library for each processor.
        registry.ggml_backend_load_all_from_path(bytes(folder))
    found = []
    for index in range(registry.ggml_backend_dev_count()):
        device = ctypes.c_void_p(registry.ggml_backend_dev_get(ctypes.c_size_t(index)))
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        base.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
        description = base.ggml_backend_dev_description(device).decode(errors="replace").strip()
        found.append(Device(base.ggml_backend_dev_type(device), description, free.value))
    return found


def free_bytes(*kinds: int) -> int:
    return sum(each.free_bytes for each in devices() if each.kind in kinds)
