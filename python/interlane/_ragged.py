"""Lists whose length differs from record to record."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, ClassVar

import numpy as np

import interlane

from . import _core
from ._arguments import kind_of, whole_number
from ._array import AnyArray, Array, lend, lend_rows, memory_of_rows
from ._assignment import item_bytes
from ._borrow import as_numpy, borrow, host_array
from ._changes import flag
from ._indexing import is_mask, range_of
from ._kinds import Kind, has_length, is_on_gpu, recognize
from ._lists import bad_offsets, check_order, pad_list
from ._meaning import UNIT, has_meaning, meaning_of
from ._record_type import PLAIN_FIELD
from ._sequences import cast_exactly
from ._table import List
from ._work import Work

LIST_FIELD = "values"
"""The name of a list that comes without one."""


def _check_offsets(offsets: Any, label: str) -> None:
    if len(offsets.shape) != 1 or offsets.shape[0] == 0 or offsets.dtype.kind not in "iu":
        raise ValueError(
            f"the offsets of {label} must be integers, one more than there are records"
        )


def _check_values(values: Any, label: str) -> None:
    if not values.shape:
        raise ValueError(f"the values of {label} must be an array, not one number")
    if values.dtype.hasobject:
        raise TypeError(f"{label} holds Python objects, which have no fixed size")
    if unit := meaning_of(values.dtype).get(UNIT):
        raise TypeError(f"{label} is in {unit!r}, and a list keeps no unit; give its bare numbers")


@dataclass(frozen=True, eq=False, repr=False)
class Ragged:
    """A list for each record, back to back: list `i` is `values[offsets[i]:offsets[i + 1]]`.

    Offsets that fall, or leave the values, are refused: on a GPU when they are used.

    >>> faces = interlane.Ragged(np.array([0, 3, 7]), np.array([0, 1, 2, 2, 3, 4, 5]))
    >>> len(faces), faces[1]
    (2, array([2, 3, 4, 5]))
    """

    offsets: AnyArray
    values: AnyArray
    _kind: ClassVar = Kind.RAGGED
    _short_offsets: ClassVar = False
    """As `List.was_short`."""

    def __post_init__(self) -> None:
        on_host = {}
        for part, check in ("offsets", _check_offsets), ("values", _check_values):
            given = getattr(self, part)
            if type(given) is not np.ndarray and is_on_gpu(given):
                continue
            on_host[part] = host_array(given, f"the {part} of a Ragged")
            check(on_host[part], "a Ragged")
            # A tensor stays one. A Series, for one, would be indexed by its labels.
            if recognize(given) is not Kind.ARRAY or not hasattr(given, "__dlpack__"):
                object.__setattr__(self, part, on_host[part])
        if "offsets" in on_host and hasattr(self.values, "__len__"):
            check_order(on_host["offsets"], len(self.values), "a Ragged")

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        """One list; or for a slice, indices or a mask, a Ragged. A plain slice copies nothing."""
        if type(index) is slice:
            return self._slice(index)
        if has_length(index):
            if is_mask(index := _core.integers_of(index)):
                index = interlane.copy_if(np.arange(len(self)), index)[PLAIN_FIELD]
            return interlane.gather(self, index)
        values = self.values
        if isinstance(values, Array) and values.device == "cpu":
            values = as_numpy(values._memory)
        if isinstance(self.offsets, Array) or isinstance(values, Array):
            raise TypeError("hand .offsets and .values to another library to index these lists")
        row = range(len(self))[operator.index(index)]
        first, last = int(self.offsets[row]), int(self.offsets[row + 1])
        if not 0 <= first <= last <= len(values):  # The caller may have changed them.
            raise bad_offsets("a Ragged", len(values))
        return values[first:last]

    def __iter__(self) -> Iterator[AnyArray]:
        if type(self.offsets) is type(self.values) is np.ndarray:
            check_order(self.offsets, len(self.values), "a Ragged")
            return (self.values[first:last] for first, last in pairwise(self.offsets))
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<interlane.Ragged: {len(self):,} lists, {len(self.values):,} values>"

    def __getstate__(self) -> dict[str, Any]:
        """Of a slice, only the values that it shows."""
        state = dict(vars(self))
        if type(self.offsets) is type(self.values) is np.ndarray:
            first, last = self.offsets[0], self.offsets[-1]
            state |= {"offsets": self.offsets - first, "values": self.values[first:last]}
        return state

    def to_padded(
        self,
        width: int | None = None,
        fill: Any = 0,
        lengths: bool = False,
        truncate: bool = False,
        *,
        stream: Any = None,
        threads: int = 0,
    ) -> Any:
        """A matrix with a row for each list, on the device of the values.

        Args:
            width: Without one, the length of the longest list.
            fill: What follows a shorter list.
            lengths: Gives a pair: the matrix, and how many values of each row are not `fill`.
            truncate: A longer list loses its end. Otherwise it is a ValueError.

        >>> interlane.Ragged(np.array([0, 1, 4]), np.arange(4)).to_padded(fill=-1, lengths=True)
        (array([[ 0, -1, -1],
               [ 1,  2,  3]]), array([1, 3]))
        """
        arrays = self.offsets, self.values
        call = "to_padded", arrays, None, None, None, None, width, fill, truncate
        wants_lengths = lengths if type(lengths) is bool else flag("lengths", lengths)
        if (made := _core.repeat(call, stream, threads)) is None:
            width = None if width is None else whole_number("width", width)
            with Work(stream, threads) as work:
                held = borrow_list(LIST_FIELD, self, work)
                element, shape = held.values.dtype.newbyteorder("="), held.values.shape[1:]
                item = item_bytes(fill, element, shape, LIST_FIELD)
                cuts = flag("truncate", truncate)
                made = pad_list(LIST_FIELD, held, width, item, cuts, work, call)
        counts, items = made
        shape = counts.count, items.count // counts.count if counts.count else width or 0
        if (flat := items.field(PLAIN_FIELD)) is None:
            matrix = lend(memory_of_rows(items, shape))
        else:
            matrix = flat.reshape(shape + flat.shape[1:])
        return (matrix, lend_rows(counts)) if wants_lengths else matrix

    def _slice(self, key: slice) -> "Ragged":
        first, last, step = key.indices(len(self))
        if step != 1:
            return interlane.gather(self, range_of(first, last, step))
        offsets, count = self.offsets, max(last - first, 0) + 1
        if isinstance(offsets, Array):
            offsets = Array(offsets._memory.rows(first, count))
        else:
            offsets = offsets[first : first + count]
        return trusted(offsets, self.values, self._short_offsets)


Ragged.__module__ = "interlane"


def trusted(offsets: AnyArray, values: AnyArray, short_offsets: bool = False) -> Ragged:
    """Without a pass over the offsets, for arrays that we made or that are checked later."""
    made = object.__new__(Ragged)
    vars(made).update(offsets=offsets, values=values, _short_offsets=short_offsets)
    return made


def lend_list(held: List) -> Any:
    if held.lent is None:
        held.lent = trusted(lend(held.offsets), lend(held.values), held.was_short)
    return held.lent


def _joined_arrays(rows: Sequence[Any], label: str) -> np.ndarray[Any, Any]:
    """Python lists among the rows take the type of the arrays."""
    arrays = [host_array(row, f"row {i} of {label}") for i, row in enumerate(rows)]
    typed = [a for row, a in zip(rows, arrays, strict=True) if recognize(row) is not Kind.SEQUENCE]
    typed = [array for array in typed if len(array)] or typed[:1]
    filled = [array for array in arrays if len(array)] or typed
    if len(types := {array.dtype for array in typed}) > 1:
        names = " and ".join(sorted(map(str, types)))
        raise TypeError(f"the rows of {label} are {names}, and values are never cast")
    if len({array.shape[1:] for array in filled}) > 1:
        raise ValueError(f"the rows of {label} may differ only in their first axis")
    dtype = typed[0].dtype
    for i, array in enumerate(filled):
        if array.dtype != dtype or array.dtype.metadata != dtype.metadata:
            _check_values(array, label)
            if (cast := cast_exactly(array, dtype)) is None:
                raise TypeError(f"the rows of {label} are {dtype}, which cannot hold {array}")
            filled[i] = cast
    joined = (
        np.empty((sum(map(len, filled)), *filled[0].shape[1:]), dtype)
        if has_meaning(dtype)
        else None
    )
    return np.concatenate(filled, out=joined)


def _are_alike(rows: Sequence[Any]) -> bool:
    """Whether they are bare arrays of numbers that differ only in length."""
    if set(map(type, rows)) != {np.ndarray} or rows[0].dtype.kind not in "biufc":
        return False
    forms = {(row.dtype, row.dtype.metadata is None, row.ndim > 0, row.shape[1:]) for row in rows}
    return forms == {(rows[0].dtype, True, True, rows[0].shape[1:])}


def _joined(rows: Sequence[Any], label: str) -> np.ndarray[Any, Any]:
    if _are_alike(rows):
        return np.concatenate(rows)
    for i, row in enumerate(rows):
        if not has_length(row):
            raise TypeError(f"row {i} of {label} must be an array, not {kind_of(row)}")
    if all(recognize(row) is Kind.SEQUENCE for row in rows):
        return host_array(list(chain.from_iterable(rows)), label)
    return _joined_arrays(rows, label)


def join_rows(rows: Sequence[Any], label: str) -> Ragged:
    values = _joined(rows, label)
    _check_values(values, label)
    offsets = np.zeros(len(rows) + 1, np.int64)
    np.cumsum([len(row) for row in rows], out=offsets[1:])
    return trusted(offsets, values)


def holds_objects(column: Any) -> bool:
    """As a Series or an array does whose items are lists."""
    return getattr(column, "dtype", None) is np.dtype(object) and column.ndim == 1


def joined_if_rows(name: str, column: Any) -> Any:
    """A list of arrays or of lists as a Ragged. In a frame, they are a column of objects."""
    if holds_objects(column) or isinstance(column, list | tuple):
        rows = list(column)
        if not rows or has_length(rows[0]):
            return join_rows(rows, f"field {name!r}")
    return column


def borrow_list(name: str, held: Ragged, work: Work) -> List:
    label = f"list {name!r}"
    offsets = borrow(held.offsets, work, f"the offsets of {label}")
    values = borrow(held.values, work, f"the values of {label}")
    _check_offsets(offsets, label)
    _check_values(values, label)
    return List(offsets, values, held._short_offsets)
