"""PyFR's packing."""

import copy

import interlane
import numpy as np
import pytest
from oracle import ROOT, bits, random_array

GOLDEN = ROOT.parent / "shared" / "golden" / "pyfr"


def test_each_row_is_tiles_of_the_variables():
    array = random_array("f4", 4, 5, 70)
    padded = np.zeros((4, 5, 96), "f4")
    padded.view("u4")[..., :70] = array.view("u4")
    matrix = interlane.PyfrMatrix("f4", array.shape)
    packed = matrix.pack(np.asfortranarray(array))
    assert packed.tobytes() == padded.reshape(4, 5, 3, 32).swapaxes(1, 2).tobytes()
    assert bits(matrix.unpack(packed)) == bits(array)
    out = np.zeros(matrix.nbytes, "u1")
    assert matrix.pack(array, out=out) is out
    assert out.tobytes() == packed.tobytes()


def test_it_equals_pyfrs_own_buffers():
    if not GOLDEN.exists():
        pytest.skip(f"there is no {GOLDEN}")
    files = sorted(GOLDEN.glob("*.npy"))
    assert files
    for file in files:
        backend, extents, _ = file.stem.split("_")
        expected, shape = np.load(file), tuple(map(int, extents.split("x")))
        matrix = interlane.PyfrMatrix(
            expected.dtype, shape, backend.removesuffix("64"), precision_bytes=expected.itemsize
        )
        counting = np.arange(1, np.prod(shape) + 1, dtype=expected.dtype).reshape(shape)
        assert matrix.pack(counting).tobytes() == expected.tobytes(), file.name


def test_a_wrong_shape_or_buffer_is_refused():
    matrix = interlane.PyfrMatrix("f8", (2, 3, 40))
    with pytest.raises(ValueError, match=r"must be \(2, 3, 40\) of float64"):
        matrix.pack(np.zeros((2, 3, 41)))
    with pytest.raises(ValueError, match="3072 contiguous bytes"):
        matrix.unpack(np.zeros(240))
    with pytest.raises(ValueError, match="3 or 4 dimensions"):
        interlane.PyfrMatrix("f8", (2, 3))


@pytest.mark.parametrize("backend", ["cuda", "openmp"])
@pytest.mark.parametrize("order", ["<", ">"])
def test_a_dirty_buffer_ends_as_a_fresh_one(backend, order):
    array = np.ones((2, 3, 41), f"{order}f4")
    matrix = interlane.PyfrMatrix("f4", array.shape, backend)
    dirty = np.full(matrix.nbytes, 255, "u1")
    assert matrix.pack(array, out=dirty).tobytes() == matrix.pack(array).tobytes()


def test_a_copy_of_a_matrix_packs_alike():
    matrix = interlane.PyfrMatrix("f4", (2, 3, 40), "hip", wavefront=32)
    assert repr(copy.copy(matrix)) == repr(matrix)
