"""`records[name] = values` stores the values, rounds floats, or refuses and writes nothing."""

import collections
import datetime
from decimal import Decimal
from fractions import Fraction

import interlane
import numpy as np
import pytest
from oracle import bits, random_array

POINT = [("x", "u1"), ("y", "f4")]
Reversed = collections.namedtuple("Reversed", "y x")
BFLOAT16 = [("bfloat16", "<u2")]
layouts = pytest.mark.parametrize("layout", ["aos", "aosoa:4"])


@layouts
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("u1", [300, -1]),
        ("u1", [1, 256]),
        ("u1", 256),
        ("u1", np.int64(-1)),
        ("u1", np.array([1, 300])),
        ("u1", np.array([1, 300], ">i4")),
        ("u1", range(255, 257)),
        ("i1", np.array([1, 128], "u1")),
        ("i8", np.array([1, 2**63], "u8")),
        ("i8", np.array([1, 2.0**63])),
        ("u8", [2**63 + 1, -1]),
        ("u8", [1, 2**64]),
        ("i4", [1, 1.5]),
        ("i4", np.array([1, np.nan], "f4")),
        ("i4", np.inf),
        ("i4", [1, Fraction(1, 2)]),
        ("i4", [1, 1j]),
        ("i4", ["1", "2"]),
        ("i8", np.array(["2026", "2027"], "M8[D]")),
        ("?", [0, 2]),
        ("?", 0.5),
        ("f4", [1, 1e39]),
        ("f4", np.array([np.nan, -1e39])),
        ("f2", np.array([1, 70000])),
        ("f8", [1, 10**400]),
        ("f4", np.array([1, 1 + 1j])),
        ("f4", [1.0, None]),
        ("f4", [1.0, np.ma.masked]),
        ("f4", np.ma.array([1.0, 2.0], mask=[0, 1])),
        ("f4", [1, 2, 3]),
        ("c8", [1, 1e39j]),
        (BFLOAT16, [1, 3.4e38]),
        ("S2", [b"a", b"abc"]),
        ("S2", ["a", "é"]),
        ("U2", np.array(["a", "abc"])),
        ("U2", [1, 100]),
        ("U3", ["a", np.nan]),
        ("U4", ["a", None]),
        ("V2", [b"ab", b"abc"]),
        ("V8", [1, 2]),
        ("M8[D]", ["2026-01-01", "2026-01-01T12:00"]),
        ("M8[s]", datetime.datetime(2026, 1, 1, microsecond=5)),
        ("M8[ns]", np.array(["2026", "3000"], "M8[s]")),
        ("M8[ns]", [np.datetime64("9999-01-01"), np.datetime64(1, "ns")]),
        ("M8[ns]", ["9999-01-01", "2026-01-01T00:00:00.000000001"]),
        ("M8[ns]", [datetime.datetime(9999, 1, 1), np.datetime64(1, "ns")]),
        ("M8[s]", np.array([1, 2], "m8[s]")),
        ("M8[s]", [1.5, 2]),
        ("m8[s]", np.array([1000, 1500], "m8[ms]")),
        ("m8[D]", np.array([1, 2], "m8[M]")),
        (POINT, [(1, 2.0), (256, 2.0)]),
        (POINT, 1.5),
        (POINT, collections.namedtuple("Other", "y z")(1, 2)),
        (POINT, np.array([(1, 2), (300, 2)], "i4,i4")),
        (POINT, np.zeros(2, [("y", "u1"), ("z", "f4")])),
    ],
)
def test_what_a_field_cannot_hold_is_refused_and_nothing_is_written(layout, dtype, values):
    array = random_array([("a", dtype), ("b", "u2")], 2)
    records = interlane.convert(array, layout)
    with pytest.raises((ValueError, TypeError)):
        records["a"] = values
    assert bits(records.to_numpy()) == bits(array)


@layouts
@pytest.mark.parametrize(
    ("dtype", "values", "stored"),
    [
        ("u1", np.array([0, 255]), [0, 255]),
        ("u1", [True, 2.0], [1, 2]),
        ("u1", range(2), [0, 1]),
        ("u1", np.array([1, 2], object), [1, 2]),
        ("i8", [2**62 + 1, 1.0], [2**62 + 1, 1]),
        ("i8", np.array([-(2.0**63), 0]), [-(2**63), 0]),
        ("u8", [2**63 + 1, 5], [2**63 + 1, 5]),
        ("i2", [Decimal(3), Fraction(4, 2)], [3, 2]),
        ("?", [0, 1], [False, True]),
        ("f4", 0.1, [0.1, 0.1]),
        ("f4", [np.inf, np.nan], [np.inf, np.nan]),
        ("f4", [2**70, 1e-60], [2.0**70, 0]),
        ("f4", [2**63 + 1, 0.5], [2.0**63, 0.5]),
        ("f4", np.array([1 + 0j, 2]), [1, 2]),
        ("c8", [1j, 0.1], [1j, 0.1]),
        ("S3", ["a", "abc"], [b"a", b"abc"]),
        ("U3", np.array(["a", "é"], "U9"), ["a", "é"]),
        ("U3", [1, 2.5], ["1", "2.5"]),
        ("V2", b"ab", [b"ab", b"ab"]),
        ("M8[s]", ["2026-01-02", "NaT"], ["2026-01-02T00:00:00", "NaT"]),
        ("M8[D]", np.array(["2026-01-02", "NaT"], "M8[ns]"), ["2026-01-02", "NaT"]),
        ("M8[D]", datetime.date(2026, 1, 2), ["2026-01-02", "2026-01-02"]),
        ("M8[D]", np.datetime64("NaT"), ["NaT", "NaT"]),
        ("M8[ns]", [np.datetime64(1 - 2**63, "ns"), None], [1 - 2**63, "NaT"]),
        ("m8[s]", [1, 2], [1, 2]),
        ("m8[s]", datetime.timedelta(minutes=1), [60, 60]),
        (POINT, (1, 0.5), [(1, 0.5), (1, 0.5)]),
        (POINT, [1, 2], [(1, 1), (2, 2)]),
        (POINT, np.array([(1, 2), (3, 4)], "i8,i8"), [(1, 2), (3, 4)]),
        (POINT, np.array([(1, 2), (3, 4)], [("y", "f4"), ("x", "u1")]), [(2, 1), (4, 3)]),
        (POINT, [Reversed(y=1, x=2), Reversed(y=3, x=4)], [(2, 1), (4, 3)]),
        (POINT, list(np.array([(1, 2), (3, 4)], POINT[::-1])), [(2, 1), (4, 3)]),
        ([("t", "M8[us]", 2)], (np.array([5000, 6000], "M8[ns]"),), [([5, 6],), ([5, 6],)]),
        ([("v", "u1", 2)], [([1, 2],), ([3, 4],)], [([1, 2],), ([3, 4],)]),
        ([("v", "u1", 2)], np.array([1, 2]), [([1, 1],), ([2, 2],)]),
    ],
)
def test_what_fits_is_stored(layout, dtype, values, stored):
    records = interlane.zeros([("a", dtype), ("b", "u2")], 2, layout)
    records["a"] = values
    assert bits(records["a"]) == bits(np.array(stored, dtype))


def test_the_error_names_the_field_and_the_value():
    with pytest.raises(ValueError, match="field 'a' is uint8, which cannot hold 300"):
        interlane.zeros("a:u8", 2)["a"] = [300, 1]


def test_a_time_of_pandas_keeps_its_nanoseconds():
    moment = pytest.importorskip("pandas").Timestamp("2026-01-01 00:00:00.000000001")
    records = interlane.zeros([("t", "M8[ns]")], 1)
    records["t"] = moment
    assert records["t"][0] == moment.to_datetime64()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_strings_of_other_libraries_fill_a_field_unless_one_is_null(library):
    module = pytest.importorskip(library)
    make = {
        "pandas": lambda strings: module.Series(strings, dtype="string"),
        "polars": lambda strings: module.Series(strings),
        "pyarrow": lambda strings: module.array(strings),
    }[library]
    records = interlane.zeros([("s", "U4")], 2)
    records["s"] = make(["é", "ab"])
    with pytest.raises(TypeError, match="cannot take"):
        records["s"] = make(["a", None])
    assert records["s"].tolist() == ["é", "ab"]


def test_each_column_of_a_frame_is_cast_by_itself():
    frame = pytest.importorskip("pandas").DataFrame({"a": [2**53 + 1], "b": [2.0]})
    records = interlane.zeros("v:i64[2]", 1)
    records["v"] = frame
    with pytest.raises(ValueError, match=r"cannot hold 0\.5"):
        records["v"] = frame.assign(b=0.5)
    assert records["v"].tolist() == [[2**53 + 1, 2]]


def test_minutes_are_not_taken_for_a_count_of_seconds():
    minutes = pytest.importorskip("pint").Quantity(np.array([5]), "minute")
    with pytest.raises(ValueError, match="never scaled"):
        interlane.zeros([("t", "m8[s]")], 1)["t"] = minutes


def test_values_in_another_unit_are_refused():
    units = pytest.importorskip("astropy.units")
    records = interlane.convert({"x": np.ones(2) * units.m})
    with pytest.raises(ValueError, match="'km' in the source, but in 'm'"):
        records["x"] = np.ones(2) * units.km
    records["x"] = np.full(2, 3) * units.m
    assert records["x"].tolist() == [3, 3]
