"""Ragged.to_padded, and pickles of a Ragged."""

import pickle

import interlane
import numpy as np
import pytest
from oracle import DEVICES, ROWS, ragged, rows_of


def on(device, lists):
    return lists if device == "cpu" else interlane.convert(lists, device=device)["values"]


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i4", "f8"])
@pytest.mark.parametrize("offsets", ["u1", "i4", ">i8"])
@pytest.mark.parametrize("width", [None, 0, 2, 4, 9])
@pytest.mark.parametrize("device", DEVICES)
def test_each_row_is_cut_or_filled(dtype, offsets, width, device):
    lists = on(device, ragged(ROWS, dtype, offsets))
    for key in np.s_[:], np.s_[1:4], np.s_[1:2], np.s_[:0], np.s_[::-1], np.s_[:]:
        rows = ROWS[key]
        wanted = max(map(len, rows), default=0) if width is None else width
        matrix, lengths = lists[key].to_padded(width, 99, lengths=True, truncate=True)
        assert isinstance(matrix, np.ndarray if device == "cpu" else interlane.Array)
        assert (matrix.shape, matrix.dtype) == ((len(rows), wanted), dtype.lstrip(">"))
        assert np.asarray(matrix).tolist() == [(row + [99] * wanted)[:wanted] for row in rows]
        assert np.asarray(lengths).tolist() == [min(len(row), wanted) for row in rows]


@pytest.mark.parametrize("device", DEVICES)
def test_items_keep_their_shape_and_the_fill_is_broadcast(device):
    lists = on(device, interlane.Ragged(np.array([0, 1, 3]), np.arange(12).reshape(3, 4)[:, ::2]))
    for fill, item in (0, [0, 0]), (-1, [-1, -1]), ([7, 9], [7, 9]):
        wanted = [[[0, 2], item], [[4, 6], [8, 10]]]
        assert np.asarray(lists.to_padded(fill=fill)).tolist() == wanted


@pytest.mark.parametrize("device", DEVICES)
def test_a_longer_row_is_refused_by_its_number(device):
    with pytest.raises(ValueError, match="record 5 has 4 values.*width is 3"):
        on(device, ragged(ROWS)).to_padded(3)


@pytest.mark.parametrize("fill", [-1, 256, 0.5, np.nan])
@pytest.mark.parametrize("device", DEVICES)
def test_a_fill_that_the_values_cannot_hold_is_refused(fill, device):
    with pytest.raises(ValueError, match="cannot hold"):
        on(device, ragged(ROWS, "u1")).to_padded(fill=fill)


def test_the_pickle_of_a_slice_holds_only_its_lists():
    pickled = pickle.dumps(ragged([[i] * 100 for i in range(1000)])[5:7])
    assert rows_of(pickle.loads(pickled)) == [[5] * 100, [6] * 100]
    assert len(pickled) < 5000
