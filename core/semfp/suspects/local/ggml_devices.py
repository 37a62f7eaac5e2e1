"""What llama.cpp's backends say of their memory. llama-cpp-python does not bind these calls."""

import ctypes
from pathlib import Path

import llama_cpp
from llama_cpp._ctypes_extensions import load_shared_library

CPU, GPU, INTEGRATED_GPU = 0, 1, 2


def free_bytes(*kinds: int) -> int:
    folder = Path(llama_cpp.llama_cpp._base_path)
    registry, base = (load_shared_library(name, folder) for name in ("ggml", "ggml-base"))
    registry.ggml_backend_dev_count.restype = ctypes.c_size_t
    registry.ggml_backend_dev_get.restype = ctypes.c_void_p
    found = 0
    for index in range(registry.ggml_backend_dev_count()):
        device = ctypes.c_void_p(registry.ggml_backend_dev_get(ctypes.c_size_t(index)))
        if base.ggml_backend_dev_type(device) in kinds:
            free, total = ctypes.c_size_t(), ctypes.c_size_t()
            base.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
            found += free.value
    return found
