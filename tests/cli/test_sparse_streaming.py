"""LIBSVM and Matrix Market pass through `info` and `convert` in bounded memory."""

import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from program import PROGRAM, attempt, convert, info, refusal, run, write
from safetensors.numpy import load_file
from sparse import notes

BANNER = b"%%MatrixMarket matrix coordinate real general\n"
ROWS, WIDTH = 40_000, 100


def capped() -> None:
    """Less than the 48 MB that the entries of these files take as arrays."""
    resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))


def convert_capped(source: Path, target: Path, *options: object) -> Path:
    result = attempt("convert", source, target, "--threads", 1, *options, preexec_fn=capped)
    assert result.returncode == 0, result.stderr
    return target


def test_large_files_stream_in_both_directions(tmp_path: Path) -> None:
    text = ("0" + "".join(f" {j}:{j % 7}" for j in range(WIDTH)) + "\n").encode() * ROWS
    source = write(tmp_path / "a.libsvm", text)
    matrix = convert_capped(source, tmp_path / "a.mtx", "--fields", "indices,values")
    with matrix.open("rb") as file:
        assert file.read(200).startswith(BANNER + b"40000 100 4000000\n1 1 0\n1 2 1\n")
    arrays = convert_capped(matrix, tmp_path / "a.safetensors")
    assert convert_capped(arrays, tmp_path / "b.libsvm").read_bytes() == text
    whole = attempt("pack", source, tmp_path / "b.safetensors", "--threads", 1, preexec_fn=capped)
    assert "memory" in whole.stderr


def test_millions_of_empty_rows_are_read(tmp_path: Path) -> None:
    source = write(tmp_path / "a.mtx", BANNER + b"20000000 3 1\n19999999 2 5\n")
    assert '"count": 20000000' in attempt("info", source, "--json", preexec_fn=capped).stdout
    assert convert_capped(source, tmp_path / "b.mtx").read_bytes() == source.read_bytes()


def test_what_only_the_last_row_has_shapes_the_whole_table(tmp_path: Path) -> None:
    text = b"1 qid:1 1:1".ljust(999) + b"\n"
    text = text * 5000 + b"# last\n1,2:3 4294967296:1 # why\n"
    source = write(tmp_path / "a.libsvm", text)
    lists = [item["name"] for item in info(source)["tables"][0]["lists"]]
    assert lists == ["indices", "values", "labels", "weight", "qid", "comment"]
    assert convert(source, tmp_path / "b.libsvm").read_bytes().split() == text.split()
    assert (
        "moved to the header"
        in notes(run("convert", source, tmp_path / "a.mtx", "--fields", "indices"))[-1]
    )


@pytest.mark.parametrize("order", ["by rows", "but for the last", "symmetric", "both halves"])
def test_streamed_rows_equal_sorted_entries(order: str, tmp_path: Path) -> None:
    """One row is longer than a step of the parser, and two stretches are empty."""
    rows = np.repeat([2, 3, 4, 9, 600_000], [50_000, 900_000, 1, 60_000, 50_000])
    if order == "but for the last":
        rows[-1] = 2
    columns, values = np.ones_like(rows), np.arange(len(rows)) % 10
    if order == "both halves":
        rows[-1], columns[-1] = 5, 6
    symmetry = "symmetric" if order in ("symmetric", "both halves") else "general"
    lines = map("{} {} {}\n".format, rows.tolist(), columns.tolist(), values.tolist())
    head = f"%%MatrixMarket matrix coordinate integer {symmetry}\n700000 700000 {len(rows)}\n"
    source = write(tmp_path / "a.mtx", (head + "".join(lines)).encode())
    if symmetry == "symmetric":
        rows, columns = np.c_[rows, columns].ravel(), np.c_[columns, rows].ravel()
        values = values.repeat(2)

    tensors = load_file(convert(source, tmp_path / "a.safetensors", "--threads", 3))
    by_rows = np.argsort(rows, kind="stable")
    assert np.array_equal(tensors["indices.offsets"], np.bincount(rows, minlength=700_001).cumsum())
    assert np.array_equal(tensors["indices.values"], columns[by_rows] - 1)
    assert np.array_equal(tensors["values.values"], values[by_rows])
    if order == "by rows":
        write(source, source.read_bytes()[:-11])
        assert "but the file has 1060000" in refusal("info", source)


def test_a_matrix_may_end_with_its_sizes(tmp_path: Path) -> None:
    source = write(tmp_path / "a.mtx", BANNER + b"3 3 0")
    assert convert(source, tmp_path / "b.mtx").read_bytes() == BANNER + b"3 3 0\n"


def test_rows_that_change_through_a_memory_map_give_no_damaged_file(tmp_path: Path) -> None:
    """Writes to pages that are already dirty leave the file's times as they are."""
    line = b"1 1:1 2:2 #c\n"
    source = write(tmp_path / "a.libsvm", line * 300_000)
    target = tmp_path / "a.mtx"
    before_second_pair = np.memmap(source, np.uint8, "r+")[5 :: len(line)]
    before_second_pair[:] = ord(" ")
    command = [PROGRAM, "convert", source, target, "--fields", "indices"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as child:
        while child.poll() is None:
            before_second_pair ^= ord(" ") ^ ord("#")
        assert child.stderr is not None
        if child.returncode != 0:
            assert b"changed while it was being read" in child.stderr.read()
            return
    _, sizes, *entries = target.read_bytes().splitlines()
    assert int(sizes.split()[2]) == len(entries)
