"""The shapes of some published models, for building them with random weights."""

from transformers import AutoConfig

_NAMES = (
    *("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers"),
    *("num_attention_heads", "num_key_value_heads", "tie_word_embeddings"),
)
SHAPES = {
    "SmolLM2-135M": ("llama", 49_152, 576, 1536, 30, 9, 3, True),
    "Llama-3.2-1B": ("llama", 128_256, 2048, 8192, 16, 32, 8, True),
    "Qwen2.5-3B": ("qwen2", 151_936, 2048, 11_008, 36, 16, 2, True),
    "Llama-3.1-8B": ("llama", 128_256, 4096, 14_336, 32, 32, 8, False),
}


def config_of(shape):
    family, *numbers = SHAPES[shape]
    return AutoConfig.for_model(family, **dict(zip(_NAMES, numbers, strict=True)))
