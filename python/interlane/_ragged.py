"""Lists whose length differs from record to record."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._array import AnyArray, Array, lend
from ._borrow import Memory, as_numpy, borrow, of_numpy, refuse_nulls
from ._record_type import Dtype, is_leaf, plain_type
from ._table import dense_copy, download
from ._work import Work


@dataclass(frozen=True, eq=False, repr=False)
class Ragged:
    """A list for each record, back to back: list `i` is `values[offsets[i]:offsets[i + 1]]`.

    >>> faces = interlane.Ragged(np.array([0, 3, 7]), np.array([0, 1, 2, 2, 3, 4, 5]))
    >>> len(faces), faces[1]
    (2, array([2, 3, 4, 5]))
    """

    offsets: AnyArray
    values: AnyArray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> AnyArray:
        values = self.values
        if isinstance(values, Array) and values.device == "cpu":
            values = as_numpy(values._memory)
        if isinstance(self.offsets, Array) or isinstance(values, Array):
            raise TypeError("hand .offsets and .values to another library to index these lists")
        start = range(len(self))[operator.index(index)]
        return values[self.offsets[start] : self.offsets[start + 1]]

    def __iter__(self) -> Iterator[AnyArray]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<interlane.Ragged: {len(self):,} lists, {len(self.values):,} values>"


Ragged.__module__ = "interlane"


def _as_type_of_the_others(
    row: np.ndarray[Any, Any], dtype: Dtype, label: str
) -> np.ndarray[Any, Any]:
    if row.dtype == dtype:
        return row
    cast = row.astype(dtype) if row.dtype.kind in "biuf" and dtype.kind in "biuf" else None
    if cast is None or (dtype.kind != "f" and not np.array_equal(cast, row)):
        raise TypeError(f"the rows of {label} are {dtype}, which cannot hold {row}")
    return cast


def join_rows(rows: Sequence[Any], label: str) -> Ragged:
    arrays = []
    for i, row in enumerate(rows):
        if isinstance(row, str | bytes) or not hasattr(row, "__len__"):
            raise TypeError(f"row {i} of {label} must be an array, not {type(row).__name__}")
        if type(row) is not np.ndarray:
            refuse_nulls(row, f"row {i} of {label}")
        arrays.append(np.asarray(row))
    # An empty Python list has no type of its own, and a full one takes that of the others.
    typed = [array for row, array in zip(rows, arrays, strict=True) if hasattr(row, "dtype")]
    filled = [array for array in arrays if len(array)] or typed[:1] or [np.empty(0)]
    if len(types := {array.dtype for array in typed if len(array)}) > 1:
        names = " and ".join(sorted(map(str, types)))
        raise TypeError(f"the rows of {label} are {names}, and values are never cast")
    for dtype in types:
        filled = [_as_type_of_the_others(array, dtype, label) for array in filled]
    if len({array.shape[1:] for array in filled}) > 1:
        raise ValueError(f"the rows of {label} may differ only in their first axis")
    offsets = np.zeros(len(arrays) + 1, np.int64)
    np.cumsum([len(array) for array in arrays], out=offsets[1:])
    return Ragged(offsets, np.concatenate(filled))


def borrow_list(name: str, held: Ragged, work: Work) -> tuple[Memory, Memory]:
    offsets = borrow(held.offsets, work, f"the offsets of list {name!r}")
    values = borrow(held.values, work, f"the values of list {name!r}")
    if len(offsets.shape) != 1 or offsets.shape[0] == 0 or offsets.dtype.kind not in "iu":
        raise ValueError(
            f"the offsets of list {name!r} must be integers, one more than there are records"
        )
    if not values.shape:
        raise ValueError(f"the values of list {name!r} must be an array, not one number")
    if values.dtype.hasobject:
        raise TypeError(f"list {name!r} holds Python objects, which have no fixed size")
    return offsets, values


def borrow_from_zero(name: str, held: Ragged, work: Work) -> tuple[Memory, Memory]:
    """With the offsets checked, as int64 from 0 in host memory, and only the values they cover."""
    offsets, values = borrow_list(name, held, work)
    starts = download(offsets, work).astype(np.int64, copy=False)
    first, last = int(starts[0]), int(starts[-1])
    if first < 0 or last > values.shape[0] or (starts[1:] < starts[:-1]).any():
        raise ValueError(
            f"the offsets of list {name!r} must never fall, and stay within its "
            f"{values.shape[0]} values"
        )
    starts -= first
    work.held.append(starts)
    address = values.address + first * values.strides[0]
    return of_numpy(starts), replace(
        values, address=address, shape=(last - first, *values.shape[1:])
    )


def copy_list(name: str, held: Ragged, gpu: int, work: Work) -> Ragged:
    return Ragged(
        *(lend(dense_copy(part, gpu, work)) for part in borrow_from_zero(name, held, work))
    )


def item_type(values: Memory) -> Dtype:
    return np.dtype((values.dtype.newbyteorder("="), values.shape[1:]))


def view_of_items(array: Memory, work: Work) -> _core.View:
    """A plain array of one leaf. Rows and structs become opaque items."""
    if not array.is_dense or array.dtype != array.dtype.newbyteorder("="):
        array = dense_copy(array, array.gpu, work)
    item = array.dtype
    if len(array.shape) > 1 or not is_leaf(item):
        item = np.dtype(f"V{item.itemsize * math.prod(array.shape[1:])}")
    arranged = plain_type(item, ()).arranged("aos")
    return _core.View.of_block(arranged, array.address, array.shape[0], array.gpu)


def on_host(held: Ragged, name: str) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    """Checked offsets from 0, and dense values, which are not copied if they need not be."""
    with Work() as work:
        offsets, values = borrow_from_zero(name, held, work)
        assert isinstance(offsets.owner, np.ndarray)
        whole = isinstance(held.values, np.ndarray) and len(held.values) == values.shape[0]
        as_it_is = whole and values.gpu == CPU and values.is_dense and values.dtype.isnative
        return offsets.owner, held.values if as_it_is else download(values, work)
