"""Where the fields of records lie in their block."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _core
from ._borrow import Memory, of_block
from ._errors import UnknownFieldError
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

    def tiled(self, stored: Stored) -> Memory | None:
        """With an axis of tiles and one of lanes in front."""
        _, arranged, block, count = stored
        if self.place is None:
            return None
        address, tile_stride, strides = self.place
        shape = (-(-count // arranged.width), arranged.width, *self.shape)
        steps = (tile_stride, self.element.itemsize, *strides)
        return Memory(address, shape, steps, self.element, block.gpu, True, block)

    def shared(self, stored: Stored) -> Memory | None:
        """With one axis of records in front."""
        _, arranged, block, count = stored
        if self.place is None:
            return None
        address, tile_stride, strides = self.place
        width = arranged.width
        if width > 1 and tile_stride != width * self.element.itemsize:
            return None
        steps = (tile_stride // width, *strides)
        return Memory(address, (count, *self.shape), steps, self.element, block.gpu, True, block)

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
        self.view = _core.View.of_block(*self.key, block.gpu)
        self._fields: dict[str, Part] = {}

    def part(self, name: str, lists: Iterable[str]) -> Part:
        if (part := self._fields.get(name)) is None:
            element, shape = find(self._record, name, lists)
            part = Part(name, element.newbyteorder("="), shape, self.view.locate(name))
            if name in self._record.fields:
                self._fields[name] = part
        return part


class ByLeaf(Mapping[str, int]):
    """For each leaf, item `index` of its place less `start`: its offset, or its tiles' stride.

    An image has millions of leaves, so each is looked up when it is asked for.
    """

    def __init__(self, view: _core.View, index: int, start: int = 0) -> None:
        self._view, self._index, self._start = view, index, start

    def __getitem__(self, name: str) -> int:
        is_leaf = isinstance(name, str) and self._view.schema.has_leaf(name)
        place: Any = is_leaf and self._view.locate(name)
        if not place:
            raise UnknownFieldError(f"there is no leaf {name!r}; the first is {next(iter(self))!r}")
        return int(place[self._index] - self._start)

    def __iter__(self) -> Iterator[str]:
        return map(self._view.schema.leaf_name, range(len(self)))

    def __len__(self) -> int:
        return self._view.schema.leaf_count

    def __repr__(self) -> str:
        return (
            repr(dict(self))
            if len(self) <= 1000
            else f"<a number for each of {len(self):,} leaves>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
