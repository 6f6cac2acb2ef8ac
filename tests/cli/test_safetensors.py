import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from program import convert, info, metadata, random_records, refusal, run, save_npy, tiles, write
from safetensors.numpy import load_file, save_file

# Format version 1, spelled out. Every later release must read this.
TABLES = [
    {
        "name": "face",
        "count": 3,
        "record": "packed flag:u8 area:u16",
        "layout": "aosoa:2",
        "groups": ["face.records"],
        "lists": [{"name": "corners", "type": "i32", "offsets": "starts", "values": "items"}],
        "a key from a later release": True,
    }
]
TENSORS = {
    "face.records": np.array([[1, 2, 10, 0, 20, 0], [3, 0, 30, 0, 0, 0]], "u1"),
    "starts": np.array([0, 2, 2, 3], "i8"),
    "items": np.array([7, 8, 9], "i4"),
}


def write_version_1(path: Path, tensors: Any = None, version: str = "1", **table: Any) -> Path:
    entries = {"interlane.version": version, "interlane.tables": json.dumps([TABLES[0] | table])}
    save_file(TENSORS | (tensors or {}), path, entries)
    return path


def test_version_1_as_documented(tmp_path: Path) -> None:
    source = write_version_1(tmp_path / "in.safetensors")
    text = convert(source, tmp_path / "out.ply", "--ply-encoding", "ascii").read_text()
    assert text.endswith("list uchar int corners\nend_header\n1 10 2 7 8\n2 20 0\n3 30 1 9\n")

    again = convert(source, tmp_path / "again.safetensors")
    assert metadata(again)["interlane.version"] == "1"
    [table] = json.loads(metadata(again)["interlane.tables"])
    assert (table["record"], table["layout"]) == ("packed flag:u8 area:u16", "aosoa:2")
    assert np.array_equal(load_file(again)["face.records"], TENSORS["face.records"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": "3"}, "format version 3, and this release reads up to version 2"),
        ({"record": "packed flag:u8 area:>u16"}, "big-endian"),
        ({"version": "one"}, "no format version"),
        ({"count": 10**18}, '"face.records" has 12 bytes'),
        ({"count": -1}, 'whole numbers from 0 up in "count"'),
        ({"layout": "soa"}, "2 groups"),
        ({"record": "flag:u9"}, "record text"),
        ({"groups": ["gone"]}, '"gone" is missing'),
        ({"tensors": {"items": np.zeros(3, "f4")}}, '"items" is f32'),
        ({"tensors": {"starts": np.array([0, 3])}}, "one offset more"),
        ({"tensors": {"starts": np.array([0, 2, 1, 3])}}, "offset 2"),
        ({"tensors": {"starts": np.array([1, 2, 2, 3])}}, "offset 0"),
        ({"tensors": {"starts": np.array([0, 2, 2, 9])}}, "last offset"),
    ],
)
def test_metadata_that_does_not_fit(change: dict[str, Any], cause: str, tmp_path: Path) -> None:
    source = write_version_1(tmp_path / "bad.safetensors", **change)
    message = refusal("info", source)
    assert message.startswith(f"interlane: {source}: ")
    assert cause in message


def test_version_2_as_documented(tmp_path: Path) -> None:
    lists = [{"name": "corners", "type": "i16(unit=mm)[2]", "offsets": "starts", "values": "items"}]
    items = np.arange(6, dtype="i2").reshape(3, 2)
    record = "packed flag:string1 area:u16(unit=m2)"
    source = write_version_1(
        tmp_path / "in.safetensors", {"items": items}, "2", record=record, lists=lists
    )
    again = convert(source, tmp_path / "again.safetensors")
    assert metadata(again)["interlane.version"] == "2"
    [table] = json.loads(metadata(again)["interlane.tables"])
    assert (table["record"], table["lists"][0]["type"]) == (record, "i16(unit=mm)[2]")
    assert np.array_equal(load_file(again)["face.corners.values"], items)


@pytest.mark.parametrize("key", ["npy_header", "npy_headers", "meanings", "numpy"])
def test_damaged_types_are_refused(key: str, tmp_path: Path) -> None:
    entries = metadata(write_version_1(tmp_path / "in.safetensors")) | {f"interlane.{key}": "[1"}
    save_file(TENSORS, tmp_path / "in.safetensors", entries)
    assert "the metadata" in refusal(
        "convert", tmp_path / "in.safetensors", tmp_path / "a.npy", "--fields", "area"
    )


def test_split_arrays_count_against_the_limit_of_a_file(tmp_path: Path) -> None:
    def tables_in(layout: str) -> Path:
        table = {"count": 0, "record": "x:u8[65536]", "layout": layout}
        tables = [table | {"name": name, "groups": [name]} for name in "abc"]
        entries = {"interlane.version": "2", "interlane.tables": json.dumps(tables)}
        save_file({name: np.zeros(0, "u1") for name in "abc"}, tmp_path / "a.safetensors", entries)
        return tmp_path / "a.safetensors"

    assert "131072" in refusal("info", tables_in("aosoa"))
    whole = tables_in("columns")
    assert len(info(whole)["tables"]) == 3
    assert "131072" in refusal("convert", whole, tmp_path / "b.safetensors", "--layout", "soa")
    assert "131072" in refusal("convert", whole, tmp_path / "b.ply")


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ('{"a":', "not valid JSON"),
        ('{"a":1e999}', "too large"),
        ('{"a":{"dtype":"U8","shape":[8],"data_offsets":[0,8]}}', "only 4 bytes follow"),
        ('{"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}}', "take 2 bytes, but 4 follow"),
        ('{"a":{"dtype":"U8","shape":[2],"data_offsets":[2,4]}}', "starts at byte 2"),
        ('{"a":{"dtype":"U8","shape":[3],"data_offsets":[0,4]}}', "3 bytes by its shape"),
        pytest.param('{"a":' + "[" * 8_000_000, "more than", id="deep"),
    ],
)
def test_malformed_headers(header: str, cause: str, tmp_path: Path) -> None:
    content = len(header).to_bytes(8, "little") + header.encode() + b"1234"
    assert cause in refusal("info", write(tmp_path / "bad.safetensors", content))


def test_a_file_from_another_writer(tmp_path: Path) -> None:
    tensors = {"sh": random_records("f4", 6, 15, 3), "on.off": np.arange(6) % 2 == 0}
    source = tmp_path / "in.safetensors"
    save_file(tensors, source, {"author": "100% é"})
    assert "no place for the metadata" in run("convert", source, tmp_path / "out.npy").stderr
    records = np.load(tmp_path / "out.npy")

    middle = convert(source, tmp_path / "m.safetensors", "--layout", "aosoa")
    back = convert(middle, tmp_path / "out.safetensors", "--layout", "columns")
    assert info(back)["metadata"] == {"author": "100% é"}
    for name, tensor in tensors.items():
        for copy in records[name], load_file(back)[name]:
            assert (copy.dtype, copy.shape) == (tensor.dtype, tensor.shape)
            assert copy.tobytes() == tensor.tobytes()


def test_too_many_metadata_keys(tmp_path: Path) -> None:
    save_file({"a": np.zeros(2)}, tmp_path / "in.safetensors", {str(i): "" for i in range(65537)})
    assert "at most 65536 keys" in refusal("info", tmp_path / "in.safetensors")


def write_tensors(path: Path, tensors: dict[str, tuple[str, list[int], bytes]]) -> Path:
    """From each one's dtype, shape and data, since NumPy lacks some dtypes."""
    header, data = {}, b""
    for name, (dtype, shape, content) in tensors.items():
        offsets = [len(data), len(data) + len(content)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += content
    text = json.dumps(header).encode()
    return write(path, len(text).to_bytes(8, "little") + text + data)


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (("F32", [], bytes(4)), '"odd" has no dimensions'),
        (("F32", [0], b""), '"odd" has 0'),
        (("F32", [2, 0], b""), "odd"),
        (("U8", [3], bytes(3)), '"a" has 2 and "odd" has 3'),
        (("F8_E4M3", [2], bytes(2)), "F8_E4M3"),
        (("F4", [2], bytes(1)), "F4"),
        (("U8", [2, 2**24 + 1], 2**25 + 2), "16 MiB"),
    ],
    ids=["scalar", "empty", "empty rows", "other length", "8 bits", "4 bits", "too wide"],
)
def test_a_tensor_that_is_no_field_can_be_left_out(odd: Any, cause: str, tmp_path: Path) -> None:
    odd = (*odd[:2], bytes(odd[2]))  # A large one gives only its size.
    tensors = {"a": ("U8", [2, 2], b"\1\2\3\4"), "odd": odd, "b": ("U8", [2], b"\5\6")}
    source, target = write_tensors(tmp_path / "in.safetensors", tensors), tmp_path / "out.npy"
    described = info(source)
    assert {t["name"]: (t["dtype"], t["shape"]) for t in described["tensors"]} == {
        name: held[:2] for name, held in tensors.items()
    }
    assert described["tables"] == []
    assert cause in described["notes"][0]
    assert re.search(rf"odd +{odd[0]} +{re.escape(str(odd[1]))}", run("info", source).stdout)
    for options in [], ["--fields", "a,odd"]:
        message = refusal("convert", source, target, *options)
        assert cause in message
        assert "--fields" in message
    assert 'no field "c"' in refusal("convert", source, target, "--fields", "c")
    assert np.load(convert(source, target, "--fields", "b,a[1]")).tolist() == [(5, 2), (6, 4)]


def test_a_tensor_that_another_program_added_can_be_left_out(tmp_path: Path) -> None:
    source = write_version_1(tmp_path / "in.safetensors", {"step": np.array(3)})
    assert "step" in [tensor["name"] for tensor in info(source)["tensors"]]
    assert '"step" belongs to no table' in refusal("convert", source, tmp_path / "out.ply")
    areas = np.load(convert(source, tmp_path / "out.npy", "--fields", "area"))
    assert areas["area"].tolist() == [10, 20, 30]
    assert 'would lose its tensor "step"' in refusal("convert", source, source, "--fields", "area")


@pytest.mark.parametrize("layout", ["columns", "soa", "aos", "aosoa:2"])
def test_complex64_is_c64(layout: str, tmp_path: Path) -> None:
    tensors = {"z": random_records("c8", 4, 3), "w": random_records("c8", 4)}
    save_file(tensors, tmp_path / "in.safetensors")
    middle = convert(tmp_path / "in.safetensors", tmp_path / "m.safetensors", "--layout", layout)
    assert {tensor.dtype.str for tensor in load_file(middle).values()} == {"<c8"}
    records = np.load(convert(middle, tmp_path / "out.npy"))
    for name, tensor in tensors.items():
        assert (records[name].dtype, records[name].tobytes()) == (tensor.dtype, tensor.tobytes())


def test_complex64_beside_a_type_that_numpy_lacks(tmp_path: Path) -> None:
    tensors = {"z": ("C64", [1], np.complex64(1 + 2j).tobytes()), "h": ("BF16", [1], bytes(2))}
    source = write_tensors(tmp_path / "in.safetensors", tensors)
    assert np.load(convert(source, tmp_path / "z.npy", "--fields", "z")).tolist() == [(1 + 2j,)]


# A tile of the last width is too large for the buffers, and goes leaf by leaf.
@pytest.mark.parametrize(("width", "count"), [(3, 10), (1000, 700_001), (2_500_001, 2_600_000)])
def test_tiles_follow_the_formula(width: int, count: int, tmp_path: Path) -> None:
    records = random_records([("a", "u1"), ("b", "f8"), ("c", "i2", 3)], count)
    source = save_npy(tmp_path / "in.npy", records)
    middle = convert(source, tmp_path / "m.safetensors", "--layout", f"aosoa:{width}")
    assert load_file(middle)["records"].tobytes() == tiles(records, width)
    other = convert(middle, tmp_path / "o.safetensors", "--layout", "groups:c/a@77")
    assert convert(other, tmp_path / "out.npy").read_bytes() == source.read_bytes()


def test_every_tensor_is_aligned(tmp_path: Path) -> None:
    source = save_npy(tmp_path / "in.npy", random_records("u1,f8,i2,f4", 3))
    content = convert(source, tmp_path / "m.safetensors").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    for name, size in {"f0": 1, "f1": 8, "f2": 2, "f3": 4}.items():
        assert (start + header[name]["data_offsets"][0]) % size == 0
