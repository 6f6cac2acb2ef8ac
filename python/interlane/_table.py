"""Records wherever they lie, as the library sees them, and copies between them."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._borrow import Memory, as_numpy, of_block, of_numpy
from ._cache import cached
from ._errors import warn
from ._fields import Choice, select
from ._record_type import (
    MOST_RECORD_BYTES,
    RecordType,
    is_leaf,
    plain_type,
    structured_type,
    type_of_schema,
)
from ._work import Work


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
    lists: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    index: Any = None
    """The labels of the rows, if they came from a frame or a Series."""

    def selected(self, choice: Choice | None, labels: tuple[str, ...] = ()) -> "Table":
        if choice is None:
            return self
        stored = self.views[0].schema if self.views else None
        chosen = select(self.record, tuple(self.lists), choice, stored, labels)
        views = [view.select(chosen.resolved) for view in self.views] if chosen.record else []
        # Groups name fields that a selection may lack.
        layout = "columns" if self.layout and self.layout.startswith("groups") else self.layout
        lists = {new: self.lists[old] for new, old in chosen.lists.items()}
        rest = self.name, self.metadata, self.index
        return Table(self.count, self.gpu, chosen.record, views, layout, lists, *rest)


def table_of_block(
    record: RecordType, arranged: _core.Arrangement, block: _core.Block, count: int
) -> Table:
    view = _core.View.of_block(arranged, block.address, count, block.gpu)
    return Table(count, block.gpu, record, [view])


def table_of_view(view: _core.TableView, work: Work, plain: bool = False) -> Table:
    """All but the lists of a table that the library has in host memory."""
    work.held.append(view)
    views = view.records()
    record = type_of_schema(views[0].schema, plain) if views else None
    return Table(len(view), CPU, record, views, name=view.name, metadata=view.metadata)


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


def check_match(source: Table, target: Table) -> None:
    """Warns of lost units before anything is written, since warnings may be errors."""
    if source.record is None or target.record is None:
        raise ValueError("these records have only lists, and no field of fixed size")
    for note in _match_notes(source.record, target.record):
        warn(note)


def transfer(source: Table, target: Table, work: Work) -> None:
    """Fills the target's fields of fixed size. It has finished with host memory on return."""
    if source.record is not target.record or source.record is None:
        check_match(source, target)
    if source.count != target.count:
        raise ValueError(
            f"the source has {source.count} records, but the destination has {target.count}"
        )
    _core.transfer(source.views, target.views[0], work.start())


def copy_to_block(source: Table, arranged: _core.Arrangement, gpu: int, work: Work) -> _core.Block:
    assert source.record is not None
    block = work.allocate(arranged, source.count, gpu)
    transfer(source, table_of_block(source.record, arranged, block, source.count), work)
    return block


def in_one_view(table: Table, work: Work) -> Table:
    """The table itself, or with a copy of its records if they are in batches."""
    if table.record is None or len(table.views) == 1:
        return table
    arranged = table.record.arranged(table.record.layout_like("columns"))
    block = copy_to_block(table, arranged, table.gpu, work)
    return replace(table, views=table_of_block(table.record, arranged, block, table.count).views)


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


def is_scattered(memory: Memory) -> bool:
    """Whether each row lies in more places than a view can list, as a transposed image may."""
    places, step = math.prod(memory.shape[1:]), memory.dtype.itemsize
    for extent, stride in zip(memory.shape[:0:-1], memory.strides[:0:-1], strict=True):
        if extent > 1 and stride != step:
            break
        places, step = places // extent, step * extent
    return places > _core.max_leaves


def dense_copy(memory: Memory, gpu: int, work: Work) -> Memory:
    """A row-major copy in a block, in this machine's byte order."""
    rows, starts = _with_fewest_axes(memory), [memory.address]
    # A row that cannot be one record becomes a batch of smaller ones.
    while is_scattered(rows) or (
        rows.shape[1:] and math.prod(rows.shape[1:]) * rows.dtype.itemsize > MOST_RECORD_BYTES
    ):
        starts = [start + i * rows.strides[0] for start in starts for i in range(rows.shape[0])]
        rows = replace(rows, shape=rows.shape[1:], strides=rows.strides[1:])
    source = table_of_rows(rows)
    source.views += [table_of_rows(replace(rows, address=start)).views[0] for start in starts[1:]]
    source.count *= len(starts)
    assert source.record is not None
    block = copy_to_block(source, source.record.arranged("aos"), gpu, work)
    return of_block(block, memory.shape, memory.dtype.newbyteorder("="))


def in_few_runs(memory: Memory, work: Work) -> Memory:
    """The array itself if a view can describe its rows, or else a copy."""
    is_short = math.prod(memory.shape) <= _core.max_leaves
    return memory if is_short or not is_scattered(memory) else dense_copy(memory, memory.gpu, work)


def download(memory: Memory, work: Work) -> np.ndarray[Any, Any]:
    return as_numpy(dense_copy(memory, CPU, work))


def table_of_numpy(array: np.ndarray[Any, Any], record: RecordType, work: Work) -> Table:
    work.held.append(array)
    return table_of_rows(of_numpy(array), record)
