"""The advice on a traced program. Its names are the keys of `interlane advise --trace --json`."""

import json
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar


@dataclass(frozen=True)
class ArrayUse:
    """What a kernel does to an array in one order."""

    kernel: str
    read: tuple[str, ...]
    written: tuple[str, ...]
    order: str
    stride: int
    visits: float
    """The records that a thread takes."""
    lines: tuple[str, ...]


@dataclass(frozen=True)
class ArrayAdvice:
    """One of the program's arrays of structs."""

    type_name: str | None
    record_bytes: int
    count: int
    record: str
    """Record text. Its fields are named by their offsets, like "at_12", unless `has_names`."""
    has_names: bool
    fields: tuple[dict[str, Any], ...]
    """Each has a "name", an "offset", its "bytes" and its "type"."""
    family: int
    """Arrays with the same number must have the same layout."""
    traffic_share: float
    uses: tuple[ArrayUse, ...]
    best: str
    """It stays "aos" unless another layout is clearly faster."""
    predicted_speedup: float
    code: tuple[str, ...]
    """What to write in C++ for `best`."""
    layouts: tuple[dict[str, Any], ...]
    """The fastest first. Each has a "layout", the "predicted_us" of all kernels, and a "reason"."""


@dataclass(frozen=True)
class KernelAdvice:
    """Its times are of all its calls."""

    name: str
    signature: str
    calls: int
    measured_us: float
    predicted_us: float
    limit: str | None
    """What limits it as it is, or None if it was not sampled."""
    through_update_us: float | None
    """Its time through C++'s `update` with no change of layout, if that is clearly less."""


@dataclass(frozen=True)
class ProgramAdvice:
    """`print()` shows it as the command does."""

    program: str
    gpu: str
    partial: bool
    arrays: tuple[ArrayAdvice, ...]
    kernels: tuple[KernelAdvice, ...]
    predicted_speedup: float
    """Of all kernels together. It is 1 if the advice is to leave the program as it is."""
    verdict: str
    notes: tuple[str, ...]
    exit_status: int | None = None
    """Of the program, if `profile` has just run it."""
    _text: str = field(default="", repr=False, compare=False)
    _page: str = field(default="", repr=False, compare=False)

    def html(self) -> str:
        """The page that `--html` writes."""
        return self._page

    def __str__(self) -> str:
        return self._text.rstrip() or repr(self)


_Part = TypeVar("_Part", ArrayUse, ArrayAdvice, KernelAdvice, ProgramAdvice)


def _made(kind: type[_Part], members: dict[str, Any]) -> _Part:
    values = (members[each.name] for each in fields(kind))
    return kind(*(tuple(value) if isinstance(value, list) else value for value in values))  # type: ignore[arg-type]


def program_advice(as_json: str, text: str, page: str) -> ProgramAdvice:
    given = json.loads(as_json)
    for array in given["arrays"]:
        array["uses"] = [_made(ArrayUse, use) for use in array["uses"]]
    given["arrays"] = [_made(ArrayAdvice, array) for array in given["arrays"]]
    given["kernels"] = [_made(KernelAdvice, kernel) for kernel in given["kernels"]]
    return _made(ProgramAdvice, given | {"exit_status": None, "_text": text, "_page": page})
