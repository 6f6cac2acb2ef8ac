"""Each limit is refused within a second of processor time and a gigabyte of address space."""

import json
import resource
import struct
from pathlib import Path

import pytest
from program import refusal, write

HUGE = 10**18
LONG = "n" * 900


def capped() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


def npy(descr: str, shape: str) -> bytes:
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header


def safetensors(header: object) -> bytes:
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text


def ours(**table: object) -> bytes:
    tables = [{"name": "", "count": 1, "layout": "aos", "groups": ["g"]} | table]
    metadata = {"interlane.version": "1", "interlane.tables": json.dumps(tables)}
    tensor = {"dtype": "U8", "shape": [0], "data_offsets": [0, 0]}
    return safetensors({"__metadata__": metadata, "g": tensor})


def ply(encoding: str, rest: str) -> bytes:
    return f"ply\nformat {encoding} 1.0\n{rest}end_header\n".encode()


RECORDS = [
    ("x:u8[16777217]", "16 MiB"),
    ("x:{y:{z:u8[65536]}[65536]}[65536]", "16 MiB"),
    (f"x:u8[{HUGE}][{HUGE}]", "16 MiB"),
    ("x:bytes16777217", "16 MiB"),
    (f"x:u8@{HUGE}", "16 MiB"),
    ("a:{" * 32 + "x:u8" + "}" * 32, "32 deep"),
    ("a:{" * 30_000, "32 deep"),
]

FILES = {
    "binary.ply": (
        lambda: ply("binary_little_endian", f"element v {HUGE}\nproperty float x\n"),
        "declares",
    ),
    "text.ply": (lambda: ply("ascii", f"element v {HUGE}\nproperty float x\n") + b"1\n", "ends"),
    "list.ply": (
        lambda: (
            ply("binary_little_endian", "element f 1\nproperty list uint double x\n") + b"\xff" * 4
        ),
        "ends",
    ),
    "leaves.ply": (
        lambda: ply(
            "ascii", "element v 0\n" + "".join(f"property float p{i}\n" for i in range(65537))
        ),
        "65536",
    ),
    "header.ply": (lambda: ply("ascii", f"comment {LONG}\n" * 19_000), "16 MiB"),
    "count.npy": (lambda: npy("'<f4'", f"({HUGE},)"), "declares"),
    "leaves.npy": (lambda: npy("'<f4'", f"(1, {HUGE})"), "16 MiB"),
    "record.npy": (lambda: npy(f"'|V{HUGE}'", "(1,)"), "16 MiB"),
    "nesting.npy": (lambda: npy("[('a', " * 100_000, "(1,)"), "32 deep"),
    "header.npy": (lambda: b"\x93NUMPY\2\0\xff\xff\xff\x7f{", "16 MiB"),
    "header.safetensors": (lambda: struct.pack("<Q", HUGE) + b"{}", "16 MiB"),
    "nesting.safetensors": (
        lambda: struct.pack("<Q", 10**7) + b'{"a":' + b"[" * (10**7 - 5),
        "values",
    ),
    "tensor.safetensors": (
        lambda: safetensors(
            {"x": {"dtype": "F32", "shape": [HUGE], "data_offsets": [0, 4 * HUGE]}}
        ),
        "bytes",
    ),
    "count.safetensors": (lambda: ours(record="x:f32", count=HUGE), "bytes"),
    "leaves.safetensors": (lambda: ours(record="x:u8[16777217]"), "16 MiB"),
    "arrays.safetensors": (
        lambda: ours(record="a:{" * 24 + "x:u8" + "}[2]" * 24, layout="columns"),
        "bytes",
    ),
    "rows.mtx": (
        lambda: f"%%MatrixMarket matrix coordinate real general\n{HUGE} 1 0\n".encode(),
        "rows",
    ),
    "entries.mtx": (
        lambda: f"%%MatrixMarket matrix coordinate real general\n1 1 {HUGE}\n".encode(),
        "entries",
    ),
    "dense.mtx": (
        lambda: f"%%MatrixMarket matrix array real general\n1 {HUGE}\n".encode(),
        "entries",
    ),
}


@pytest.mark.parametrize(("record", "cause"), RECORDS, ids=range(len(RECORDS)))
def test_a_record_beyond_a_limit(record: str, cause: str, tmp_path: Path) -> None:
    path = write(tmp_path / "a.bin", b"")
    assert cause in refusal("info", path, "--record", record, status=2, preexec_fn=capped)


@pytest.mark.parametrize("name", FILES)
def test_a_file_beyond_a_limit(name: str, tmp_path: Path) -> None:
    content, cause = FILES[name]
    path = write(tmp_path / name, content())
    assert cause in refusal("convert", path, tmp_path / "b.safetensors", preexec_fn=capped)
