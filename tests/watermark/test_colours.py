import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semfp.watermark.colours import Colouring, pack


@given(st.binary(min_size=32, max_size=32), st.integers(0, 2**20), st.integers(1, 600))
def test_a_row_for_training_agrees_with_pairs_for_scoring(key, previous, size):
    colouring = Colouring(key, 64)
    pairs = pack(np.full(size, previous), np.arange(size))
    assert (colouring.row(previous, size) == colouring.is_green(pairs)).all()


@pytest.mark.parametrize("green_per_256", [1, 64, 200])
def test_the_green_share_is_gamma(green_per_256):
    colouring = Colouring(bytes(32), green_per_256)
    assert colouring.row(7, 10**6).mean() == pytest.approx(green_per_256 / 256, abs=0.002)


def test_colours_are_unrelated_across_keys_rows_and_neighbours():
    first, second = Colouring(bytes(32), 64), Colouring(bytes(31) + b"\1", 64)
    row = first.row(5, 10**5)
    for other in (second.row(5, 10**5), first.row(6, 10**5), np.roll(row, 1), np.roll(row, 16)):
        assert abs(np.corrcoef(row, other)[0, 1]) < 0.015
