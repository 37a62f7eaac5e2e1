"""The tokenizer that replies are read with."""

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from semfp.errors import InputError


class OwnerTokenizer:
    """The marked model's tokenizer. Replies are always read with it, whatever the suspect uses."""

    def __init__(self, tokenizer_json: bytes) -> None:
        try:
            self._tokenizer = Tokenizer.from_buffer(tokenizer_json)
        except ValueError as error:
            raise InputError(f"The model's tokenizer.json cannot be read: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        added = self._tokenizer.get_added_tokens_decoder()
        self.special_tokens = sorted(token for token, entry in added.items() if entry.special)
        self.size: int = max(self._tokenizer.get_vocab().values()) + 1
        self._is_ordinary = np.ones(self.size + 1, bool)
        self._is_ordinary[[*self.special_tokens, self.size]] = False

    def encode(self, text: str, *, add_special_tokens: bool = False) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=add_special_tokens).ids
        return ids

    def decode(self, tokens: list[int]) -> str:
        text: str = self._tokenizer.decode(tokens)
        return text

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Each token's characters. The tokens of one multi-byte character share a span."""
        offsets: list[tuple[int, int]] = self._tokenizer.encode(
            text, add_special_tokens=False
        ).offsets
        return offsets

    def encode_all(self, texts: list[str]) -> list[NDArray[np.int64]]:
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [np.array(encoding.ids, np.int64) for encoding in encodings]

    def is_ordinary(self, tokens: NDArray[np.int64]) -> NDArray[np.bool_]:
        """False for special tokens, and for the ids that only pad a model's vocabulary."""
        return self._is_ordinary.take(tokens, mode="clip")
