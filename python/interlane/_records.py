"""Records that interlane owns."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU, device_name, kind_of
from ._array import AnyArray, Array, can_lend, lend, lend_block
from ._arrow_export import ArrowBatch
from ._bfloat16 import ready_to_assign
from ._borrow import Memory, as_numpy, borrow, dense_strides, leaf_offsets, refuse_nulls
from ._errors import UnknownFieldError
from ._fields import Part, find, top_parts
from ._ragged import Ragged, copy_list, on_host
from ._record_type import (
    PLAIN_FIELD,
    Dtype,
    RecordType,
    detached,
    dtype_of,
    is_leaf,
    leaves,
    plain_type,
)
from ._sparse import matrix_of
from ._table import (
    Table,
    copy_to_block,
    download,
    table_of_block,
    table_of_numpy,
    table_of_rows,
    transfer,
)
from ._tuples import OwnedTable
from ._work import Work

Fixed = tuple[RecordType, _core.Arrangement, _core.Block]
"""The fields of fixed size: what they are, how they lie, and where."""


class Records:
    """Records in one layout, on the CPU or a GPU. `convert`, `load` and `zeros` make them.

    >>> points = np.array([(1.5, 7), (2.5, 8)], [("x", "f4"), ("id", "u2")])
    >>> records = interlane.convert(points, "soa")
    >>> records
    <interlane.Records: 2 in soa on cpu, 132 bytes: packed x:f32 id:u16>
    >>> records["x"] *= 2
    >>> records.to_numpy()
    array([(3., 7), (5., 8)], dtype=[('x', '<f4'), ('id', '<u2')])
    """

    __module__ = "interlane"
    __slots__ = ("__weakref__", "_count", "_fixed", "_gpu", "_lists", "_places", "metadata", "name")

    _count: int
    _fixed: Fixed | None
    _gpu: int
    _lists: dict[str, Ragged]
    _places: list[tuple[int, int]] | None
    name: str
    """The table's name in its file, such as "vertex"."""
    metadata: dict[str, str]
    """What else the file held, such as a PLY's comments. `save` writes it again."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        raise TypeError("Records come from interlane.convert(), load() and zeros()")

    def __len__(self) -> int:
        return self._count

    @property
    def layout(self) -> str:
        """Layout text, such as "soa" or "aosoa:32"."""
        return self._fixed[1].layout if self._fixed else "aos"

    @property
    def schema(self) -> str:
        """The fields of fixed size as record text, such as "x:f32 id:u16"."""
        return self._fixed[0].schema.text if self._fixed else ""

    @property
    def dtype(self) -> Dtype:
        """The fields of fixed size as a structured dtype."""
        return detached(self._fixed[0].dtype) if self._fixed else np.dtype([])

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda"."""
        return "cpu" if self._gpu == CPU else "cuda"

    @property
    def device_index(self) -> int | None:
        """Which GPU, or None on the CPU."""
        return None if self._gpu == CPU else self._gpu

    @property
    def nbytes(self) -> int:
        """The size of the block at `pointer`."""
        return self._fixed[2].size if self._fixed else 0

    @property
    def pointer(self) -> int:
        """The address of the block, for a kernel. Reading it waits until the records are there.

        Keep the records for as long as the kernel runs. It finds a leaf of record `i` at::

            pointer + offsets[leaf] + i // tile_width * tile_strides[leaf] + i % tile_width * size
        """
        if self._fixed is None:
            return 0
        block = self._fixed[2]
        block.wait()
        block.lent = True
        return block.address

    @property
    def tile_width(self) -> int:
        """The records in a tile: K for "aosoa:K", and 1 for layouts without tiles."""
        return self._fixed[1].width if self._fixed else 1

    @property
    def offsets(self) -> dict[str, int]:
        """For each leaf, such as "pos.x" or "rgb[0]", where in the block its first value is."""
        return {name: place[0] for name, place in self._places_by_leaf()}

    @property
    def tile_strides(self) -> dict[str, int]:
        """For each leaf, the bytes from one tile to the next."""
        return {name: place[1] for name, place in self._places_by_leaf()}

    def keys(self) -> list[str]:
        """The names of the fields and then of the lists, so that `dict(records)` works."""
        return [*(self._fixed[0].names if self._fixed else ()), *self._lists]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, name: object) -> bool:
        try:
            return isinstance(name, str) and (name in self._lists or bool(self._find(name)))
        except UnknownFieldError:
            return False

    def __repr__(self) -> str:
        fields = " ".join(filter(None, [self.schema, *(f"{name}:list" for name in self._lists)]))
        if len(fields) > 120:
            fields = f"{fields[:100].rpartition(' ')[0]} ... ({len(self.keys())} fields)"
        where = f"{self._count:,} in {self.layout} on {device_name(self._gpu)}"
        return f"<interlane.Records: {where}, {self.nbytes:,} bytes: {fields}>"

    def __getitem__(self, name: str) -> AnyArray:
        """A field or a part of one, such as "pos", "pos.x" or "m[1]", for every record.

        It is a numpy.ndarray on the CPU, an Array on a GPU, and a Ragged for a list. It shares the
        records' memory wherever strides can describe it, and is otherwise a read-only copy.
        """
        if isinstance(name, str) and name in self._lists:
            return self._lists[name]
        part = self._find(name)
        shared = self._shared(part)
        return lend(shared if shared and can_lend(shared) else self._copy_of(part))

    def __setitem__(self, name: str, values: Any) -> None:
        """Fills a field in any layout. Host values are broadcast and cast as NumPy would."""
        if isinstance(name, str) and name in self._lists:
            raise TypeError(f"field {name!r} is a list; write into its .values")
        part = self._find(name)
        shape = (self._count, *part.shape)
        is_tensor = hasattr(values, "is_cuda")
        with Work() as work:
            if values.is_cuda if is_tensor else hasattr(values, "__cuda_array_interface__"):
                given = borrow(values, work, "the new value")
                if given.shape != shape:
                    raise ValueError(f"field {name!r} has the shape {shape}, not {given.shape}")
                source = table_of_rows(given, plain_type(given.dtype, part.shape))
            else:
                if is_tensor or isinstance(values, Array):
                    values = download(borrow(values, work, "the new value"), work)
                shared = self._shared(part) if self._gpu == CPU else None
                filled = (
                    as_numpy(shared) if shared else np.empty(shape, part.element.newbyteorder("="))
                )
                _assign(filled, values)
                if shared:
                    return
                source = table_of_numpy(filled, plain_type(filled.dtype, part.shape), work)
            transfer(source, self._table_of(part, work), work)

    def tiles(self, name: str) -> AnyArray:
        """A field in tiles, without a copy: `tiles(name)[t, lane]` is of record `t * K + lane`.

        >>> interlane.convert({"x": np.arange(5), "y": np.ones(5)}, "aosoa:4").tiles("x")
        array([[0, 1, 2, 3],
               [4, 0, 0, 0]])
        """
        tiled = self._tiled(self._find(name))
        if tiled is None or not can_lend(tiled):
            raise ValueError(
                f"in {self.layout} no strides describe {name!r}; take its leaves one by one"
            )
        return lend(tiled)

    def to_numpy(self, *, stream: Any = None, threads: int = 0) -> np.ndarray[Any, Any]:
        """The fields of fixed size as a structured array, or as the plain one that they were."""
        with Work(stream, threads) as work:
            array = self._structs(work)
        return array[PLAIN_FIELD] if self._fixed and self._fixed[0].plain else array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("records reach NumPy only as a copy; their fields need none")
        return np.asarray(self.to_numpy(), dtype)

    def to_scipy(self) -> Any:
        """The lists "indices" and "values" of a .libsvm or .mtx file, as SciPy's csr_array."""
        return matrix_of(self._lists, self.metadata)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[Any, Any]:
        batch = self._arrow_batch()
        return _core.write_arrow_array(batch.type, batch.values, batch.held)

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        batch = self._arrow_batch()
        return _core.write_arrow_stream(batch.type, batch.values, batch.held)

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain structs, since the distance between columns may change from release to release.
        with Work() as work:
            structs = self._structs(work) if self._fixed else None
        state = {
            "structs": structs,
            "plain": bool(self._fixed and self._fixed[0].plain),
            "schema": self.schema,
            "layout": self.layout,
            "device": device_name(self._gpu),
            "count": self._count,
            "lists": {name: on_host(held, name) for name, held in self._lists.items()},
            "name": self.name,
            "metadata": dict(self.metadata),
        }
        return unpickle_records, (state,)

    def _find(self, name: object) -> Part:
        if not isinstance(name, str):
            raise TypeError(
                f"records are indexed by a field's name, not by {kind_of(name)}; to_numpy() has "
                "them one by one, and convert(records, fields=[...]) selects fields"
            )
        return find(self._fixed[0] if self._fixed else None, name, self._lists)

    def _leaf_places(self) -> list[tuple[int, int]]:
        if self._places is None:
            self._places = self._fixed[1].places(self._count) if self._fixed else []
        return self._places

    def _places_by_leaf(self) -> Iterator[tuple[str, tuple[int, int]]]:
        names = self._fixed[0].schema.leaf_names() if self._fixed else []
        return zip(names, self._leaf_places(), strict=True)

    def _tiled(self, part: Part) -> Memory | None:
        """The part with an axis of tiles and one of lanes in front, if strides can describe it."""
        assert self._fixed is not None
        _, arranged, block = self._fixed
        places, width, element = self._leaf_places(), arranged.width, part.element
        offsets = [places[leaf][0] for leaf in part.leaves()]
        tile_strides = {places[leaf][1] for leaf in part.leaves()}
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
            alone = (
                arranged.layout == "columns" and tile_stride == element.itemsize * part.firsts.size
            )
            if width > 1 or not (dense or arranged.layout == "aos" or (alone and inner[0][1] == 0)):
                return None
        shape = (-(-self._count // width), width, *part.shape)
        strides = (tile_stride, element.itemsize, *strides)
        native = element.newbyteorder("=")
        return Memory(block.address + start, shape, strides, native, self._gpu, True, block)

    def _shared(self, part: Part) -> Memory | None:
        tiled = self._tiled(part)
        if tiled is None:
            return None
        width, (tile_stride, size) = tiled.shape[1], tiled.strides[:2]
        if width > 1 and tile_stride != width * size:
            return None
        strides = (tile_stride // width, *tiled.strides[2:])
        return replace(tiled, shape=(self._count, *part.shape), strides=strides)

    def _copy_of(self, part: Part) -> Memory:
        with Work() as work:
            source = self._table_of(part, work)
            assert source.record is not None
            block = copy_to_block(source, source.record.arranged("aos"), self._gpu, work)
        shape, native = (self._count, *part.shape), part.element.newbyteorder("=")
        strides = dense_strides(shape, native.itemsize)
        return Memory(block.address, shape, strides, native, self._gpu, False, block)

    def _table(self, work: Work) -> Table:
        work.use_gpu(self._gpu)
        if self._fixed is None:
            table = Table(self._count, self._gpu, None, [])
        else:
            work.use(self._fixed[2])
            table = table_of_block(*self._fixed, self._count)
        table.layout, table.lists = self.layout, self._lists
        table.name, table.metadata = self.name, self.metadata
        return table

    def _table_of(self, part: Part, work: Work) -> Table:
        record = plain_type(part.element, part.shape)
        view = self._table(work).views[0].relabel(record.schema, part.leaves())
        return Table(self._count, self._gpu, record, [view])

    def _structs(self, work: Work) -> np.ndarray[Any, Any]:
        if self._fixed is None:
            raise ValueError(f"these records have only the lists {self.keys()}; take them by name")
        array = np.zeros(self._count, self.dtype)
        transfer(self._table(work), table_of_numpy(array, self._fixed[0], work), work)
        return array

    def _arrow_batch(self) -> ArrowBatch:
        held = self
        if self._gpu != CPU or self.layout not in ("soa", "columns"):
            with Work() as work:
                held = own(self._table(work), "columns", CPU, work)

        def column(part: Part) -> np.ndarray[Any, Any]:
            shared = held._shared(part)
            return as_numpy(shared if shared and shared.is_dense else held._copy_of(part))

        parts = top_parts(held._fixed[0]) if held._fixed else {}
        return ArrowBatch(held._count, parts, column, held._lists)


def _assign(array: np.ndarray[Any, Any], values: Any) -> None:
    refuse_nulls(values, "the new value")
    try:
        array[...] = ready_to_assign(
            np.asarray(values) if hasattr(values, "__array__") else values, array.dtype
        )
    except OverflowError as fault:
        raise ValueError(str(fault)) from None


def make_records(
    count: int,
    gpu: int,
    fixed: Fixed | None,
    lists: dict[str, Ragged],
    name: str,
    metadata: dict[str, str],
) -> Records:
    made = object.__new__(Records)
    made._count = count
    made._gpu = gpu
    made._fixed = fixed
    made._lists = lists
    made._places = None
    made.name = name
    made.metadata = metadata
    return made


def own(source: Table, layout: str, gpu: int, work: Work) -> Records:
    """A copy of the records and their lists."""
    fixed = None
    if source.record is not None:
        arranged = source.record.arranged(layout)
        fixed = source.record, arranged, copy_to_block(source, arranged, gpu, work)
    lists = {name: copy_list(name, held, gpu, work) for name, held in source.lists.items()}
    return make_records(source.count, gpu, fixed, lists, source.name, dict(source.metadata))


def adopt(
    given: OwnedTable,
    record: RecordType | None,
    gpu: int,
    name: str,
    metadata: Mapping[str, str],
    items: Mapping[str, Dtype],
) -> Records:
    """Takes over a table that the library made. `record` and `items` may say more than it knows."""
    count, held, lists = given
    fixed = None
    if held is not None:
        schema, layout, block = held
        if record is None or record.schema.text != schema.text:
            record = RecordType(dtype_of(schema), False, schema)
        fixed = record, record.arranged(layout), block
    made = {}
    for label, stored, offsets, values in lists:
        item = items.get(label)
        if item is None or item.itemsize != stored.size:
            item = dtype_of(stored)[0]
        made[label] = Ragged(lend_block(offsets, np.dtype(np.int64)), lend_block(values, item))
    return make_records(count, gpu, fixed, made, name, dict(metadata))


def unpickle_records(state: dict[str, Any]) -> Records:
    """Pickles name this function, so it stays here and keeps reading these keys."""
    with Work() as work:
        table = Table(state["count"], CPU, None, [])
        if (structs := state["structs"]) is not None:
            record = RecordType(structs.dtype, state["plain"], _core.Schema(state["schema"]))
            table = table_of_numpy(structs, record, work)
        table.lists = {name: Ragged(*arrays) for name, arrays in state["lists"].items()}
        table.name, table.metadata = state["name"], state["metadata"]
        return own(table, state["layout"], work.target(state["device"], CPU), work)
