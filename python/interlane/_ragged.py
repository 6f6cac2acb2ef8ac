"""Lists whose length differs from record to record."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, ClassVar

import numpy as np

from . import _core
from ._arguments import CPU, kind_of
from ._array import AnyArray, Array, lend
from ._borrow import Memory, as_numpy, borrow, host_array, of_block, of_items, of_numpy
from ._cache import cached
from ._errors import RangeError
from ._fields import Choice, selection_of
from ._kinds import Kind, has_length, is_on_gpu, recognize
from ._meaning import UNIT, has_meaning, meaning_of
from ._record_type import Dtype, dense_type, plain_type
from ._sequences import cast_exactly
from ._table import List, Table, copy_to_block, dense_copy, download, is_scattered, table_of_rows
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


def _bad_offsets(label: str, count: int) -> ValueError:
    return ValueError(f"the offsets of {label} must never fall, and stay within its {count} values")


def check_order(offsets: np.ndarray[Any, Any], count: int, label: str) -> None:
    if offsets[0] < 0 or int(offsets[-1]) > count or np.count_nonzero(offsets[1:] < offsets[:-1]):
        raise _bad_offsets(label, count)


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

    def __getitem__(self, index: int) -> AnyArray:
        values = self.values
        if isinstance(values, Array) and values.device == "cpu":
            values = as_numpy(values._memory)
        if isinstance(self.offsets, Array) or isinstance(values, Array):
            raise TypeError("hand .offsets and .values to another library to index these lists")
        row = range(len(self))[operator.index(index)]
        first, last = int(self.offsets[row]), int(self.offsets[row + 1])
        if not 0 <= first <= last <= len(values):  # The caller may have changed them.
            raise _bad_offsets("a Ragged", len(values))
        return values[first:last]

    def __iter__(self) -> Iterator[AnyArray]:
        if type(self.offsets) is type(self.values) is np.ndarray:
            check_order(self.offsets, len(self.values), "a Ragged")
            return (self.values[first:last] for first, last in pairwise(self.offsets))
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<interlane.Ragged: {len(self):,} lists, {len(self.values):,} values>"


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


def of_blocks(offsets: _core.Block, values: _core.Block, item: Dtype, short: bool = False) -> List:
    """A list that the library made."""
    return List(of_items(offsets, np.dtype(np.int64)), of_items(values, item), short)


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


def from_zero(name: str, held: List, work: Work) -> tuple[np.ndarray[Any, Any], Memory]:
    """The offsets checked, as int64 from 0 in host memory, and only the values that they cover."""
    starts, values = download(held.offsets, work).astype(np.int64, copy=False), held.values
    check_order(starts, values.shape[0], f"list {name!r}")
    first, last = int(starts[0]), int(starts[-1])
    starts -= first
    work.held.append(starts)
    address = values.address + first * values.strides[0]
    return starts, replace(values, address=address, shape=(last - first, *values.shape[1:]))


def copy_list(name: str, held: List, gpu: int, work: Work) -> List:
    starts, values = from_zero(name, held, work)
    offsets = dense_copy(of_numpy(starts), gpu, work)
    return List(offsets, dense_copy(values, gpu, work), held.was_short)


@cached(lambda *_: 0)
def _only_defaults(chosen: _core.Selection, bfloat16: Dtype | None) -> Choice | None:
    return Choice((), chosen.defaults, bfloat16) if chosen.defaults.has_type else None


def _changed_values(values: Memory, name: str, choice: Choice, work: Work) -> Memory:
    """A dense copy, or `values` if the choice changes nothing in them."""
    record = dense_type([(name, values.dtype, values.shape[1:])], plain=True)
    table = table_of_rows(values, record).selected(choice)
    if not table.views[0].changes_values:
        return values
    assert table.record is not None
    block = copy_to_block(table, table.record.arranged("aos"), values.gpu, work)
    return of_block(block, values.shape, table.record.fields[name][0].newbyteorder("="))


def cast_lists(table: Table, choice: Choice | None, work: Work) -> None:
    """Gives the lists of a selected table the call's dtype, where their values are of its kind."""
    if choice is None or not table.lists:
        return
    names = (*(table.record.names if table.record else ()), *table.lists)
    if (defaults := _only_defaults(selection_of(choice, names), choice.bfloat16)) is None:
        return
    for name, held in table.lists.items():
        if name == "comment" and held.values.dtype == np.uint8:  # LIBSVM's comments are text.
            continue
        starts, values = from_zero(name, held, work)
        if len(values.shape) > 1 and is_scattered(values):
            values = dense_copy(values, values.gpu, work)
        try:
            changed = _changed_values(values, name, defaults, work)
        except RangeError as fault:  # It counts the values.
            row = int(np.searchsorted(starts, fault.record, "right")) - 1
            rest = str(fault).removeprefix(f"record {fault.record}")
            raise RangeError(f"record {row}{rest}", row) from None
        if changed is not values:
            offsets = dense_copy(of_numpy(starts), held.offsets.gpu, work)
            table.lists[name] = List(offsets, changed, held.was_short)


def _view_of_items(array: Memory, work: Work) -> _core.View:
    """Records whose one field is an item."""
    if len(array.shape) > 1 and is_scattered(array):
        array = dense_copy(array, array.gpu, work)
    work.held.append(array)
    return table_of_rows(array, plain_type(array.dtype, array.shape[1:])).views[0]


def view_of_table(table: Table, work: Work) -> _core.TableView:
    """Its records and its lists, whose offsets the library checks."""
    lists = []
    for name, held in table.lists.items():
        offsets = held.offsets
        if offsets.dtype.itemsize < 4:  # The library takes no such offsets.
            wide = download(offsets, work).astype(np.int64)
            work.held.append(wide)
            offsets = dense_copy(of_numpy(wide), offsets.gpu, work)
        lists.append((name, _view_of_items(offsets, work), _view_of_items(held.values, work)))
    return _core.TableView(table.views, lists)


def use_list(held: List, work: Work) -> None:
    """For a list of Records."""
    work.use(held.offsets.block)
    work.use(held.values.block)


def on_host(held: List, name: str) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    """Of a list of Records: checked offsets, and values that are copied only from a GPU."""
    with Work() as work:
        use_list(held, work)
        offsets, values = from_zero(name, held, work)
        return offsets, as_numpy(values) if values.gpu == CPU else download(values, work)
