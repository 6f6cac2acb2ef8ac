"""What a layout costs a GPU kernel. None of this needs a GPU unless asked to measure."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np

from . import _core
from ._arguments import choice, kind_of, layout_text, listed, text, whole_number
from ._fields import Choice, Fields, parse_choice, selection_of
from ._files import Path, encoded_path
from ._program_advice import ProgramAdvice, program_advice
from ._record_type import RecordType, given_type

Kernel = str | Mapping[str, Any]
Struct = tuple[Path, str]
_KERNEL_KEYS = ("read", "write", "order", "visits", "weight")


@dataclass(frozen=True)
class WarpCost:
    """Sums over the load instructions of one warp, as Nsight Compute counts them."""

    requests: int
    global_sectors: int
    """Of 32 bytes, asked of global memory."""
    distinct_sectors: int
    """The same without repeats, which a cache can serve."""
    used_bytes: int
    """Those of `global_sectors` that some lane wants."""
    shared_passes: int
    """If the same addresses are in shared memory."""
    shared_conflicts: int


@dataclass(frozen=True)
class LayoutAdvice:
    """Its times are for one round, in which each kernel is called as often as its weight says."""

    layout: str
    predicted_us: float
    measured_us: float | None
    ties_with_best: bool
    break_even_calls: float | None
    """After how many kernel calls a conversion has paid for itself, if it ever does."""
    reason: str


@dataclass(frozen=True)
class UpdateAdvice:
    """Staying with "aos", and running some kernels through C++'s `update` or `generate`."""

    predicted_us: float
    ties_with_best: bool
    """Whether it is about as fast as the best layout, or faster."""
    calls: tuple[str | None, ...]
    """For each kernel "update" or "generate", or None where it stays as it is."""
    reason: str


@dataclass(frozen=True)
class Advice:
    """The layouts, fastest first. `print()` shows them as the command does."""

    layouts: tuple[LayoutAdvice, ...]
    launch_bound: bool
    """Whether the kernels are so short that launching them takes most of the time."""
    notes: tuple[str, ...]
    _table: str = field(default="", repr=False, compare=False)
    through_update: UpdateAdvice | None = None
    """None unless it is clearly faster than "aos" with a thread a record."""

    @property
    def best(self) -> str:
        """The fastest layout, as `convert` takes it."""
        return self.layouts[0].layout

    def __str__(self) -> str:
        return self._table.rstrip() or repr(self)


def _selection(fields: Fields | None, record: RecordType) -> _core.Selection:
    """Unlike a conversion, a kernel may be given an empty list."""
    if isinstance(fields, Iterable) and not isinstance(fields, str):
        fields = (fields if isinstance(fields, Mapping) else list(fields)) or None
    return selection_of(parse_choice(fields) or Choice(()), record.names)


def _kernel_text(kernel: Kernel, record: RecordType) -> str:
    if not isinstance(kernel, Mapping):
        return text("a kernel that is no dict", kernel)
    if extra := [str(key) for key in kernel if key not in _KERNEL_KEYS]:
        raise ValueError(
            f"a kernel has 'read', 'write', 'order', 'visits' and 'weight', not {listed(extra)}"
        )
    order, colon, stride = text("order", kernel.get("order", "linear")).partition(":")
    choice("order", order, ("linear", "random", "strided", "uniform", "clustered"))
    if colon and not stride.isdecimal():
        raise ValueError(f"order has the stride {stride!r}; give a number, as in 'strided:4'")
    visits = whole_number("visits", kernel.get("visits", 1))
    weight = kernel.get("weight", 1)
    if not hasattr(weight, "__float__") or np.ndim(weight) > 0:
        raise TypeError(f"weight must be a number, not {kind_of(weight)}")
    if abs(weight) > sys.float_info.max:
        raise ValueError("weight must be a finite number")
    return _core.kernel_text(
        _selection(kernel.get("read"), record),
        _selection(kernel.get("write"), record),
        f"order={order}{colon}{stride} visits={visits}",
        float(weight),
    )


def explain(record: Any, layout: str = "aos", *, fields: Fields | None = None) -> WarpCost:
    """What one warp does to memory when lane l loads these fields of record l, or all of them.

    `record` is a dtype or record text, and `fields` is as for `convert`.

    >>> particle = np.dtype([("pos", "f4", 3), ("vel", "f4", 3), ("mass", "f4")])
    >>> [interlane.explain(particle, to, fields="mass").global_sectors for to in ("aos", "soa")]
    [28, 4]
    """
    given = given_type(record)
    return WarpCost(*_core.explain(given.schema, layout_text(layout), _selection(fields, given)))


def _calibration(gpu: Path) -> bytes:
    if isinstance(gpu, str) and gpu.lower() == "h100":
        return b""
    if not os.path.exists(encoded_path(gpu)):
        raise ValueError(f"gpu must be 'h100' or a file of constants, and there is no file {gpu!r}")
    return encoded_path(gpu)


def _named(struct: Struct | None) -> tuple[bytes, str]:
    if struct is None:
        return b"", ""
    if not isinstance(struct, tuple | list) or len(struct) != 2 or not struct[1]:
        raise TypeError("struct must be a header and a name, like ('body.hpp', 'sim::body')")
    return encoded_path(struct[0]), text("a struct's name", struct[1])


def _trace_path(save: Path) -> bytes:
    """A mistake should cost neither two runs, nor the program's own file."""
    path = encoded_path(save)
    if not path.lower().endswith(b".json"):
        raise ValueError(f"save is {save!r}; it must end in .json, like run.trace.json")
    if os.path.isdir(path):
        raise IsADirectoryError(f"save is {save!r}, which is a folder")
    if not os.path.isdir(os.path.dirname(path) or b"."):
        raise FileNotFoundError(f"save is {save!r}, but there is no such folder")
    return path


def profile(
    command: Sequence[Path],
    *,
    save: Path | None = None,
    gpu: Path = "h100",
    struct: Struct | None = None,
) -> ProgramAdvice:
    """Runs a CUDA program twice, and predicts what other layouts would gain it.

    Args:
        command: The program and its arguments, as for `subprocess.run`.
        save: Where to keep the trace, for `advise(trace=...)` on any machine.
        gpu, struct: As for `advise`.
    """
    if isinstance(command, str | bytes) or not isinstance(command, Sequence):
        raise TypeError(f"command must be a list like ['./simulate'], not {kind_of(command)}")
    words = [encoded_path(word) for word in command]
    path = b"" if save is None else _trace_path(save)
    forms, status = _core.profile(words, path, _calibration(gpu), *_named(struct))
    return replace(program_advice(*forms), exit_status=status)


@overload
def advise(*, trace: Path, gpu: Path = "h100", struct: Struct | None = None) -> ProgramAdvice: ...
@overload
def advise(
    record: Any,
    count: int,
    kernels: Kernel | Iterable[Kernel],
    *,
    current: str = "aos",
    gpu: Path = "h100",
    measure: bool = False,
) -> Advice: ...
def advise(
    record: Any = None,
    count: int | None = None,
    kernels: Kernel | Iterable[Kernel] | None = None,
    *,
    current: str = "aos",
    gpu: Path = "h100",
    measure: bool = False,
    trace: Path | None = None,
    struct: Struct | None = None,
) -> Advice | ProgramAdvice:
    """Predicts which layout is fastest for some kernels, by how much, and why.

    Args:
        record: A dtype or record text.
        count: The number of records.
        kernels: Each is text such as "read=pos,vel write=pos order=linear weight=10", or a dict
            with those keys, in which "read" and "write" are like `fields` in `convert`.
        current: The layout that the records have now, from which a conversion would start.
        gpu: "h100", or a file that `interlane advise --calibrate` wrote.
        measure: Also compiles the kernels and times them on the current GPU.
        trace: A file that `interlane profile --save` wrote, which has the records and the kernels
            of a real program. The result is then a `ProgramAdvice`.
        struct: With `trace`, a C++ header and the name of a struct in it, which names the fields.

    >>> interlane.advise("f:f32[62]", 10**7, [{"read": "all", "order": "random"}]).best
    'aos'
    """
    if trace is not None:
        if measure or current != "aos" or any(x is not None for x in (record, count, kernels)):
            raise TypeError(
                "a trace has the records and the kernels, so give only gpu= and struct="
            )
        found = _core.advise_on_trace(encoded_path(trace), _calibration(gpu), *_named(struct))
        return program_advice(*found)
    if struct is not None:
        raise TypeError("struct= names the fields of a trace, so it needs trace=")
    if record is None:
        raise TypeError("advise needs a dtype or record text, a count and kernels; or else trace=")
    if not isinstance(kernels, Iterable):
        raise TypeError(f"kernels must be a list of kernels, not {kind_of(kernels)}")
    each = [kernels] if isinstance(kernels, str | Mapping) else kernels
    calibration = _calibration(gpu)
    given = given_type(record)
    layouts, launch_bound, notes, table, update = _core.advise(
        given.schema,
        whole_number("count", count),
        [_kernel_text(kernel, given) for kernel in each],
        layout_text(current),
        calibration,
        bool(measure),
    )
    through_update = None
    if update:
        predicted_us, ties, calls, reason = update
        through_update = UpdateAdvice(predicted_us, ties, tuple(c or None for c in calls), reason)
    ranking = tuple(LayoutAdvice(*ranked) for ranked in layouts)
    return Advice(ranking, launch_bound, tuple(notes), table, through_update)
