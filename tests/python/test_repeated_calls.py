"""The extension repeats a call that it knows, with the results and errors of the first."""

import gc
import os
import random
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import interlane
import numpy as np
import pytest
from oracle import (
    DEVICES,
    LAYOUTS,
    bits,
    contents,
    numbered,
    on_device,
    ragged,
    random_array,
    rows_of,
    shortcuts,
)

RECORD = np.dtype([("k", "i4"), ("x", "f4"), ("v", "f8", 2)])
ROUNDS = int(os.environ.get("INTERLANE_TEST_ROUNDS", 100))


@pytest.fixture(autouse=True)
def no_known_calls():
    interlane._core.forget_recipes()


def columns(array):
    return {name: array[name].copy() for name in array.dtype.names}


def order(data):
    return np.arange(len(data["k"]))[::-1].copy()


def shown(result):
    """All that a caller can see of a result."""
    if isinstance(result, interlane.Records):
        notes = result.name, result.metadata, repr(result.vocabularies)
        units = [repr(result.dtype[name].metadata) for name in result.dtype.names]
        return repr(result), repr(result.dtype), units, notes, bits(result.to_numpy())
    if isinstance(result, interlane.Ragged):
        return shown(result.offsets), shown(result.values)
    if isinstance(result, dict):
        return {name: shown(part) for name, part in result.items()}
    if isinstance(result, tuple):
        return [shown(part) for part in result]
    if isinstance(result, np.ndarray | interlane.Array):
        array = np.asarray(result)
        return type(result), repr(array.dtype), array.shape, array.flags.writeable, bits(array)
    return result


def outcome(call, allowed=True):
    with shortcuts(allowed), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = shown(call())
        except (TypeError, ValueError) as fault:
            result = type(fault), str(fault)
    return result, [str(warning.message) for warning in caught]


def assert_as_first(call):
    assert outcome(call) == outcome(call, allowed=False)


def sorted_by(keys, data):
    interlane.sort_by_key(keys, data)
    return data


def blank(data, device):
    return on_device(np.zeros(len(data["k"]), RECORD), device)


CALLS = {
    "convert": lambda data, device: interlane.convert(data, "aosoa:4", device=device),
    "convert out": lambda data, device: interlane.convert(data, out=blank(data, device)),
    "fields": lambda data, _: interlane.convert(data, fields={"a": ("v[1]", "v[0]"), "b": "k"}),
    "dtype": lambda data, _: interlane.convert(data, dtype=np.float16),
    "concat": lambda data, device: interlane.concat([data, data], device=device),
    "gather": lambda data, device: interlane.gather(data, order(data), device=device),
    "gather a list": lambda data, _: interlane.gather(data, [3, 0, 3]),
    "gather by a field": lambda data, _: interlane.gather(data, "k"),
    "scatter": lambda data, device: interlane.scatter(
        on_device(data, device), order(data), blank(data, device)
    ),
    "sort": lambda data, _: sorted_by(order(data), data),
    "sort by a field": lambda data, _: sorted_by("k", data),
    "bin": lambda data, _: interlane.bin_by_key("k", data, 12),
    "copy_if": lambda data, _: interlane.copy_if(data, order(data) % 3 == 0),
    "matrix": lambda data, device: interlane.matrix(data, device=device),
    "zeros": lambda _, device: interlane.zeros(RECORD, 5, device=device),
}
FORMS = {
    "structs": lambda array, _: array,
    "dict": lambda array, _: columns(array),
    "records": lambda array, device: interlane.convert(array, "soa", device=device),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", CALLS)
def test_a_second_call_on_other_arrays_takes_the_shortcut(name, form, device):
    def call(seed):
        array = numbered(9, RECORD)[np.random.default_rng(seed).permutation(9)]
        return CALLS[name](FORMS[form](array, device), device)

    call(0)
    with shortcuts() as taken:
        second = call(1)
    assert taken and all(taken)
    with shortcuts(allowed=False):
        assert shown(second) == shown(call(1))


def test_lists_take_the_shortcut_with_other_lengths():
    ragged([[1], [2, 3]])[[1, 0]].to_padded(fill=-1)
    with shortcuts() as taken:
        matrix = ragged([[4, 5, 6], [], [7]])[[2, 1, 0]].to_padded(fill=-1)
    assert taken[-2:] == [True, True]
    assert matrix.tolist() == [[7, -1, -1], [-1, -1, -1], [4, 5, 6]]


def test_releasing_memory_forgets_the_calls():
    array = numbered(5, RECORD)
    interlane.convert(array)
    interlane.release_memory()
    with shortcuts() as taken:
        interlane.convert(array)
        interlane.convert(array)
    assert taken == [False, True]


TYPES = [
    RECORD,
    RECORD.newbyteorder(),
    np.dtype([("k", "u2"), ("x", "f8"), ("v", "f4", 2)], align=True),
    np.dtype([("k", "i4"), ("x", "f4"), ("v", "f4", 2)]),
]
SELECTIONS = [
    "w=(v[1],v[0]), x:f16, id=k",
    {"w": ("v[1]", "v[0]"), "x": interlane.field("x", dtype="f2"), "id": "k"},
]


def spread(array, step, pick):
    """The same values with a step, at any address."""
    size, skip = array.nbytes * abs(step), pick([0, 0, 1, 8])
    room = np.frombuffer(bytearray(size + skip + 1), "u1")[skip : skip + size].view(array.dtype)
    view = room.reshape(len(array) * abs(step), *array.shape[1:])[::step]
    view[...] = array
    return view


def in_form(array, form, step, layout, device, pick):
    """Data with the values of `array`. One form mostly gives one key, wherever its arrays lie."""
    names = array.dtype.names
    if form == "structs":
        return spread(array, step, pick)
    if form == "columns":
        return {name: spread(array[name], step, pick) for name in names}
    if form == "fields":  # Those of one array of structs, or of several.
        holders = [spread(array, step, pick) for _ in names]
        return {name: pick(holders[: pick([1, 3])])[name] for name in names}
    if form == "records":
        return interlane.convert(array, layout, device=device)
    first = pick([0, 1, 7, 33])
    around = np.zeros(first + len(array) + 2, array.dtype)
    around[first:-2] = array
    return interlane.convert(around, layout, device=device)[first:-2]


def assert_holds(data, wanted):
    for name in wanted.dtype.names if isinstance(wanted, np.ndarray) else wanted:
        got = np.asarray(data[name])
        assert got.dtype.newbyteorder("=") == wanted[name].dtype.newbyteorder("=")
        assert got.tolist() == wanted[name].tolist()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "name", ["convert", "out", "select", "concat", "gather", "scatter", "sort", "copy_if", "matrix"]
)
def test_random_calls_on_varied_arrays_agree_with_numpy(name, device):
    pick = random.Random(name).choice
    rng = np.random.default_rng(0)

    def maker():
        form = pick(["structs", "columns", "fields", "records", "slice"])
        if device == "cuda" and name == "scatter":
            form = pick(["records", "slice"])
        step, layout = pick([1, 1, 2, -1, -3]), pick(LAYOUTS)
        return lambda array: in_form(array, form, step, layout, device, pick)

    def check(array, source, target, layout, step):
        count, data = len(array), source(array)
        blank = target(np.zeros_like(array))
        indices = spread(rng.permutation(count), step, pick)
        if name == "convert":
            assert_holds(interlane.convert(data, layout, device=device), array)
        elif name == "out":
            assert_holds(interlane.convert(data, out=blank), array)
        elif name == "select":
            fields = pick(SELECTIONS)
            wanted = {"w": array["v"][:, ::-1], "x": array["x"].astype("f2"), "id": array["k"]}
            assert_holds(interlane.convert(data, layout, fields=fields, device=device), wanted)
        elif name == "concat":
            other = numbered(pick([0, 1, 5]), array.dtype)
            joined = interlane.concat([data, target(other)], layout, device=device)
            assert_holds(joined, np.concatenate([array, other]))
        elif name == "gather":
            some = indices[: pick([1, 2, count])]
            assert_holds(interlane.gather(data, some, layout, device=device), array[some])
            assert_holds(interlane.gather(data, "k", out=blank), array[array["k"]])
        elif name == "scatter":
            assert_holds(interlane.scatter(data, indices, blank), array[np.argsort(indices)])
        elif name == "sort":
            assert_holds(sorted_by("k", data), array := array[np.argsort(array["k"])])
            assert_holds(sorted_by(indices, data), array[np.argsort(indices)])
        elif name == "copy_if":
            mask = spread(indices % 2 == 0, step, pick)
            assert_holds(interlane.copy_if(data, mask, layout), array[mask])
            assert_holds(interlane.copy_if(data, "k"), array[array["k"] != 0])
        else:
            wanted = np.column_stack([array[field] for field in array.dtype.names])
            assert np.asarray(interlane.matrix(data, device=device)).tolist() == wanted.tolist()

    with shortcuts() as taken:
        for _ in range(ROUNDS // 4):
            dtype, kind = pick(TYPES), (maker(), maker(), pick(LAYOUTS), pick([1, 2, -1]))
            for _ in range(10):
                count = pick([0, 1, 1, 2, 2, 3, 33, 33, 70])
                check(numbered(count, dtype)[rng.permutation(count)], *kind)
    assert sum(taken) > len(taken) / 4


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("step", [1, 2, -2])
def test_columns_may_lie_apart_between_each_other_or_on_each_other(count, step):
    memory = np.arange(200, dtype="f4")
    distances = [1, 0, -1, 2, count * abs(step), 60]
    for first in distances:
        interlane._core.forget_recipes()
        for distance in first, *distances:
            a, b = (memory[start::step][:count] for start in (70, 70 + distance))
            assert contents(interlane.convert({"a": a, "b": b})) == {
                "a": a.tolist(),
                "b": b.tolist(),
            }


@pytest.mark.parametrize("distance", [0, 1, 3, 4])
@pytest.mark.parametrize("write", ["convert", "gather", "scatter", "sort"])
def test_a_destination_whose_columns_overlap_is_treated_as_at_first(write, distance):
    source, indices = {"a": np.arange(4.0), "b": -np.arange(4.0)}, [3, 1, 0, 2]
    writes = {
        "convert": lambda out: interlane.convert(source, out=out),
        "gather": lambda out: interlane.gather(source, indices, out=out),
        "scatter": lambda out: interlane.scatter(source, indices, out),
        "sort": lambda out: sorted_by(indices, out),
    }

    def call(distance):
        memory = np.arange(20.0)
        return writes[write]({"a": memory[:4], "b": memory[distance : distance + 4]})

    call(10)
    assert_as_first(lambda: call(distance))


def read_only(array):
    array.flags.writeable = False
    return array


def floats(count):
    return np.arange(count, dtype="f4")


def shifted(memory, distance):
    return interlane.convert(memory[:4], out=memory[distance : distance + 4])


REFUSALS = {
    "short out": (lambda n: interlane.convert(floats(4), out=floats(n)), 4, 3),
    "short matrix": (lambda n: interlane.matrix(floats(4), out=np.zeros((n, 1), "f4")), 4, 3),
    "read-only out": (lambda f: interlane.convert(floats(4), out=f(floats(4))), np.copy, read_only),
    "overlap": (lambda distance: shifted(floats(9), distance), 4, 1),
    "uneven columns": (lambda n: interlane.convert({"a": floats(4), "b": floats(n)}), 4, 3),
    "index": (lambda i: interlane.gather(floats(4), [0, i]), 3, 4),
    "negative index": (lambda i: interlane.gather(floats(4), [0, i]), 3, -1),
    "gathered out": (lambda n: interlane.gather(floats(4), [0, 1], out=floats(n)), 2, 3),
    "index twice": (lambda i: interlane.scatter(floats(2), [0, i], floats(4)), 1, 0),
    "short keys": (lambda n: interlane.sort_by_key(floats(n), floats(4)), 4, 3),
    "key past the bins": (lambda k: interlane.bin_by_key([0, k], floats(2), 2), 1, 2),
    "short mask": (lambda n: interlane.copy_if(floats(4), np.ones(n, bool)), 4, 3),
    "indices as a mask": (lambda k: interlane.copy_if(floats(2), np.array([0, k])), 1, 2),
    "range": (lambda k: interlane.convert(np.array([0, k]), dtype="u1"), 255, 256),
    "gathered range": (lambda k: interlane.gather(np.array([0, k]), [1, 0], dtype="u1"), 1, 256),
    "long row": (lambda n: ragged([[1], [2] * n]).to_padded(2), 2, 3),
    "threads": (lambda n: interlane.convert(floats(4), threads=n), 1, -1),
    "stream": (lambda stream: interlane.convert(floats(4), stream=stream), None, "fast"),
    "True for a count": (lambda n: interlane.zeros("x:f32", n), 1, True),
    "mask": (lambda m: interlane.convert(np.ma.array(floats(2), mask=[0, m])), 0, 1),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_known_call_is_refused_in_the_words_of_a_first(name):
    call, good, bad = REFUSALS[name]
    call(good)
    refusal = outcome(lambda: call(bad))
    assert issubclass(refusal[0][0], TypeError | ValueError)
    assert refusal == outcome(lambda: call(bad), allowed=False)


def test_a_value_that_does_not_fit_leaves_out_alone():
    out = np.zeros(3, "u1")
    interlane.convert(np.array([1, 2, 3]), dtype="u1", out=out)
    with pytest.raises(interlane.RangeError) as caught:
        interlane.convert(np.array([7, 8, 300]), dtype="u1", out=out)
    assert (caught.value.record, out.tolist()) == (2, [1, 2, 3])


@pytest.mark.parametrize("wrap", [lambda times: times, lambda times: {"value": times}])
def test_a_later_nat_is_a_null(wrap):
    fields = [interlane.field("value", dtype="f8", missing=-1)]
    for times, wanted in ([1, 2], [1, 2]), ([3, "NaT"], [3, -1]), ([4, 5], [4, 5]):
        made = interlane.convert(wrap(np.array(times, "m8[s]")), fields=fields)
        assert made["value"].tolist() == wanted


def test_a_later_nat_in_records_is_treated_as_at_first():
    def call(last):
        times = interlane.convert({"t": np.array([3, last], "m8[s]")})
        return interlane.convert(times, fields=[interlane.field("t", dtype="f8", missing=-1)])

    call(4)
    assert_as_first(lambda: call("NaT"))


def test_a_dict_or_a_list_of_fields_may_change_between_calls():
    array, fields = numbered(3, RECORD), {"a": ["v[0]", "v[1]"]}
    interlane.convert(array, fields=fields)
    fields["a"].reverse()
    assert interlane.convert(array, fields=fields)["a"].tolist() == array["v"][:, ::-1].tolist()
    fields["b"] = "k"
    assert interlane.convert(array, fields=fields).keys() == ["a", "b"]


def test_a_new_field_at_the_address_of_an_old_one_has_its_own_scale():
    array = np.ones(2)
    for scale in range(1, 50):
        made = interlane.convert(array, fields=[interlane.field("value", scale=scale)])
        assert made["value"].tolist() == [scale] * 2


def test_renaming_a_dtype_is_noticed_and_a_result_has_its_own():
    array = np.array([(1, 2)] * 2, [("a", "i4"), ("b", "i4")])
    for _ in range(2):
        interlane.convert(array).to_numpy().dtype.names = "p", "q"
        interlane.zeros(array.dtype, 2)
    assert interlane.convert(array).to_numpy().dtype.names == ("a", "b")
    array.dtype.names = "b", "a"
    assert contents(interlane.convert(array)) == {"b": [1, 1], "a": [2, 2]}
    assert interlane.zeros(array.dtype, 2).keys() == ["b", "a"]


def test_options_that_are_equal_in_python_are_told_apart():
    lists = ragged([[], [1]], "f4")
    for fill in 0, -0.0, 0.0, True, 1.5:
        assert lists.to_padded(fill=fill)[0].tobytes() == np.float32(fill).tobytes()


def test_a_warning_comes_with_every_call():
    pint = pytest.importorskip("pint")
    array = interlane.convert({"d": pint.Quantity(np.zeros(2), "m")})
    for _ in range(3):
        with pytest.warns(interlane.DataWarning, match="unit"):
            interlane.convert(array, out={"d": np.zeros(2)})


@pytest.mark.parametrize("name", ["convert", "dtype", "concat", "gather", "copy_if"])
def test_each_result_has_the_notes_of_its_own_source(name):
    for label in "first", "second":
        records = interlane.convert(numbered(4, RECORD))
        records.name, records.metadata["by"] = label, label
        records.vocabularies["k"] = np.array([label])
        made = CALLS[name](records, "cpu")
        assert (made.name, made.metadata) == (label, {"by": label})
        assert made.vocabularies["k"].tolist() == [label]
        made.metadata.clear()
        assert records.metadata == {"by": label}


@pytest.mark.parametrize("name", ["sort", "sort by a field", "bin"])
def test_a_known_write_leaves_an_arrow_table_alone(name):
    pa = pytest.importorskip("pyarrow")
    array = numbered(9, np.dtype([("k", "i4"), ("x", "f4")]))[::-1]
    CALLS[name](interlane.convert(array, "soa"), "cpu")
    records = interlane.convert(array, "soa")
    table = pa.table(records)
    CALLS[name](records, "cpu")
    assert table["k"].to_pylist() == array["k"].tolist()
    assert records["k"].tolist() == list(range(9))


@pytest.mark.parametrize("device", DEVICES)
def test_a_selection_follows_records_that_change_their_layout_or_size(device):
    array = numbered(40, RECORD)
    records = interlane.convert(array, "soa", device=device)
    for layout in "soa", "aosoa:4", "aos", "soa":
        interlane.convert_in_place(records, layout)
        for _ in range(2):
            assert_holds(interlane.convert(records, fields=["v"]), {"v": array["v"]})
        interlane.erase_if(records, np.arange(len(array)) == 0)
        array = array[1:]


def test_a_call_that_is_known_for_records_takes_a_mapped_file_that_is_cast(tmp_path):
    interlane.save(tmp_path / "a.npy", numbered(9, RECORD))
    for name in CALLS:
        for mmap in False, True, False:

            def call(name=name, mmap=mmap):
                return CALLS[name](interlane.load(tmp_path / "a.npy", dtype="i2", mmap=mmap), "cpu")

            assert_as_first(call)


def test_gathered_lists_keep_their_types():
    for values, offsets in ("i4", "i8"), (">f8", "i4"), ("M8[s]", "u2"), ("i4", ">i8"):
        for chosen in [2, 0], [1, 1], [0]:
            lists = ragged([[1, 2], [], [3]], values, offsets)
            interlane.gather(lists, [0, 2])
            assert_as_first(lambda lists=lists, chosen=chosen: interlane.gather(lists, chosen))
            assert_as_first(lambda lists=lists: lists.to_padded(lengths=True))


def test_offsets_that_were_spoiled_since_are_refused():
    lists = ragged([[1, 2], [], [3]])
    assert rows_of(lists[[2, 0]]) == [[3], [1, 2]]
    lists.to_padded()
    lists.offsets[3] = 99
    for call in lists.to_padded, lambda: lists[[2, 0]]:
        with pytest.raises(ValueError, match="offsets"):
            call()


def test_a_known_call_keeps_neither_its_arrays_nor_its_records():
    array = numbered(4, RECORD)
    records = interlane.convert(array)
    interlane.convert(records[1:], fields=["x"])
    interlane.convert_in_place(records, "aos")  # It is refused while anything shares them.
    held = weakref.ref(array), weakref.ref(records)
    del array, records
    gc.collect()
    assert [reference() for reference in held] == [None, None]


def test_threads_repeat_calls_while_another_forgets_them():
    def run(seed):
        array = random_array(RECORD, 5000 + seed, seed=seed)
        indices = np.arange(len(array))[::-1].copy()
        for step in range(60):
            if seed == 0 and step % 3 == 0:
                interlane.release_memory()
            if bits(interlane.gather(array, indices, "soa").to_numpy()) != bits(array[::-1]):
                return False
        return True

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(4)))
