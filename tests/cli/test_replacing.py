"""Nobody gains or loses access to a file that is replaced, and the file loses no table."""

import errno
import os
import shutil
import stat
import struct
from pathlib import Path

import numpy as np
import pytest
from program import PROGRAM, attempt, convert, info, refusal, run, save_npy, write

ACCESS_LIST = "system.posix_acl_access"
NO_ID = 2**32 - 1
# The owner and user 1234 may read and write, and the group and the others may do nothing.
ENTRIES = [(1, 6, NO_ID), (2, 6, 1234), (4, 0, NO_ID), (16, 6, NO_ID), (32, 0, NO_ID)]
FOR_ONE_MORE_USER = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *e) for e in ENTRIES)

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def source(tmp_path: Path) -> Path:
    return save_npy(tmp_path / "in.npy", np.arange(3))


@pytest.fixture
def old(tmp_path: Path) -> Path:
    return write(tmp_path / "out.npy", b"old")


def set_attribute(path: Path, name: str, value: bytes) -> None:
    try:
        os.setxattr(path, name, value)
    except OSError as fault:
        if fault.errno != errno.ENOTSUP:
            raise
        pytest.skip(f"the file system has no attribute {name}")


def access(path: Path) -> object:
    status = path.stat()
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_uid, status.st_gid, status.st_mode, attributes


def check_access_stays(source: Path, old: Path) -> None:
    before = access(old)
    assert convert(source, old).read_bytes() == source.read_bytes()
    assert access(old) == before


def test_an_access_list_and_attributes_stay(source: Path, old: Path) -> None:
    set_attribute(old, ACCESS_LIST, FOR_ONE_MORE_USER)
    set_attribute(old, "user.origin", b"scanner\0 7")
    set_attribute(old, "user.empty", b"")
    check_access_stays(source, old)


def test_a_folders_default_list_applies_only_to_new_files(source: Path, old: Path) -> None:
    old.chmod(0o660)
    set_attribute(old.parent, "system.posix_acl_default", FOR_ONE_MORE_USER)
    check_access_stays(source, old)
    assert access(convert(source, old.with_stem("new"))) == access(
        write(old.with_stem("plain"), b"")
    )


@needs_root
@pytest.mark.parametrize("mode", [0o600, 0o444, 0o2775])
def test_the_owner_and_the_group_stay(source: Path, old: Path, mode: int) -> None:
    os.chown(old.parent, -1, 999)
    old.parent.chmod(0o2700)
    os.chown(old, 1234, 5678)
    old.chmod(mode)
    check_access_stays(source, old)


@needs_root
@pytest.mark.parametrize(
    ("owner", "mode", "cause"),
    [
        ((1234, 0), 0o666, "keep its owner 1234 and group 0"),
        ((0, 5678), 0o660, "keep its owner 0 and group 5678"),
        ((0, 0), 0o444, "cannot replace it: Permission denied"),
    ],
)
def test_a_caller_without_privileges_is_refused(
    source: Path, old: Path, owner: tuple[int, int], mode: int, cause: str
) -> None:
    setpriv = shutil.which("setpriv")
    if setpriv is None:
        pytest.skip("there is no setpriv to give up privileges with")
    os.chown(old, *owner)
    old.chmod(mode)
    limited = ["--bounding-set=-chown,-dac_override", "--inh-caps=-all", PROGRAM]
    assert cause in refusal(*limited, "convert", source, old, executable=setpriv)
    assert old.read_bytes() == b"old"
    assert sorted(old.parent.iterdir()) == [source, old]


def test_other_hard_links_are_told_of(source: Path, old: Path) -> None:
    os.link(old, old.with_stem("twin"))
    assert "hard links" in run("convert", source, old).stderr
    assert old.with_stem("twin").read_bytes() == b"old"


def test_a_dangling_link_gets_its_file(source: Path) -> None:
    link = source.with_stem("link")
    link.symlink_to("behind")
    convert(source, link)
    assert link.is_symlink()
    assert source.with_name("behind").read_bytes() == source.read_bytes()


def test_a_pipe_is_not_replaced(source: Path) -> None:
    pipe = source.with_stem("pipe")
    os.mkfifo(pipe)
    for path in pipe, "/proc/self/fd/1":
        assert "a pipe or a device" in refusal("convert", source, path, "--output-format", "npy")
    assert stat.S_ISFIFO(pipe.stat().st_mode)


@pytest.mark.parametrize(
    "command",
    [
        "convert --table vertex",
        "convert --fields x",
        "unpack --table face",
        "pack --table face",
        "pack --table face --sliced-ell",
    ],
)
def test_the_input_loses_no_table(command: str, tmp_path: Path) -> None:
    text = (
        b"ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\n"
        b"element face 1\nproperty list uchar int corners\nend_header\n1\n1 0\n"
    )
    mesh = convert(write(tmp_path / "a.ply", text), tmp_path / "a.safetensors")
    verb, *options = command.split()
    assert "would lose its table" in refusal(verb, mesh, mesh, *options)
    assert len(info(mesh)["tables"]) == 2
    assert attempt(verb, mesh, mesh.with_stem("b"), *options).returncode == 0
