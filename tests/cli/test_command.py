"""What holds for every format: usage, output that is whole or absent, and bounded memory."""

import json
import os
import pty
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from program import PROGRAM, attempt, convert, info, random_records, refusal, run, save_npy, write


@pytest.fixture
def points(tmp_path: Path) -> Path:
    records = np.zeros(5000, [("x", "f4"), ("y", "f4"), ("n", "u1")])
    records["x"] = np.arange(5000)
    return save_npy(tmp_path / "points.npy", records)


def sparse(path: Path, front: bytes, zeros: int) -> Path:
    os.truncate(write(path, front), len(front) + zeros)
    return path


def test_help_and_version() -> None:
    assert re.fullmatch(r"interlane \d+\.\d+\.\d+\n", run("--version").stdout)
    for command in [], ["info"], ["convert"]:
        assert "Examples:\n  interlane " in run(*command, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name a command"),
        ("transmute", "transmute"),
        ("convert a.ply", "OUT is required"),
        ("convert a.ply b.safetensors --layout sao", "expected aos, soa"),
        ("convert a.ply b.npy --layout soa", "write a .safetensors file"),
        ("convert a.ply b.csv", "must end in"),
        ("convert a.ply b.npy --device tpu", "tpu"),
        ("convert a.ply b.npy --threads -1", "--threads"),
        ("convert a.ply b.npy --ply-encoding ascii", "only a .ply"),
        ("info a.bin", "--record"),
        ("info a.bin --record x:f33", "expected a type"),
        ("info a.ply --record x:f32", "describes its own records"),
    ],
)
def test_wrong_usage(arguments: str, cause: str, tmp_path: Path) -> None:
    assert cause in refusal(*arguments.split(), status=2, cwd=tmp_path)


@pytest.mark.parametrize("option", ["--layout", "--record", "--fields", "--tables"])
def test_an_unset_shell_variable_is_no_default(points: Path, option: str) -> None:
    assert "empty" in refusal(
        "convert", points, points.with_suffix(".safetensors"), option, "", status=2
    )


def test_paths_that_cannot_be_used(points: Path, tmp_path: Path) -> None:
    (tmp_path / "folder.npy").mkdir()
    os.mkfifo(tmp_path / "pipe.npy")
    assert "absent.ply: cannot open it" in refusal("info", tmp_path / "absent.ply")
    assert "is empty" in refusal("info", write(tmp_path / "empty.ply", b""))
    assert "b.npy: cannot create it" in refusal("convert", points, tmp_path / "a" / "b.npy")
    for kind in "folder", "pipe":
        assert kind in refusal("info", tmp_path / f"{kind}.npy").split(": ")[2]
        assert "cannot be replaced" in refusal("convert", points, tmp_path / f"{kind}.npy")


def test_json_is_one_object(points: Path, tmp_path: Path) -> None:
    [table] = info(points)["tables"]
    assert (table["count"], table["layout"], table["record_bytes"]) == (5000, "aos", 9)
    assert table["fields"][2] == {"name": "n", "type": "u8", "offset": 8, "bytes": 1}
    target = tmp_path / "m.safetensors"
    report = json.loads(run("convert", points, target, "--layout", "aosoa", "--json").stdout)
    assert report["tables"] == info(target)["tables"] == [table | {"layout": "aosoa:32"}]
    assert report["output_bytes"] == target.stat().st_size
    for arguments in ["info", tmp_path / "absent.ply"], ["convert"]:
        assert list(json.loads(attempt(*arguments, "--json").stdout)) == ["error"]


def test_names_cannot_drive_the_terminal(tmp_path: Path) -> None:
    source = save_npy(tmp_path / "a.npy", np.zeros(1, [("é\x1b[2J\x9b\u202e", "u1")]))
    assert r"é\x1b[2J\xc2\x9b\xe2\x80\xae " in run("info", source).stdout
    assert refusal("convert", source, source, "--fields", "z").rstrip().isprintable()


@pytest.mark.parametrize("ending", ["ply", "npy", "safetensors"])
def test_a_file_cut_short_anywhere(ending: str, tmp_path: Path) -> None:
    source = save_npy(tmp_path / "in.npy", random_records("u1,f4", 3))
    content = convert(source, tmp_path / f"whole.{ending}").read_bytes()
    for size in [*range(12), *range(12, len(content), 7), len(content) - 1]:
        cut = write(tmp_path / f"cut.{ending}", content[:size])
        assert refusal("convert", cut, tmp_path / "out.npy").startswith(f"interlane: {cut}: ")
    assert not (tmp_path / "out.npy").exists()


def test_output_may_be_the_input_or_a_link(points: Path, tmp_path: Path) -> None:
    expected = np.load(points)["x"]
    points.chmod(0o640)
    (tmp_path / "link.npy").symlink_to(points.name)
    convert(points, tmp_path / "link.npy", "--fields", "n,x")
    convert(points, points, "--fields", "x")
    assert np.load(points).tobytes() == expected.tobytes()
    assert points.stat().st_mode & 0o777 == 0o640
    assert (tmp_path / "link.npy").is_symlink()
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("target", ["old.safetensors", "old.ply --ply-encoding ascii"])
def test_a_failed_write_leaves_the_old_file(target: str, points: Path, tmp_path: Path) -> None:
    def limit_file_size() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    old = write(tmp_path / target.split()[0], b"old")
    message = refusal("convert", points, *target.split(), cwd=tmp_path, preexec_fn=limit_file_size)
    assert f"{old.name}: cannot write it" in message
    assert old.read_bytes() == b"old"
    assert set(tmp_path.iterdir()) == {old, points}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_write_leaves_the_old_file(number: int, tmp_path: Path) -> None:
    source = sparse(tmp_path / "in.bin", b"", 16 << 30)
    old = write(tmp_path / "old.safetensors", b"old")
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [PROGRAM, "convert", source, old, "--record", "a:u32 b:u32"],
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        bar = os.read(screen, 100)
        process.send_signal(number)
    os.close(screen)
    assert b"%" in bar
    assert process.returncode == -number
    assert old.read_bytes() == b"old"
    # Where the file system has no unnamed files, nothing can tidy up after SIGKILL.
    if number != signal.SIGKILL:
        assert set(tmp_path.iterdir()) == {old, source}


def test_no_bar_without_a_terminal(points: Path, tmp_path: Path) -> None:
    result = run("convert", points, tmp_path / "a.ply")
    assert result.stderr == ""
    assert "5000 records" in result.stdout
    assert run("convert", points, tmp_path / "a.ply", "--quiet").stdout == ""


def test_cuda_says_what_is_missing(points: Path, tmp_path: Path) -> None:
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    message = refusal("convert", points, tmp_path / "a.ply", "--device", "cuda", env=hidden)
    assert re.search("CUDA|GPU|driver", message.replace(str(tmp_path), ""))


def peak_bytes(*arguments: object) -> int:
    """Measured from a small process, since a child's peak starts at the size of its parent."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, str(PROGRAM), *map(str, arguments), "--quiet"]
    return int(subprocess.check_output(command)) * 1024


@pytest.mark.parametrize(
    ("element", "count", "layout"),
    [
        (b"v 12500000\nproperty double x\nproperty double y\n", b"", "soa"),
        (b"v 12500000\nproperty double x\nproperty double y\n", b"", "aosoa:12000000"),
        (b"v 1\nproperty list uint double x\n", (25_000_000).to_bytes(4, "little"), "soa"),
    ],
    ids=["columns", "huge tiles", "huge list"],
)
def test_memory_is_bounded(element: bytes, count: bytes, layout: str, tmp_path: Path) -> None:
    size = 200_000_000
    header = b"ply\nformat binary_little_endian 1.0\nelement " + element + b"end_header\n"
    source, middle = sparse(tmp_path / "a.ply", header + count, size), tmp_path / "m.safetensors"
    assert peak_bytes("convert", source, middle, "--layout", layout) < size / 2
    assert peak_bytes("convert", middle, tmp_path / "b.ply") < size / 2
    assert (tmp_path / "b.ply").stat().st_size == source.stat().st_size
    for path in tmp_path.iterdir():
        path.unlink()
