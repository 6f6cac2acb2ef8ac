"""The one place that says what kind of object a caller gave. What it does not know is refused."""

import enum
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._arguments import kind_of
from ._libraries import is_instance


class Kind(enum.Enum):
    ARRAY = enum.auto()
    COLUMNS = enum.auto()
    """Named columns: a dict or its like, a frame, a named tuple, a FITS table, laspy's points."""
    ARROW = enum.auto()
    """A table or one column."""
    SPARSE = enum.auto()
    RAGGED = enum.auto()
    SEQUENCE = enum.auto()
    """A list or its like, of values or of rows."""


DLPACK_CPU = 1
DLPACK_CUDA = 2
DLPACK_PINNED = 3
DLPACK_MANAGED = 13

BARE_ARRAYS = (np.ndarray, np.memmap, np.recarray)
"""These carry nothing but their values."""

_ARRAY_PROTOCOLS = (
    "__dlpack__",
    "__cuda_array_interface__",
    "__array__",
    "__array_interface__",
    "__array_struct__",
)


def is_pandas_array(value: object) -> bool:
    pandas: Any = sys.modules.get("pandas")
    return hasattr(pandas, "api") and isinstance(
        value, (pandas.Series, pandas.Index, pandas.api.extensions.ExtensionArray)
    )


def is_xarray(value: object) -> bool:
    return is_instance(value, "xarray", "DataArray") or is_instance(value, "xarray", "Variable")


def is_mapping(value: Any) -> bool:
    """What dict() would take as one, such as a ParameterDict or a frame, but not a Series."""
    if isinstance(value, Mapping):
        return True
    has_keys = callable(getattr(value, "keys", None)) and hasattr(type(value), "__getitem__")
    return has_keys and not (hasattr(type(value), "reset_index") and value.ndim == 1)


def is_sparse(value: object) -> bool:
    return hasattr(type(value), "tocsr")


def is_named_tuple(value: object) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def is_point_record(value: Any) -> bool:
    """Of laspy."""
    return hasattr(value, "point_format") and isinstance(getattr(value, "array", None), np.ndarray)


def computes_its_fields(array: np.ndarray[Any, Any]) -> bool:
    """Whether a structured array may show other values than it stores, as a FITS table does."""
    indexing = getattr(type(array).__getitem__, "__module__", None) or "numpy"
    return array.dtype.names is not None and indexing.partition(".")[0] != "numpy"


def has_length(value: Any) -> bool:
    """Whether it holds several values. Text counts as one."""
    return (
        hasattr(value, "__len__")
        and not isinstance(value, str | bytes)
        and getattr(value, "ndim", 1) != 0
    )


def is_on_gpu(array: Any) -> bool:
    if is_instance(array, "torch", "Tensor"):
        return bool(array.is_cuda)
    if hasattr(array, "__dlpack_device__") and not hasattr(array, "__arrow_c_array__"):
        return array.__dlpack_device__()[0] in (DLPACK_CUDA, DLPACK_MANAGED)
    return hasattr(array, "__cuda_array_interface__")


def _has_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def _exports_arrow(data: object) -> bool:
    return hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__")


def recognize(data: Any) -> Kind | None:
    """Many objects speak several protocols, so the one that loses least is asked first."""
    if type(data) in BARE_ARRAYS:
        return Kind.ARRAY
    if type(data) is dict:
        return Kind.COLUMNS
    if type(data) is list or type(data) is tuple:
        return Kind.SEQUENCE
    if isinstance(own := getattr(type(data), "_kind", None), Kind):
        return own
    if isinstance(data, np.ndarray):
        return Kind.COLUMNS if computes_its_fields(data) and data.ndim == 1 else Kind.ARRAY
    if type(data).__module__ == "pyarrow.lib" and _exports_arrow(data):  # For speed only.
        return Kind.ARROW
    if is_instance(data, "torch", "Tensor") or isinstance(data, np.generic):
        return Kind.ARRAY
    if is_xarray(data):  # Its export to Arrow is a table of every cell.
        return Kind.ARRAY
    if isinstance(data, str | bytes | type):
        return None
    if is_sparse(data):
        return Kind.SPARSE
    if is_pandas_array(data):  # Its own export to Arrow would turn NaN into null.
        return Kind.ARROW if hasattr(data.dtype, "pyarrow_dtype") else Kind.ARRAY
    if is_mapping(data) or is_named_tuple(data) or is_point_record(data):
        return Kind.COLUMNS
    if _exports_arrow(data) and not hasattr(data, "isna"):
        return Kind.ARROW
    if any(hasattr(data, protocol) for protocol in _ARRAY_PROTOCOLS) or _has_buffer(data):
        return Kind.ARRAY
    return Kind.SEQUENCE if isinstance(data, Sequence) else None


def not_an_array(value: object, label: str) -> TypeError:
    kind = recognize(value)
    hints = {
        Kind.COLUMNS: "; give its columns as fields, or save several tables with save_tables()",
        Kind.SPARSE: "; give its toarray()",
    }
    hint = hints.get(kind, "") if kind else ""
    return TypeError(f"{label} must be an array, not {kind_of(value)}{hint}")
