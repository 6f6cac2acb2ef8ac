"""Where the fields of records lie in their block."""

from dataclasses import replace
from typing import TypeAlias

from . import _core
from ._borrow import Memory, dense_strides, leaf_offsets
from ._fields import Part
from ._record_type import RecordType, is_leaf, leaves, plain_type
from ._table import Table, copy_to_block, table_of_block
from ._work import Work

Stored: TypeAlias = tuple[RecordType, _core.Arrangement, _core.Block, int]
"""The fields of fixed size: what they are, how they lie, where, and for how many records."""

Places: TypeAlias = list[tuple[int, int]]
"""For each leaf, its offset in the block and the stride of its tiles."""


def tiled_part(stored: Stored, places: Places, part: Part) -> Memory | None:
    """The part with an axis of tiles and one of lanes in front, if strides can describe it."""
    _, arranged, block, count = stored
    width, element = arranged.width, part.element
    offsets = [places[leaf][0] for leaf in part.leaves]
    tile_strides = {places[leaf][1] for leaf in part.leaves}
    inner = list(leaves(element))
    start = offsets[0] - inner[0][1]
    steps = dense_strides(part.shape, len(inner))
    strides = tuple(
        offsets[step] - offsets[0] if extent > 1 else element.itemsize
        for extent, step in zip(part.shape, steps, strict=True)
    )
    expected = leaf_offsets(element, part.shape, strides)
    if len(tile_strides) > 1 or offsets != [start + offset for offset in expected]:
        return None
    tile_stride = tile_strides.pop()
    if not is_leaf(element):
        # A struct's padding must not be where other values are.
        dense = sum(leaf.itemsize for leaf, _ in inner) == element.itemsize
        alone = arranged.layout == "columns" and tile_stride == element.itemsize * part.firsts.size
        if width > 1 or not (dense or arranged.layout == "aos" or (alone and inner[0][1] == 0)):
            return None
    shape = (-(-count // width), width, *part.shape)
    strides = (tile_stride, element.itemsize, *strides)
    native = element.newbyteorder("=")
    return Memory(block.address + start, shape, strides, native, block.gpu, True, block)


def shared_part(stored: Stored, places: Places, part: Part) -> Memory | None:
    """The part with one axis of records in front, if strides can describe it."""
    _, arranged, block, count = stored
    if arranged.width == 1 and not part.shape and is_leaf(part.element):  # Most fields.
        offset, stride = places[part.leaves[0]]
        native = part.element.newbyteorder("=")
        return Memory(block.address + offset, (count,), (stride,), native, block.gpu, True, block)
    tiled = tiled_part(stored, places, part)
    if tiled is None:
        return None
    width, (tile_stride, size) = tiled.shape[1], tiled.strides[:2]
    if width > 1 and tile_stride != width * size:
        return None
    strides = (tile_stride // width, *tiled.strides[2:])
    return replace(tiled, shape=(count, *part.shape), strides=strides)


def table_of_part(stored: Stored, part: Part, work: Work) -> Table:
    work.use(stored[2])
    whole = table_of_block(*stored)
    record = plain_type(part.element, part.shape)
    return Table(
        whole.count, whole.gpu, record, [whole.views[0].relabel(record.schema, part.leaves)]
    )


def copied_part(stored: Stored, part: Part) -> Memory:
    """A dense copy, which is read-only since a write would not reach the records."""
    with Work() as work:
        source = table_of_part(stored, part, work)
        assert source.record is not None
        block = copy_to_block(source, source.record.arranged("aos"), source.gpu, work)
    shape, native = (source.count, *part.shape), part.element.newbyteorder("=")
    strides = dense_strides(shape, native.itemsize)
    return Memory(block.address, shape, strides, native, block.gpu, False, block)
