"""What bench times and prints. How fast anything is does not matter here."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from program import random_records, refusal, run, save_npy, write

SUITE = {"abc": 12, "xyzrgb": 15, "particle": 28, "mixed": 32}
SUITE |= {"lidar": 34, "pair6": 48, "wide16": 64, "splat": 248}
ONE_WAY = ["--from", "aos", "--to", "soa"]


def bench(*arguments: object) -> Any:
    return json.loads(run("bench", "--json", *arguments).stdout)


def test_the_suite_has_every_cell_and_sums_them_up() -> None:
    report = bench("--size", "20kB")
    cells = report["cells"]
    assert len({(cell["record"], cell["from"], cell["to"]) for cell in cells}) == 5 * len(SUITE)
    for cell in cells:
        assert cell["bytes"] == cell["count"] * SUITE[cell["record"]]
        assert cell["count"] % 32 != 0
        assert abs(cell["bytes"] - 20_000) <= SUITE[cell["record"]]
        for name in ("interlane", "plain loop"):
            expected = cell["seconds"][report["baseline"]] / cell["seconds"][name]
            assert cell["fraction"][name] == pytest.approx(expected, rel=1e-4)
    ours = [cell["fraction"]["interlane"] for cell in cells]
    mean = math.exp(np.mean(np.log(ours)))
    assert report["geometric_mean"]["interlane"] == pytest.approx(mean, rel=1e-4)
    assert report["worst"]["interlane"] == min(ours)


def test_another_record_has_no_plain_loop() -> None:
    arguments = ["--record", "a:u8 b:f64", "--count", 100, "--from", "aosoa:7", "--to", "columns"]
    report = bench(*arguments, "--simd", "scalar")
    (cell,) = report["cells"]
    # 15 tiles of 64 bytes, and columns of 128 and 800. Neither side has the structs' padding.
    assert (cell["from"], cell["to"], cell["bytes"]) == ("aosoa:7", "columns", (960 + 928) // 2)
    assert cell["seconds"]["plain loop"] is None
    assert report["worst"]["plain loop"] is None
    assert "scalar, 1 thread" in report["hardware"]
    row = run("bench", *arguments).stdout.splitlines()[4].split()
    assert row[:6] == ["a:u8", "b:f64", "aosoa:7", "columns", "944", "bytes"]
    assert row[-1] == "-"


def test_frames_go_between_the_layouts_that_keep_them_whole() -> None:
    arguments = ["--record", "frame:u8[720][1280][3] t:f64", "--count", 3]
    assert [(cell["from"], cell["to"], cell["bytes"]) for cell in bench(*arguments)["cells"]] == [
        ("aos", "columns", 3 * 2_764_808),
        ("columns", "aos", 3 * 2_764_808),
    ]
    assert "columns keeps each array whole" in refusal("bench", *arguments, *ONE_WAY)


def test_a_file_gives_its_record_and_count(tmp_path: Path) -> None:
    path = save_npy(tmp_path / "a.npy", random_records([("x", "f4"), ("n", "u2")], 77))
    assert [(cell["count"], cell["bytes"]) for cell in bench(path, *ONE_WAY)["cells"]] == [
        (77, 462)
    ]
    assert bench(path, "--count", 5, *ONE_WAY)["cells"][0]["bytes"] == 30
    raw = write(tmp_path / "a.bin", bytes(40))
    assert bench(raw, "--record", "x:f64", *ONE_WAY)["cells"][0]["count"] == 5


def test_numbers_are_decimal_and_sizes_may_have_fractions() -> None:
    assert bench("--record", "abc", "--count", "010", *ONE_WAY)["cells"][0]["count"] == 10
    assert bench("--record", "b:u8", "--size", "1.5MB", *ONE_WAY)["cells"][0]["count"] == 1_500_001


def test_a_count_may_have_an_exponent_and_json_has_the_whole_record() -> None:
    record = "position:f32[3] velocity:f32[3]"
    (cell,) = bench("--record", record, "--count", "1e2", *ONE_WAY)["cells"]
    assert (cell["record"], cell["count"]) == (record, 100)


def test_a_file_without_records_is_refused(tmp_path: Path) -> None:
    path = save_npy(tmp_path / "a.npy", np.zeros(0, [("x", "f4")]))
    assert "no table has records" in refusal("bench", path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--simd", "mmx"], "choose from"),
        (["--record", "x:f33"], "f33"),
        (["--record", "abcd"], "xyzrgb"),
        (["--transfer", "--device", "cpu"], "--device"),
        (["--size", "3 parsecs"], "--size"),
        (["--size", "1,5MB"], "a point before decimals"),
        (["--from", "aos"], "--to"),
        (["--from", "aos", "--to", "tiles"], "tiles"),
        (["--size", "0"], "--size"),
        (["--size", "1MB", "--count", "5"], "--count"),
    ],
)
def test_wrong_usage(arguments: list[str], cause: str) -> None:
    assert cause in refusal("bench", *arguments, status=2)


def test_a_seed_generates_its_own_records_each_time() -> None:
    def sizes(seed: int) -> dict[str, int]:
        cells = bench("--seed", seed, "--count", 33, *ONE_WAY)["cells"]
        return {cell["record"]: cell["bytes"] // 33 for cell in cells}

    first = sizes(1)
    assert len(first) == 12 and first == sizes(1) != sizes(2)
    assert 5 <= min(first.values()) <= 16 and max(first.values()) >= 600
    assert {text.startswith("packed") for text in first} == {False, True}
    assert "--seed" in refusal("bench", "--seed", 1, "--record", "abc", status=2)
