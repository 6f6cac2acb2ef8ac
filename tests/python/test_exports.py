"""What other libraries get of Records stays whole, and says what it is."""

import ctypes
import gc

import interlane
import numpy as np
import pytest

pa = pytest.importorskip("pyarrow")

OTHER_COLUMNS = {
    "numbers": np.array([20, 10, 30]),
    "rows": np.array([[2, 2], [1, 1], [3, 3]]),
    "bools": np.array([True, False, True]),
    "dates": np.array([2, "NaT", 3], "M8[s]"),
    "structs": np.array([(2, 2), (1, 1), (3, 3)], "i4,f8"),
}


def reversed_copy(records):
    return interlane.gather(records, [2, 1, 0])


WRITES = {
    "sort": lambda r: interlane.sort_by_key("k", r),
    "sort by an array of theirs": lambda r: interlane.sort_by_key(r["k"], r),
    "sort one field": lambda r: interlane.sort_by_key([3, 2, 1], r["k"]),
    "sort a dict": lambda r: interlane.sort_by_key("k", {"k": r["k"]}),
    "bin": lambda r: interlane.bin_by_key("k", r, 4),
    "scatter": lambda r: interlane.scatter(r, [2, 1, 0], r),
    "gather": lambda r: interlane.gather(r, [2, 1, 0], out=r),
    "convert": lambda r: interlane.convert(reversed_copy(r), out=r),
    "erase": lambda r: interlane.erase_if(r, [1, 0, 0]),
    "assign": lambda r: r.__setitem__("k", 0),
    "field": lambda r: r["k"].fill(0),
    "tiles": lambda r: r.tiles("k").fill(0),
}


@pytest.mark.parametrize("layout", ["soa", "columns", "aos"])
@pytest.mark.parametrize("other", OTHER_COLUMNS)
def test_an_arrow_table_stays_as_it_was_exported(layout, other):
    data = {"k": np.array([2, 1, 3]), "other": OTHER_COLUMNS[other]}
    for name, write in WRITES.items():
        records, never_exported = interlane.convert(data, layout), interlane.convert(data, layout)
        tables = [pa.table(records), pa.record_batch(records)]
        before = tables[0].to_pylist()
        write(records)
        write(never_exported)
        assert [table.to_pylist() for table in tables] == [before, before], name
        assert pa.table(records).equals(pa.table(never_exported)), name


def test_arrays_that_were_taken_before_keep_the_records_and_miss_the_table():
    records = interlane.convert({"k": [2, 1], "n": interlane.Ragged([0, 1, 2], np.array([5, 6]))})
    plain = interlane.convert(records, fields=["k"])
    for each in records, plain:
        keys, table = each["k"], pa.table(each)
        keys[0] = records["n"].values[0] = 9
        assert each["k"][0] == 9
        assert table["k"].to_pylist() == [2, 1]
    table = pa.table(records)
    records["n"].values[:] = 0
    assert table["n"].to_pylist() == [[9], [6]]


@pytest.mark.parametrize("other", OTHER_COLUMNS)
@pytest.mark.parametrize("read_first", [True, False])
def test_a_pointer_stays_valid_and_no_row_tears(other, read_first):
    records = interlane.convert({"k": np.array([2, 1, 3]), "other": OTHER_COLUMNS[other]})
    if read_first:
        assert records.pointer
    table = pa.table(records)
    pointer, before = records.pointer, table.to_pylist()
    interlane.sort_by_key("k", records)
    assert records.pointer == pointer
    assert table.to_pylist() in (before, pa.table(records).to_pylist())


def test_records_stay_in_their_memory_once_the_table_is_gone():
    records = interlane.convert({"k": [2, 1]})
    address = pa.table(records)["k"].chunk(0).buffers()[1].address
    gc.collect()
    assert records["k"].ctypes.data == address


def test_conversion_in_place_leaves_a_table_alone():
    records = interlane.convert({"a": [1, 2], "b": [3, 4]})
    table = pa.table(records)
    interlane.convert_in_place(records, "aos")
    assert (records.layout, records.to_numpy().tolist()) == ("aos", [(1, 3), (2, 4)])
    assert table.to_pydict() == {"a": [1, 2], "b": [3, 4]}


def test_exported_strings_are_read_again_with_their_length():
    array = np.zeros(3, [("names", "U2", 2), ("inner", [("tag", "S3")])])
    array["names"] = [["é", "ab"], ["", "c"], ["d", "e"]]
    array["inner"]["tag"] = [b"x", b"a\0b", b""]
    again = interlane.convert(pa.table(interlane.convert(array)).slice(1)).to_numpy()
    assert (again.dtype, again.tobytes()) == (array.dtype, array[1:].tobytes())
    schema = pa.table(interlane.convert({"s": ["a"]})).schema
    with pytest.raises(ValueError, match="a string that unicode1 cannot hold"):
        interlane.convert(pa.table({"s": ["longer"]}, schema))


READ_ONLY, IS_COPIED = 1, 2


def flags_of(array, **options):
    capsule = array.__dlpack__(max_version=(1, 0), **options)
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return ctypes.c_uint64.from_address(tensor + 24).value


def test_dlpack_says_what_is_a_copy_and_what_is_read_only():
    shared, copied = (interlane.zeros("w:bf16 x:f32", 9, each)["w"] for each in ("soa", "aosoa:4"))
    assert flags_of(shared) == flags_of(shared, copy=False) == 0
    assert flags_of(shared, copy=True) == flags_of(copied, copy=True) == IS_COPIED
    assert flags_of(copied) == READ_ONLY | IS_COPIED
    with pytest.raises(BufferError, match="is a copy"):
        flags_of(copied, copy=False)


@pytest.mark.parametrize("version", [None, (0, 8)])
def test_a_legacy_capsule_is_given_only_of_what_may_be_written(version):
    copied = interlane.zeros("w:bf16 x:f32", 9, "aosoa:4")["w"]
    with pytest.raises(BufferError, match="read-only"):
        copied.__dlpack__(max_version=version)
    assert '"dltensor"' in repr(copied.__dlpack__(max_version=version, copy=True))
    way_out = interlane.convert(copied, "columns")["value"]
    assert '"dltensor"' in repr(way_out.__dlpack__(max_version=version))


@pytest.mark.parametrize("name", ["l\x1b[2J", "l\n", "l\x9b2J", "l\u202e", "l\udc80"])
def test_names_are_escaped_in_reprs_and_messages(name):
    lists = interlane.convert({name: interlane.Ragged([0, 1], np.ones(1))})
    fields = interlane.convert({name: np.ones(1, "u1")})
    shown = [repr(lists), repr(fields)]
    for call in (
        lambda: lists["other"],
        lambda: lists.to_numpy(),
        lambda: lists.__setitem__(name, 1),
        lambda: fields.__setitem__(name, 300),
        lambda: interlane.copy_if(lists, [True]),
        lambda: interlane.convert({"other": [1]}, out=fields),
    ):
        with pytest.raises((TypeError, ValueError)) as refusal:
            call()
        shown.append(str(refusal.value))
    assert [text for text in shown if not text.isprintable()] == []
