"""What a release saved opens, whole, in every later one. tests/fixtures has a folder for each.

Those files never change. Run this file with a new folder's path to save this release's.
"""

import pickle
import sys
from pathlib import Path

import interlane
import numpy as np
import pytest
from oracle import ROOT, bits

RELEASES = sorted((ROOT / "tests" / "fixtures").glob("[0-9]*"))
LAYOUTS = ["aos", "soa", "columns", "aosoa:4", "groups:id/pos@2"]

POINTS = np.zeros(
    5,
    np.dtype(
        [("id", "u2"), ("pos", [("x", "f4"), ("y", "f8")]), ("rgb", "u1", 3), ("at", ">M8[s]")],
        align=True,
    ),
)
POINTS["id"], POINTS["rgb"], POINTS["at"] = (
    range(5),
    np.arange(15).reshape(5, 3),
    np.arange(5) * 1000,
)
POINTS["pos"]["x"], POINTS["pos"]["y"] = np.arange(5) / 4, np.arange(5) / -3

OFFSETS = np.cumsum([0, *(i % 4 for i in range(11))])
ROWS = {
    "label": np.arange(11) / 2,
    "indices": interlane.Ragged(OFFSETS, np.arange(15, dtype="u4") * 7 % 13),
    "values": interlane.Ragged(OFFSETS, np.arange(15) / 7),
}
MESH = {
    "vertex": {"x": POINTS["pos"]["x"], "id": POINTS["id"]},
    "face": {"corners": ROWS["indices"]},
}
WAVES = {"z": np.arange(6).reshape(3, 2).astype("c8") * (1 - 2j), "at": POINTS["at"][:3]}
WEIGHTED = {"label": ROWS["label"], "weight": ROWS["label"] + 1} | ROWS
SURVEY = {
    "near": np.arange(3, dtype="f4").view([("x", np.dtype("f4", metadata={"unit": "m"}))]),
    "far/é": np.arange(2).view([("x", np.dtype("M8[s]", metadata={"timezone": "Asia/Tokyo"}))]),
}

METRES = np.dtype("f4", metadata={"unit": "m"})
KINDS = np.zeros(
    2,
    [
        (("Name of it", "name"), "S3"),
        ("word", ">U2"),
        ("wait", "m8[10ms]", 2),
        (("Where", "p"), [("x", METRES), ("z", ">c16")], 2),
        ("wide", "g"),
        ("h\udcf6he", METRES),
    ],
)
KINDS["name"], KINDS["word"], KINDS["wait"], KINDS["p"]["z"] = b"abc", "é", 7, 1 - 2j
GRID = np.arange(12, dtype=">i2").reshape(2, 3, 2)
ITEMS = {
    "pairs": np.arange(6, dtype="i2").reshape(3, 2),
    "days": np.arange(3).astype("M8[D]"),
    "waves": WAVES["z"],
    "100% \udcf6": np.ones(3, [("x", METRES), ("s", "S4")]),
}
FRAMES = np.zeros(1, [("frame", "u1", (150, 150, 3)), ("t", "f8")])
FRAMES["frame"][0, -1], FRAMES["t"] = 9, 0.5


def name_for(layout):
    return layout.partition(":")[0] + ".safetensors"


def save_all(folder):
    for layout in LAYOUTS:
        interlane.save(folder / name_for(layout), POINTS, layout)
    interlane.save(folder / "points.npy", POINTS)
    for name in "mesh.ply", "mesh.safetensors":
        interlane.save_tables(folder / name, MESH)
    interlane.save(folder / "rows.libsvm", ROWS)
    interlane.save(folder / "rows.mtx", ROWS, fields=["indices", "values"])
    interlane.save(folder / "packed.safetensors", interlane.pack(ROWS, lanes=8, sort_window="all"))
    interlane.save_tables(folder / "waves.safetensors", {"waves": WAVES, "points": POINTS})
    held = interlane.convert(POINTS, "aosoa:4"), interlane.pack(ROWS, lanes=8)
    (folder / "objects.pickle").write_bytes(pickle.dumps(held, 4))


def save_those_since_0_2(folder):
    interlane.save(folder / "weighted.libsvm", WEIGHTED)
    tables = {name: interlane.convert(structs) for name, structs in SURVEY.items()}
    for name, records in tables.items():
        records.metadata |= {"author": "us", "site": name}
    interlane.save_tables(folder / "survey.safetensors", tables)


def save_types(folder):
    lists = {name: interlane.Ragged([0, 1, 3], values) for name, values in ITEMS.items()}
    interlane.save(folder / "grid.safetensors", GRID)
    interlane.save(folder / "items.safetensors", interlane.pack(lists, lanes=8))
    tables = {"kinds \U0001f600": KINDS, "grid": GRID, "lists": lists}
    interlane.save_tables(folder / "types.safetensors", tables)


def save_those_since_0_3(folder):
    interlane.save(folder / "frames.safetensors", FRAMES)


def contents(columns):
    return {
        name: (bits(held.offsets), bits(held.values))
        if isinstance(held, interlane.Ragged)
        else bits(held)
        for name, held in dict(columns).items()
    }


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_the_files_of_a_release_open(folder):
    for layout, name in [
        *((layout, name_for(layout)) for layout in LAYOUTS),
        ("aos", "points.npy"),
    ]:
        records = interlane.load(folder / name)
        assert (records.layout, records.dtype, bits(records.to_numpy())) == (
            layout,
            POINTS.dtype,
            bits(POINTS),
        )
    for name in "mesh.ply", "mesh.safetensors":
        tables = interlane.load_tables(folder / name)
        assert {t: contents(tables[t]) for t in tables} == {t: contents(MESH[t]) for t in MESH}
    assert contents(interlane.load(folder / "rows.libsvm")) == contents(ROWS)
    assert contents(interlane.load(folder / "rows.mtx")) | contents(
        {"label": ROWS["label"]}
    ) == contents(ROWS)
    packed = interlane.load_packed(folder / "packed.safetensors")
    assert (packed.lanes, contents(interlane.unpack(packed))) == (8, contents(ROWS))
    advice = interlane.advise("f:f32[62]", 10**7, "write=all", gpu=folder / "gpu_model.json")
    assert advice.best != "aos"
    tables = interlane.load_tables(folder / "waves.safetensors")
    assert (tables["waves"]["z"].dtype, tables["points"].dtype) == ("c8", POINTS.dtype)
    assert contents(tables["waves"])["z"] == bits(WAVES["z"])


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_the_pickles_of_a_release_open(folder):
    records, packed = pickle.loads((folder / "objects.pickle").read_bytes())
    assert (records.layout, bits(records.to_numpy())) == ("aosoa:4", bits(POINTS))
    assert (packed.lanes, contents(interlane.unpack(packed))) == (8, contents(ROWS))


@pytest.mark.parametrize("folder", RELEASES[1:], ids=lambda folder: folder.name)
def test_weights_units_and_each_tables_metadata_open(folder):
    assert contents(interlane.load(folder / "weighted.libsvm")) == contents(WEIGHTED)
    tables = interlane.load_tables(folder / "survey.safetensors")
    assert list(tables) == list(SURVEY)
    for name, records in tables.items():
        assert (records.metadata["author"], records.metadata["site"]) == ("us", name)
        assert (records.dtype, bits(records.to_numpy())) == (SURVEY[name].dtype, bits(SURVEY[name]))
        assert records.dtype["x"].metadata == SURVEY[name].dtype["x"].metadata


@pytest.mark.parametrize("folder", RELEASES[1:], ids=lambda folder: folder.name)
def test_types_open(folder):
    kinds, grid, lists = interlane.load_tables(folder / "types.safetensors").values()
    assert (kinds.dtype, bits(kinds.to_numpy())) == (KINDS.dtype, bits(KINDS))
    assert kinds.dtype["p"].base["x"].metadata == kinds.dtype[-1].metadata == METRES.metadata
    for rows in grid, interlane.load(folder / "grid.safetensors"):
        assert (rows.to_numpy().dtype, rows.to_numpy().tolist()) == (GRID.dtype, GRID.tolist())
    packed = folder / "items.safetensors"
    for rows in lists, interlane.load(packed), interlane.unpack(interlane.load_packed(packed)):
        for name, expected in ITEMS.items():
            values = rows[name].values
            assert (values.dtype, values.shape) == (expected.dtype, expected.shape)
            assert values.tobytes() == expected.tobytes()
        assert values.dtype["x"].metadata == METRES.metadata
    assert not [key for key in kinds.metadata if "npy_header" in key or "meanings" in key]


@pytest.mark.parametrize("folder", RELEASES[2:], ids=lambda folder: folder.name)
def test_long_arrays_open(folder):
    assert interlane.load(folder / "frames.safetensors").to_numpy().tobytes() == FRAMES.tobytes()


if __name__ == "__main__":
    for save in save_all, save_those_since_0_2, save_types, save_those_since_0_3:
        save(Path(sys.argv[1]))
