"""Where the fields of records lie in their block."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from . import _core
from ._borrow import Memory, of_block
from ._fields import as_value, find
from ._record_type import Dtype, RecordType, Shape
from ._table import Table, copy_to_block, table_of_block
from ._work import Work

Stored: TypeAlias = tuple[RecordType, _core.Arrangement, _core.Block, int]
"""The fields of fixed size: what they are, how they lie, where, and for how many records."""


@dataclass(slots=True)
class Part:
    """A field or some of one. It does not hold the block, which would count as sharing it."""

    name: str
    element: Dtype
    """In this machine's byte order."""
    shape: Shape
    place: tuple[int, int, list[int]] | None
    """Its address, the stride of its tiles and those of its axes, if strides can describe it."""

    def shared(self, stored: Stored, in_tiles: bool = False) -> Memory | None:
        """With an axis of records in front, or with one of tiles and one of lanes."""
        _, arranged, block, count = stored
        if self.place is None:
            return None
        address, tile_stride, strides = self.place
        width, size = arranged.width, self.element.itemsize
        if in_tiles:
            shape, steps = (-(-count // width), width, *self.shape), (tile_stride, size, *strides)
        elif width == 1 or tile_stride == width * size:
            shape, steps = (count, *self.shape), (tile_stride // width, *strides)
        else:
            return None
        return Memory(address, shape, steps, self.element, block.gpu, True, block)

    def table(self, stored: Stored, work: Work) -> Table:
        work.use(stored[2])
        return table_of_block(*stored).selected(as_value(self.name))

    def copied(self, stored: Stored) -> Memory:
        """A dense copy, which is read-only since a write would not reach the records."""
        with Work() as work:
            source = self.table(stored, work)
            assert source.record is not None
            block = copy_to_block(source, source.record.arranged("aos"), source.gpu, work)
        return of_block(block, (source.count, *self.shape), self.element, writable=False)


class Places:
    """The parts of the records in one block. It remembers the whole fields."""

    def __init__(self, stored: Stored) -> None:
        self._record, arranged, block, count = stored
        self.key = arranged, block.address, count
        self._view = _core.View.of_block(*self.key, block.gpu)
        self._fields: dict[str, Part] = {}

    def part(self, name: str, lists: Iterable[str]) -> Part:
        if (part := self._fields.get(name)) is None:
            element, shape = find(self._record, name, lists)
            part = Part(name, element.newbyteorder("="), shape, self._view.locate(name))
            if name in self._record.fields:
                self._fields[name] = part
        return part

    @cached_property
    def leaves(self) -> list[tuple[str, int, int]]:
        """Each one's name, its offset in the block and the stride of its tiles."""
        return self._view.leaf_places(self.key[1])
