"""Records wherever they lie, as the library sees them, and copies between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._borrow import Memory, as_numpy, of_block, of_numpy
from ._cache import cached
from ._errors import warn
from ._fields import Choice, NullMasks, for_both_sides, select, selection_of
from ._record_type import (
    MOST_RECORD_BYTES,
    RecordType,
    dense_type,
    is_leaf,
    plain_type,
    structured_type,
)
from ._work import Call, Work

SELECTION = "interlane.selection"
"""The metadata in which loading notes what it changed."""


@dataclass(slots=True)
class List:
    """The memory of a Ragged. That of Records is dense, in blocks of their own."""

    offsets: Memory
    values: Memory
    was_short: bool
    """Whether it came as Arrow's `list`, not `large_list`, and so goes back as that."""
    lent: Any = None
    """Its Ragged, once Records have been asked for it."""
    batches: list[_core.View] | None = None
    """The offsets and the values of each batch in turn, if `describe` was told not to copy. The
    arrays above are then empty."""


@dataclass(slots=True)
class Table:
    count: int
    gpu: int
    record: RecordType | None
    """None if there are only lists."""
    views: list[_core.View]
    """The records, in one or more batches. Their schema says their byte order."""
    layout: str | None = None
    """That of our own records, or "columns" for other data whose arrays should stay whole."""
    lists: dict[str, List] = field(default_factory=dict)
    name: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    index: Any = None
    """The labels of the rows, if they came from a frame or a Series."""
    scattered: dict[str, Memory] | None = None
    """Each field's array, in place of views if none can describe them. See `in_few_runs`."""
    labels: tuple[str, ...] = ()
    """The fields that come from a frame's index."""
    null_masks: NullMasks = ()
    vocabularies: dict[str, np.ndarray[Any, Any]] | None = None
    choice: Choice | None = None
    """What is still to be selected from it, if `describe` was told not to."""

    def selected(self, choice: Choice | None) -> "Table":
        if choice is None:
            return self
        stored = self.views[0].schema if self.views else None
        resolved, record, old_names = select(
            self.record, tuple(self.lists), choice, stored, self.labels, self.null_masks
        )
        views = [view.select(resolved) for view in self.views] if record else []
        # Groups name fields that a selection may lack.
        layout = "columns" if self.layout and self.layout.startswith("groups") else self.layout
        lists = {new: self.lists[old] for new, old in old_names}
        metadata = self.metadata
        if SELECTION in metadata:
            chosen = selection_of(
                choice, (*(self.record.names if self.record else ()), *self.lists)
            )
            metadata = _core.metadata_after(chosen, stored, metadata)
        rest = self.name, metadata, self.index
        table = Table(self.count, self.gpu, record, views, layout, lists, *rest)
        table.vocabularies = self.vocabularies
        return table


def selected_pair(source: Table, target: Table) -> tuple[Table, Table]:
    """Applies the source's choice. What that runs backwards is selected from the target instead."""
    reads, writes = source.choice, None
    if reads and source.record and target.record:
        rest = tuple(source.lists), source.labels, source.null_masks
        reads, writes = for_both_sides(source.record, target.record, reads, *rest)
    return source.selected(reads), target.selected(writes)


def table_of_stored(stored: _core.Stored) -> Table:
    return Table(stored.count, stored.gpu, stored.record, [stored.view])


def view_of_arrays(arrays: dict[str, Memory], record: RecordType) -> _core.View:
    fields = [(m.address, m.strides[0], m.strides[1:]) for m in arrays.values()]
    first = next(iter(arrays.values()))
    return _core.View.of_fields(record.declared, fields, first.shape[0], first.gpu)


def type_of_arrays(arrays: dict[str, Memory]) -> RecordType:
    return dense_type([(name, m.dtype, m.shape[1:]) for name, m in arrays.items()])


def table_of_rows(
    memory: Memory, record: RecordType | None = None, writing: bool = False, layout: str = "aos"
) -> Table:
    """A record for each index of the first axis. `record` may leave out some fields.

    A dense array with one field is in "columns" as much as in "aos", and `layout` names it.
    """
    count, stride = (memory.shape[0], memory.strides[0]) if memory.shape else (1, 0)
    if record is None:
        structs = len(memory.shape) <= 1 and not is_leaf(memory.dtype)
        record = (
            structured_type(memory.dtype) if structs else plain_type(memory.dtype, memory.shape[1:])
        )
    # What looks like padding in a destination may be the owner's other fields.
    if memory.is_dense and (record.is_dense or not writing):
        arranged = record.arranged(layout, declared=True)
        view = _core.View.of_block(arranged, memory.address, count, memory.gpu)
    elif record.plain:
        rows = [(memory.address, stride, memory.strides[1:])]
        view = _core.View.of_fields(record.declared, rows, count, memory.gpu)
    else:
        view = _core.View.of_structs(record.declared, memory.address, stride, count, memory.gpu)
    return Table(count, memory.gpu, record, [view])


@cached(lambda _, source, target: source.footprint + target.footprint)
def _match_notes(source: RecordType, target: RecordType) -> list[str]:
    return _core.match_notes(source.schema, target.schema)


def check_match(source: Table, target: Table, work: Work) -> None:
    """Warns of lost units before anything is written, since warnings may be errors."""
    if source.record is None or target.record is None:
        raise ValueError("these records have only lists, and no field of fixed size")
    if source.record is not target.record:
        for note in _match_notes(source.record, target.record):
            work.is_repeatable = False
            warn(note)


def transfer(source: Table, target: Table, work: Work, call: Call | None = None) -> None:
    """Fills the target's fields of fixed size."""
    check_match(source, target, work)
    if source.count != target.count:
        raise ValueError(
            f"the source has {source.count} records, but the destination has {target.count}"
        )
    _core.run(_core.Job(_core.Kind.concat), source.views, target.views[0], None, work, call)


def new_zeros(
    record: RecordType, layout: object, count: int, gpu: int, work: Work, call: Call | None = None
) -> _core.Stored:
    job = _core.Job(_core.Kind.zeros, [(record, record.arranged(layout))], gpu, count)
    made: _core.Stored = _core.run(job, (), None, None, work, call)
    return made


def new_copy(
    source: Table, arranged: _core.Arrangement, gpu: int, work: Work, call: Call | None = None
) -> _core.Stored:
    """Of the fields of fixed size. Without `call` it is a step on the way to the call's result."""
    job = _core.Job(_core.Kind.concat, [(source.record, arranged)], gpu)
    made: _core.Stored = _core.run(job, source.views, None, None, work, call)
    work.held.append(made)
    return made


def in_one_view(table: Table, work: Work) -> Table:
    """The table itself, or with a copy of its records if they are in batches or change."""
    if (
        table.record is None
        or not table.views
        or (len(table.views) == 1 and not table.views[0].changes_values)
    ):
        return table
    arranged = table.record.arranged(table.record.layout_like("columns"))
    return replace(table, views=[new_copy(table, arranged, table.gpu, work).view])


def _with_fewest_axes(memory: Memory) -> Memory:
    """Joins each axis to the one before it where their elements follow each other."""
    if 0 in memory.shape or memory.is_dense:
        return replace(memory, shape=(math.prod(memory.shape),), strides=(memory.dtype.itemsize,))
    axes: list[tuple[int, int]] = []
    for extent, stride in zip(memory.shape, memory.strides, strict=True):
        if axes and axes[-1][1] == extent * stride:
            axes[-1] = axes[-1][0] * extent, stride
        elif extent > 1:
            axes.append((extent, stride))
    shape, strides = zip(*axes, strict=True)
    return replace(memory, shape=shape, strides=strides)


def _pieces(memory: Memory) -> int:
    """In how many separate places each row lies."""
    pieces, step = math.prod(memory.shape[1:]), memory.dtype.itemsize
    for extent, stride in zip(memory.shape[:0:-1], memory.strides[:0:-1], strict=True):
        if extent > 1 and stride == step:
            pieces, step = pieces // extent, step * extent
        elif extent > 1:
            break
    return pieces


def is_scattered(*arrays: Memory) -> bool:
    """Whether their rows lie in more places than one view can list, as a transposed image may."""
    return sum(map(_pieces, arrays)) > _core.max_leaves


def dense_copy(memory: Memory, gpu: int, work: Work, chosen: Sequence[int] | None = None) -> Memory:
    """A row-major copy in a block, in this machine's byte order: of all rows, or of the chosen."""
    shape, rows, starts = memory.shape, memory, [memory.address]
    if chosen is not None:
        shape = len(chosen), *shape[1:]
        rows = replace(memory, shape=(1 if chosen else 0, *shape[1:]))
        starts = [memory.address + i * memory.strides[0] for i in chosen] or starts
    rows = _with_fewest_axes(rows)
    # A row that cannot be one record becomes a batch of smaller ones.
    while rows.shape[1:] and (
        is_scattered(rows) or math.prod(rows.shape[1:]) * rows.dtype.itemsize > MOST_RECORD_BYTES
    ):
        starts = [start + i * rows.strides[0] for start in starts for i in range(rows.shape[0])]
        rows = replace(rows, shape=rows.shape[1:], strides=rows.strides[1:])
    source = table_of_rows(rows)
    if starts != [rows.address]:
        source.views = [table_of_rows(replace(rows, address=start)).views[0] for start in starts]
    source.count *= len(starts)
    assert source.record is not None
    block = new_copy(source, source.record.arranged("aos"), gpu, work).block
    return of_block(block, shape, memory.dtype.newbyteorder("="))


def in_few_runs(table: Table, work: Work, chosen: Sequence[int] | None = None) -> Table:
    """The table with a view of all its rows or of the chosen ones, for which it copies arrays."""
    arrays = dict(table.scattered or {})
    for name, memory in arrays.items():
        if chosen is not None or _pieces(memory) * len(arrays) > _core.max_leaves:
            arrays[name] = dense_copy(memory, memory.gpu, work, chosen)
    view = view_of_arrays(arrays, type_of_arrays(arrays))
    return replace(table, count=len(view), views=[view], scattered=None)


def download(memory: Memory, work: Work) -> np.ndarray[Any, Any]:
    return as_numpy(dense_copy(memory, CPU, work))


def table_of_numpy(array: np.ndarray[Any, Any], record: RecordType, work: Work) -> Table:
    work.held.append(array)
    return table_of_rows(of_numpy(array), record)
