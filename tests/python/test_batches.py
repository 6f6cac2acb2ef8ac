"""interlane.batches, of files and of data."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import interlane
import numpy as np
import pytest
from oracle import (
    DEVICES,
    PARTICLE,
    bits,
    contents,
    listed_records,
    ragged,
    random_array,
    with_lists,
)

ARRAY = random_array(PARTICLE, 70)


def saved(path, data):
    interlane.save(path, data)
    return path


SOURCES = {
    "structs": lambda *_: ARRAY.copy(),
    "big-endian": lambda *_: ARRAY.astype(PARTICLE.newbyteorder()),
    "dict": lambda *_: {name: ARRAY[name].copy() for name in PARTICLE.names},
    "slice": lambda _, device: interlane.concat([ARRAY[:3], ARRAY], "aosoa", device=device)[3:],
    "file": lambda folder, _: saved(folder / "a.npy", ARRAY),
    "mapped": lambda folder, _: interlane.load(saved(folder / "a.npy", ARRAY), mmap=True),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("count", "rows"), [(1, np.s_[-3:]), (32, None), (35, None), (99, None), (8, np.s_[5:40])]
)
def test_batches_cover_the_rows_and_outlive_their_source(source, count, rows, device, tmp_path):
    each = interlane.batches(
        SOURCES[source](tmp_path, device), count, "columns", rows=rows, device=device
    )
    (tmp_path / "a.npy").unlink(missing_ok=True)
    gc.collect()
    np.ones(ARRAY.nbytes, "u1")
    held, wanted = list(each), ARRAY[rows or np.s_[:]]
    del each
    gc.collect()
    assert {(batch.layout, batch.device) for batch in held} == {("columns", device)}
    assert [bits(batch.to_numpy()) for batch in held] == [
        bits(wanted[first : first + count]) for first in range(0, len(wanted), count)
    ]


@pytest.mark.parametrize("device", DEVICES)
def test_no_rows_give_no_batch(device):
    assert list(interlane.batches(ARRAY[:0], 4, device=device)) == []
    assert list(interlane.batches(ARRAY, 4, rows=slice(9, 2), device=device)) == []


@pytest.mark.parametrize("device", DEVICES)
def test_a_batch_shares_nothing_with_its_source_or_the_next(device):
    records = interlane.convert({"x": np.arange(4)}, device=device)
    records.name, records.metadata["by"] = "points", "me"
    first, second = interlane.batches(records, 2)
    first["x"], first.metadata["by"] = 9, "you"
    assert (contents(records), contents(second)) == ({"x": [0, 1, 2, 3]}, {"x": [2, 3]})
    assert (second.name, second.metadata, second.device) == ("points", {"by": "me"}, device)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("source", ["records", "chunks", "a.ply", "a.safetensors"])
def test_lists_come_with_their_rows(source, device, tmp_path):
    data = listed_records()
    data.name = "vertex"
    if source == "chunks":
        pa = pytest.importorskip("pyarrow")
        data = pa.Table.from_batches(pa.table(data).to_batches(max_chunksize=3))
    elif source != "records":
        data = saved(tmp_path / source, data)
    each = interlane.batches(data, 4, rows=slice(1, None), dtype="i2", device=device)
    del data
    gc.collect()
    held = list(each)
    assert [contents(batch) for batch in held] == [with_lists([1, 2, 3, 4]), with_lists([5, 6])]
    assert held[0]["tokens"].values.dtype == held[0].dtype["id"] == "i2"


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("source", ["data", "file"])
@pytest.mark.parametrize("first", [0, 2])
def test_a_value_that_does_not_fit_ends_the_pass_and_names_its_row(source, first, device, tmp_path):
    data = np.array([0, 1, 2, 3, 4, 300, 6])
    data = saved(tmp_path / "a.npy", data) if source == "file" else data
    each = interlane.batches(data, 2, dtype="i1", rows=slice(first, None), device=device)
    assert contents(next(each)) == {"value": [first, first + 1]}
    with pytest.raises(interlane.RangeError) as caught:
        list(each)
    assert list(each) == []
    assert caught.value.record == 5


def test_lists_outside_the_rows_need_not_fit():
    each = interlane.batches({"x": ragged([[300], [1], [2]])}, 2, dtype="i1", rows=slice(1, None))
    assert [contents(batch) for batch in each] == [{"x": [[1], [2]]}]


def test_wrong_arguments_are_refused_before_the_first_batch(tmp_path):
    with pytest.raises(ValueError, match="count must be from 1"):
        interlane.batches(ARRAY, 0)
    with pytest.raises(interlane.UnknownFieldError):
        interlane.batches(ARRAY, 2, fields=["mass"])
    with pytest.raises(TypeError, match="for a file"):
        interlane.batches(ARRAY, 2, table="vertex")
    with pytest.raises(FileNotFoundError):
        interlane.batches(tmp_path / "none.npy", 2)


def test_a_file_that_shrinks_meanwhile_is_an_error(tmp_path):
    path = saved(tmp_path / "a.npy", np.arange(1 << 20))
    each = interlane.batches(path, 1 << 18)
    next(each)
    path.write_bytes(b"")
    with pytest.raises(interlane.FileError, match="a.npy"):
        list(each)


@pytest.mark.parametrize("device", DEVICES)
def test_a_pass_goes_on_in_another_thread_and_may_be_dropped(device, tmp_path):
    each = interlane.batches(saved(tmp_path / "a.npy", ARRAY), 8, device=device)
    first = next(each)
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(next, each).result()
    del each
    gc.collect()
    assert bits(interlane.concat([first, second]).to_numpy()) == bits(ARRAY[:16])


def printed_by(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.check_output(command, text=True, timeout=60).split()


@pytest.mark.parametrize("device", DEVICES)
def test_a_program_may_end_in_the_middle_of_a_pass(device, tmp_path):
    code = """
import sys, numpy as np, interlane
passes = [interlane.batches(s, 8, device=sys.argv[2]) for s in (sys.argv[1], np.arange(99))]
print(*(len(next(each)) for each in passes))
"""
    assert printed_by(code, saved(tmp_path / "a.npy", ARRAY), device) == ["8", "8"]


def test_a_forked_child_and_its_parent_each_finish_a_pass(tmp_path):
    code = """
import os, sys, interlane
each = interlane.batches(sys.argv[1], 1 << 18, "soa", threads=2)
next(each)
if child := os.fork():
    os.waitpid(child, 0)
print(sum(int(batch["value"].sum()) for batch in each))
"""
    values = np.arange(1 << 20)
    wanted = str(values[1 << 18 :].sum())
    assert printed_by(code, saved(tmp_path / "a.npy", values)) == [wanted, wanted]
