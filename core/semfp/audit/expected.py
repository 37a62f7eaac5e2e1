"""Expected counts as they are stored."""

import zlib

import numpy as np

from semfp.watermark.table import PairAmounts


def pack_expected(expected: PairAmounts) -> bytes:
    """The gaps between the pairs, then the amounts: little-endian 64-bit integers, deflated."""
    numbers = np.concatenate([np.diff(expected.pairs, prepend=0), expected.amounts])
    return zlib.compress(numbers.astype("<i8").tobytes(), 3)


def unpack_expected(packed: bytes) -> PairAmounts:
    gaps, amounts = np.frombuffer(zlib.decompress(packed), "<i8").reshape(2, -1)
    return PairAmounts(gaps.cumsum(), amounts)
