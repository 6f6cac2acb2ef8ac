"""Every writer leaves the old file or the whole new one, and nothing else, whatever stops it."""

import errno
import itertools
import os
import re
import resource
import signal
from collections.abc import Iterator
from pathlib import Path
from subprocess import CompletedProcess

import numpy as np
import pytest
from program import PROGRAM, attempt, convert, refusal, run, save_npy, write

FAILING_DISK = PROGRAM.with_name("libfailing_disk.so")
RECORD = "--record=x:f32[2]"

# The last word is the output.
WRITERS = [
    "convert mesh.ply out.ply",
    "convert mesh.ply --ply-encoding binary_big_endian out.ply",
    "convert mesh.ply --layout soa out.safetensors",
    "convert points.npy out.npy",
    "convert points.npy out.bin",
    "convert rows.mtx out.libsvm",
    "convert rows.mtx out.mtx",
    "pack rows.mtx out.safetensors",
    "pack rows.mtx --sliced-ell out.safetensors",
    "unpack packed.safetensors out.mtx",
    f"explain {RECORD} --layout aos --html out.html",
    f"advise {RECORD} --count 1000 --kernel read=x --html out.html",
]


@pytest.fixture(autouse=True)
def inputs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    write(
        Path("mesh.ply"),
        b"ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\n"
        b"element face 1\nproperty list uchar int corners\nend_header\n1 2\n3 4\n3 0 1 0\n",
    )
    write(
        Path("rows.mtx"), b"%%MatrixMarket matrix coordinate real general\n2 3 2\n1 3 0.5\n2 1 7\n"
    )
    save_npy(Path("points.npy"), np.ones(9, "f4,f4"))
    run("pack", "rows.mtx", "packed.safetensors")


def files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def default_signals() -> None:
    """A test runner in the background ignores SIGINT, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def faults(
    command: str, old: bool = True, **settings: int
) -> Iterator[tuple[str, CompletedProcess[str], str]]:
    """Spoils each system call in turn. Gives its name, the result, and which file is there."""
    if not FAILING_DISK.exists():
        pytest.skip(f"{FAILING_DISK.name} is not built")
    output = Path(command.split()[-1])
    run(*command.split())
    prepare = default_signals if "signal" in settings else None
    states = {"new": files()}
    for step in itertools.count():
        write(output, b"old") if old else output.unlink(missing_ok=True)
        states["old"] = files()
        environment = os.environ | {"LD_PRELOAD": str(FAILING_DISK), "FAULT_STEP": str(step)}
        environment |= {f"FAULT_{key.upper()}": str(int(value)) for key, value in settings.items()}
        result = attempt(*command.split(), env=environment, preexec_fn=prepare)
        call = re.search(r"fault in (\w+)", result.stderr)
        if not call:
            assert step > 3, "the calls were not intercepted"
            return
        drafts = list(Path().glob(".interlane-*.tmp"))
        for draft in drafts:
            draft.unlink()
        [found] = [name for name, state in states.items() if state == files()]
        yield call[1], result, found + " and a draft" * len(drafts)


def check_full_disk(command: str, old: bool = True, **settings: int) -> None:
    *failures, last = faults(command, old, **settings)
    for call, result, found in failures:
        assert (result.returncode, result.stdout, found) == (1, "", "old"), call
        assert re.search(r"interlane: out\.\w+: cannot \w+ it: No space left", result.stderr)
    # The file is in place before its last descriptor is closed.
    assert (last[0], last[1].returncode, last[2]) == ("close", 0, "new")


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk(command: str) -> None:
    check_full_disk(command)


@pytest.mark.parametrize("settings", [{}, {"named": 1}], ids=["unnamed", "named"])
@pytest.mark.parametrize("old", [False, True])
def test_a_full_disk_with_each_kind_of_draft(old: bool, settings: dict[str, int]) -> None:
    check_full_disk(WRITERS[2], old, **settings)


@pytest.mark.parametrize("command", WRITERS)
def test_a_limit_on_file_size(command: str) -> None:
    """Unlike the mock, the system first takes a part of a write."""
    output = write(Path(command.split()[-1]), b"old")
    before = files()
    message = refusal(
        *command.split(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))
    )
    assert f"{output}: cannot write it: File too large" in message
    assert files() == before


@pytest.mark.parametrize("command", [WRITERS[2], WRITERS[7], WRITERS[10]])
def test_a_kill(command: str) -> None:
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError as fault:
        if fault.errno != errno.EOPNOTSUPP:
            raise
        pytest.skip("the file system has no unnamed files")
    found = []
    for _, result, state in faults(command, signal=signal.SIGKILL):
        assert result.returncode == -signal.SIGKILL
        found.append(state)
    # Only a file with a name can replace another, so the draft has one for a single system call.
    assert found == ["old"] * (len(found) - 3) + ["old and a draft", "new", "new"]


@pytest.mark.parametrize("settings", [{}, {"named": 1}], ids=["unnamed", "named"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_can_be_caught(number: int, settings: dict[str, int]) -> None:
    for call, result, found in faults(WRITERS[3], signal=number, **settings):
        assert result.returncode == -number
        assert found in ("old", "new"), call


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    "command",
    [
        "convert mesh.ply --ply-encoding binary_big_endian",
        "convert points.npy --fields f1",
        "convert rows.mtx --fields indices",
        "convert rows.libsvm --fields indices",
        "convert points.bin --record=x:f32[2] --fields x[1]",
        "pack packed.safetensors --lanes 8",
        "unpack packed.safetensors",
    ],
)
def test_the_output_is_the_input(command: str, link: object) -> None:
    verb, name, *options = command.split()
    source = Path(name)
    if not source.exists():
        convert(Path("rows.mtx" if source.stem == "rows" else "points.npy"), source)
    old, expected, output = source.read_bytes(), source.with_stem("apart"), source
    run(verb, source, expected, *options)
    assert expected.read_bytes() != old
    if callable(link):
        output = source.with_stem("link")
        link(source, output)
    names = set(files())
    run(verb, source, output, *options)
    assert output.read_bytes() == expected.read_bytes()
    assert source.read_bytes() == (old if link is os.link else expected.read_bytes())
    assert output.is_symlink() == (link is os.symlink)
    assert set(files()) == names


@pytest.mark.parametrize(
    "command",
    [
        "convert points.npy --device cuda out.npy",
        "pack rows.mtx --device cuda out.safetensors",
        "advise --calibrate --save out.json",
        f"advise {RECORD} --count 1000 --kernel read=x --measure --html out.html",
    ],
)
def test_no_gpu(command: str) -> None:
    write(Path(command.split()[-1]), b"old")
    before = files()
    message = refusal(*command.split(), env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert re.search("cannot use CUDA|no CUDA support", message)
    assert files() == before


def test_too_little_memory() -> None:
    """The offsets of these empty rows take 128 MiB."""
    write(Path("rows.mtx"), b"%%MatrixMarket matrix coordinate real general\n16777216 1 0\n")
    before = files()
    message = refusal(
        *["pack", "rows.mtx", "packed.safetensors"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20)),
    )
    assert message == "interlane: out of memory\n"
    assert files() == before


def test_a_report_that_cannot_be_printed() -> None:
    def print_to_a_full_disk() -> None:
        os.dup2(os.open("/dev/full", os.O_WRONLY), 1)

    assert "No space left" in refusal("info", "mesh.ply", preexec_fn=print_to_a_full_disk)
