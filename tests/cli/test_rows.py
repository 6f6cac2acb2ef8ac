"""--rows and --append."""

import json

import numpy as np
import pytest
from program import LAYOUTS, convert, info, leaf_bits, random_records, refusal, run, save_npy, write

RECORDS = random_records([("id", "u2"), ("pos", "f4", 3)], 50)
MESH = (
    b"ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\n"
    b"element face 2\nproperty list uchar int corners\nend_header\n1\n2\n3 0 1 0\n1 1\n"
)


@pytest.fixture
def source(tmp_path):
    return save_npy(tmp_path / "a.npy", RECORDS)


@pytest.mark.parametrize(
    "rows", [":", "7:19", ":1e1", "45:", "-10:", ":-3", "-99:99", "9:4", "70:", "-0:", ":-0"]
)
def test_rows_are_counted_as_in_python(rows, source):
    wanted = slice(*(int(float(end)) if end else None for end in rows.split(":")))
    written = np.load(convert(source, source.with_stem("b"), "--rows", rows))
    assert leaf_bits(written) == leaf_bits(RECORDS[wanted])


@pytest.mark.parametrize("rows", ["5", "1:2:3", "a:", "-:", ":1.5", "--1:", ""])
def test_other_rows_are_wrong_usage(rows, source):
    assert "--rows" in refusal("convert", source, source.with_stem("b"), "--rows", rows, status=2)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_and_fields_are_taken_from_the_joined_files(layout, source):
    second = convert(source, source.with_name("b.safetensors"), "--layout", layout)
    third = save_npy(source.with_stem("c"), RECORDS.astype(RECORDS.dtype.newbyteorder(">")))
    options = ["--append", second, "--append", third, "--rows", "45:-42", "--fields", "id"]
    written = np.load(convert(source, source.with_stem("d"), *options))
    assert written["id"].tolist() == np.tile(RECORDS["id"], 3)[45:-42].tolist()


def test_a_file_can_grow_in_place(source):
    size = source.stat().st_size
    report = json.loads(run("convert", source, source, "--append", source, "--json").stdout)
    assert report["input_bytes"] == 2 * size
    assert leaf_bits(np.load(source)) == leaf_bits(np.tile(RECORDS, 2))


def test_plain_arrays_and_raw_bytes_are_joined(tmp_path):
    matrix = np.arange(12, dtype="i2").reshape(4, 3)
    first = save_npy(tmp_path / "a.npy", matrix)
    second = save_npy(tmp_path / "b.npy", np.asfortranarray(matrix[::-1]))
    written = np.load(convert(first, tmp_path / "c.npy", "--append", second, "--rows", "1:"))
    assert written.tolist() == [*matrix[1:].tolist(), *matrix[::-1].tolist()]
    raw = write(tmp_path / "a.bin", b"abcd")
    options = ["--record", "v:u8[2]", "--append", write(tmp_path / "b.bin", b"ef"), "--rows", "1:"]
    assert convert(raw, tmp_path / "c.bin", *options).read_bytes() == b"cdef"


def test_a_joined_matrix_is_as_wide_as_its_widest_part(tmp_path):
    header = b"%%MatrixMarket matrix coordinate real general\n"
    first = write(tmp_path / "a.mtx", header + b"2 2 1\n1 2 5\n")
    second = write(tmp_path / "b.mtx", header + b"1 9 1\n1 3 7\n")
    written = convert(first, tmp_path / "c.mtx", "--append", second)
    assert written.read_bytes() == header + b"3 9 2\n1 2 5\n3 3 7\n"


@pytest.mark.parametrize(("option", "values"), [("--rows", 1), ("--append", 8)])
def test_one_table_must_be_chosen(option, values, tmp_path):
    mesh, target = write(tmp_path / "a.ply", MESH), tmp_path / "b.ply"
    options = [option, "1:" if option == "--rows" else mesh]
    assert "--table" in refusal("convert", mesh, target, *options)
    (table,) = info(convert(mesh, target, *options, "--table", "face"))["tables"]
    assert table["lists"][0]["values"] == values


def test_an_appended_file_loses_no_table(tmp_path):
    first, second = write(tmp_path / "a.ply", MESH), write(tmp_path / "b.ply", MESH)
    options = ["--append", second, "--table", "vertex"]
    assert "would lose its table" in refusal("convert", first, second, *options)
    assert second.read_bytes() == MESH


def test_a_file_that_cannot_follow_is_named(source):
    other, target = save_npy(source.with_stem("other"), np.zeros(3)), source.with_stem("b")
    assert "other.npy: " in refusal("convert", source, target, "--append", other)
    assert "gone.npy: " in refusal("convert", source, target, "--append", source.with_stem("gone"))
    assert not target.exists()
