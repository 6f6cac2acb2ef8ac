"""What loading and saving share."""

import os
from collections.abc import Sequence

from . import _core
from ._arguments import choice
from ._errors import warn

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

FORM = "interlane.numpy"
"""The metadata for what a dtype says beyond a schema: byte order, titles, and that it is plain."""


def encoded_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a null byte")
    return encoded


def warn_of(notes: Sequence[str]) -> None:
    for note in notes:
        warn(note)


def option_index(option: str, name: str | None) -> int | None:
    return None if name is None else choice(option, name, _core.file_choices[option])


def missing_file(encoded: bytes) -> OSError | None:
    """Python's own error for a path that leads nowhere, such as FileNotFoundError."""
    try:
        os.stat(os.fsdecode(encoded))
    except OSError as fault:
        return fault
    return None
