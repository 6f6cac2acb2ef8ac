"""`missing` for nulls and masks, and the codes of categories."""

import pickle

import interlane
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from interlane import field
from oracle import DEVICES, on_host, seeded

PAIR = pa.struct([("a", pa.int16()), ("b", pa.list_(pa.bool_(), 2))])


def filled(value, kind):
    """What `missing=1` makes of a value of PyArrow."""
    if pa.types.is_struct(kind):
        return tuple(filled(value and value[member.name], member.type) for member in kind)
    if pa.types.is_fixed_size_list(kind):
        return [filled(item, kind.value_type) for item in value or [None] * kind.list_size]
    return 1 if value is None else value


def values_of(kind):
    if pa.types.is_struct(kind):
        held = st.fixed_dictionaries({member.name: values_of(member.type) for member in kind})
    elif pa.types.is_fixed_size_list(kind):
        size = kind.list_size
        held = st.lists(values_of(kind.value_type), min_size=size, max_size=size)
    else:
        held = st.booleans() if kind == pa.bool_() else st.integers(2, 99)
    return st.one_of(held, held, st.none())


def plainly(value):
    if isinstance(value, np.ndarray):
        return plainly(value.tolist())
    return type(value)(map(plainly, value)) if isinstance(value, list | tuple) else value


@seeded
@given(st.data(), st.sampled_from([pa.uint8(), pa.bool_(), PAIR, pa.list_(PAIR, 3)]))
def test_nulls_are_filled_at_any_depth_in_slices_and_chunks(data, kind):
    lists = data.draw(st.lists(st.lists(values_of(kind), max_size=25), min_size=1, max_size=3))
    skipped = data.draw(st.integers(0, 9))
    column = pa.chunked_array([pa.array(rows, kind)[skipped:] for rows in lists], kind)
    wanted = [filled(value, kind) for value in column.to_pylist()]
    for table in pa.table({"v": column}), {"v": column}:
        assert plainly(interlane.convert(table, missing=1)["v"]) == wanted


NULLABLE = {
    "arrow": lambda: pa.table({"n": [1, None, 3]}),
    "arrow in a dict": lambda: {"n": pa.chunked_array([[1], [None, 3]])},
    "polars": lambda: pl.DataFrame({"n": [1, None, 3]}),
    "pandas": lambda: pd.DataFrame({"n": pd.array([1, None, 3], "Int64")}),
    "pandas on arrow": lambda: pd.DataFrame({"n": pd.array([1, None, 3], "int64[pyarrow]")}),
    "categories": lambda: pd.DataFrame({"n": pd.Categorical([1, None, 3])}),
    "masked in a dict": lambda: {"n": np.ma.array([1, 999, 3], mask=[0, 1, 0])},
    "masked structs": lambda: np.ma.array([(1,), (999,), (3,)], [("n", "i8")], mask=[0, 1, 0]),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("make", NULLABLE.values(), ids=NULLABLE)
def test_missing_fills_the_nulls_of_every_library(make, device):
    change = field("n", dtype="u1", scale=2, missing=255)
    made = interlane.convert(make(), fields=change, device=device)
    assert made.keys() == ["n"] and on_host(made, "n").tolist() == [2, 255, 6]
    some = interlane.gather(make(), [1, 2], missing=-1, device=device)
    assert some.keys() == ["n"] and on_host(some, "n").tolist() == [-1, 3]


@pytest.mark.parametrize("make", NULLABLE.values(), ids=NULLABLE)
def test_a_null_without_missing_is_an_error_that_names_it(make):
    for how in {}, {"dtype": "f4"}, {"fields": ["n"]}:
        with pytest.raises(ValueError, match="n. has nulls.*missing"):
            interlane.convert(make(), **how)
    with pytest.raises(ValueError, match="cannot hold missing=nan"):
        interlane.convert(make(), missing=np.nan)


def test_one_array_with_nulls_stays_plain():
    grid = np.ma.array(np.arange(6.0).reshape(3, 2), mask=[[0, 1], [0, 0], [1, 0]])
    for masked in grid, grid.T, grid[:, 0]:
        assert np.array_equal(interlane.convert(masked, missing=9).to_numpy(), masked.filled(9))
    for column in pa.array([1, None]), pl.Series([1, None]), pd.Series([1, None], dtype="Int8"):
        assert interlane.convert(column, missing=9).to_numpy().tolist() == [1, 9]


def test_a_mask_may_cover_one_member_of_a_struct():
    rows = np.ma.ones(2, [("p", [("x", "f4"), ("y", "f4", 2)]), ("nulls of p.y", "u1")])
    rows.mask["p"]["y"][1, 0] = True
    assert interlane.convert(rows, fields=["p.x"])["p.x"].tolist() == [1, 1]
    made = interlane.convert(rows, missing=0)
    assert made["p.y"].tolist() == [[1, 1], [0, 1]] and made["nulls of p.y"].tolist() == [1, 1]


def test_a_nan_is_a_value_and_a_column_of_only_nulls_is_of_floats():
    table = pa.table({"x": [np.nan, None], "none": [None, None]})
    made = interlane.convert(table, missing=0.5)
    assert str(made["x"].tolist()) == "[nan, 0.5]" and made["none"].tolist() == [0.5, 0.5]


def test_a_null_time_is_nat_unless_it_becomes_a_number():
    table = pa.table({"t": pa.array([7, None], pa.timestamp("ms"))})
    for data in table, table.to_pandas(), {"t": table["t"]}:
        assert np.isnat(interlane.convert(data, missing=0)["t"]).tolist() == [False, True]
        counted = interlane.convert(data, fields=field("t", dtype="i8", missing=-1))
        assert counted["t"].tolist() == [7, -1]
        with pytest.raises(ValueError, match="has nulls"):
            interlane.convert(data, fields=field("t", dtype="f8"))
    assert interlane.convert(table[:1], fields=field("t", dtype="i8"))["t"].tolist() == [7]


def test_a_reader_is_unread_if_its_types_make_no_matrix():
    reader = pa.table({"n": [1, None], "t": pa.array([7, 8], pa.date32())}).to_reader()
    with pytest.raises(TypeError, match='"t" is'):
        interlane.matrix(reader)
    assert interlane.matrix(reader, missing=0, fields="n").tolist() == [[1], [0]]


def test_a_null_struct_is_a_row_of_nulls():
    rows = pa.array([{"x": 1, "y": 2}, None])
    assert interlane.convert(rows, missing=0).to_numpy().tolist() == [(1, 2), (0, 0)]


def test_nulls_that_no_number_can_fill_are_refused():
    with pytest.raises(ValueError, match='"v" has nulls, which have no place in a list'):
        interlane.convert(pa.table({"v": [[1, None]]}), missing=0)
    with pytest.raises(TypeError, match='"v" has nulls'):
        interlane.convert(pa.table({"v": pa.array([b"ab", None], pa.binary(2))}), missing=0)


def test_an_error_has_the_row_in_the_whole_table_and_no_chunk_is_written():
    table = pa.table({"n": pa.chunked_array([[1, 2], [], [3, None], [4, 256]])})
    out = {"n": np.full(6, 7, "u1")}
    for how in {}, {"out": out}:
        with pytest.raises(interlane.RangeError, match="record 5: ") as caught:
            interlane.convert(table, dtype="u1", missing=0, **how)
        assert caught.value.record == 5
    assert (out["n"] == 7).all()
    assert interlane.gather(table, [4, 3], dtype="u1", missing=0)["n"].tolist() == [4, 0]


def test_an_absent_field_has_a_value_for_each_row_of_arrow():
    table = pa.table({"s": pa.chunked_array([[1], [None, 2]])})
    assert interlane.convert(table, fields=field("t", missing=2))["t"].tolist() == [2, 2, 2]


def decoded(data, name="c"):
    made = interlane.convert(data, fields={"code": field(name, codes=True, missing=-1)})
    assert made["code"].dtype == "i4" and list(made.vocabularies) == [name]
    words = made.vocabularies[name].tolist()
    assert len(set(words)) == len(words)
    return [None if code == -1 else words[code] for code in made["code"]]


LONG = "a name that no view holds inline"


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        *((kind, ["é", "", LONG]) for kind in (pa.string(), pa.large_string(), pa.string_view())),
        (pa.binary(), [b"\xff", b"\0", b""]),
        (pa.int64(), [2**62 + 1, -1, 0]),
        (pa.date32(), np.array([5, 0, -9], "M8[D]").tolist()),
    ],
    ids=str,
)
@pytest.mark.parametrize("index", ["int8", "uint16", "uint64"])
def test_codes_agree_across_chunks_with_different_dictionaries(kind, words, index):
    a, b, c = words

    def chunk(indices, values):
        return pa.DictionaryArray.from_arrays(pa.array(indices, index), pa.array(values, kind)[1:])

    first = chunk([0, 1, 0, None, 1], [c, a, b])
    chunks = [first[1:3], first[3:], chunk([2, 0, 1, 3], [a, c, None, a, c]), first[:1]]
    column = pa.chunked_array(chunks)
    for data in pa.table({"c": column}), {"c": column}:
        assert decoded(data) == [b, a, None, b, a, c, None, c, a]
    made = interlane.convert(column, fields=field("value", codes=True, missing=-1))
    assert made.vocabularies["value"].tolist() == words


def test_codes_may_outgrow_the_type_of_the_indices():
    indices = pa.array(range(100), "int8")
    parts = [pa.DictionaryArray.from_arrays(indices, np.arange(100) + n) for n in (0, 100, 200)]
    assert decoded(pa.table({"c": pa.chunked_array(parts)})) == list(range(300))


def test_the_categories_of_pandas_and_polars_give_codes():
    words = ["b", None, LONG, "b"]
    joined = pl.concat([pl.Series(part, dtype=pl.Categorical) for part in (words[:2], words[2:])])
    for column in joined, pl.Series(words, dtype=pl.Enum([LONG, "b", "c"])):
        assert decoded(pl.DataFrame({"c": column})) == words
    frame = pd.DataFrame({"c": pd.Categorical(words, ["c", "b", LONG], ordered=True)})
    assert decoded(frame) == decoded(frame["c"], "value") == words
    made = interlane.convert(frame, fields="c:i8(codes missing=-1)")
    assert made["c"].tolist() == frame["c"].cat.codes.tolist()
    for again in pickle.loads(pickle.dumps(made)), interlane.gather(made, [0]):
        assert again.vocabularies["c"].tolist() == ["c", "b", LONG]


def test_codes_are_given_only_where_they_are_asked_for():
    frame = pd.DataFrame({"c": pd.Categorical(["a", "b"])})
    for data in frame, pa.table(frame), pl.from_pandas(frame):
        for fields in None, ["c"]:
            with pytest.raises(TypeError, match="c. is .*codes"):
                interlane.convert(data, fields=fields, dtype="i4")


def test_a_dictionary_in_a_struct_has_its_path():
    names = pa.array(["x", "y", "x"]).dictionary_encode()
    table = pa.table({"s": pa.StructArray.from_arrays([names], ["c"])})
    assert decoded(table, "s.c") == ["x", "y", "x"]


def test_ordered_dictionaries_that_disagree_are_refused():
    def column(*dictionaries):
        parts = [pa.DictionaryArray.from_arrays([1], held, ordered=True) for held in dictionaries]
        return {"c": pa.chunked_array(parts)}

    assert decoded(column(["s", "m"], ["s", "l"])) == ["m", "l"]
    with pytest.raises(ValueError, match="would lose their order"):
        decoded(column(["s", "l"], ["s", "m", "l"]))


@pytest.mark.parametrize(
    "wrap", [lambda t: {"value": t}, lambda t: t, lambda t: t.view([("value", t.dtype)])]
)
def test_a_nat_that_is_cast_is_a_null(wrap):
    times = wrap(np.array([5, "NaT"], "M8[s]"))
    filled = interlane.convert(times, fields="value:f64(missing=-1)")
    assert filled["value"].tolist() == [5, -1]
    with pytest.raises(ValueError, match="has nulls"):
        interlane.convert(times, fields="value:f64")


def test_a_column_gives_codes_or_values_but_not_both():
    frame = pd.DataFrame({"a": pd.Categorical([30, 10])})
    for data in frame, pa.table(frame):
        with pytest.raises(ValueError, match="both as codes and as values"):
            interlane.convert(data, fields="c=a:(codes), d=a")
    assert interlane.convert(frame, fields="a:(codes), z:(missing=0)")["a"].tolist() == [1, 0]
