"""What every command that takes a file has: --format, and notes."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from program import convert, info, metadata, refusal, run, write
from safetensors.numpy import save_file

# The value is rounded, which gives a note.
ROWS = b"1 0:1700000000123456789\n"


@pytest.mark.parametrize(
    "command",
    [
        "info in.npy",
        "convert in.npy out --output-format libsvm",
        "unpack in.npy out --output-format libsvm",
        "pack in.npy out --output-format safetensors",
        "pack in.npy out.safetensors --sliced-ell --fields indices,values",
        "bench in.npy --from aos --to soa",
        "explain in.npy",
        "advise in.npy --kernel read=label",
    ],
)
def test_each_command_takes_a_format_and_gives_notes(
    command: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    write(Path("in.npy"), ROWS)
    assert "give --format libsvm" in refusal(*command.split())
    result = run(*command.split(), "--format", "LIBSVM", "--json")
    note = next(note for note in json.loads(result.stdout)["notes"] if note.startswith("in.npy: "))
    assert f"interlane: note: {note}\n" in result.stderr


def test_the_content_decides_where_the_ending_does_not(tmp_path: Path) -> None:
    source = write(tmp_path / "heart_scale", b"1 0:2\n")
    assert info(source)["format"] == "libsvm"
    assert convert(source, tmp_path / "a.svm", "--index-base", "1").read_bytes() == b"1 1:2\n"
    assert "--output-format" in refusal("convert", source, tmp_path / "a.txt", status=2)
    assert "--format" in refusal("info", write(tmp_path / "unknown", b"\1\2"), status=2)
    assert "--record" in refusal("info", source, "--format", "raw", status=2)
    assert "cannot open it" in refusal("info", tmp_path / "missing")


DATES = np.array([["2020-01-01", "2021-02-03"]], "M8[D]")


@pytest.fixture
def tables(tmp_path: Path) -> Path:
    """In version 1: a table of lists beside one of dates, each with a unit in its metadata."""
    lists = [{"name": "l", "type": "u8", "offsets": "offsets", "values": "values"}]
    dates: dict[str, Any] = {"record": "at:bytes8[2]", "layout": "columns", "groups": ["at"]}
    header = {"descr": [("at", "<M8[D]", (2,))], "fortran_order": False, "shape": (0,)}
    entries = {
        "interlane.version": "1",
        "interlane.tables": json.dumps(
            [{"name": "a", "count": 1, "lists": lists}, {"name": "b", "count": 1, **dates}]
        ),
        "interlane.npy_headers": json.dumps({"b": {"record": repr(header)}}),
        "interlane.table/a/unit": "m",
        "interlane.table/b/unit": "mm",
        "interlane.table/b/interlane.meanings": json.dumps({"at": {"timezone": "UTC"}}),
    }
    tensors = {"offsets": np.array([0, 1]), "values": np.ones(1, "u1"), "at": DATES.view("u1")}
    save_file(tensors, tmp_path / "in.safetensors", entries)
    return tmp_path / "in.safetensors"


@pytest.mark.parametrize("first", ["", "pack", "convert --table b --layout soa"])
def test_one_of_several_tables_keeps_its_dates(tables: Path, first: str) -> None:
    if first:
        run(*first.split(), tables, tables.with_stem("middle"))
        tables = tables.with_stem("middle")
    target = tables.with_suffix(".npy")
    for option, name, expected in [
        ("--table=b", "at", DATES),
        ("--fields=b.at", "at", DATES),
        ("--fields=at[1]", "at[1]", DATES[:, 1]),
    ]:
        notes = run("convert", tables, target, option).stderr
        assert 'the metadata "unit"\n' in notes
        assert f'the time zone "UTC" of field "{name}"' in notes
        assert np.load(target)[name].dtype == DATES.dtype
        assert np.array_equal(np.load(target)[name], expected)


@pytest.mark.parametrize("command", ["convert", "pack", "pack --sliced-ell"])
def test_a_lone_tables_metadata_becomes_the_files(tables: Path, command: str) -> None:
    run(*command.split(), tables, tables.with_stem("out"), "--table", "a")
    kept = metadata(tables.with_stem("out"))
    assert {key: value for key, value in kept.items() if "unit" in key} == {"unit": "m"}
