"""`matrix`, from every kind of table."""

import interlane
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from interlane import field
from oracle import DEVICES, NUMBERS, PARTICLE, on_device

pytestmark = pytest.mark.filterwarnings("error")


def mixed(count=1000):
    numbers = np.random.default_rng(3).random((12, count)) * 127
    columns = {f"c{i}": numbers[i].astype(kind) for i, kind in enumerate(NUMBERS) if kind != "f2"}
    return columns | {"flag": numbers[-1] < 60}


def in_chunks(columns):
    return pa.Table.from_batches(pa.table(columns).to_batches(max_chunksize=77))


def as_structs(columns):
    return np.rec.fromarrays([*columns.values()], names=[*columns])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("count", [0, 1, 1000])
@pytest.mark.parametrize(
    "make", [dict, pa.table, pl.DataFrame, pd.DataFrame, as_structs, interlane.convert]
)
def test_every_table_gives_numpys_matrix(make, count, device):
    columns = mixed(count)
    made = interlane.matrix(make(columns), device=device)
    assert type(made) is (np.ndarray if device == "cpu" else interlane.Array)
    made = np.asarray(made)
    assert made.flags.c_contiguous and made.flags.writeable and made.dtype == "f4"
    assert np.array_equal(made, np.stack([c.astype("f4") for c in columns.values()], 1))


@pytest.mark.parametrize("device", DEVICES)
def test_arrays_and_structs_are_flattened(device):
    rows = np.array([([1, 2, 3], (4, 5), 6)], PARTICLE)
    made = interlane.matrix(on_device(rows, device), "i2")
    assert np.asarray(made).tolist() == [[1, 2, 3, 4, 5, 6]]
    assert interlane.matrix(np.ones((5, 2, 3))).shape == (5, 6)
    assert interlane.matrix([1, 2]).tolist() == [[1], [2]]


def test_the_result_is_a_copy_even_if_nothing_changes():
    rows = np.ones((4, 3), "f4")
    assert not np.shares_memory(interlane.matrix(rows), rows)


def test_nulls_are_nan_unless_the_caller_says_otherwise():
    table = pa.table({"n": pa.chunked_array([[1], [None]]), "ok": [None, True]})
    for data in table, pl.from_arrow(table), table.to_pandas().convert_dtypes():
        assert str(interlane.matrix(data).tolist()) == "[[1.0, nan], [nan, 1.0]]"
        assert interlane.matrix(data, "i1", -1).tolist() == [[1, -1], [-1, 1]]
        for how in {"missing": None}, {"dtype": "i4"}:
            with pytest.raises(ValueError, match="has nulls.*missing"):
                interlane.matrix(data, **how)


def test_fields_choose_order_and_change_the_columns():
    table = pa.table({"a": [1, None], "name": ["x", "y"], "b": [10, 20]})
    fields = [field("b", scale=0.5), field("a", missing=0), field("bias", missing=1)]
    assert interlane.matrix(table, fields=fields).tolist() == [[5, 1, 1], [10, 0, 1]]


@pytest.mark.parametrize(
    "column",
    [["x", "y"], np.array([1, 2], "M8[ms]"), pd.Categorical(["x", "y"]), [[1], [2, 3]]],
    ids=["text", "time", "categories", "lists"],
)
def test_a_column_that_is_no_number_is_refused_by_name(column):
    frame = pd.DataFrame({"x": [1, 2], "odd": column})
    for data in frame, pa.table(frame), pl.from_pandas(frame):
        with pytest.raises((TypeError, ValueError), match="odd"):
            interlane.matrix(data)
        assert interlane.matrix(data, fields=["x"]).tolist() == [[1], [2]]


def test_categories_give_their_codes_on_request():
    frame = pd.DataFrame({"x": [0.5, 1, 2], "c": pd.Categorical(["b", None, "a"], ["b", "a"])})
    for data in frame, pa.table(frame):
        assert interlane.matrix(data, codes=True, missing=-1).tolist() == [
            [0.5, 0],
            [1, -1],
            [2, 1],
        ]


def test_an_index_is_a_column_only_where_it_is_named():
    frame = pd.DataFrame({"id": [7, 3, 4], "x": [1, 2, 3]}).set_index("id")
    for fields in None, "*", field("*", codes=True):
        assert interlane.matrix(frame, fields=fields).tolist() == [[1], [2], [3]]
    assert interlane.matrix(frame.set_axis(["a", "b", "c"])).shape == (3, 1)
    for data in frame, pa.table(frame):
        assert interlane.matrix(data, fields=["x", "id"])[0].tolist() == [1, 7]
    with pytest.warns(interlane.DataWarning, match="leaves out 'id'"):
        assert interlane.matrix(pa.table(frame)).shape == (3, 1)


def test_out_may_have_any_strides_and_gives_the_type():
    columns = mixed()
    wanted = np.stack([c.astype("f8") for c in columns.values()], 1)
    wide = np.full((1000, 13), -1.0)
    for out in np.empty((11, 1000)).T, wide[:, 1:-1], np.empty((1000, 11), ">f8"):
        assert interlane.matrix(in_chunks(columns), out=out) is out
        assert np.array_equal(out, wanted)
    assert (wide[:, [0, -1]] == -1).all()


def test_a_wrong_out_is_refused_and_left_alone():
    table, out = in_chunks({"n": np.arange(300)}), np.zeros((300, 1), "u1")
    with pytest.raises(interlane.RangeError, match='record 256: .*"n"'):
        interlane.matrix(table, out=out)
    with pytest.raises(ValueError, match="out is uint8, but dtype is float32"):
        interlane.matrix(table, "f4", out=out)
    with pytest.raises(ValueError, match=r"\(300, 1\), but out has \(300,\)"):
        interlane.matrix(table, out=out[:, 0])
    with pytest.raises(TypeError, match="out must be an array"):
        interlane.matrix(table, out={"value": out})
    assert not out.any()
    assert interlane.matrix(table, out=out, overflow="clamp").max() == 255


def test_bfloat16_comes_as_it_was_asked_for():
    made = interlane.matrix({"x": [1.5]}, ml_dtypes.bfloat16)
    assert made.dtype == ml_dtypes.bfloat16 and made.tolist() == [[1.5]]
    assert np.asarray(interlane.matrix({"x": [1.5]}, "bf16"), "f4").tolist() == [[1.5]]
