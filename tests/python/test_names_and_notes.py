"""Odd names, readers that can be read once, and what a table carries beside its columns."""

import collections
import enum

import interlane
import numpy as np
import pytest

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")

pytestmark = pytest.mark.filterwarnings("error::interlane.DataWarning")

Axis = enum.Enum("Axis", {"X": "x", "Y": "y"}, type=str)


def test_a_member_of_an_enum_of_strings_stands_for_its_value():
    records = interlane.convert({Axis.X: [1], Axis.Y: [Axis.Y]})
    assert repr(records.keys()) == "['x', 'y']"
    assert records["y"].tolist() == ["y"]
    records["y"] = Axis.X
    assert records["y"].tolist() == ["x"]
    assert interlane.convert(records, fields={Axis.Y: Axis.X}).keys() == ["y"]
    split = interlane.convert({"p": [[1, 2]]}, fields={(Axis.X, Axis.Y): "p"})
    assert interlane.convert(split, fields={"p": (Axis.Y, Axis.X)})["p"].tolist() == [[2, 1]]


@pytest.mark.parametrize(("old", "new"), [("ab", "c\0"), (b"ab", b"c\0")])
def test_a_null_at_the_end_of_a_string_is_not_taken_for_padding(old, new):
    records = interlane.convert({"s": [old]})
    with pytest.raises(TypeError, match="ends in a null"):
        records["s"] = new
    assert records["s"].tolist() == [old]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["b", "b"], "same name, ['\"]b"),
        ([1, "1"], "same name, '1'"),
        ([0.5, ("b", "c")], "not 0.5"),
    ],
)
def test_columns_without_a_name_of_their_own_can_be_left_out(names, message):
    tables = [pd.DataFrame([[1, 2, 3]], columns=["a", *names])]
    if names == ["b", "b"]:
        tables.append(pa.table([[1], [2], [3]], names=["a", *names]))
    for table in tables:
        assert interlane.convert(table, fields=["a"]).to_numpy().tolist() == [(1,)]
        for fields in None, "*":
            with pytest.raises((TypeError, ValueError), match=message):
                interlane.convert(table, fields=fields)


def test_rows_whose_labels_differ_are_refused():
    first, second = pd.Series([1, 2], ["x", "y"]), pd.Series([4, 3], ["y", "x"])
    with pytest.raises(ValueError, match="item of field 'p' and another have different indices"):
        interlane.convert({"p": [first, second]})
    assert interlane.convert({"p": [first, first]})["p"].tolist() == [[1, 2], [1, 2]]
    xy, yx = collections.namedtuple("xy", "x y"), collections.namedtuple("yx", "y x")
    with pytest.raises(TypeError, match="mixes named tuples"):
        interlane.convert({"p": [xy(1, 2), yx(4, 3)]})


def test_a_refused_reader_can_be_given_again():
    reader = pa.table({"a": [1, 2], "b": [0.5, 1.5], "s": ["x", "y"]}).to_reader()
    for fields in None, ["typo"], {"ab": ("a", "b")}:
        with pytest.raises((TypeError, ValueError)):
            interlane.convert(reader, fields=fields)
    assert interlane.convert(reader, fields=["a"])["a"].tolist() == [1, 2]


def test_a_reader_that_a_call_has_emptied_is_not_taken_for_an_empty_table():
    table = pa.table({"a": [1, 2], "b": [1, None]})
    reader = table.to_reader()
    with pytest.raises(ValueError, match="nulls"):
        interlane.convert(reader)
    with pytest.raises(ValueError, match="read this RecordBatchReader to its end"):
        interlane.convert(reader, fields=["a"])
    assert len(interlane.convert(table.slice(0, 0).to_reader())) == 0


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list])
def test_lists_and_metadata_go_back_to_arrow_as_they_came(kind):
    lists = pa.array([[{"x": 1}], [], [{"x": 2}, {"x": 3}]], kind(pa.struct([("x", pa.int8())])))
    table = pa.table({"a": [1, 2, 3], "l": lists}, metadata={"source": "lab"}).slice(1)
    back = pa.table(interlane.convert(interlane.convert(table), "aos"))
    back.validate(full=True)
    assert back.equals(table)
    assert back.schema.metadata == {b"source": b"lab"}


def test_a_matrix_keeps_its_width_through_arrow():
    matrix = pytest.importorskip("scipy.sparse").csr_array(np.eye(2, 5))
    assert interlane.convert(pa.table(interlane.convert(matrix))).to_scipy().shape == (2, 5)


def test_an_array_says_that_it_leaves_out_the_lists():
    records = interlane.convert({"a": [1], "l": interlane.Ragged([0, 2], [5, 6])})
    for as_array in np.asarray, interlane.Records.to_numpy:
        with pytest.warns(interlane.DataWarning, match="the lists 'l'"):
            assert as_array(records).tolist() == [(1,)]


def test_labels_that_are_left_out_are_told():
    ranged = pa.table(pd.DataFrame({"a": [1, 2]}, pd.RangeIndex(5, 7, name="id")))
    levels = pd.DataFrame({"a": [1, 2]}, pd.MultiIndex.from_tuples([(1, 7), (1, 8)]))
    for table, message in (ranged, "index 'id'"), (levels, "index has no name"):
        with pytest.warns(interlane.DataWarning, match=message):
            interlane.convert(table)
        assert interlane.convert(table, fields=["a"])["a"].tolist() == [1, 2]
    assert interlane.convert(pa.table(pd.DataFrame({"a": [1]}))).keys() == ["a"]


def test_coordinates_that_are_left_out_are_told():
    array = pytest.importorskip("xarray").DataArray([1, 2], {"lat": ("t", [5, 6])}, "t")
    for data in array, {"a": array}:
        with pytest.warns(interlane.DataWarning, match="coordinates 'lat'"):
            interlane.convert(data)
    assert interlane.convert({"a": array, "lat": array.lat})["lat"].tolist() == [5, 6]


@pytest.mark.parametrize(
    ("dtype", "first"),
    [("m8[s]", np.timedelta64(1, "D")), ("M8[s]", np.datetime64(1, "D")), ("M8[s]", "1970-01-02")],
)
def test_a_number_among_times_does_not_take_their_unit(dtype, first):
    records = interlane.convert({"t": np.zeros(2, dtype)})
    with pytest.raises(TypeError, match="mix of numbers and other values"):
        records["t"] = [first, 5]
    records["t"] = [first, first]
    assert records["t"].view("i8").tolist() == [86400, 86400]


def test_a_series_of_lists_is_packed_in_its_order():
    rows = pd.Series([[1], [2, 3]], [1, 0])
    for data in rows, rows.to_numpy():
        assert [row.tolist() for row in interlane.unpack(interlane.pack(data))] == [[1], [2, 3]]
    with pytest.warns(interlane.DataWarning, match="index 'id'"):
        interlane.pack(rows.rename_axis("id"))
