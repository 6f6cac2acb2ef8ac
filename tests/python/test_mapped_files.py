"""load() of some rows, and of a file that is mapped."""

import gc
import pickle

import interlane
import numpy as np
import pytest
from oracle import DEVICES, bits, contents, listed_records, numbered, with_lists

ARRAY = numbered(70, np.dtype([("x", "f4"), ("y", "f8"), ("id", "u2")]))
RANGES = [np.s_[:], np.s_[3:40], np.s_[-5:], np.s_[9:2], np.s_[60:999]]
FILES = ["a.npy", "big-endian.npy", "a.ply", "soa.safetensors", "aosoa.safetensors"]


@pytest.fixture(params=FILES)
def path(request, tmp_path):
    path = tmp_path / request.param
    if path.stem == "big-endian":
        np.save(path, ARRAY.astype(ARRAY.dtype.newbyteorder(">")))
    else:
        records = interlane.convert(ARRAY, "aos" if path.stem == "a" else path.stem)
        records.name = "vertex" if path.suffix == ".ply" else ""
        interlane.save(path, records)
    return path


@pytest.mark.parametrize("device", DEVICES)
def test_a_range_of_rows_is_read(path, device):
    for rows in RANGES:
        assert bits(interlane.load(path, rows=rows, device=device).to_numpy()) == bits(ARRAY[rows])


@pytest.mark.parametrize(
    "options", [{}, {"fields": {"b": "id", "a": "x"}}, {"dtype": "f2"}], ids=str
)
def test_mapped_records_are_the_loaded_ones(path, options):
    for rows in RANGES:
        mapped = interlane.load(path, rows=rows, mmap=True, **options)
        loaded = interlane.load(path, rows=rows, **options)
        assert (mapped.dtype, mapped.metadata) == (loaded.dtype, loaded.metadata)
        assert contents(mapped) == contents(loaded)
        assert contents(pickle.loads(pickle.dumps(mapped))) == contents(loaded)
        for key in np.s_[1:4], np.s_[::-3], np.arange(len(loaded)) % 2 == 0:
            assert contents(mapped[key]) == contents(loaded[key])


@pytest.mark.parametrize("dtype", [None, "f2"])
def test_mapped_records_reach_arrow_files_and_packing(path, dtype):
    pa = pytest.importorskip("pyarrow")
    mapped = interlane.load(path, mmap=True, dtype=dtype)
    wanted = contents(interlane.load(path, dtype=dtype))
    interlane.save(path.with_name("copy.safetensors"), mapped)
    assert contents(interlane.load(path.with_name("copy.safetensors"))) == wanted
    assert contents(interlane.unpack(interlane.pack(mapped))) == wanted
    assert pa.table(mapped).to_pydict() == wanted


@pytest.mark.parametrize("device", DEVICES)
def test_batches_are_gathered_from_each_mapping_in_turn(path, device):
    for first in 0, 3, 35, 0:
        mapped = interlane.load(path, mmap=True, rows=slice(first, first + 30))
        for indices in [7, 0, 29], [1, 1]:
            batch = interlane.gather(mapped, indices, fields=["y"], dtype="f4", device=device)
            assert contents(batch) == {"y": ARRAY["y"][first:][indices].tolist()}


def test_a_mapping_outlives_its_records_and_its_file(path):
    mapped = interlane.load(path, mmap=True)
    part, field = mapped[3:9], mapped["y"]
    interlane.save(path, mapped[::-1])
    assert bits(interlane.load(path).to_numpy()) == bits(ARRAY[::-1])
    path.unlink()
    del mapped
    gc.collect()
    assert bits(part.to_numpy()) == bits(ARRAY[3:9])
    assert field.tolist() == ARRAY["y"].tolist()


def test_a_write_never_reaches_the_file(path):
    before, mapped = path.read_bytes(), interlane.load(path, mmap=True)
    if path.stem == "big-endian":
        with pytest.raises(ValueError, match="read-only"):
            mapped["id"] = 1
    else:
        mapped["id"] = 1
        assert set(mapped["id"].tolist()) == {1}
    assert path.read_bytes() == before
    assert bits(interlane.load(path, mmap=True).to_numpy()) == bits(ARRAY)


@pytest.mark.parametrize("mmap", [False, True])
def test_lists_come_with_their_rows(mmap, tmp_path):
    interlane.save(tmp_path / "a.safetensors", listed_records())
    records = interlane.load(tmp_path / "a.safetensors", rows=slice(2, 6), mmap=mmap)
    assert contents(records) == with_lists([2, 3, 4, 5])
    assert contents(records[[3, 0]]) == with_lists([5, 2])
    tokens = records["tokens"]
    del records
    gc.collect()
    assert tokens[:2].to_padded().tolist() == [[3, 0, 0], [4, 5, 6]]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"rows": (0, 2)}, TypeError, "rows must be a slice"),
        ({"rows": slice(0, 9, 2)}, ValueError, "step"),
        ({"mmap": "r"}, TypeError, "True or False"),
        ({"mmap": True, "device": "cuda"}, ValueError, "mapped on the CPU"),
        ({"mmap": True, "layout": "aosoa:5"}, ValueError, "keep the file's layout"),
    ],
)
def test_wrong_options_are_refused(path, options, error, words):
    with pytest.raises(error, match=words):
        interlane.load(path, **options)


def test_text_has_rows_but_cannot_be_mapped(tmp_path):
    (path := tmp_path / "a.libsvm").write_text("1 1:5\n2 2:6\n3 1:7\n")
    assert interlane.load(path, rows=slice(-2, None))["label"].tolist() == [2, 3]
    with pytest.raises(ValueError, match="cannot be mapped"):
        interlane.load(path, mmap=True)
