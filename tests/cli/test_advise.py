import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from program import PROGRAM, ROOT, attempt, convert, refusal, run, save_npy, skip_without_gpu, write

PATTERNS = ROOT.parent / "shared" / "golden" / "h100_patterns.tsv"
SIX = ["--record", "f:f64[6]", "--count", "2e7", "--kernel", "write=all"]
MODEL = {
    "format": "interlane gpu model",
    "version": 1,
    "name": "a slow card",
    "multiprocessors": 40,
    "resident_threads": 40960,
    "l2_bytes": 4194304,
    "launch_us": 5,
    "thread_ps": 7,
    "l1_pass_ps": 17,
    "l2_tag_ps": 9,
    "l2_load_ps": 22,
    "l2_store_ps": 18,
    "l2_line_ps": 31,
    "contended_store_ps": 60,
    "dram_byte_ps": 4,
    "scattered_read_ps": 190,
    "scattered_update_ps": 420,
    "scattered_write_ps": 150,
    "stalled_store_ps": 400,
}


@pytest.fixture(autouse=True)
def settings_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    return tmp_path / "interlane"


def advise(*arguments):
    return json.loads(run("advise", "--json", *arguments).stdout)


def times(advice, key="predicted_us"):
    return {entry["layout"]: entry[key] for entry in advice["layouts"]}


def test_text_and_json_say_the_same():
    advice = advise(*SIX, "--type", "geo::Pair")
    assert advice["best"] == "soa" == advice["layouts"][0]["layout"]
    assert list(times(advice).values()) == sorted(times(advice).values())
    assert advice["layouts"][0]["cpp_type"] == "il::device_vector<geo::Pair, il::soa>"
    assert times(advice, "break_even_calls") == {"soa": 1, "aosoa:32": 1, "aos": None}
    text = run("advise", *SIX, "--type", "geo::Pair").stdout
    assert "20,000,000 records of 48 bytes" in text
    for entry in advice["layouts"]:
        assert entry["reason"] in text and entry["cpp_type"] in text
    assert all(note in text for note in advice["notes"])


def test_staying_with_aos_is_beside_the_layouts(tmp_path):
    arguments = [*SIX, "--kernel", "read=all"]
    advice = advise(*arguments, "--html", tmp_path / "a.html")
    through = advice["through_update"]
    assert (through["calls"], through["ties_with_best"]) == (["generate", None], True)
    assert through["predicted_us"] < times(advice)["aos"] / 2
    for text in run("advise", *arguments).stdout, (tmp_path / "a.html").read_text():
        assert "aos, through generate" in text and through["reason"] in text
        assert "il::generate for kernel 1" in text
    assert advise(*SIX[:-1], "write=all order=random")["through_update"] is None


@pytest.mark.skipif(not PATTERNS.exists(), reason="there are no recorded timings")
def test_agrees_with_timings_of_hand_written_kernels():
    ratios_right = []
    for row in csv.DictReader(PATTERNS.read_text().splitlines(), delimiter="\t"):
        names = ",".join(f"f[{i}]" for i in range(int(row["touched"])))
        uses = ["read", "write"] if row["op"] == "update" else [row["op"]]
        kernel = " ".join(f"{use}={names}" for use in uses) + f" order={row['order']}"
        record = f"f:{row['type']}[{row['fields']}]"
        advice = advise("--record", record, "--count", row["records"], "--kernel", kernel)
        measured = {at: float(row[at.replace(":", "") + "_us"]) for at in times(advice)}
        assert measured[advice["best"]] <= 1.1 * min(measured.values()), row
        error = times(advice)["aos"] / times(advice)["soa"] * measured["soa"] / measured["aos"]
        ratios_right.append(1 / 1.5 <= error <= 1.5)
    assert np.mean(ratios_right) >= 0.85


def test_meets_its_targets_on_the_recorded_study():
    script = [sys.executable, ROOT / "scripts" / "advice_study.py", "score"]
    assert subprocess.run(script, env=os.environ | {"INTERLANE": str(PROGRAM)}).returncode == 0


def test_a_file_gives_record_count_and_layout(tmp_path):
    source = save_npy(tmp_path / "a.npy", np.zeros(1234, [("x", "<f4"), ("n", "<u2")]))
    tiles = convert(source, tmp_path / "a.safetensors", "--layout", "aosoa:5")
    advice = advise(tiles, "--kernel", "read=x")
    assert (advice["count"], advice["launch_bound"]) == (1234, True)
    assert "aosoa:5" in times(advice)
    assert advise(tiles, "--kernel", "read=x", "--count", "1e9")["count"] == 10**9
    assert 'did you mean "n"' in refusal("advise", tiles, "--kernel", "read=nn", status=1)
    raw = write(tmp_path / "a.bin", bytes(80))
    assert advise(raw, "--record", "x:f64", "--kernel", "read=x")["count"] == 10


def test_the_largest_table_is_taken_unless_another_is_named(tmp_path):
    tables = [("camera", 1, "float f"), ("vertex", 2, "float x"), ("face", 0, "list uchar int v")]
    header = "".join(f"element {name} {count}\nproperty {text}\n" for name, count, text in tables)
    mesh = write(
        tmp_path / "a.ply", f"ply\nformat ascii 1.0\n{header}end_header\n1\n2\n3\n".encode()
    )
    assert advise(mesh, "--kernel", "read=all")["record"] == "x:f32"
    assert advise(mesh, "--kernel", "read=all", "--table", "camera")["record"] == "f:f32"
    assert "no fields of fixed size" in refusal("advise", mesh, "--table", "face")
    assert '"vertex"' in refusal("advise", mesh, "--table", "vertices")


def test_a_saved_calibration_is_used_unless_a_gpu_is_named(settings_folder, tmp_path):
    on_h100 = advise(*SIX)
    named = write(tmp_path / "slow.json", json.dumps(MODEL).encode())
    slow = advise(*SIX, "--gpu", named)
    assert slow["gpu"] == "a slow card"
    assert times(slow)["soa"] == pytest.approx(2e7 * 48 * 4e-6, rel=0.05)
    settings_folder.mkdir()
    named.rename(settings_folder / "gpu.json")
    assert advise(*SIX) == slow
    assert advise(*SIX, "--gpu", "h100") == on_h100


def test_a_calibration_as_people_save_it(tmp_path):
    clean = json.dumps(MODEL, indent="\t")
    path = write(tmp_path / "carte à moi.JSON", clean.encode())
    expected = advise(*SIX, "--gpu", path)
    text = clean.replace("\n", " \r\n\r\n").replace("40960", "4.096E+4")
    assert advise(*SIX, "--gpu", write(path, text.encode("utf-8-sig"))) == expected
    assert "UTF-16" in refusal("advise", *SIX, "--gpu", write(path, text.encode("utf-16")))
    message = refusal(
        "advise", *SIX, "--gpu", write(path, clean.replace(": 5,", ": 5,5,").encode())
    )
    assert "line 8 (" in message and "5,5," in message


def test_times_are_said_to_be_for_a_round_if_it_is_weighted():
    assert "round" not in run("advise", *SIX).stdout
    text = run("advise", *SIX, "--kernel", "read=all weight=0.25").stdout
    assert "Times are for one round, which by the weights is 1.25 calls." in text


@pytest.mark.parametrize(
    "content, cause",
    [
        ("", "damaged"),
        ("[" * 16000, "damaged"),
        ("[" * 8000 + "]" * 8000, "damaged"),
        (json.dumps(MODEL)[:-20], "damaged"),
        (json.dumps(MODEL | {"format": 3}), "no GPU model"),
        (json.dumps(MODEL | {"version": 2}), "only version 1"),
        (json.dumps(MODEL | {"name": None}), '"name"'),
        (json.dumps(MODEL | {"l2_bytes": 0}), '"l2_bytes"'),
        (json.dumps(MODEL | {"thread_ps": "7"}), '"thread_ps"'),
        (json.dumps(MODEL | {"launch_us": 1e300}), '"launch_us"'),
        (json.dumps(MODEL).replace("40960", "1e999"), "too large"),
    ],
    ids=range(11),
)
def test_a_damaged_calibration_is_refused(settings_folder, content, cause):
    settings_folder.mkdir()
    path = write(settings_folder / "gpu.json", content.encode())
    message = refusal("advise", *SIX)
    assert cause in message and str(path) in message


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "give the record"),
        (SIX[:4], "describe a kernel"),
        (SIX[:2] + SIX[4:], "--count"),
        ([*SIX[:2], *SIX[4:], "--count", 0], "at least 1"),
        ([*SIX[:2], *SIX[4:], "--count", "many"], "whole number"),
        (["--record", "f:f64[999]", *SIX[4:], "--count", "9e15"], "2^63"),
        ([*SIX, "--kernel", "read=g"], 'did you mean "f"'),
        ([*SIX, "--kernel", "read=f order=backwards"], "linear or random"),
        ([*SIX, "--type", "int x"], "no name of a C++ type"),
        ([*SIX, "--layout", "rows"], "expected aos"),
        ([*SIX, "--save", "a.json"], "--calibrate"),
        ([*SIX, "--calibrate", "--gpu", "h100"], "excludes"),
        (["--header", "a.hpp"], "--type"),
    ],
)
def test_wrong_usage(arguments, cause):
    assert cause in refusal("advise", *arguments, status=2)


def test_without_a_gpu_nothing_is_measured_or_saved(settings_folder):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert "CUDA" in refusal("advise", *SIX, "--measure", env=hidden)
    assert "CUDA" in refusal("advise", "--calibrate", env=hidden)
    assert not settings_folder.exists()


def test_calibrating_and_measuring_on_the_gpu(settings_folder, tmp_path):
    probe = attempt("advise", "--record=x:u8", "--count=1", "--kernel=read=x", "--measure")
    skip_without_gpu(probe.stderr)
    saved = advise("--calibrate")
    assert saved["model"] == json.loads((settings_folder / "gpu.json").read_text())
    assert saved["model"].keys() == MODEL.keys()
    advice = advise(*SIX, "--measure", "--html", tmp_path / "a.html")
    assert advice["gpu"] == advice["measured_on"] == saved["model"]["name"]
    assert all(time > 0 for time in times(advice, "measured_us").values())
    assert (tmp_path / "a.html").read_text().count('<rect class="measured"') == len(times(advice))


def test_the_hint_for_a_nested_field_is_its_path():
    record = ["--record", "pos:{x:f32 y:f32} id:u32", "--count", 100]
    assert 'did you mean "pos.x"' in refusal("advise", *record, "--kernel", "read=x", status=2)


def test_launch_time_is_not_said_to_hide_a_large_gain():
    wide = ["--record", "f:f32[62]", "--count", 4000, "--kernel", "write=all", "--gpu", "h100"]
    assert not json.loads(run("advise", *wide, "--json").stdout)["launch_bound"]


@pytest.mark.parametrize("command", [["explain"], ["advise", "--gpu=h100", "--kernel=read=x"]])
def test_a_data_file_may_have_any_name_and_its_notes_are_told(tmp_path, command):
    path = tmp_path / "scan.npy"
    path.write_text("ply\nformat ascii 1.0\nelement v 1\nproperty float x\nend_header\n1\nmore\n")
    result = run(*command, path, "--format", "ply", "--json")
    answer = json.loads(result.stdout)
    assert answer["record"] == "x:f32"
    assert answer["notes"][0] in result.stderr
