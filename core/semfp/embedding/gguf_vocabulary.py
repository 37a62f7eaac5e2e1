"""Translate a model folder's tokenizer into GGUF metadata."""

import json
from pathlib import Path
from typing import Any

import gguf

from semfp.embedding.export import UnsupportedFamilyError

# llama.cpp does not read splitting rules from the file: it has them built in, by name.
_LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_TEKKEN_SPLIT = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SPLITTER_NAMES: dict[tuple[str, ...], str] = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (_LLAMA_3_SPLIT, "ByteLevel"): "llama-bpe",
    (_LLAMA_3_SPLIT.replace("{1,3}", ""), "ByteLevel"): "qwen2",
    (_TEKKEN_SPLIT, "ByteLevel"): "tekken",  # Newer Mistral models.
}


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, vocabulary_size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    model = tokenizer["model"]
    if model["type"] != "BPE":
        raise UnsupportedFamilyError(
            f"GGUF export needs a BPE tokenizer, and this one is {model['type']}."
        )
    sentencepiece = bool(model.get("byte_fallback"))

    # Rows that only pad the embedding matrix need a name too.
    tokens = [f"[PAD{index}]" for index in range(vocabulary_size)]
    types = [gguf.TokenType.UNUSED] * vocabulary_size
    for text, index in model["vocab"].items():
        is_byte = sentencepiece and len(text) == 6 and text.startswith("<0x")
        tokens[index] = text
        types[index] = gguf.TokenType.BYTE if is_byte else gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        types[added["id"]] = (
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        )

    special = gguf.SpecialVocab(folder, load_merges=not sentencepiece, n_vocab=vocabulary_size)
    writer.add_tokenizer_model("llama" if sentencepiece else "gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    if sentencepiece:
        writer.add_token_scores(_merge_priorities(model["merges"], tokens))
        # llama.cpp would add a space after each special token of a chat, and transformers does not.
        only_at_the_start = (tokenizer["pre_tokenizer"] or {}).get("prepend_scheme") == "first"
        writer.add_add_space_prefix(not (only_at_the_start and special.chat_template))
    else:
        writer.add_tokenizer_pre(_splitter_name(tokenizer["pre_tokenizer"]))
    special.add_to_gguf(writer, quiet=True)


def _merge_priorities(merges: list[Any], tokens: list[str]) -> list[float]:
    """llama.cpp joins the pieces whose union scores highest, so an earlier merge scores more."""
    ranks: dict[str, int] = {}
    for rank, merge in enumerate(merges):
        ranks.setdefault("".join(merge.split(" ") if isinstance(merge, str) else merge), rank)
    return [-float(ranks.get(token, len(merges))) for token in tokens]


def _splitter_name(pre_tokenizer: dict[str, Any]) -> str:
    steps = pre_tokenizer.get("pretokenizers", [pre_tokenizer])
    rules = tuple(step.get("pattern", {}).get("Regex", step["type"]) for step in steps)
    if rules not in _SPLITTER_NAMES:
        raise UnsupportedFamilyError(
            "This tokenizer splits words in a way that semfp cannot describe to llama.cpp."
        )
    return _SPLITTER_NAMES[rules]
