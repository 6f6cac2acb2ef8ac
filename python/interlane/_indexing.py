"""Rows by a slice, by indices or by a mask: the brackets of Records and Ragged."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

import interlane

from . import _core
from ._arguments import kind_of
from ._arrow_sharing import leave_arrow
from ._borrow import borrow
from ._kinds import has_length
from ._libraries import is_instance
from ._lists import list_rows
from ._record_type import PLAIN_FIELD
from ._work import Work

if TYPE_CHECKING:
    from ._records import Records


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


def _marked_rows(records: "Records", mask: Any) -> Any:
    return interlane.copy_if(np.arange(len(records)), mask)[PLAIN_FIELD]


def slice_rows(records: "Records", key: slice) -> "Records":
    first, last, step = key.indices(len(records))
    if step != 1:
        made = take_rows(records, range_of(first, last, step))
        made._stored = made._stored and made._stored.read_only()
        made._lists = {n: list_rows(held, 0, len(made), False) for n, held in made._lists.items()}
        return made
    count = max(last - first, 0)
    leave_arrow(records)
    stored = records._fixed
    made = _core.make_records(count, records._gpu, stored and stored.slice(first, count), records)
    for name, held in records._lists.items():
        made._lists[name] = list_rows(held, first, count)
    return made


def take_rows(records: "Records", key: Any) -> "Records":
    key = _core.integers_of(key)
    if not is_mask(key):
        return interlane.gather(records, key)
    if records._lists:
        return interlane.gather(records, _marked_rows(records, key))
    return interlane.copy_if(records, key)


def put_rows(records: "Records", key: Any, values: Any) -> None:
    if type(key) is slice:
        first, last, step = key.indices(len(records))
        if step == 1:
            interlane.convert(values, out=slice_rows(records, key))
            return
        key = range_of(first, last, step)
    elif is_mask(key := _core.integers_of(key)):
        key = _marked_rows(records, key)
    interlane.scatter(values, key, records)
