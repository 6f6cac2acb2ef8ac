"""The memory of lists, and the library's work on it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._array import memory_of_rows
from ._borrow import Memory, as_numpy, of_block, of_items, of_numpy
from ._cache import cached
from ._errors import RangeError
from ._fields import Choice, selection_of
from ._record_type import Dtype, RecordType, dense_type, plain_type
from ._table import List, Table, dense_copy, download, is_scattered, new_copy, table_of_rows
from ._work import Call, Work


def bad_offsets(label: str, count: int) -> ValueError:
    return ValueError(f"the offsets of {label} must never fall, and stay within its {count} values")


def check_order(offsets: np.ndarray[Any, Any], count: int, label: str) -> None:
    if offsets[0] < 0 or int(offsets[-1]) > count or np.count_nonzero(offsets[1:] < offsets[:-1]):
        raise bad_offsets(label, count)


def of_blocks(offsets: _core.Block, values: _core.Block, item: Dtype, short: bool = False) -> List:
    """A list that the library made."""
    return List(of_items(offsets, np.dtype(np.int64)), of_items(values, item), short)


def from_zero(name: str, held: List, work: Work) -> tuple[np.ndarray[Any, Any], Memory]:
    """The offsets checked, as int64 from 0 in host memory, and only the values that they cover."""
    starts, values = download(held.offsets, work).astype(np.int64, copy=False), held.values
    check_order(starts, values.shape[0], f"list {name!r}")
    first, last = int(starts[0]), int(starts[-1])
    starts -= first
    work.held.append(starts)
    return starts, values.rows(first, last - first)


def _run_on_list(
    kind: _core.Kind,
    name: str,
    parts: Sequence[List],
    gpu: int,
    work: Work,
    indices: _core.View | None = None,
    call: Call | None = None,
    **options: Any,
) -> tuple[_core.Stored, _core.Stored]:
    views = [view for held in parts for view in _views_of(held, work)]
    records = plain_type(np.dtype(np.int64), ()), _type_of_items(parts[0].values)
    results = [(record, record.arranged("aos")) for record in records]
    job = _core.Job(kind, results, gpu, list_name=name, **options)
    made: tuple[_core.Stored, _core.Stored] = _core.run(job, views, None, indices, work, call)
    return made


def _new_list(made: tuple[_core.Stored, _core.Stored], like: List) -> List:
    return List(memory_of_rows(made[0]), memory_of_rows(made[1]), like.was_short)


def concat_lists(name: str, parts: Sequence[List], gpu: int, work: Work) -> List:
    return _new_list(_run_on_list(_core.Kind.concat_lists, name, parts, gpu, work), parts[0])


def copy_list(name: str, held: List, gpu: int, work: Work) -> List:
    """For millions of short lists, this is three times as fast as `concat_lists` of one part."""
    starts, values = from_zero(name, held, work)
    offsets = dense_copy(of_numpy(starts), gpu, work)
    return List(offsets, dense_copy(values, gpu, work), held.was_short)


def gather_list(
    name: str, held: List, indices: _core.View, work: Work, call: Call | None = None
) -> List:
    """On the device of its values."""
    kind, gpu = _core.Kind.gather_list, held.values.gpu
    return _new_list(_run_on_list(kind, name, [held], gpu, work, indices, call), held)


def pad_list(
    name: str, held: List, width: int | None, fill: bytes, truncate: bool, work: Work, call: Call
) -> tuple[_core.Stored, _core.Stored]:
    """The lengths, and the items of the matrix."""
    kind, gpu = _core.Kind.pad_list, held.values.gpu
    return _run_on_list(
        kind, name, [held], gpu, work, None, call, size=width, fill=fill, truncates=truncate
    )


def list_rows(held: List, first: int, count: int, writable: bool = True) -> List:
    """In the same memory."""
    values = held.values if writable else replace(held.values, writable=False)
    return List(held.offsets.rows(first, count + 1), values, held.was_short)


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
    block = new_copy(table, table.record.arranged("aos"), values.gpu, work).block
    return of_block(block, values.shape, table.record.fields[name][0].newbyteorder("="))


def cast_lists(table: Table, choice: Choice | None, work: Work, first: int = 0) -> None:
    """Gives the lists of a selected table the call's dtype, where their values are of its kind.

    An error counts the table's records from `first`.
    """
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
            record = int(np.searchsorted(starts, fault.record, "right")) - 1
            raise fault._at(first + record) from None
        if changed is not values:
            offsets = dense_copy(of_numpy(starts), held.offsets.gpu, work)
            table.lists[name] = List(offsets, changed, held.was_short)


def item_types(table: Table) -> dict[str, Dtype]:
    """For each list, the type of an item in the library's copy of it."""
    return {
        name: np.dtype((held.values.dtype.newbyteorder("="), held.values.shape[1:]))
        for name, held in table.lists.items()
    }


def _type_of_items(array: Memory) -> RecordType:
    return plain_type(array.dtype, array.shape[1:])


def _view_of_items(array: Memory, work: Work) -> _core.View:
    """Records whose one field is an item."""
    if len(array.shape) > 1 and is_scattered(array):
        array = dense_copy(array, array.gpu, work)
    work.held.append(array)
    return table_of_rows(array, _type_of_items(array)).views[0]


def _views_of(held: List, work: Work) -> list[_core.View]:
    """Its offsets, which the library checks, and its values."""
    if held.batches:
        return held.batches
    offsets = held.offsets
    if offsets.dtype.itemsize < 4:  # The library takes no such offsets.
        wide = download(offsets, work).astype(np.int64)
        work.held.append(wide)
        offsets = dense_copy(of_numpy(wide), offsets.gpu, work)
    return [_view_of_items(offsets, work), _view_of_items(held.values, work)]


def view_of_table(table: Table, work: Work) -> _core.TableView:
    lists: Any = [(name, *_views_of(held, work)) for name, held in table.lists.items()]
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
