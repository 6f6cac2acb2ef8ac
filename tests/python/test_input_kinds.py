"""Python's own containers, and objects known only by their protocols: read exactly, or refused."""

import array
import collections
import decimal
import fractions

import interlane
import numpy as np
import pytest

X = np.array([30.0, 10.0, 20.0])


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([2**63 + 1, 5], "u8"),
        ([np.uint64(2**63 + 1), 5], "u8"),
        ([-(2**63), 5], "i8"),
        ([[2**63 + 1], (5,)], "u8"),
        ([True, False], "?"),
        ([True, 2], "i8"),
        ([2**60, 0.5], "f8"),
        ([1j, 2], "c16"),
        ([np.float32(0.1), np.float32(2)], "f4"),
        ([np.array([1, 2], "i2"), np.array([3, 4], "u1")], "i2"),
        (["ab", "c"], "U2"),
        ([b"a\0b", b"c"], "S3"),
        (range(3), "i8"),
        (collections.deque([1.5]), "f8"),
        (array.array("H", [1, 2]), "u2"),
    ],
)
def test_a_list_keeps_every_value(values, dtype):
    column = interlane.convert({"a": values})["a"]
    assert column.dtype == dtype
    assert column.tolist() == np.array(values, object).tolist()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([2**63 + 1, -5], "exactly, such as 9223372036854775809"),
        ([2**64, 5], "exactly"),
        ([2**53 + 1, 0.5], "exactly, such as 9007199254740993"),
        ([2**53 + 1, 1j], "exactly"),
        ([10**400, 0.5], "a huge integer"),
        ([np.int64(2**53 + 1), 0.5], "exactly"),
        ([np.array([2**63 + 1], "u8"), np.array([-1])], "exactly"),
        ([np.datetime64("9999-01-01"), np.datetime64(1, "ns")], "exactly|mixes"),
        ([1, "a"], "exactly"),
        ([b"a", "a"], "exactly"),
        ([b"a\0", b"bc"], "exactly"),
        (["a\0"], "exactly"),
        ([1.5, None], "such as None"),
        ([decimal.Decimal("0.1")], "such as a Decimal"),
        ([fractions.Fraction(1, 3), 1.0], "such as a Fraction"),
        ([1.5, np.ma.masked], "has nulls"),
        ([np.ma.array([1, 2], mask=[0, 1])], "has nulls"),
        ([[1], [2, 3]], "interlane.Ragged"),
        ([1, [2]], "different lengths"),
        ([{"x": 1}], "not dict"),
        ({1, 2}, "not set"),
        ((n for n in [1]), "not generator"),
    ],
)
def test_a_list_that_no_array_holds_exactly_is_refused(values, cause):
    with pytest.raises((TypeError, ValueError), match=cause) as caught:
        interlane.convert({"hash": values})
    assert "'hash'" in str(caught.value)


def test_rows_to_pack_keep_every_value():
    rows = [[2**63 + 1], [5], []]
    assert [row.tolist() for row in interlane.unpack(interlane.pack(rows))] == rows
    back = interlane.unpack(interlane.pack({"name": ["ab", "c"], "n": [[1], [2, 3]]}))
    assert back["name"].tolist() == ["ab", "c"]
    for rows in [[2**53 + 1], [0.5]], [np.zeros(1, "f4"), [2**24 + 1]], [[1], ["a"]]:
        with pytest.raises((TypeError, ValueError), match="exactly|cannot hold"):
            interlane.pack(rows)


@pytest.mark.parametrize("data", [(X, X + 1), [X, X + 1], ([1, 2], [3, 4])])
def test_arrays_that_could_be_fields_or_records_are_refused(data):
    with pytest.raises(TypeError, match="could be fields or records"):
        interlane.gather(data, [1, 0])


def test_named_tuples_give_fields_and_lists_give_rows():
    step = collections.namedtuple("step", "reward action")
    for data in step(np.array([0.5, 1.5]), np.array([7, 8])), [step(0.5, 7), step(1.5, 8)]:
        assert interlane.gather(data, [1, 0]).to_numpy().tolist() == [(1.5, 8), (0.5, 7)]
    assert interlane.gather([[1, 2], [3, 4]], [1]).to_numpy().tolist() == [[3, 4]]


def test_named_tuples_with_other_fields_are_not_paired_by_position():
    first, again, other = (collections.namedtuple("p", names) for names in ("x y", "x y", "y x"))
    assert interlane.convert([first(1, 2), again(3, 4)])["x"].tolist() == [1, 3]
    with pytest.raises(TypeError, match="not all named tuples with the fields 'x', 'y'"):
        interlane.convert([first(1, 2), other(3, 4)])


def test_records_of_a_plain_array_serve_as_indices_but_not_as_a_field():
    indices = interlane.convert(np.array([2, 0]))
    assert interlane.gather(X, indices).to_numpy().tolist() == [20, 30]
    with pytest.raises(TypeError, match="save_tables"):
        interlane.convert({"a": indices})


def test_a_set_of_fields_has_one_order():
    assert interlane.convert(dict.fromkeys("dbeca", X), fields=set("abcde")).keys() == [*"abcde"]


class DictLike:
    ndim = 1

    def __init__(self, **arrays):
        self._arrays = arrays

    def keys(self):
        return iter(self._arrays)

    __iter__ = keys

    def __len__(self):
        return len(self._arrays)

    def __getitem__(self, name):
        return self._arrays[name]


def test_a_dict_like_object_gives_its_arrays(tmp_path):
    interlane.save(tmp_path / "a.safetensors", DictLike(w=X))
    assert interlane.load(tmp_path / "a.safetensors")["w"].tolist() == X.tolist()
    held = DictLike(w=X.copy())
    interlane.sort_by_key("w", held)
    assert held["w"].tolist() == [10, 20, 30]


def test_an_npz_file_is_read_and_never_written(tmp_path):
    np.savez(tmp_path / "a.npz", w=X, objects=np.array([None]))
    np.savez(tmp_path / "b.npz", w=X)
    with np.load(tmp_path / "a.npz") as first, np.load(tmp_path / "b.npz") as second:
        assert interlane.convert(first, fields=["w"])["w"].tolist() == X.tolist()
        with pytest.raises(TypeError, match="gives a copy of its field 'w'"):
            interlane.sort_by_key("w", second)


def test_an_unknown_container_is_refused_by_name():
    class Dataset:
        def __len__(self):
            return 2

        def __getitem__(self, index):
            return [1, 2][index]

    for call in interlane.convert, interlane.pack, lambda data: interlane.gather(X, data):
        with pytest.raises(TypeError, match="not Dataset"):
            call(Dataset())


@pytest.mark.parametrize("data", [{"means": np.ones((4, 3), "f4")}, np.ones((4, 3), "f4")])
def test_tensors_stay_whole_through_the_algorithms(data):
    for result in interlane.copy_if(data, np.ones(4, bool)), interlane.gather(data, [0, 1]):
        assert result.layout == "columns"
        assert result[result.keys()[0]].flags.c_contiguous
    assert interlane.convert(data).layout == "soa"


class Behind:
    def __init__(self, values):
        self._values = values

    def __array__(self, dtype=None, copy=None):
        return self._values


class Subclass(np.ndarray):
    pass


def in_subclass(mask):
    values = np.array([1, -999, 3]).view(Subclass)
    values.mask = mask
    return values


def beside_array(mask):
    values = Behind(np.array([1, -999, 3]))
    values.mask = mask
    return values


def behind_array(mask):
    return Behind(np.ma.array([1, -999, 3], mask=mask))


def behind_a_switch(mask):
    values = behind_array(mask)
    values.mask = True
    return values


def assign(values):
    interlane.zeros("x:i64", 3)["x"] = values


@pytest.mark.parametrize("wrap", [in_subclass, beside_array, behind_array, behind_a_switch])
@pytest.mark.parametrize(
    "call",
    [
        interlane.convert,
        lambda values: interlane.convert({"a": values}),
        lambda values: interlane.sort_by_key(values, X.copy()),
        lambda values: interlane.pack([values] if hasattr(values, "__len__") else {"a": values}),
        lambda values: interlane.Ragged([0, 3], values),
        lambda values: interlane.PyfrMatrix("i8", (1, 1, 3)).pack([[values]]),
        assign,
    ],
)
def test_a_masked_value_is_refused_wherever_the_mask_is(wrap, call):
    with pytest.raises(ValueError, match="has nulls"):
        call(wrap([False, True, False]))
    assert interlane.convert(wrap([False] * 3)).to_numpy().tolist() == [1, -999, 3]


def test_an_attribute_named_mask_that_holds_no_flags_hides_nothing():
    assert interlane.convert(beside_array(object())).to_numpy().tolist() == [1, -999, 3]


def test_an_empty_range_gathers_nothing():
    assert len(interlane.gather(X, range(0))) == 0


def test_any_array_with_a_dtype_gives_the_record_of_its_rows():
    rows = interlane.zeros("v:bf16[3]", 5, "columns")["v"]
    assert interlane.zeros(rows, 1).schema == interlane.convert(rows).schema


def test_fields_named_mask_or_unit_are_data():
    records = np.rec.fromarrays([[True], [5]], names="mask,unit")
    for data in records, records[0]:
        assert interlane.convert(data).to_numpy().tolist() == [(True, 5)]


class CopiesIfAllowed:
    def __init__(self):
        self.values = np.zeros(3)
        self.__dlpack_device__ = self.values.__dlpack_device__

    def __dlpack__(self, *, stream=None, max_version=None, copy=None):
        return (self.values if copy is False else self.values.copy()).__dlpack__()


class CopiesUnasked(CopiesIfAllowed):
    def __dlpack__(self, stream=None):
        return self.values.copy().__dlpack__()


class SaysThatItCopies(CopiesIfAllowed):
    def __dlpack__(self, *, stream=None, max_version=None):
        return interlane.Array(self.memory).__dlpack__(max_version=max_version, copy=True)

    @property
    def memory(self):
        return interlane.zeros("x:bf16", 3)["x"]._memory


class CopyingInterface:
    @property
    def __array_interface__(self):
        self.copies = [*getattr(self, "copies", []), np.zeros(3)]
        return self.copies[-1].__array_interface__


def test_out_is_asked_not_to_copy():
    assert interlane.convert(X, out=CopiesIfAllowed()).values.tolist() == X.tolist()


@pytest.mark.parametrize("kind", [CopiesUnasked, SaysThatItCopies, CopyingInterface])
def test_an_out_that_gives_a_copy_is_refused(kind):
    assert len(interlane.convert(kind())) == 3
    with pytest.raises(TypeError, match="gives a copy"):
        interlane.convert(X, out=kind())


@pytest.mark.parametrize("fields", [{"xyz": ("x", "y", "z")}, ["x*"]])
def test_a_grid_of_structs_is_told_to_be_flattened(fields):
    grid = np.zeros((4, 8), [(name, "f4") for name in "xyz"])
    with pytest.raises(ValueError, match="flatten the array"):
        interlane.convert(grid, fields=fields)


@pytest.mark.parametrize(
    ("names", "star", "order"),
    [
        (["pm25", "pm10"], "*", [0, 1]),
        (["pm25", "pm10"], "p*", [0, 1]),
        (["pm25", "pm10"], "pm*", [1, 0]),
        (["f_10", "f_2", "f_x1"], "f_*", [0, 1, 2]),
        (["m1_0", "m0_10", "m0_9"], "m*_*", [2, 1, 0]),
    ],
)
def test_a_star_sorts_only_where_it_stands_for_numbers(names, star, order):
    columns = {name: [i] for i, name in enumerate(names)}
    assert interlane.convert(columns, fields={"X": star})["X"].tolist() == [order]
