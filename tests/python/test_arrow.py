"""Arrow in and out, against PyArrow."""

import datetime
import gc
import pickle
import re

import interlane
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import LAYOUTS, NUMBERS, arrays, bits, dtypes, random_array, seeded

pa = pytest.importorskip("pyarrow")

arrow_arrays = arrays(dtypes((*NUMBERS, "?", "V3", "M8[ns]", "m8[s]")))


def to_arrow(array):
    """By PyArrow alone."""
    if array.ndim > 1:
        flat = to_arrow(array.reshape(len(array) * array.shape[1], *array.shape[2:]))
        return pa.FixedSizeListArray.from_arrays(flat, array.shape[1])
    if array.dtype.names:
        return pa.StructArray.from_arrays(
            [to_arrow(array[n]) for n in array.dtype.names], array.dtype.names
        )
    if array.dtype.kind == "V":
        return pa.array([item.tobytes() for item in array], pa.binary(array.itemsize))
    ((dtype, content),) = bits(array).values()
    return pa.array(np.frombuffer(content, dtype))


@seeded
@given(arrow_arrays, st.integers(0, 40), st.integers(0, 40), st.sampled_from(LAYOUTS))
def test_slices_and_chunks_are_read(array, skipped, cut, layout):
    structs = to_arrow(array)[skipped:]
    batch = pa.RecordBatch.from_struct_array(structs)
    for data in structs, batch, pa.Table.from_batches([batch[:cut], batch[cut:]]):
        assert bits(interlane.convert(data, layout).to_numpy()) == bits(array[skipped:])


@seeded
@given(arrow_arrays, st.sampled_from(LAYOUTS))
def test_records_become_the_batch_that_pyarrow_would_make(array, layout):
    records = interlane.convert(array, layout)
    for exported in pa.record_batch(records), pa.table(records):
        exported.validate(full=True)
        assert exported.schema == pa.RecordBatch.from_struct_array(to_arrow(array)).schema
        assert bits(interlane.convert(exported).to_numpy()) == bits(array)


def test_columns_are_shared_and_outlive_the_records():
    array = random_array("i8,f4", 1_000_000)
    records = interlane.convert(array, "soa")
    column = pa.table(records)["f0"].chunk(0)
    assert column.buffers()[1].address == records.pointer
    del records
    gc.collect()
    assert np.array_equal(column.to_numpy(), array["f0"])


def test_what_arrow_spells_differently_keeps_its_values():
    columns = {
        "name": np.array(["ab", "é"]),
        "z": np.array([1 + 2j, 3j], "c8"),
        "day": np.array(["2026-03-01", "NaT"], "M8[D]"),
        "flag": np.array([True, False]),
        "corners": interlane.Ragged(np.array([0, 0, 2]), np.array([5, 6], "u1")),
    }
    assert pa.table(interlane.convert(columns, "aos")).to_pydict() == {
        "name": ["ab", "é"],
        "z": [[1, 2], [0, 3]],
        "day": [datetime.date(2026, 3, 1), None],
        "flag": [True, False],
        "corners": [[], [5, 6]],
    }
    days = interlane.convert(pa.array([datetime.date(1960, 1, 2)]))
    assert days.to_numpy().tolist() == [datetime.date(1960, 1, 2)]


@pytest.mark.parametrize(
    ("column", "error", "cause"),
    [
        (pa.array([1, None]), ValueError, '"bad" has nulls'),
        (pa.array([{"a": 1}, {"a": None}]), ValueError, '"bad.a" has nulls'),
        (pa.array([[1], [None]], pa.list_(pa.int8(), 1)), ValueError, '"bad" has nulls'),
        (pa.array([None, None]), ValueError, '"bad" has only nulls'),
        (pa.array(["a", "bc"]), TypeError, '"bad" holds strings of varying length'),
        (pa.array([[[1]], []]), TypeError, '"bad" holds lists of varying length'),
        (pa.array([[1, None], []]), ValueError, '"bad" has nulls'),
        (pa.array([[1], None]), ValueError, '"bad" has nulls'),
        (pa.array([7, 7]).dictionary_encode(), TypeError, '"bad" is dictionary-encoded'),
        (pa.array([1, 2], pa.decimal128(5, 2)), TypeError, '"bad" holds decimals'),
    ],
)
def test_a_column_without_a_fixed_size_is_refused_by_name_unless_left_out(column, error, cause):
    table = pa.table({"x": [1.5, 2.5], "bad": column})
    for data in table, {"bad": column}:
        with pytest.raises(error, match=cause):
            interlane.convert(data)
    assert interlane.convert(table, fields=["x"])["x"].tolist() == [1.5, 2.5]


def test_nulls_count_only_inside_a_slice_and_also_in_a_dict():
    assert interlane.convert(pa.array([None, 4, 5])[1:]).to_numpy().tolist() == [4, 5]
    assert interlane.convert({"b": pa.array([True, False])})["b"].tolist() == [True, False]
    with pytest.raises(ValueError, match='"n" has nulls'):
        interlane.convert({"n": pa.chunked_array([[1], [None]], pa.int8())})


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list])
def test_lists_are_read_from_slices_and_chunks_and_packed(kind):
    rows = [[[i, j] for j in range(i % 4)] for i in range(30)]
    lists = pa.array(rows, kind(pa.list_(pa.int16(), 2)))
    table = pa.table(
        {"n": range(25), "rows": pa.chunked_array([lists[5:9], lists[9:9], lists[9:]])}
    )
    for records in interlane.convert(table), interlane.unpack(interlane.pack(table)):
        assert pa.table(records).to_pydict() == table.to_pydict()
    assert [row.tolist() for row in interlane.convert({"a": lists})["a"]] == rows


def test_a_column_in_a_dict_keeps_its_structs_and_integers():
    records = interlane.convert({"a": pa.array([{"x": 2**60 + 1, "y": 0.5}])})
    assert (records["a.x"].tolist(), records["a.y"].tolist()) == ([2**60 + 1], [0.5])


def test_tensors_keep_their_shape_unless_permuted():
    array = np.arange(24).reshape(4, 2, 3)
    records = interlane.convert(pa.FixedShapeTensorArray.from_numpy_ndarray(array))
    assert np.array_equal(records.to_numpy(), array)
    with pytest.raises(ValueError, match="permuted"):
        interlane.convert(pa.FixedShapeTensorArray.from_numpy_ndarray(array.swapaxes(1, 2)))


def test_nulls_are_refused_as_new_values_and_as_rows():
    for values in pa.array([1, None]), np.ma.array([1, 2], mask=[0, 1]):
        with pytest.raises(ValueError, match="has nulls"):
            interlane.zeros("x:i64", 2)["x"] = values
        with pytest.raises(ValueError, match="row 0 of the data has nulls"):
            interlane.pack([values])


def test_overlap_is_refused_across_batches():
    array = np.arange(6)
    with pytest.raises(ValueError, match="overlap"):
        interlane.convert(pa.chunked_array([array[:3], array[3:]]), out=array[::-1])


def test_a_failing_stream_gives_its_reason_and_frees_its_batches():
    def batches():
        yield pa.record_batch({"x": pa.array(range(1000))})
        raise OSError("the line is down")

    gc.collect()
    before = pa.total_allocated_bytes()
    with pytest.raises(ValueError, match="the line is down"):
        interlane.convert(
            pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())
        )
    gc.collect()
    assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize(
    "kind",
    [
        pa.timestamp("us", "Europe/Paris"),
        pa.timestamp("s", "+05:30"),
        pa.timestamp("ns"),
        pa.duration("ms"),
        pa.time64("us"),
        pa.time64("ns"),
        pa.time32("s"),
        pa.time32("ms"),
        pa.date32(),
        pa.date64(),
    ],
    ids=str,
)
def test_times_come_back_with_their_zones_and_nulls(kind):
    last = 86_400_000 if kind == pa.date64() else 7000
    times = pa.array([1, 0, None, last], pa.int32() if kind.bit_width == 32 else pa.int64())
    times = times.view(kind)[1:]
    table = pa.table(
        {
            "t": times,
            "nested": pa.StructArray.from_arrays([times], ["t"]),
            "lists": pa.LargeListArray.from_arrays([0, 0, 1, 3], times),
        }
    )
    records = interlane.convert(table, "aosoa:2")
    assert np.isnat(records["t"]).tolist() == [False, True, False]
    for held in (
        records,
        pickle.loads(pickle.dumps(records)),
        interlane.unpack(interlane.pack(table)),
    ):
        assert pa.table(held).equals(table)


def test_a_time_of_day_past_midnight_becomes_a_duration():
    records = interlane.convert(pa.table({"t": pa.array([1], pa.time32("s"))}))
    records["t"] += np.timedelta64(1, "D")
    assert pa.table(records)["t"].to_pylist() == [datetime.timedelta(1, 1)]


def test_lists_of_structs_and_strings_come_back():
    rows = [[{"x": 1, "p": {"y": 0.5, "ok": True}}, {"x": 2, "p": {"y": 1.5, "ok": False}}], []]
    given = {"structs": pa.array(rows), "bytes": [b"ab", b"c"], "text": ["ab", "c"]}
    table = pa.table(interlane.convert(given))
    table.validate(full=True)
    assert table.to_pydict() == {**given, "structs": rows}


def test_an_extension_type_comes_back_or_is_refused():
    table = pa.table({"id": pa.array([bytes(range(16))], pa.uuid())})
    assert pa.table(interlane.convert(table)).equals(table)
    for storage in pa.array([600]), pa.array([[600]]), pa.array([{"x": 600}]):
        opaque = pa.ExtensionArray.from_storage(pa.opaque(storage.type, "a", "b"), storage)
        for data in opaque, pa.table({"value": opaque}), {"value": opaque}:
            with pytest.raises(TypeError, match='"value" has the extension type "arrow.opaque"'):
                interlane.convert(data)


def test_numbers_that_arrow_lacks_are_widened_or_refused():
    small = np.array([0.5, -2], pytest.importorskip("ml_dtypes").float8_e4m3fn)
    assert pa.table(interlane.convert({"x": small}))["x"].to_pylist() == [0.5, -2]
    with pytest.raises(ValueError, match="overflow"):
        pa.table(interlane.convert({"t": np.array([2**62], "m8[h]")}))
    if np.dtype(np.longdouble).itemsize > 8:
        with pytest.raises(TypeError, match='no type for field "x"'):
            pa.table(interlane.convert({"x": np.ones(1, np.longdouble)}))


@pytest.mark.parametrize("name", ["a\0b", "a\udc80"], ids=["null", "surrogate"])
def test_a_name_that_arrow_cannot_spell_is_refused(name):
    with pytest.raises(ValueError, match="rename field"):
        pa.table(interlane.convert({name: [1]}))


def test_every_code_of_the_small_types_has_its_value():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    names = [name for name in dir(ml_dtypes) if re.fullmatch(r"u?int\d|float\d_\w+", name)]
    assert len(names) > 10
    for name in names:
        codes = np.arange(2 ** int(re.search(r"\d", name)[0]), dtype="u1")
        small = codes.view(getattr(ml_dtypes, name))
        wide = pa.table(interlane.convert({"x": small}))["x"].to_numpy()
        assert wide.dtype == ("i1" if "int" in name else "f4")
        assert list(map(repr, wide)) == list(map(repr, small.astype(wide.dtype))), name


@pytest.mark.parametrize("unit", ["Y", "M", "3M", "W", "2D", "h", "m", "10s", "25ms", "us"])
def test_times_in_any_unit_are_the_same_times(unit):
    counts = np.array([0, 1, -1, 13, -4801, 9599, 123_456, -(2**63)])
    for kind in "M8", *["m8"] * (unit[-1] not in "YM"):
        times = counts.view(f"{kind}[{unit}]")
        back = interlane.convert(pa.table(interlane.convert({"t": times})))["t"]
        assert np.array_equal(back, times.astype(back.dtype), equal_nan=True)


def test_frames_are_shared_in_both_directions():
    frames = np.random.default_rng(0).integers(0, 256, (2, 720, 1280, 3), "u1")
    records = interlane.convert(
        pa.table({"f": pa.FixedShapeTensorArray.from_numpy_ndarray(frames)})
    )
    table = pa.table(records)
    assert table["f"].chunk(0).buffers()[-1].address == records.pointer
    assert np.array_equal(interlane.convert({"f": table["f"]})["f"], frames)


def test_a_selection_renames_and_stacks_columns_and_lists():
    table = pa.table({"x": [1, 2], "s": ["a", "bc"], "y": [3, 4], "l": [[5], []], "a, b": [6, 7]})
    chosen = interlane.convert(table, fields="m=l, xy=(y,x)")
    assert pa.table(chosen).to_pydict() == {"xy": [[3, 1], [4, 2]], "m": [[5], []]}
    assert interlane.convert(table, fields="a, b").keys() == ["a, b"]
    with pytest.raises(TypeError, match="leave it out with fields=$"):
        interlane.convert(table)


@seeded
@given(st.lists(st.none() | st.booleans(), max_size=70), st.integers(0, 20), st.integers(0, 70))
def test_bitmaps_are_read_and_written_from_any_bit(flags, first, count):
    times = pa.array(
        [None if flag is None else i for i, flag in enumerate(flags)], pa.duration("s")
    )
    table = pa.table({"t": times, "b": pa.array(map(bool, flags), pa.bool_())}).slice(first, count)
    assert pa.table(interlane.convert(table)).equals(table)


def test_records_keep_the_lists_that_they_pack_or_give_to_arrow():
    records = interlane.convert(pa.table({"v": [[1], [2, 3]]}))
    assert pa.table(records).schema.types == [pa.list_(pa.int64())]
    records["v"].values[0] = 7
    assert records["v"] is records["v"]
    assert records["v"].offsets.dtype == np.int64
    assert interlane.unpack(interlane.pack(records))["v"][0].tolist() == [7]
