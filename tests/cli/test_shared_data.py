"""Real files, to each layout and back. This needs only NumPy and safetensors."""

import os
from pathlib import Path

import numpy as np
import pytest
from program import (
    LAYOUTS,
    ROOT,
    Array,
    attempt,
    convert,
    info,
    leaf_bits,
    leaves,
    skip_without_gpu,
    tiles,
    write,
)
from safetensors.numpy import load_file

DATA = Path(os.environ.get("INTERLANE_DATA", ROOT.parent / "shared" / "data"))
FILES = sorted([*DATA.glob("*.ply"), *DATA.glob("*.npy")])
PLY_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
PLY_TYPES |= {"float": "f4", "double": "f8"}

pytestmark = pytest.mark.skipif(not FILES, reason="the real files are not here")


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> str:
    # A missing GPU is reported before a missing input.
    absent = tmp_path_factory.mktemp("probe") / "absent.npy"
    skip_without_gpu(attempt("convert", absent, absent, "--device", request.param).stderr)
    return str(request.param)


def fixed_tables(path: Path) -> dict[str, Array]:
    """The tables ahead of the first list, by the prefix of their tensors' names."""
    if path.suffix == ".npy":
        return {"": np.load(path)}
    header, _, body = path.read_bytes().partition(b"end_header")
    body = body[2:] if body.startswith(b"\r\n") else body[1:]
    order = ">" if b"binary_big_endian" in header else "<"
    lines = body.splitlines() if b"format ascii" in header else None
    tables = {}
    for element in header.decode().split("\nelement ")[1:]:
        (name, count), *rest = (line.split() for line in element.splitlines())
        properties = [words[1:] for words in rest if words[0] == "property"]
        if any(words[0] == "list" for words in properties):
            break
        dtype = np.dtype([(field, order + PLY_TYPES.get(kind, kind)) for kind, field in properties])
        if lines is None:
            records = np.frombuffer(body, dtype, int(count))
            body = body[records.nbytes :]
        else:
            records = np.loadtxt(lines[: int(count)], dtype)
            lines = lines[int(count) :]
        tables[name + "."] = records
    return tables


@pytest.mark.parametrize("layout", [*LAYOUTS, "groups", "groups@32"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_to_each_layout_and_back(path: Path, layout: str, device: str, tmp_path: Path) -> None:
    tables = fixed_tables(path)
    if layout.startswith("groups"):
        names = list(leaves(next(iter(tables.values()))))
        layout = layout.replace("groups", f"groups:{names[2]},{names[0]}/{names[1]}")
    middle = convert(path, tmp_path / "m.safetensors", "--layout", layout, "--device", device)

    tensors = {name: tensor.tobytes() for name, tensor in load_file(middle).items()}
    for prefix, records in tables.items():
        if layout in ("soa", "columns"):
            assert {name: tensors[prefix + name] for name in leaves(records)} == leaf_bits(records)
        elif layout.startswith("aosoa"):
            assert tensors[prefix + "records"] == tiles(records, int(layout[6:] or 32))

    back = convert(middle, tmp_path / f"back{path.suffix}", "--device", device)
    assert {name: leaf_bits(records) for name, records in fixed_tables(back).items()} == {
        name: leaf_bits(records) for name, records in tables.items()
    }
    if path.suffix == ".npy":
        assert np.load(back).dtype == np.load(path).dtype
    elif info(path)["ply_encoding"] != "ascii":
        assert back.read_bytes() == path.read_bytes()


def test_many_batches_give_the_same_file_on_each_device(device: str, tmp_path: Path) -> None:
    content = np.random.default_rng(1).bytes(15 * 1_000_003)
    source = write(tmp_path / "in.bin", content)
    record = ["--record", "packed p:f32[3] rgb:u8[3]", "--device", device]
    middle = convert(source, tmp_path / "a.safetensors", "--layout", "aosoa:7", *record)
    last = convert(middle, tmp_path / "b.safetensors", "--layout", "columns", "--device", device)
    expected = np.frombuffer(content, [("p", "f4", 3), ("rgb", "u1", 3)])
    for name, tensor in load_file(last).items():
        assert tensor.tobytes() == expected[name].tobytes()
    assert convert(last, tmp_path / "out.bin", "--device", device).read_bytes() == content


def test_changes_give_the_same_file_on_each_device(device: str, tmp_path: Path) -> None:
    dtype = np.dtype([("p", ">i4", 3), ("flags", "u1")])
    records = np.frombuffer(np.random.default_rng(2).bytes(13 * 1_000_003), dtype)
    np.save(source := tmp_path / "in.npy", records)
    fields = "xyz=p:f64(scale=0.01 offset=(1,2,3)), low=flags:(bits=(0,3)), high=flags:(bits=(3,5))"
    options = ["--fields", fields, "--device", device]
    tensors = load_file(middle := convert(source, tmp_path / "a.safetensors", *options))
    assert tensors["xyz"].tobytes() == (records["p"] * 0.01 + [1, 2, 3]).tobytes()
    assert np.array_equal(tensors["high"], records["flags"] >> 3)
    assert leaf_bits(np.load(convert(middle, tmp_path / "b.npy", *options))) == leaf_bits(records)
    refused = attempt("convert", source, middle, "--fields", "flags:i8", "--device", device)
    assert f"in.npy: record {np.argmax(records['flags'] > 127)}: " in refused.stderr
