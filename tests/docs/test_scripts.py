"""Runs the shell and Python blocks, each page in a folder with the files that the manual names."""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
from manual import BUILD, ROOT, blocks, is_quoted
from safetensors import safe_open


def run(line):
    """The standard output of a line that must succeed."""
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    result = subprocess.run(line, shell=True, capture_output=True, text=True, env=environment)
    if "install libclang" in result.stderr:
        pytest.skip("libclang is not installed")
    assert result.returncode == 0, f"{line}\n{result.stderr}"
    return result.stdout


def write_mesh(name, more_faces=""):
    header = (
        "ply\nformat binary_little_endian 1.0\ncomment a cup\nelement vertex 500\n"
        + "".join(f"property float {axis}\n" for axis in "xyz")
        + "element face 1000\n"
        + (more_faces or "property list uchar int vertex_indices\n")
        + "end_header\n"
    )
    face = bytes(2 if more_faces else 0) + b"\3" + bytes(12)
    with open(name, "wb") as file:
        file.write(header.encode() + bytes(500 * 12) + face * 1000)


@pytest.fixture(autouse=True)
def sample_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_mesh("mesh.ply")
    shutil.copy("mesh.ply", "scan.ply")
    run("interlane convert mesh.ply text.ply --ply-encoding ascii")
    run("interlane convert mesh.ply mesh.safetensors && tutorial")
    shutil.copy(ROOT / "tests/fixtures/traces/example.trace.json", "run.trace.json")
    (tmp_path / "dump.bin").write_bytes(bytes(88))
    (tmp_path / "train.libsvm").write_text("1 1:0.5 3:2\n" * 270)
    (tmp_path / "particle.hpp").write_text("struct particle { float pos[3], vel[3], mass; };")


@pytest.mark.parametrize("block", blocks("sh"), ids=str)
def test_commands_succeed(block):
    for line in block.text.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "interlane":
            run(line)
        elif program == "./dev":
            assert f"\n  {arguments[0]} " in run(f"{shlex.quote(str(ROOT / 'dev'))} help")
        else:
            # They take minutes, and ./dev test runs them itself, in folders of its own.
            assert program in ("cmake", "pip")


@pytest.mark.parametrize("block", blocks("console"), ids=str)
def test_commands_print_what_is_shown(block):
    for step in re.split(r"(?m)^\$ ", block.text)[1:]:
        line, shown = step.split("\n", 1)
        assert doctest.OutputChecker().check_output(shown, got := run(line), doctest.ELLIPSIS), got


@pytest.mark.parametrize("page", sorted({b.page for b in blocks("python")}), ids=lambda p: p.name)
def test_python_prints_what_is_shown(page):
    chosen = [block for block in blocks("python") if block.page == page and not is_quoted(block)]
    assert all(block.text.startswith(">>> ") for block in chosen)
    text = "\n".join(block.text for block in chosen)
    result = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    )
    assert result.attempted > 0
    assert result.failed == 0


def test_files_have_the_json_that_is_shown():
    colours = "property uchar red\nproperty uchar green\nproperty list uchar int corners\n"
    write_mesh("coloured.ply", colours)
    run("interlane convert coloured.ply plain.safetensors --table face --layout soa")
    run("interlane pack train.libsvm packed.safetensors --sort-window 256")
    for block, name in zip(blocks("json"), ["plain", "packed"], strict=True):
        with safe_open(f"{name}.safetensors", "numpy") as file:
            assert json.loads(file.metadata()["interlane.tables"]) == json.loads(block.text)
