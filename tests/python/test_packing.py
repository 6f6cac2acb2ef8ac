"""pack() and unpack()."""

import pickle

import interlane
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import bits, random_array, seeded

sparse = pytest.importorskip("scipy.sparse")

lengths = st.lists(st.integers(0, 40), min_size=1, max_size=150)
windows = st.sampled_from([None, 1, 64, "all"])
lanes = st.sampled_from([8, 16, 32, 64])


def random_matrix(kind=sparse.csr_array, dtype="f4"):
    dense = np.random.default_rng(4).integers(-1, 3, (100, 50)) // 2
    dense[:, -3:] = 0
    return kind(dense.astype(dtype))


@seeded
@given(
    lengths,
    st.sampled_from(["u1", ">i2", "f4", "f8", "c16", "f4,u1"]),
    st.sampled_from([(), (3,)]),
    lanes,
    windows,
)
def test_a_list_of_arrays_comes_back(lengths, dtype, item, lanes, window):
    rows = [random_array(dtype, n, *item, seed=i) for i, n in enumerate(lengths)]
    back = interlane.unpack(interlane.pack(rows, lanes, sort_window=window))
    assert [row.shape for row in back] == [row.shape for row in rows]
    assert bits(np.concatenate(back)) == bits(np.concatenate(rows))


@seeded
@given(lengths, lanes, windows)
def test_each_word_is_in_its_records_lane(lengths, lanes, window):
    rows = [random_array("u4", n, seed=i) for i, n in enumerate(lengths)]
    packed = interlane.pack(rows, lanes=lanes, sort_window=window)
    starts = packed.tile_offsets
    for slot, index in enumerate(packed.permutation):
        tile = packed.bytes[starts[slot // lanes] : starts[slot // lanes + 1]].view("u4")
        lane = tile[slot % lanes :: lanes]
        assert lane[: 1 + lengths[index]].tolist() == [lengths[index], *rows[index]]
    assert packed.padding_ratio == pytest.approx(packed.bytes.size / 4 / (len(rows) + sum(lengths)))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("dtype", ["f4", "i8", "c8", "?"])
def test_a_matrix_comes_back(kind, dtype):
    matrix = random_matrix(kind, dtype)
    for packed in (
        interlane.pack(matrix, lanes=32),
        pickle.loads(pickle.dumps(interlane.pack(matrix))),
    ):
        back = interlane.unpack(packed)
        assert (type(back), back.dtype, back.shape) == (kind, matrix.dtype, matrix.shape)
        for part in "indptr", "indices", "data":
            assert bits(getattr(back, part)) == bits(getattr(matrix, part))


def test_fields_and_lists_come_back_as_records():
    data = {
        "label": np.array([7, 8], ">u2"),
        "a": [[1.5], []],
        "b": interlane.Ragged([1, 1, 3], [4, 5, 6]),
    }
    back = interlane.unpack(interlane.pack(data))
    assert back["label"].tolist() == [7, 8]
    assert [[row.tolist() for row in back[name]] for name in "ab"] == [[[1.5], []], [[], [5, 6]]]
    assert interlane.unpack(interlane.pack([])) == []
    rows = interlane.unpack(interlane.pack([np.array([2**63 + 1], "u8"), [1], []]))
    assert [row.tolist() for row in rows] == [[2**63 + 1], [1], []]


@pytest.mark.parametrize("ending", ["ply", "safetensors"])
def test_a_packed_table_is_saved_under_its_name(tmp_path, ending):
    corners = interlane.Ragged(np.array([0, 3]), np.array([0, 1, 2], "i4"))
    interlane.save_tables(tmp_path / "a.ply", {"face": {"corners": corners}})
    interlane.save(tmp_path / f"b.{ending}", interlane.pack(interlane.load(tmp_path / "a.ply")))
    assert interlane.load(tmp_path / f"b.{ending}", table="face")["corners"][0].tolist() == [
        0,
        1,
        2,
    ]


def test_a_packed_file_keeps_its_bytes_and_the_matrix_its_shape(tmp_path):
    matrix = random_matrix()
    packed = interlane.pack(matrix, 16, sort_window="all")
    interlane.save(tmp_path / "a.safetensors", packed)
    again = interlane.load_packed(tmp_path / "a.safetensors")
    assert (again.lanes, again.sort_window, again.bytes.tobytes()) == (
        16,
        100,
        packed.bytes.tobytes(),
    )
    interlane.save(tmp_path / "a.mtx", again)
    for records in (
        interlane.unpack(again),
        *(interlane.load(tmp_path / n) for n in ("a.safetensors", "a.mtx")),
    ):
        assert np.array_equal(records.to_scipy().toarray(), matrix.toarray())


@pytest.mark.parametrize(
    ("data", "options", "error", "cause"),
    [
        (np.zeros(3), {}, TypeError, "not ndarray"),
        ([1, 2], {}, TypeError, "row 0"),
        ([np.zeros(1, "f4"), np.zeros(1, "f8")], {}, TypeError, "float32 and float64"),
        ([np.zeros((1, 2)), np.zeros((1, 3))], {}, ValueError, "first axis"),
        ([np.zeros(1, "i4"), [0.5]], {}, TypeError, "cannot hold"),
        ([[None]], {}, TypeError, "Python objects"),
        ([[1]], {"lanes": 12}, ValueError, "12"),
        ([[1]], {"sort_window": 0}, ValueError, "sort_window"),
        ([[1]], {"sort_window": "some"}, ValueError, "sort_window"),
        ({"a": [[1]], "b": [[1], [2]]}, {}, ValueError, "'a' has 1 records, but 'b' has 2"),
    ],
)
def test_wrong_input_is_refused_with_its_cause(data, options, error, cause):
    with pytest.raises(error, match=cause):
        interlane.pack(data, **options)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_strided_items_and_images_are_packed_and_reach_arrow(device):
    pa = pytest.importorskip("pyarrow")
    if device == "cuda" and not interlane.cuda_available():
        pytest.skip("there is no GPU")
    on_device = pytest.importorskip("cupy").asarray if device == "cuda" else np.asarray
    images, values = random_array("u1", 3, 200, 200, 3), np.arange(24, dtype="i2").reshape(6, 4)
    pairs = interlane.Ragged(on_device(np.array([0, 2, 2, 6])), on_device(values)[:, ::2])
    data = {"image": on_device(images), "pairs": pairs}
    for records in interlane.unpack(interlane.pack(data, 8)), interlane.convert(data):
        back = interlane.convert(pa.table(records))
        assert np.array_equal(back["image"], images)
        assert back["pairs"].offsets.tolist() == [0, 2, 2, 6]
        assert np.array_equal(back["pairs"].values, values[:, ::2])


@pytest.mark.parametrize("offset", ["i1", ">u2"])
def test_offsets_of_any_integer_type_are_packed(offset):
    lists = interlane.Ragged(np.array([1, 3, 4], offset), np.arange(5))
    assert [row.tolist() for row in interlane.unpack(interlane.pack(lists))] == [[1, 2], [3]]


@pytest.mark.parametrize("wrap", [lambda lists: lists, interlane.pack], ids=["ragged", "packed"])
def test_saving_a_list_warns_of_the_titles_that_it_loses(tmp_path, wrap):
    lists = interlane.Ragged([0, 2], np.zeros(2, [(("Mass", "m"), "f4")]))
    with pytest.warns(interlane.DataWarning, match="without the titles of 'values.m'"):
        interlane.save(tmp_path / "a.safetensors", wrap(lists))
