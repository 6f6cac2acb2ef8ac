"""The algorithms choose how to move records by their size and their indices. All ways agree."""

import interlane
import numpy as np
import pytest
from oracle import DEVICES


def columns_of(count, fields):
    random = np.random.default_rng(count)
    kinds = ["u4", "u1", "f8", "i2", "u4", "c16"]
    return {f"c{i}": random.integers(0, 250, count).astype(kinds[i % 6]) for i in range(fields)}


def assert_equal(records, expected):
    for name, column in expected.items():
        assert np.array_equal(np.asarray(records[name]), column), name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layout", ["columns", "aosoa:8"])
@pytest.mark.parametrize("index_type", ["i8", "i4", ">u4"])
@pytest.mark.parametrize(("count", "fields"), [(40_001, 2), (40_001, 7), (600_001, 15)])
def test_scattered_and_neighbouring_indices(device, layout, index_type, count, fields):
    columns = columns_of(count, fields)
    records = interlane.convert(columns, layout, device=device)
    shuffled = np.random.default_rng(1).permutation(count).astype(index_type)
    for indices in shuffled, np.arange(count)[::-1].astype(index_type), shuffled[: count // 2]:
        taken = interlane.gather(records, indices, threads=3)
        assert_equal(taken, {name: column[indices] for name, column in columns.items()})
        back = interlane.zeros(records, count, layout, device=device)
        interlane.scatter(taken, indices, back, threads=3)
        is_written = np.zeros(count, bool)
        is_written[indices] = True
        assert_equal(back, {name: column * is_written for name, column in columns.items()})


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("index_type", ["i1", "u1", "i2", "i4", "u4", "i8", "u8"])
def test_an_index_outside_is_found_whatever_its_type(device, index_type):
    records = interlane.convert({"x": np.arange(100)}, device=device)
    limits = np.iinfo(index_type)
    for bad in {100, limits.max, limits.min or 101, -1 if limits.min else 102}:
        given = np.arange(100).astype(index_type)
        given[77] = bad
        for indices in given, interlane.convert(given, device=device)["value"]:
            with pytest.raises(ValueError, match=f"index {bad} at position 77 is out of range"):
                interlane.gather(records, indices)
            with pytest.raises(ValueError, match=f"index {bad} at position 77 is out of range"):
                interlane.scatter(records, indices, interlane.convert(records))


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99, 1])
@pytest.mark.parametrize("count", [7, 8, 241, 4099, 700_001])
def test_any_byte_but_zero_marks_a_record(share, count):
    random = np.random.default_rng(count)
    marks = (random.integers(1, 256, count) * (random.random(count) < share)).astype("u1")
    records = interlane.convert({"id": np.arange(count), "mark": marks})
    kept = interlane.copy_if(records, "mark", threads=3)
    assert np.array_equal(kept["id"], np.flatnonzero(marks))
    interlane.erase_if(records, "mark", threads=3)
    assert np.array_equal(records["id"], np.flatnonzero(marks == 0))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layout", ["aos", "columns"])
@pytest.mark.parametrize("width", [1, 3000, 3001])
@pytest.mark.parametrize(
    "keys",
    [
        np.arange(600),
        -np.arange(600.0),
        -(np.arange(600) // 2),
        np.r_[np.arange(255), 0, np.arange(344)],
        np.r_[-np.arange(256), 9, -np.arange(343)],
        np.r_[np.nan, 1.0, 0.0, -0.0, -1.0],
        np.random.default_rng(1).integers(0, 50, 600),
    ],
)
def test_sorting_is_stable_for_any_trend_and_any_size_of_record(device, layout, width, keys):
    rows = np.arange(len(keys) * width, dtype="u4").reshape(-1, width)
    records = interlane.convert({"key": keys, "row": rows}, layout, device=device)
    interlane.sort_by_key("key", records, threads=1)
    order = keys.argsort(kind="stable")
    assert np.array_equal(records["row"], rows[order])
    assert np.asarray(records["key"]).tobytes() == keys[order].tobytes()
