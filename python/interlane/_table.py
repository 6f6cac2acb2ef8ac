"""Records wherever they lie, as the library sees them, and copies between them."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._borrow import Memory, as_numpy, dense_strides, leaf_offsets, of_numpy
from ._cache import cached
from ._errors import warn
from ._fields import Choice, select
from ._meaning import lost_units
from ._record_type import (
    Dtype,
    RecordType,
    dense_type,
    is_bfloat16,
    is_foreign,
    is_leaf,
    members,
    number_size,
    plain_type,
    structured_type,
)
from ._work import Work


@dataclass(slots=True)
class Table:
    count: int
    gpu: int
    record: RecordType | None
    """None if there are only lists."""
    views: list[_core.View]
    """The records, in one or more batches."""
    native: bool = True
    """Whether the numbers are in this machine's byte order, whatever the dtype says."""
    layout: str | None = None
    """That of our own records, or "columns" for other data whose arrays should stay whole."""
    lists: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    index: Any = None
    """The labels of the rows, if they came from a frame or a Series."""

    def selected(self, choice: Choice | None) -> "Table":
        if choice is None:
            return self
        chosen = select(self.record, tuple(self.lists), choice)
        record = chosen.record
        return replace(
            self,
            record=record,
            views=[v.relabel(record.schema, chosen.sources) for v in self.views] if record else [],
            layout=layout_for_selection(self.layout),
            lists={new: self.lists[old] for new, old in chosen.lists.items()},
        )

    def without_axes_of_one(self) -> "Table":
        """A field of one element, such as an n x 1 tensor, becomes that element."""
        fields = [held[:3] for held in members(self.record.dtype)] if self.record else []
        flat = [(name, item, shape * (math.prod(shape) > 1)) for name, item, shape in fields]
        if flat == fields:
            return self
        record = dense_type(flat)
        leaves = range(len(record.leaf_offsets))
        return replace(
            self,
            record=record,
            views=[view.relabel(record.schema, leaves) for view in self.views],
            layout=layout_for_selection(self.layout),
        )


def layout_for_selection(layout: str | None) -> str | None:
    """Groups name fields that a selection may no longer have."""
    return "columns" if layout and layout.startswith("groups") else layout


def table_of_block(
    record: RecordType, arranged: _core.Arrangement, block: _core.Block, count: int
) -> Table:
    view = _core.View.of_block(arranged, block.address, count, block.gpu)
    return Table(count, block.gpu, record, [view])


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
        view = _core.View.of_block(record.arranged(layout), memory.address, count, memory.gpu)
    else:
        offsets = record.leaf_offsets
        if record.plain:
            offsets = leaf_offsets(memory.dtype, memory.shape[1:], memory.strides[1:])
        runs = [(memory.address, stride, offsets)]
        view = _core.View.of_leaves(record.schema, runs, count, memory.gpu)
    return Table(count, memory.gpu, record, [view], record.is_native)


def _check_shapes(source: Dtype, target: Dtype, prefix: str = "") -> None:
    """The library matches leaves, and would take a part of a larger array."""
    given = {name: (element, shape) for name, element, shape, _ in members(source)}
    for name, element, shape, _ in members(target):
        if name not in given:
            continue
        if given[name][1] != shape:
            raise ValueError(
                f"field {prefix + name!r} has the shape {given[name][1]} in each record of the "
                f"source, but {shape} in the destination"
            )
        _check_shapes(given[name][0], element, f"{prefix}{name}.")


def _is_opaque(leaf: Dtype) -> bool:
    """The library sees these as bytes, and would mix them up."""
    return leaf.kind in "cmMSU" or (is_foreign(leaf) and not is_bfloat16(leaf))


@cached(lambda _, source, _native, target, _also: source.footprint + target.footprint)
def _matched(
    source: RecordType, source_is_native: bool, target: RecordType, target_is_native: bool
) -> tuple[list[int] | None, list[str]]:
    _check_shapes(source.dtype, target.dtype)
    sizes = []
    for name, wanted in target.leaf_types.items():
        given = source.leaf_types.get(name, wanted)
        if (
            _is_opaque(given)
            and _is_opaque(wanted)
            and given.newbyteorder("<") != wanted.newbyteorder("<")
        ):
            raise ValueError(
                f"field {name!r} is {given} in the source, but {wanted} in the destination; a "
                "conversion moves bits and never changes a type"
            )
        source_swapped = not (source_is_native or given.isnative)
        target_swapped = not (target_is_native or wanted.isnative)
        swapped = given if source_swapped else wanted
        differs = source_swapped != target_swapped and given.itemsize == wanted.itemsize
        sizes.append(number_size(swapped) if differs else 1)
    return sizes if max(sizes) > 1 else None, lost_units(source.dtype, target.dtype, "")


def byte_swaps(
    source: RecordType, source_is_native: bool, target: RecordType, target_is_native: bool
) -> list[int] | None:
    """For each leaf of `target`, the size of the numbers to reverse, or None if there are none.

    It refuses fields whose shape, type or unit differs in a way that the library cannot see.
    """
    sizes, notes = _matched(source, source_is_native, target, target_is_native)
    for note in notes:
        warn(note)
    return sizes


def transfer(source: Table, target: Table, work: Work) -> None:
    """Fills the target's fields of fixed size. It has finished with host memory on return."""
    if source.record is None or target.record is None:
        raise ValueError("these records have only lists, and no field of fixed size")
    if source.count != target.count:
        raise ValueError(
            f"the source has {source.count} records, but the destination has {target.count}"
        )
    swaps = byte_swaps(source.record, source.native, target.record, target.native)
    whole = target.views[0]
    in_batches = swaps or len(source.views) > 1
    if in_batches and any(_core.may_overlap(batch, whole) for batch in source.views):
        raise ValueError("the source and the destination overlap; convert into a separate buffer")
    _core.transfer(source.views, whole, swaps or [], work.start())


def copy_to_block(source: Table, arranged: _core.Arrangement, gpu: int, work: Work) -> _core.Block:
    assert source.record is not None
    block = work.allocate(arranged, source.count, gpu)
    transfer(source, table_of_block(source.record, arranged, block, source.count), work)
    return block


def in_one_native_view(table: Table, work: Work) -> Table:
    """The table itself, or with a copy of its records if they are in batches or big-endian."""
    if table.record is None or (table.native and len(table.views) == 1):
        return table
    arranged = table.record.arranged("columns")
    block = copy_to_block(table, arranged, table.gpu, work)
    return replace(
        table, views=table_of_block(table.record, arranged, block, table.count).views, native=True
    )


def _flat_if_dense(memory: Memory) -> Memory:
    """A long row would be too many leaves."""
    if not memory.is_dense:
        return memory
    return replace(memory, shape=(math.prod(memory.shape),), strides=(memory.dtype.itemsize,))


def dense_copy(memory: Memory, gpu: int, work: Work) -> Memory:
    """A row-major copy in a block, in this machine's byte order."""
    source = table_of_rows(_flat_if_dense(memory))
    assert source.record is not None
    block = copy_to_block(source, source.record.arranged("aos"), gpu, work)
    strides = dense_strides(memory.shape, memory.dtype.itemsize)
    native = memory.dtype.newbyteorder("=")
    return Memory(block.address, memory.shape, strides, native, gpu, True, block)


def download(memory: Memory, work: Work) -> np.ndarray[Any, Any]:
    return as_numpy(dense_copy(memory, CPU, work))


def table_of_numpy(array: np.ndarray[Any, Any], record: RecordType, work: Work) -> Table:
    work.held.append(array)
    return table_of_rows(of_numpy(array), record)
