from pathlib import Path
from typing import Any

import numpy as np
import pytest
from program import (
    LAYOUTS,
    convert,
    info,
    leaf_bits,
    leaves,
    random_records,
    refusal,
    run,
    save_npy,
    write,
)
from safetensors.numpy import load_file

pytestmark = pytest.mark.filterwarnings("ignore:Stored array in format")

NESTED = [("id", ">u2"), ("pos", [("x", "f4"), ("y", ">f4")], (2,)), ("m", "f8", (2, 3))]
DTYPES: dict[str, Any] = {
    "aligned pair": np.dtype([("a", "u2"), ("b", "u4")], align=True),
    "aligned triple": np.dtype([("a", "u1"), ("b", "i4"), ("c", "u1")], align=True),
    "nested": np.dtype(NESTED),
    "nested and aligned": np.dtype(NESTED, align=True),
    "holes": {"names": ["a", "b"], "formats": ["f4", "i2"], "offsets": [3, 11], "itemsize": 27},
    "opaque": [("s", "S3"), ("u", ">U2"), ("t", "M8[ns]"), ("d", ">m8[3s]"), ("c", ">c8")],
    "rare": [("v", "V3"), ("h", "f2"), ("b", "?"), ("g", np.longdouble), ("q", "u8")],
    "names": [("it's", "u1"), ('a "b"\\\n', "u1"), ("é", "u1"), ("__metadata__", "u1")],
    "beyond latin-1": [("温度", "f4"), ("packed", "u1")],
    "titles": [(("Mass in kg", "m"), "f4"), ("n", [(("Inner", "i"), "u1")])],
}


def npy_bytes(dictionary: str, body: bytes = b"", version: int = 1) -> bytes:
    length = len(dictionary).to_bytes(2 if version == 1 else 4, "little")
    return b"\x93NUMPY" + bytes([version, 0]) + length + dictionary.encode() + body


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES.values(), ids=list(DTYPES))
def test_a_dtype_survives_safetensors(dtype: Any, layout: str, tmp_path: Path) -> None:
    records = random_records(dtype, 45)
    source = save_npy(tmp_path / "in.npy", records)
    middle = convert(source, tmp_path / "m.safetensors", "--layout", layout)
    assert load_file(middle)
    back = np.load(convert(middle, tmp_path / "out.npy"))
    assert back.dtype == np.load(source).dtype
    assert leaf_bits(back) == leaf_bits(records)


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=list(DTYPES))
def test_soa_has_a_little_endian_tensor_for_each_leaf(dtype: Any, tmp_path: Path) -> None:
    records = random_records(dtype, 9)
    source = save_npy(tmp_path / "in.npy", records)
    tensors = load_file(convert(source, tmp_path / "m.safetensors", "--layout", "soa"))
    for name, column in leaves(records).items():
        tensor = tensors.pop("__metadata___" if name == "__metadata__" else name)
        assert tensor.tobytes() == column.tobytes()
        if column.dtype.kind in "iufcb" and column.itemsize <= 8:
            assert (tensor.dtype, tensor.shape) == (column.dtype, (9,))
        else:
            assert (tensor.dtype, tensor.shape) == (np.dtype("u1"), (9, column.itemsize))
    assert not tensors


def test_columns_have_the_shapes_of_their_fields(tmp_path: Path) -> None:
    source = save_npy(tmp_path / "in.npy", random_records([*NESTED, ("k", "u1,f4")], 5))
    tensors = load_file(convert(source, tmp_path / "m.safetensors"))
    assert {name: (tensor.dtype.str, tensor.shape) for name, tensor in tensors.items()} == {
        "id": ("<u2", (5,)),
        "pos": ("<f4", (5, 2, 2)),
        "m": ("<f8", (5, 2, 3)),
        "k": ("|u1", (5, 8)),
    }


def test_padding_is_no_field_and_is_written_as_zero(tmp_path: Path) -> None:
    records = random_records(DTYPES["aligned triple"], 100)
    source = save_npy(tmp_path / "in.npy", records)
    assert info(source)["tables"][0]["record"] == "a:u8 b:i32 c:u8"
    clean = np.zeros(100, records.dtype)
    for name in "abc":
        clean[name] = records[name]
    expected = save_npy(tmp_path / "clean.npy", clean).read_bytes()
    assert convert(source, tmp_path / "out.npy").read_bytes() == expected


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(), (0,), (5,), (0, 3), (5, 1), (70_000, 17), (4, 3, 2, 5)])
@pytest.mark.parametrize("dtype", ["f4", ">i2", "U2", [("a", ">u2"), ("b", "u1", 3)]], ids=str)
def test_arrays_of_any_shape(dtype: Any, shape: Any, order: Any, tmp_path: Path) -> None:
    array = random_records(dtype, *shape)
    source = save_npy(tmp_path / "in.npy", array.copy(order))
    middle = convert(source, tmp_path / "m.safetensors", "--layout", "soa")
    expected = save_npy(tmp_path / "c.npy", array).read_bytes()
    assert convert(middle, tmp_path / "out.npy").read_bytes() == expected


def test_one_record_that_is_wider_than_a_page(tmp_path: Path) -> None:
    record = random_records([("f", "f4", 1353)], 1)
    source = save_npy(tmp_path / "in.npy", record)
    tensors = load_file(convert(source, tmp_path / "m.safetensors", "--layout", "soa"))
    assert {name: tensor.tobytes() for name, tensor in tensors.items()} == leaf_bits(record)


def test_the_record_says_what_the_dtype_does(tmp_path: Path) -> None:
    source = save_npy(tmp_path / "in.npy", random_records(DTYPES["opaque"], 1))
    assert info(source)["tables"][0]["record"] == (
        "packed s:string3 u:unicode2 t:datetime(unit=ns) d:duration(unit=3s) c:complex64"
    )


def test_the_long_double_of_32_bit_machines_is_read_as_bytes(tmp_path: Path) -> None:
    text = "{'descr': '<f12', 'fortran_order': False, 'shape': (1,)}"
    source = write(tmp_path / "in.npy", npy_bytes(text, bytes(range(12))))
    assert '"float96"' in run("convert", source, tmp_path / "out.npy").stderr
    assert np.load(tmp_path / "out.npy").tobytes() == bytes(range(12))


@pytest.mark.parametrize("layout", ["aos", "columns"])
@pytest.mark.parametrize("dtype", [">u2", "u1,u1"])
def test_rows_beyond_the_limit_on_leaves(dtype: str, layout: str, tmp_path: Path) -> None:
    array = random_records(dtype, 3, 300, 300)
    source = save_npy(tmp_path / "in.npy", array)
    middle = convert(source, tmp_path / "m.safetensors", "--layout", layout)
    assert convert(middle, tmp_path / "out.npy").read_bytes() == source.read_bytes()
    assert "ascontiguousarray" in refusal("info", save_npy(source, np.asfortranarray(array)))


def test_leaves_of_a_plain_array_can_be_chosen(tmp_path: Path) -> None:
    array = np.arange(12, dtype="f4").reshape(4, 3)
    source = save_npy(tmp_path / "in.npy", array)
    target = convert(source, tmp_path / "m.safetensors", "--fields", "value[2],value[0]")
    assert {name: tensor.tolist() for name, tensor in load_file(target).items()} == {
        "value[2]": [2, 5, 8, 11],
        "value[0]": [0, 3, 6, 9],
    }


def test_a_header_too_long_for_version_1(tmp_path: Path) -> None:
    source = save_npy(
        tmp_path / "in.npy", random_records([(f"f{i}", "f4") for i in range(5000)], 3)
    )
    assert source.read_bytes()[6] == 2
    middle = convert(source, tmp_path / "m.safetensors", "--layout", "soa")
    assert convert(middle, tmp_path / "out.npy").read_bytes() == source.read_bytes()


def test_names_that_would_become_one_are_refused(tmp_path: Path) -> None:
    header = b"ply\nformat ascii 1.0\nelement vertex 0\nproperty int \xe9\nproperty int \xc3\xa9\n"
    source = write(tmp_path / "latin1.ply", header + b"end_header\n")
    assert "é" in refusal("convert", source, tmp_path / "out.npy")
    assert not (tmp_path / "out.npy").exists()


def test_a_header_from_python_2(tmp_path: Path) -> None:
    text = "{'shape':(2L,),\"fortran_order\":False,'descr':[(u'a','<u1',2L)]}\n"
    source = write(tmp_path / "in.npy", npy_bytes(text, b"\1\2\3\4"))
    assert np.load(convert(source, tmp_path / "out.npy"))["a"].tolist() == [[1, 2], [3, 4]]


def test_raw_bytes_in_and_out(tmp_path: Path) -> None:
    source = write(tmp_path / "dump.dat", bytes(range(16)))
    swapped = convert(source, tmp_path / "a.npy", "--record", "b:u16@6 a:u8@0")
    assert np.load(swapped).tolist() == [(0x0706, 0), (0x0F0E, 8)]
    target = convert(source, tmp_path / "b.raw", "--record", "a:u8 b:u32")
    assert target.read_bytes() == bytes([0, 0, 0, 0, 4, 5, 6, 7, 8, 0, 0, 0, 12, 13, 14, 15])
    assert "5 records of 3 bytes and 1 left over" in refusal("info", source, "--record", "a:u8[3]")
    assert "bf16" in refusal("convert", source, tmp_path / "c.npy", "--record", "a:bf16")


@pytest.mark.parametrize(
    ("descr", "shape", "cause"),
    [
        ("'|O'", "(1,)", "Python objects"),
        ("[('a', '<f4'), ('b', [('c', '|O')])]", "(1,)", "Python objects"),
        ("'<x4'", "(1,)", 'the type "<x4" is unknown'),
        ("'<f4'", "(1000000000000000000,)", "but only 4 bytes follow the header"),
        ("'<f2'", "(1,)", "does it hold several?"),
        ("'<f4'", "(-1,)", "expected a whole number"),
        ("'<f4'", "(1, 0)", "length 0"),
        ("'<f4'", "(1, 4194305)", "16 MiB"),
        ("'<M8[fortnights]'", "(1,)", 'the type "<M8[fortnights]" is unknown'),
        ("[('a', '|u1', (4294967296, 4294967296))]", "(1,)", "16 MiB"),
        ("[('', '|V8', (4294967296, 4294967296))]", "(1,)", "16 MiB"),
        ("'|S99999999999'", "(1,)", "16 MiB"),
        ("[('a', '<i2'), ('a', '<i2')]", "(1,)", "appears twice"),
        pytest.param("[('a', " * 5000, "(1,)", "32 deep", id="deep"),
    ],
)
def test_malformed_headers(descr: str, shape: str, cause: str, tmp_path: Path) -> None:
    text = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"
    source = write(tmp_path / "bad.npy", npy_bytes(text, b"1234"))
    message = refusal("info", source)
    assert message.startswith(f"interlane: {source}: ")
    assert cause in message


def test_a_later_version(tmp_path: Path) -> None:
    assert "version 4" in refusal("info", write(tmp_path / "a.npy", npy_bytes("{}", version=4)))


def test_a_member_of_a_grid_of_structs_asks_for_flattening(tmp_path: Path) -> None:
    grid = save_npy(tmp_path / "in.npy", np.zeros((4, 8), [("x", "f4"), ("y", "f4")]))
    assert "flatten the array" in refusal("convert", grid, tmp_path / "a.ply", "--fields", "x")
