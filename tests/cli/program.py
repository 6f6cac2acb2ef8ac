"""Runs the interlane program, and reads what it writes without its help."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pytest
from safetensors import safe_open

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("INTERLANE", ROOT / "build" / "interlane")).resolve()
LAYOUTS = ["aos", "soa", "columns", "aosoa", "aosoa:1", "aosoa:7"]

Array = npt.NDArray[Any]


def attempt(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    command = [str(PROGRAM), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def skip_without_gpu(message: str) -> None:
    """Only where the program says that there is none. Any other failure of CUDA is a fault."""
    absent = "no NVIDIA driver is installed", "no CUDA-capable device", "has no CUDA support"
    if any(reason in message for reason in absent):
        pytest.skip(message.strip())


def skip_without_libclang(message: str) -> None:
    """Only where the build or the machine lacks it. Any other failure of libclang is a fault."""
    if re.search(r"cannot read headers; install libclang|No such file.*needs libclang", message):
        pytest.skip("libclang is not installed")


def run(*arguments: object) -> subprocess.CompletedProcess[str]:
    result = attempt(*arguments)
    assert result.returncode == 0, result.stderr
    return result


def refusal(*arguments: object, status: int = 1, **options: Any) -> str:
    """The message of a command that must fail with this exit status."""
    result = attempt(*arguments, **options)
    assert result.returncode == status, result.stderr
    assert result.stdout == ""
    return result.stderr


def convert(source: Path, target: Path, *options: object) -> Path:
    run("convert", source, target, *options)
    return target


def info(path: Path, *options: object) -> Any:
    return json.loads(run("info", path, "--json", *options).stdout)


def write(path: Path, content: bytes) -> Path:
    path.write_bytes(content)
    return path


def save_npy(path: Path, array: Array) -> Path:
    np.save(path, array)
    return path


def metadata(path: Path) -> dict[str, str]:
    with safe_open(path, "numpy") as file:
        return dict(file.metadata())


def leaves(array: Array, name: str = "") -> dict[str, Array]:
    """Each leaf's values by the leaf's name, little-endian."""
    if array.ndim > 1:
        parts = [leaves(array[:, i], f"{name}[{i}]") for i in range(array.shape[1])]
    elif array.dtype.names:
        parts = [leaves(array[f], f"{name}.{f}" if name else f) for f in array.dtype.names]
    else:
        little = array.dtype.newbyteorder("<")
        return {name: (array if array.dtype == little else array.byteswap().view(little)).copy()}
    return {key: values for part in parts for key, values in part.items()}


def leaf_bits(array: Array) -> dict[str, bytes]:
    return {name: values.tobytes() for name, values in leaves(array).items()}


def random_records(dtype: npt.DTypeLike, *shape: int) -> Array:
    """Random bits, so that floats include NaNs with payloads and the padding is not zero."""
    size = np.dtype(dtype).itemsize * int(np.prod(shape))
    return np.frombuffer(np.random.default_rng(7).bytes(size), dtype).reshape(shape)


def tiles(array: Array, width: int) -> bytes:
    """The records as aosoa, by the documented rule."""
    columns = list(leaves(array).values())
    out = bytearray()
    for first in range(0, len(array), width):
        for column in columns:
            out += bytes(-len(out) % column.itemsize)
            out += column[first : first + width].tobytes().ljust(width * column.itemsize, b"\0")
        out += bytes(-len(out) % max(column.itemsize for column in columns))
    return bytes(out)
