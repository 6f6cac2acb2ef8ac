import csv
import json
import os
import pty
import subprocess

import numpy as np
import pytest
from program import PROGRAM, ROOT, convert, refusal, run, save_npy

COUNTERS = ROOT.parent / "shared" / "golden" / "h100_counters.tsv"
ABC = ["--record", "a:f32 b:f32 c:f32"]


def explain(*arguments):
    return json.loads(run("explain", "--json", *arguments).stdout)


@pytest.mark.skipif(not COUNTERS.exists(), reason="there are no recorded counters")
def test_equals_the_counters_of_an_h100():
    rows = list(csv.DictReader(COUNTERS.read_text().splitlines(), delimiter="\t"))
    assert rows
    for row in rows:
        counts = explain(*(f"--{key}={row[key]}" for key in ("size", "stride", "offset")))
        assert {key: str(counts[key]) for key in row} == row


def test_a_field_costs_what_its_stride_does():
    in_structs = explain(*ABC, "--layout", "aos", "--field", "b")
    assert (in_structs["global_sectors"], in_structs["shared_passes"]) == (12, 1)
    assert in_structs["used_share"] == pytest.approx(1 / 3, abs=1e-5)
    assert explain(*ABC, "--layout", "soa", "--field", "b")["used_share"] == 1
    whole = explain(*ABC)
    assert (whole["requests"], whole["global_sectors"], whole["distinct_sectors"]) == (3, 36, 12)
    assert explain(*ABC, "--field", "a,c") == explain(*ABC, "--field", "a", "--field", "c")
    assert explain("--record", "all:f32 b:f32")["requests"] == 2
    assert explain("--size", 8)["global_sectors"] == 8


def test_fields_are_a_selection():
    record = ["--record", "x:f32 y:f32 f_0:f32 f_1:f32 m:u8[2][3]"]
    chosen = explain(*record, "--field", "v=(x,y), f_*", "--field", "m[1]")
    assert chosen.pop("fields") == ["v=(x,y)", "f_*", "m[1]"]
    assert chosen.items() < explain(*record, "--field", "x,y,f_0,f_1,m[1]").items()


def test_a_file_gives_its_record_and_layout(tmp_path):
    source = save_npy(tmp_path / "a.npy", np.zeros(5, [("x", "<f8"), ("y", "<f8")]))
    assert explain(source, "--field", "y")["global_sectors"] == 16
    columns = convert(source, tmp_path / "a.safetensors", "--layout", "soa")
    assert explain(columns, "--field", "y")["global_sectors"] == 8


def test_the_map_shows_lanes_waste_and_banks():
    text = run("explain", "--size", 4, "--stride", 64, "--offset", 4).stdout
    assert "32 sectors of 32 bytes, 12.5% used" in text
    assert "16 passes, 15 of them for bank conflicts" in text
    assert "     128  |..22............|                |..33............|                |" in text
    assert "   banks  |  16            |                |  16            |                |" in text
    assert "\x1b" not in text
    assert "|0123456789abcdefghijklmnopqrstuv|" in run("explain", "--size", 1).stdout


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_a_terminal_gets_colours(no_color, coloured):
    ours, theirs = pty.openpty()
    settings = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([PROGRAM, "explain", "--size", "4"], stdout=theirs, env=settings, check=True)
    os.close(theirs)
    shown = b""
    while b"banks" not in shown:
        shown += os.read(ours, 1 << 16)
    os.close(ours)
    assert (b"\x1b[0;30;46m00" in shown) == coloured


def test_names_cannot_drive_the_terminal():
    name = r'"\x1b[2J"'
    for command in (
        ["explain", "--field", name],
        ["advise", "--gpu", "h100", "--count", "1e8", "--kernel", f"read={name},b order=random"],
    ):
        text = run(*command, "--record", f"{name}:f32 a:f64[9] b:f32").stdout
        assert "\x1b" not in text and r"\x1b[2J" in text


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "give --size, or a record"),
        (["--size", 0], "from 1 byte"),
        (["--size", 4, "--stride", -4], "--stride is"),
        (["--size", "4.5"], "whole number"),
        (["--size", 4, "--offset", "1e15"], "2^48"),
        (["--stride", 4], "--size"),
        (["--size", 4, *ABC], "takes no record"),
        ([*ABC, "--field", "bb"], 'did you mean "b"'),
        ([*ABC, "--field", "a b"], 'no field "a b"'),
        ([*ABC, "--field", "a)"], "expected a comma"),
        (["--record", "f:u8[720][1280][3]"], "like f:bytes2764800"),
        ([*ABC, "--field", ""], "empty"),
        ([*ABC, "--layout", "groups:z"], '"z"'),
        ([*ABC, "--html", "scan.ply"], "must end in .html"),
        ([*ABC, "--color", "red"], "auto, always or never"),
        ([*ABC, "--gpu", "h1000"], "must be h100"),
    ],
)
def test_wrong_usage(arguments, cause):
    assert cause in refusal("explain", *arguments, status=2)
