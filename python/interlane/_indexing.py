"""What goes between the brackets of Records and Ragged, where it is no name and no slice."""

import sys
from typing import Any

import numpy as np

from ._arguments import kind_of
from ._borrow import borrow
from ._kinds import has_length
from ._libraries import is_instance
from ._work import Work


def range_of(first: int, last: int, step: int) -> np.ndarray[Any, Any]:
    """`step` may be beyond any integer type."""
    rows = range(first, last, step)
    return np.arange(first, last, step) if len(rows) > 1 else np.array(rows, np.int64)


def is_mask(key: Any) -> bool:
    """Otherwise it holds indices. Anything that is neither is refused."""
    if type(key) is np.ndarray and key.ndim:
        kind = key.dtype.kind
    elif is_instance(key, "torch", "Tensor") and key.ndim:
        return key.dtype is sys.modules["torch"].bool
    elif isinstance(key, tuple) or not has_length(key):
        raise TypeError(
            f"records are indexed by a field's name, a slice, indices or a mask, not by "
            f"{kind_of(key)}; records[i:i + 1] is one record, and to_numpy() has them one by one"
        )
    else:
        with Work() as work:
            kind = borrow(key, work, "indices").dtype.kind
    if kind == "U":
        raise TypeError("records take one name at a time; convert(records, fields=[...]) selects")
    return bool(kind == "b")
