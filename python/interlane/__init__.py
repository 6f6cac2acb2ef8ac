"""Structured arrays and files to any record layout, on the CPU or a GPU, in one call.

>>> points = np.zeros(1000, [("x", "f4"), ("y", "f4"), ("id", "u2")])
>>> records = interlane.convert(points, "soa")  # or with device="cuda"
>>> records["x"].flags.c_contiguous             # and so to torch.from_dlpack() without a copy
True
"""

from . import _cache, _core, _shortcuts
from ._advice import Advice, LayoutAdvice, UpdateAdvice, WarpCost, advise, explain, profile
from ._algorithms import (
    bin_by_key,
    convert_in_place,
    copy_if,
    erase_if,
    scatter,
    sort_by_key,
)
from ._array import Array
from ._batches import batches
from ._changes import field
from ._concat import concat
from ._convert import convert, zeros
from ._errors import DataWarning, DeviceError, FileError, RangeError, UnknownFieldError
from ._gather import gather
from ._loading import load, load_packed, load_tables
from ._matrix import matrix
from ._packing import Packed, pack, unpack
from ._program_advice import ArrayAdvice, ArrayUse, KernelAdvice, ProgramAdvice
from ._pyfr import PyfrMatrix
from ._ragged import Ragged
from ._records import Records
from ._saving import save, save_tables

__version__: str = _core.version

_shortcuts.connect()

__all__ = [
    "Advice",
    "Array",
    "ArrayAdvice",
    "ArrayUse",
    "DataWarning",
    "DeviceError",
    "FileError",
    "KernelAdvice",
    "LayoutAdvice",
    "Packed",
    "ProgramAdvice",
    "PyfrMatrix",
    "Ragged",
    "RangeError",
    "Records",
    "UnknownFieldError",
    "UpdateAdvice",
    "WarpCost",
    "advise",
    "batches",
    "bin_by_key",
    "concat",
    "convert",
    "convert_in_place",
    "copy_if",
    "cuda_available",
    "cuda_unavailable_reason",
    "erase_if",
    "explain",
    "field",
    "gather",
    "load",
    "load_packed",
    "load_tables",
    "matrix",
    "pack",
    "profile",
    "release_memory",
    "save",
    "save_tables",
    "scatter",
    "sort_by_key",
    "unpack",
    "zeros",
]


def cuda_available() -> bool:
    """Whether this build has CUDA, and the machine has a driver and a GPU for it.

    It starts CUDA, which a process forked afterwards cannot use. Importing the package does not.
    """
    return _core.cuda_available()


def cuda_unavailable_reason() -> str:
    """Why `cuda_available()` is false, or "" if it is true."""
    return _core.cuda_unavailable_reason()


def release_memory() -> None:
    """Frees all that is kept to make later calls faster: plans, scratch memory and pools.

    Records and arrays stay valid. It needs no GPU, and does not start CUDA.
    """
    _cache.clear_caches()
    _core.release_memory()
