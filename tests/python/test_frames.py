"""Frames and series of pandas, Polars and xarray: their indices, nulls and types of their own."""

import datetime
import pickle

import interlane
import numpy as np
import pytest

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")

pytestmark = pytest.mark.filterwarnings("error::interlane.DataWarning")


def test_series_with_different_indices_are_refused():
    a, b = pd.Series([1, 2], [0, 1]), pd.Series([20, 10], [1, 0])
    for call in interlane.convert, interlane.pack:
        with pytest.raises(ValueError, match="'a' and field 'b' have different indices"):
            call({"a": a, "b": b})
    assert interlane.convert({"a": b, "b": b * 2}).to_numpy().tolist() == [(20, 40), (10, 20)]


def test_a_named_index_is_a_field():
    frame = pd.DataFrame({"id": [7, 5], "day": [1, 2], "x": [0.5, 1.5]})
    for indexed in (
        frame.set_index("id"),
        frame.set_index(["id", "day"]),
        frame.set_index("id", drop=False),
    ):
        records = interlane.convert(indexed)
        assert records.keys() == ["id", "day", "x"]
        assert records["id"].tolist() == [7, 5]
    assert interlane.convert(frame.set_index("id"), fields=["x"]).keys() == ["x"]
    with pytest.raises(ValueError, match="both named 'id'"):
        interlane.convert(frame.rename_axis("id"))


def test_an_index_of_text_is_a_field_of_fixed_length():
    frame = pd.DataFrame({"name": ["a", "bc"], "x": [0.5, 1.5]})
    for dtype in object, "string", "category":
        records = interlane.gather(frame.astype({"name": dtype}).set_index("name"), [1, 0])
        assert records.to_numpy().tolist() == [("bc", 1.5), ("a", 0.5)]


@pytest.mark.parametrize("library", ["pandas", "xarray"])
def test_a_star_gathers_the_columns_and_not_the_index(library):
    pytest.importorskip(library)
    frame = pd.DataFrame({"id": [7, 5], "a": [1, 2], "b": [3, 4]}).set_index("id")
    data = frame if library == "pandas" else frame.to_xarray()
    for columns in "*", frame.columns:
        records = interlane.convert(data, fields={"X": columns, "key": "i*"})
        assert (records["X"].tolist(), records["key"].tolist()) == ([[1, 3], [2, 4]], [[7], [5]])
    assert interlane.convert(data, fields=["*"]).keys() == ["id", "a", "b"]


def test_a_column_of_arrays_is_packed_as_a_list():
    frame = pd.DataFrame({"id": [7, 5], "tokens": [np.arange(1), np.arange(2)]}).set_index("id")
    records = interlane.unpack(interlane.pack(frame))
    assert records["id"].tolist() == [7, 5]
    assert [row.tolist() for row in records["tokens"]] == [[0], [0, 1]]


def test_what_a_table_says_of_itself_is_saved_or_told(tmp_path):
    frame = pd.DataFrame({"x": [1.5]})
    table = pa.table(frame)
    table = table.replace_schema_metadata(
        table.schema.metadata | {b"crs": b"4326", b"blob": b"\xff"}
    )
    frame.attrs["crs"] = 4326
    for data in frame, table:
        assert interlane.convert(data).metadata == {"crs": "4326"}
        interlane.save(tmp_path / "a.safetensors", data)
        assert interlane.load(tmp_path / "a.safetensors").metadata["crs"] == "4326"
        with pytest.warns(interlane.DataWarning, match="crs"):
            interlane.save(tmp_path / "a.ply", data)


def test_nan_is_a_value_in_the_array_of_a_series():
    assert np.isnan(interlane.convert(pd.Series([np.nan]).array).to_numpy()).all()


def test_an_index_that_is_left_out_is_told_unless_it_only_counts():
    frame = pd.DataFrame({"id": [7, 5], "x": [0.5, 1.5]})
    named = frame.set_index("id")["x"]
    for data in named, {"x": named}, frame.set_axis(pd.date_range("2026", periods=2)):
        with pytest.warns(interlane.DataWarning, match="the index.* is left out"):
            interlane.convert(data)
    assert interlane.convert(frame[::-1])["id"].tolist() == [5, 7]


def test_integer_column_names_become_text():
    matrix = np.arange(24.0).reshape(2, 12)
    assert interlane.convert(pd.DataFrame(matrix))["11"].tolist() == [11, 23]
    assert np.array_equal(interlane.convert(pd.DataFrame(matrix), fields={"X": "*"})["X"], matrix)
    with pytest.raises(ValueError, match="same name"):
        interlane.convert(pd.DataFrame({0: [1], "0": [2]}))


def test_a_frame_is_an_array_only_if_that_casts_nothing():
    frame = pd.DataFrame({"a": [2**53 + 1], "b": [5]})
    assert interlane.convert({"p": frame})["p"].tolist() == [[2**53 + 1, 5]]
    with pytest.raises(TypeError, match="not of one plain type"):
        interlane.convert({"p": frame.assign(b=0.5)})


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([2**63 + 1, 5], "UInt64"),
        ([True, False], "boolean"),
        ([0.5, 1.5], "Float32"),
        ([30, 10], "category"),
        ([0, 4], "Sparse[int]"),
        ([2**60 + 1, 4], "int64[pyarrow]"),
    ],
)
def test_pandas_own_types_give_the_values_that_they_show(values, dtype):
    column = pd.Series(values, dtype=dtype)
    for data in column, column.array, pd.DataFrame({"value": column}):
        assert interlane.convert(data)["value"].tolist() == values


def test_columns_of_arrow_lists_and_tensors_are_read():
    tensors = np.arange(12).reshape(2, 2, 3)
    table = pa.table(
        {"l": [[1], [2, 3]], "t": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors)}
    )
    frame = pd.DataFrame({name: pd.arrays.ArrowExtensionArray(table[name]) for name in "lt"})
    for records in interlane.convert(frame), interlane.unpack(interlane.pack(frame)):
        assert [row.tolist() for row in records["l"]] == [[1], [2, 3]]
        assert np.array_equal(records["t"], tensors)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pd.period_range("2020-01", periods=2, freq="M"), "period"),
        (pd.interval_range(0, 2), "interval"),
        (pd.Categorical([1, 2], [2, 1], ordered=True), "categorical|dictionary"),
    ],
)
def test_types_that_would_lose_their_meaning_are_refused_by_name(column, cause):
    frame = pd.DataFrame({"x": [1, 2], "bad": column})
    table = pa.table(frame)
    for data in frame, table, {"x": table["x"], "bad": table["bad"]}:
        with pytest.raises(TypeError, match=f"['\"]bad['\"].*({cause})"):
            interlane.convert(data)
        assert interlane.convert(data, fields=["x"]).keys() == ["x"]
    with pytest.raises(TypeError, match=f"keys.*({cause})"):
        interlane.sort_by_key(table["bad"], np.zeros(2))


@pytest.mark.parametrize(
    ("zone", "name"),
    [
        ("Europe/Paris", "Europe/Paris"),
        (datetime.timezone.utc, "UTC"),
        (datetime.timezone(-datetime.timedelta(hours=3, minutes=30)), "-03:30"),
    ],
)
def test_a_time_zone_and_nat_reach_arrow(zone, name):
    times = pd.Series(pd.to_datetime(["2026-07-01T12:00", None])).dt.tz_localize(zone)
    records = pickle.loads(pickle.dumps(interlane.convert({"t": times})))
    column = pa.table(records)["t"]
    assert (column.type.tz, column.to_pylist()) == (name, [times[0], None])


def test_polars_objects_are_refused_by_name():
    pl = pytest.importorskip("polars")
    objects = pl.Series("bad", [object(), object()], pl.Object)
    frame = pl.DataFrame({"x": [1, 2], "bad": objects})
    for data in frame, objects, {"bad": objects}:
        with pytest.raises(TypeError, match="holds Python objects"):
            interlane.convert(data)
    assert interlane.convert(frame, fields=["x"])["x"].tolist() == [1, 2]


def test_a_polars_frame_comes_back():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(
        {
            "at": pl.Series([datetime.datetime(2026, 1, 1), None]).dt.replace_time_zone(
                "Asia/Tokyo"
            ),
            "time": [datetime.time(1, 2), None],
            "points": [[{"x": 1, "y": 0.5}], []],
        }
    )
    back = pl.DataFrame(interlane.convert(frame, "aos"))
    assert back.schema == frame.schema
    assert back.equals(frame)


def test_xarray_gives_its_coordinates_and_units_and_is_never_mispaired():
    xr = pytest.importorskip("xarray")
    depth = xr.DataArray(
        [1.5, 2.5], {"id": [7, 5], "mask": ("id", [1, 1])}, "id", attrs={"units": "m"}
    )
    records = interlane.convert(xr.Dataset({"depth": depth}))
    assert records.to_numpy().tolist() == [(7, 1, 1.5), (5, 1, 2.5)]
    assert records.dtype["depth"].metadata == {"unit": "m"}
    with pytest.raises(ValueError, match="different indices"):
        interlane.convert({"a": depth, "b": depth[::-1]})
    grid = xr.DataArray(np.eye(2), dims=("x", "y"))
    with pytest.raises(ValueError, match="different dimensions"):
        interlane.convert({"a": grid, "b": grid.T})
