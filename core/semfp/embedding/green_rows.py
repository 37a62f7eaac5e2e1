"""A fingerprint's colours, on the training device."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from semfp.watermark.colours import Colouring
from semfp.watermark.tokens import OwnerTokenizer

_CACHE_BYTES = 2**28


class GreenRows:
    """Special tokens, padding rows and whatever follows a special token are never green."""

    def __init__(
        self, colouring: Colouring, tokenizer: OwnerTokenizer, vocabulary: int, device: torch.device
    ) -> None:
        self.gamma = colouring.gamma
        self._colouring = colouring
        self._device = device
        self._is_ordinary = tokenizer.is_ordinary(np.arange(vocabulary))
        self._bits = lru_cache(8 * _CACHE_BYTES // vocabulary)(self._packed_row)

    def at(self, previous: Tensor, tokens: Tensor) -> Tensor:
        """[previous, tokens]: 1 where the pair is green, else 0."""
        distinct, position = previous.unique(return_inverse=True)
        rows = torch.stack([self._bits(token) for token in distinct.tolist()])
        bits = rows.index_select(1, tokens >> 3) >> (tokens & 7).byte() & 1
        return bits.index_select(0, position).float()

    def _packed_row(self, previous: int) -> Tensor:
        green = self._colouring.row(previous, len(self._is_ordinary)) & self._is_ordinary
        packed = np.packbits(green & self._is_ordinary[previous], bitorder="little")
        return torch.from_numpy(packed).to(self._device)
