"""Checks of the arguments that several functions take."""

import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any

from . import _core
from ._libraries import is_instance, meet_torch

CPU = -1
"""Inside the package a device is the index of a GPU, or this."""


def kind_of(value: object) -> str:
    return "None" if value is None else type(value).__name__


def listed(names: Iterable[str]) -> str:
    every = list(names)
    rest = f" and {len(every) - 12} more" if len(every) > 12 else ""
    return ", ".join(map(repr, every[:12])) + rest


def whole_number(name: str, value: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = operator.index(value)
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {number}")
    return number


def bare_text(value: str) -> str:
    """The characters of any kind of string. Of an Enum's member, str() gives its name instead."""
    return str.__str__(value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {kind_of(value)}")
    return value if type(value) is str else bare_text(value)


def choice(name: str, value: object, choices: Sequence[str]) -> int:
    if text(name, value) not in choices:
        raise ValueError(f"{name} must be one of {listed(choices)}, not {value!r}")
    return choices.index(value)


def layout_text(layout: object) -> str:
    return _core.layout_text(text("layout", layout))


def gpu_named(device: object, current: int = CPU) -> int:
    """Reads "cpu", "cuda", "cuda:1" or a torch.device. "cuda" is `current` if that is a GPU."""
    if not isinstance(device, str) and type(device).__name__ != "device":
        raise TypeError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {kind_of(device)}")
    if is_instance(device, "torch", "device"):
        meet_torch()
    name = str(device)
    if name == "cpu":
        return CPU
    if name == "cuda":
        return _core.current_gpu() if current == CPU else current
    if numbered := re.fullmatch(r"cuda:([0-9]{1,4})", name):
        return int(numbered[1])
    raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {name!r}")


def device_name(gpu: int) -> str:
    return "cpu" if gpu == CPU else f"cuda:{gpu}"


def stream_handle(stream: Any) -> int:
    """The cudaStream_t of a stream of any library. The default stream is 0."""
    if hasattr(stream, "__cuda_stream__"):
        described = stream.__cuda_stream__
        stream = (described() if callable(described) else described)[1]
    for attribute in ("cuda_stream", "ptr"):  # Older releases of PyTorch and of CuPy.
        stream = getattr(stream, attribute, stream)
    if isinstance(stream, bool) or not hasattr(stream, "__index__"):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {kind_of(stream)}")
    handle = operator.index(stream)
    # Beyond CUDA's three constants a handle is an address, which the driver follows unchecked.
    if handle not in (0, 1, 2) and (not 1 << 16 <= handle < 1 << 63 or handle % 8):
        raise ValueError(f"{handle} is not the handle of a CUDA stream")
    return 0 if handle == 1 else handle
