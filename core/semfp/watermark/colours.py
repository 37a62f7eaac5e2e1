"""The secret colouring of (previous token, token) pairs. docs/formats.md is the specification."""

from collections.abc import Sequence

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

# A pair is one integer: the previous token in the high 32 bits, the token in the low 32.
Pairs = NDArray[np.int64]

TOKENS_PER_BLOCK = 16


def pack(previous: NDArray[np.int64], tokens: NDArray[np.int64]) -> Pairs:
    return (previous << 32) | tokens


def previous_of(pairs: Pairs) -> NDArray[np.int64]:
    return pairs >> 32


def token_of(pairs: Pairs) -> NDArray[np.int64]:
    return pairs & 0xFFFFFFFF


class Colouring:
    """Makes each pair green with probability γ, independently, from one AES-256 key."""

    def __init__(self, colour_key: bytes, green_per_256: int) -> None:
        self._aes = algorithms.AES256(colour_key)
        self._green_per_256 = green_per_256
        self._blocks = Cipher(self._aes, modes.ECB()).encryptor()

    @property
    def gamma(self) -> float:
        return self._green_per_256 / 256

    def is_green(self, pairs: Pairs) -> NDArray[np.bool_]:
        return colour_under([self], pairs)[0]  # type: ignore[no-any-return]

    def row(self, previous: int, vocabulary_size: int) -> NDArray[np.bool_]:
        """Colour every token after `previous`: the same blocks, as one counter-mode run."""
        first_counter = previous.to_bytes(8, "big") + bytes(8)
        encryptor = Cipher(self._aes, modes.CTR(first_counter)).encryptor()
        draws = np.frombuffer(encryptor.update(bytes(vocabulary_size)), np.uint8)
        return draws < self._green_per_256


def colour_under(colourings: Sequence[Colouring], pairs: Pairs) -> NDArray[np.bool_]:
    """[colourings, pairs]: which of some scattered pairs are green, at one AES block each."""
    block, lane = np.divmod(token_of(pairs), TOKENS_PER_BLOCK)
    counters = np.stack([previous_of(pairs), block], 1).astype(">u8").tobytes()
    wanted = np.arange(len(pairs)) * TOKENS_PER_BLOCK + lane
    green = np.empty((len(colourings), len(pairs)), bool)
    for row, colouring in zip(green, colourings, strict=True):
        draws = np.frombuffer(colouring._blocks.update(counters), np.uint8).take(wanted)
        np.less(draws, colouring._green_per_256, out=row)
    return green
