"""Where the fields of records lie in their block."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ._borrow import Memory, of_block
from ._core import Stored
from ._fields import as_value, find
from ._record_type import Dtype, Shape
from ._table import Table, new_copy, table_of_stored
from ._work import Work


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
        if self.place is None:
            return None
        address, tile_stride, strides = self.place
        count, width, size = stored.count, stored.arranged.width, self.element.itemsize
        if in_tiles:
            shape, steps = (-(-count // width), width, *self.shape), (tile_stride, size, *strides)
        elif width == 1 or tile_stride == width * size:
            shape, steps = (count, *self.shape), (tile_stride // width, *strides)
        else:
            return None
        block = stored.block
        return Memory(address, shape, steps, self.element, block.gpu, stored.is_writable, block)

    def table(self, stored: Stored, work: Work) -> Table:
        work.use(stored.block)
        return table_of_stored(stored).selected(as_value(self.name))

    def copied(self, stored: Stored) -> Memory:
        """A dense copy, which is read-only since a write would not reach the records."""
        with Work() as work:
            source = self.table(stored, work)
            assert source.record is not None
            block = new_copy(source, source.record.arranged("aos"), source.gpu, work).block
        return of_block(block, (source.count, *self.shape), self.element, writable=False)


class Places:
    """The parts of some records. It remembers the whole fields."""

    def __init__(self, stored: Stored) -> None:
        self.serial = stored.serial
        self._record = stored.record
        self._view = stored.view if stored.is_plain else None
        self._block_address = stored.block.address if stored.is_whole else None
        self._fields: dict[str, Part] = {}

    def part(self, name: str, lists: Iterable[str]) -> Part:
        if (part := self._fields.get(name)) is None:
            element, shape = find(self._record, name, lists)
            place = None if self._view is None else self._view.locate(name)
            part = Part(name, element.newbyteorder("="), shape, place)
            if name in self._record.fields:
                self._fields[name] = part
        return part

    @cached_property
    def leaves(self) -> list[tuple[str, int, int]]:
        """Each one's name, its first address and the stride of its tiles."""
        if self._view is None:
            raise ValueError(
                "the file that these records map holds other bytes than they show; convert() gives "
                "a copy"
            )
        return self._view.leaf_places()

    @cached_property
    def start(self) -> int:
        if self._block_address is None:
            return min(address for _, address, _ in self.leaves)
        return self._block_address
