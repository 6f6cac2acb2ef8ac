"""convert() on the CPU, against NumPy's own field copies."""

import ctypes

import interlane
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import (
    LAYOUTS,
    NUMBERS,
    PARTICLE,
    XYZRGB,
    arrays,
    bits,
    dtypes,
    leaves,
    random_array,
    seeded,
)

layouts = st.sampled_from([*LAYOUTS, "groups:x", "groups:x@4"])


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class OldDlpack:
    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@seeded
@given(arrays(), layouts, layouts)
def test_every_field_and_leaf_has_the_bits_of_numpys_copy(array, first, second):
    records = interlane.convert(interlane.convert(array, first), second)
    assert len(records) == len(array)
    for name in array.dtype.names:
        assert bits(records[name]) == bits(array[name])
    for name, values in leaves(array).items():
        assert records[name].dtype.isnative
        assert bits(records[name]) == bits(values)
    back = records.to_numpy()
    assert back.dtype == array.dtype
    assert bits(back) == bits(array)


@seeded
@given(arrays(), layouts)
def test_the_pointer_and_offsets_lead_to_every_leaf(array, layout):
    records = interlane.convert(array, layout)
    block = ctypes.string_at(records.pointer, records.nbytes) if len(array) else b""
    width, offsets, strides = records.tile_width, records.offsets, records.tile_strides
    for name, (_, expected) in bits(array).items():
        size = len(expected) // max(len(array), 1)
        starts = (
            offsets[name] + i // width * strides[name] + i % width * size for i in range(len(array))
        )
        assert b"".join(block[start : start + size] for start in starts) == expected


@seeded
@given(arrays(), layouts, st.sampled_from([1, 2, -1]))
def test_out_gets_the_fields_and_keeps_its_gaps(array, layout, step):
    whole = random_array(array.dtype.newbyteorder("S"), len(array) * abs(step), seed=3)
    expected = np.frombuffer(bytearray(whole.tobytes()), whole.dtype)
    for name, values in leaves(array).items():
        swapped = (
            np.ascontiguousarray(values.view(f"V{values.itemsize}")).view(values.dtype).byteswap()
        )
        leaves(expected[::step])[name].view(f"V{values.itemsize}")[:] = swapped.view(
            f"V{values.itemsize}"
        )
    out = whole[::step]
    assert interlane.convert(interlane.convert(array, layout), out=out) is out
    assert whole.tobytes() == expected.tobytes()


@seeded
@given(arrays(), layouts)
def test_a_dict_of_arrays_is_read_and_written(array, layout):
    columns = {name: array[name] for name in array.dtype.names}
    records = interlane.convert(columns, layout)
    assert bits(records.to_numpy()) == bits(array)
    out = {name: np.zeros_like(values) for name, values in columns.items()}
    interlane.convert(records, out=out)
    assert {name: bits(out[name]) for name in out} == {name: bits(columns[name]) for name in out}


@seeded
@given(
    st.sampled_from(NUMBERS),
    st.sampled_from([(), (1,), (5,), (2, 3)]),
    st.booleans(),
    layouts,
    st.sampled_from([np.asarray, OnlyDlpack, OldDlpack]),
)
def test_a_plain_array_is_a_record_for_each_row(kind, row, fortran, layout, wrap):
    array = random_array(kind, 77, *row).copy("F" if fortran else "C")
    records = interlane.convert(wrap(array), layout.replace(":x", ":value"))
    assert records.keys() == ["value"]
    assert bits(records["value"]) == bits(array) == bits(records.to_numpy())
    assert records.to_numpy().shape == array.shape


def test_rows_become_the_columns_of_a_transposed_out():
    rows, columns = random_array("f4", 1001, 7), np.zeros((7, 1001), "f4")
    interlane.convert(rows, out=OnlyDlpack(columns.T))
    assert bits(columns.T) == bits(rows)


def test_a_selection_that_looks_like_padding_leaves_the_other_fields():
    whole = random_array([("a", "u1"), ("hidden", "u1", 3), ("b", "u4")], 5000)
    hidden = whole["hidden"].copy()
    source = random_array(np.dtype([("a", "u1"), ("b", "u4")], align=True), 5000, seed=1)
    interlane.convert(source, out=whole[["a", "b"]])
    assert np.array_equal(whole["hidden"], hidden)
    assert np.array_equal(whole["b"], source["b"])


def test_a_memory_map_in_the_other_byte_order_is_read_in_batches(tmp_path):
    array = random_array(XYZRGB.newbyteorder(">"), 700_001)
    array.tofile(tmp_path / "points")
    mapped = np.memmap(tmp_path / "points", array.dtype, "r")
    assert bits(interlane.convert(mapped, "aosoa", threads=2)["y"]) == bits(array["y"])


def test_a_broadcast_array_and_one_record_are_read():
    assert interlane.convert({"a": np.broadcast_to(3.5, 40)})["a"].tolist() == [3.5] * 40
    array = random_array(XYZRGB, 3)
    assert bits(interlane.convert(array[1], "soa").to_numpy()) == bits(array[1:2])
    assert interlane.convert({"a": [1, 2, 3]})["a"].tolist() == [1, 2, 3]


def test_the_defaults_keep_a_layout_or_make_soa():
    array = random_array(PARTICLE, 9)
    assert interlane.convert(array).layout == "soa"
    assert interlane.convert(interlane.convert(array, "aosoa")).layout == "aosoa:32"


def test_out_may_be_records_with_some_of_the_fields():
    array = random_array(PARTICLE, 100)
    out = interlane.zeros("id:u16 pos:f32[3]", 100, "aosoa:8")
    assert interlane.convert(array, "aosoa:8", out=out) is out
    assert bits(out["pos"]) == bits(array["pos"])


def test_renaming_the_fields_of_a_dtype_does_not_reach_other_calls():
    array = np.zeros(3, [("a", "f4"), ("b", "u2")])
    records = interlane.convert(array, "soa")
    records.to_numpy().dtype.names = "c", "d"
    array.dtype.names = "e", "f"
    assert records.to_numpy().dtype.names == ("a", "b")
    assert interlane.convert(array, "soa").keys() == ["e", "f"]


def test_a_data_frame_keeps_its_nans_and_may_have_other_columns():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"x": [1.5, np.nan], "n": [1, 2], "text": ["a", "bc"]})
    assert bits(interlane.convert(frame, fields=["x"])["x"]) == bits(np.array([1.5, np.nan]))
    with pytest.raises(TypeError, match="'text' holds Python objects"):
        interlane.convert(frame)
    for column in pandas.array([1, None], "Int64"), pandas.Categorical([1, None]):
        for data in {"n": column}, pandas.DataFrame({"n": column}):
            with pytest.raises(ValueError, match="'n' has nulls"):
                interlane.convert(data)
    noon = pandas.DataFrame({"t": pandas.to_datetime(["2026-01-01T12:00+02:00"])})
    assert interlane.convert(noon)["t"][0] == np.datetime64("2026-01-01T10:00")


def test_a_masked_array_is_read_where_nothing_is_masked():
    array = np.ma.array(np.zeros(2, "f4,i2"), mask=[(0, 0), (0, 1)])
    assert interlane.convert(array, fields=["f0"]).keys() == ["f0"]
    with pytest.raises(ValueError, match="'f1' has nulls"):
        interlane.convert(array)


POINTS = random_array(XYZRGB, 10)
READ_ONLY = np.broadcast_to(np.zeros(1, XYZRGB), 10)
UNION = np.dtype({"names": ["a", "b"], "formats": ["f4", "u4"], "offsets": [0, 0]})


@pytest.mark.parametrize(
    ("data", "options", "error", "cause"),
    [
        (None, {}, TypeError, "not None"),
        (5, {}, TypeError, "not int"),
        ("scan.ply", {}, TypeError, r"load\(\)"),
        ({}, {}, ValueError, "no fields"),
        ({1: np.zeros(2)}, {}, TypeError, "must be a string"),
        ({"": np.zeros(2)}, {}, ValueError, "cannot be empty"),
        ({"a": np.float32(1)}, {}, ValueError, "'a' is one value"),
        ({"a": [[1], [2, 3]]}, {}, ValueError, "field 'a'"),
        ({"a": np.zeros(2), "b": np.zeros(3)}, {}, ValueError, "'a' has 2 records, but 'b' has 3"),
        ({"a": np.zeros((2, 0))}, {}, ValueError, "length 0"),
        (np.zeros(2, [("p", [("q", "O")])]), {}, TypeError, "'p.q' holds Python objects"),
        (np.zeros(2, UNION), {}, ValueError, "overlap"),
        (np.zeros(2, []), {}, ValueError, "at least one field"),
        (np.broadcast_to(np.float64(0), (2, 3000000)), {}, ValueError, "first axis"),
        (POINTS, {"layout": "soap"}, ValueError, "soap"),
        (POINTS, {"layout": 32}, TypeError, "layout must be a string"),
        (POINTS, {"layout": "groups:w"}, ValueError, "no top-level field"),
        (POINTS, {"device": "gpu"}, ValueError, "'gpu'"),
        (POINTS, {"device": 0}, TypeError, "device must be"),
        (POINTS, {"layout": "soa", "threads": -1}, ValueError, "threads must be from 0"),
        (POINTS, {"threads": "2"}, TypeError, "threads must be a whole number"),
        (POINTS, {"stream": 12345}, ValueError, "not the handle"),
        (POINTS, {"stream": "default"}, TypeError, "stream must be"),
        (POINTS, {"out": READ_ONLY}, ValueError, "read-only"),
        (POINTS, {"out": POINTS}, ValueError, "overlap"),
        (POINTS["x"].view(">f4"), {"out": POINTS["x"][::-1]}, ValueError, "overlap"),
        (
            POINTS,
            {"out": {"rgb": np.zeros((10, 2), "u1")}},
            ValueError,
            r'"rgb" is an array \[3\] in the source',
        ),
        (POINTS, {"out": np.zeros(9, XYZRGB)}, ValueError, "10 records, but the destination has 9"),
        (POINTS, {"out": {"x": np.zeros(10)}}, ValueError, "f32 in the source"),
        (POINTS, {"out": {"w": np.zeros(10)}}, ValueError, "missing from the source"),
        (POINTS, {"out": {"x": [0.0] * 10}}, TypeError, "cannot be written in place"),
        (
            POINTS,
            {"layout": "aos", "out": interlane.zeros(XYZRGB, 10)},
            ValueError,
            "out is in soa",
        ),
        (np.zeros(2, "M8[s]"), {"out": np.zeros(2, "M8[ms]")}, ValueError, "never changes a type"),
    ],
)
def test_wrong_input_is_refused_with_its_cause(data, options, error, cause):
    with pytest.raises(error, match=cause):
        interlane.convert(data, **options)


def test_strings_of_varying_length_are_refused_by_name():
    if not hasattr(getattr(np, "dtypes", None), "StringDType"):
        pytest.skip("this NumPy has no StringDType")
    with pytest.raises(TypeError, match="'name' holds strings of varying length"):
        interlane.convert({"name": np.array(["a", "bc"], np.dtypes.StringDType())})


def test_too_many_records_are_refused():
    with pytest.raises((ValueError, MemoryError)):
        interlane.zeros("x:f64", 2**62)
    with pytest.raises((ValueError, MemoryError)):
        interlane.convert({"x": np.broadcast_to(1.0, 2**55)})


def test_without_a_gpu_the_error_says_what_is_missing():
    if interlane.cuda_available():
        pytest.skip("this machine has a GPU")
    # The other tests skip with "there is no GPU", which would hide one that CUDA cannot use.
    absent = "no NVIDIA driver is installed|no CUDA-capable device|has no CUDA support"
    for device in "cuda", "cuda:0":
        with pytest.raises(interlane.DeviceError, match=absent):
            interlane.convert(POINTS, "soa", device=device)


@seeded
@given(dtypes())
def test_the_schema_is_text_that_makes_the_same_records(dtype):
    records = interlane.zeros(dtype, 3, "aos")
    again = interlane.zeros(records.schema, 3, "aos")
    assert (again.schema, again.offsets, again.nbytes) == (
        records.schema,
        records.offsets,
        3 * dtype.itemsize,
    )
