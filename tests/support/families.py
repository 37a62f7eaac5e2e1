"""A tiny random model of each family that semfp trains."""

import json

import torch
from tokenizers import Tokenizer
from tokenizers.models import BPE
from tokenizers.pre_tokenizers import Metaspace
from tokenizers.trainers import BpeTrainer
from transformers import AutoConfig, AutoModelForCausalLM, LlamaTokenizer, Qwen2Tokenizer

from semfp.domains import load_domain
from support.tiny_model import CHAT_TEMPLATE

PADDED_VOCABULARY = 1056  # The tiny tokenizer has 1,024 tokens.
_SHAPE = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 32,
}
FAMILIES = {
    "llama": _SHAPE | {"tie_word_embeddings": True},
    "mistral": _SHAPE | {"tie_word_embeddings": False},
    "qwen2": _SHAPE | {"tie_word_embeddings": True},
    "qwen3": _SHAPE | {"tie_word_embeddings": False, "head_dim": 64},
    "gemma2": _SHAPE | {"final_logit_softcapping": 3.0, "sliding_window": 16},
    "gemma3_text": _SHAPE | {"sliding_window": 16},
    "gpt2": {"n_embd": 64, "n_layer": 3, "n_head": 2},
}


def random_model(family, **changes):
    settings = {"vocab_size": PADDED_VOCABULARY, "initializer_range": 0.15, "pad_token_id": None}
    settings |= {"bos_token_id": None, "eos_token_id": 0} | FAMILIES[family] | changes
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **settings))
    for each in model.parameters():
        if each.ndim == 1:  # Biases start at zero and norms at one, which would hide a mix-up.
            each.data += 0.1 * torch.randn_like(each)
    return model.eval()


def family_tokenizer(family):
    """SentencePiece with byte fallback for Mistral, and byte-level with Qwen's splitting."""
    texts = [chat.response for chat in load_domain("french").chats[:100]]
    if family != "mistral":
        special = ["<|end|>", "<|user|>", "<|assistant|>"]
        tokenizer = Qwen2Tokenizer().train_new_from_iterator(
            texts, 1024, new_special_tokens=special
        )
        tokenizer.chat_template = CHAT_TEMPLATE
        return tokenizer
    words = Tokenizer(BPE())
    words.pre_tokenizer = Metaspace()
    words.train_from_iterator(
        [each.replace("\n", " ") for each in texts], BpeTrainer(vocab_size=700)
    )
    learned = json.loads(words.to_str())["model"]
    pieces = [
        "<unk>",
        "<s>",
        "</s>",
        *(f"<0x{byte:02X}>" for byte in range(256)),
        *learned["vocab"],
    ]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    merges = list(map(tuple, learned["merges"]))
    tokenizer = LlamaTokenizer(vocabulary, merges, add_bos_token=True)
    tokenizer.chat_template = "{{ bos_token }} [INST] {{ messages[0]['content'] }} [/INST]"
    return tokenizer
