"""Records that interlane owns."""

from collections.abc import Iterator, Mapping
from typing import Any, overload

import numpy as np

from . import _core
from ._arguments import CPU, device_name, kind_of, listed
from ._array import AnyArray, can_lend, lend
from ._arrow_sharing import leave_arrow, to_arrow
from ._assignment import assign, assign_plainly
from ._core import Stored, make_records
from ._errors import warn
from ._fields import find
from ._indexing import put_rows, slice_rows, take_rows
from ._lists import copy_list, of_blocks, on_host, use_list
from ._placement import Part, Places
from ._ragged import Ragged, borrow_list, lend_list
from ._record_type import PLAIN_FIELD, Dtype, RecordType, detached, type_of_schema
from ._sparse import matrix_of
from ._table import List, Table, new_copy, table_of_numpy, table_of_stored
from ._torch import tensors_of
from ._work import Call, Work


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
    __slots__ = (
        "__weakref__",
        "_count",
        "_gpu",
        "_lists",
        "_places",
        "_stored",
        "metadata",
        "name",
        "vocabularies",
    )

    _stored: Stored | None
    _count: int
    """Only of records that are all lists."""
    _gpu: int
    _lists: dict[str, List]
    _places: Places | None
    """The last answer of `_places_in`."""
    name: str
    """The table's name in its file, such as "vertex"."""
    metadata: dict[str, str]
    """What else the file held, such as a PLY's comments. `save` writes it again."""
    vocabularies: dict[str, np.ndarray[Any, Any]]
    """For each column that gave its codes, by its old name: the value that each code stands for."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        raise TypeError("Records come from interlane.convert(), load() and zeros()")

    def __len__(self) -> int:
        return stored.count if (stored := self._fixed) else self._count

    @property
    def layout(self) -> str:
        """Layout text, such as "soa" or "aosoa:32"."""
        return stored.arranged.layout if (stored := self._fixed) else "aos"

    @property
    def schema(self) -> str:
        """The fields of fixed size as record text, such as "x:f32 id:u16"."""
        return self._fixed.record.schema.text if self._fixed else ""

    @property
    def dtype(self) -> Dtype:
        """The fields of fixed size as a structured dtype."""
        return detached(self._fixed.record.dtype) if self._fixed else np.dtype([])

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
        """The size of the block at `pointer`; for a slice or a mapped file, of its values."""
        if (stored := self._fixed) is None:
            return 0
        size: int = stored.record.schema.value_bytes
        return stored.block.size if stored.is_whole else stored.count * size

    @property
    def pointer(self) -> int:
        """The address of the block, for a kernel. Reading it waits until the records are there.

        Keep the records for as long as the kernel runs. It finds a leaf of record `i` at::

            pointer + offsets[leaf] + i // tile_width * tile_strides[leaf] + i % tile_width * size
        """
        if (stored := self._fixed) is None:
            return 0
        start = self._places_in(stored).start
        stored.block.wait()
        stored.block.lent = True
        return start

    @property
    def tile_width(self) -> int:
        """The records in a tile: K for "aosoa:K", and 1 for layouts without tiles."""
        return self._fixed.arranged.width if self._fixed else 1

    @property
    def offsets(self) -> dict[str, int]:
        """For each leaf, such as "pos.x" or "rgb[0]", how far from `pointer` its first value is.

        Past 65,536 leaves it has only the first element of each array, such as "img[0][0]".
        """
        return {name: offset for name, offset, _ in self._leaves()}

    @property
    def tile_strides(self) -> dict[str, int]:
        """For each leaf of `offsets`, the bytes from one tile to the next."""
        return {name: stride for name, _, stride in self._leaves()}

    def keys(self) -> list[str]:
        """The names of the fields and then of the lists, so that `dict(records)` works."""
        return [*(self._fixed.record.names if self._fixed else ()), *self._lists]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        return name in self._lists or bool(self._fixed and self._fixed.record.schema.find(name))

    def __repr__(self) -> str:
        lists = (f"{name if name.isidentifier() else repr(name)}:list" for name in self._lists)
        fields = " ".join(filter(None, [self.schema, *lists]))
        fields = "".join(c if c.isprintable() else repr(c)[1:-1] for c in fields[:121])
        if len(fields) > 120:
            fields = f"{fields[:100].rpartition(' ')[0]} ... ({len(self.keys())} fields)"
        where = f"{len(self):,} in {self.layout} on {device_name(self._gpu)}"
        return f"<interlane.Records: {where}, {self.nbytes:,} bytes: {fields}>"

    @overload
    def __getitem__(self, key: str) -> AnyArray: ...
    @overload
    def __getitem__(self, key: slice | list[int] | np.ndarray[Any, Any]) -> "Records": ...
    @overload
    def __getitem__(self, key: Any) -> Any: ...
    def __getitem__(self, key: Any) -> Any:
        """A field or a part of one, such as "pos", "pos.x" or "m[1]"; or some of the records.

        A field is a numpy.ndarray on the CPU, an Array on a GPU, and a Ragged for a list. It shares
        the records' memory wherever strides can describe it, and is otherwise a read-only copy.

        A slice gives Records that share the memory too, or with a step a read-only copy. Indices,
        or a mask of bools, give a copy.

        >>> records = interlane.convert({"x": np.arange(5)})
        >>> records[1:3]["x"], records[[4, 0]]["x"], records[records["x"] > 2]["x"]
        (array([1, 2]), array([4, 0]), array([3, 4]))
        """
        if not isinstance(key, str):
            return slice_rows(self, key) if type(key) is slice else take_rows(self, key)
        if (stored := self._fixed) and (array := stored.field(key)) is not None:
            return array
        del stored  # It would count as sharing the block.
        if key in self._lists:
            return lend_list(self._lists[key])
        stored, part = self._part_to_write(key)
        shared = part.shared(stored)
        if shared and can_lend(shared):
            return lend(shared)
        return lend(part.copied(stored), is_copy=True)

    def __setitem__(self, key: Any, values: Any) -> None:
        """Fills a field in any layout; or some of the records, from whatever `convert` takes.

        A field's values are broadcast, and cast to its type. A field of floats rounds. A value that
        would change in any other way, as 300 in a uint8 or 1.5 in an integer would, is a
        ValueError, and nothing is written.
        """
        if not isinstance(key, str):
            return put_rows(self, key, values)
        if (stored := self._fixed) and not stored.is_writable:
            raise read_only("the records")
        if stored and (field := stored.field(key)) is not None and assign_plainly(field, values):
            return None
        stored = field = None  # They would count as sharing the block.
        if key in self._lists:
            raise TypeError(f"field {key!r} is a list; write into its .values")
        return assign(*self._part_to_write(key), values)

    def to_dict(self) -> dict[str, AnyArray]:
        """Every field and list by name, as `dict(records)` gives them, but in one step."""
        fields = stored.fields() if (stored := self._fixed) and not self._lists else None
        del stored
        return dict(self) if fields is None else fields

    def to_torch(self) -> dict[str, Any]:
        """Every field as a tensor of PyTorch, ready on its current stream, and lists as Ragged.

        The tensors share the records' memory if strides describe them all, as they do in "columns"
        and "soa". Otherwise they are those of a copy in "columns".
        """
        return tensors_of(self)

    def tiles(self, name: str) -> AnyArray:
        """A field in tiles, without a copy: `tiles(name)[t, lane]` is of record `t * K + lane`.

        >>> interlane.convert({"x": np.arange(5), "y": np.ones(5)}, "aosoa:4").tiles("x")
        array([[0, 1, 2, 3],
               [4, 0, 0, 0]])
        """
        stored, part = self._part_to_write(name)
        if not stored.is_whole:
            self._leaves()  # It says why a slice or a mapped file has no tiles.
        tiled = part.shared(stored, in_tiles=True)
        if tiled is None or not can_lend(tiled):
            raise ValueError(
                f"in {self.layout} no strides describe {name!r}; take its leaves one by one"
            )
        return lend(tiled)

    def to_numpy(self, *, stream: Any = None, threads: int = 0) -> np.ndarray[Any, Any]:
        """The fields of fixed size as a structured array, or as the plain one that they were."""
        array = self._structs(stream, threads)
        if self._lists:
            warn(
                f"an array has no place for the lists {listed(self._lists)}, which are left out; "
                "take them by name, and choose the other fields with convert(records, fields=[...])"
            )
        return array[PLAIN_FIELD] if self._fixed and self._fixed.record.plain else array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("records reach NumPy only as a copy; their fields need none")
        return np.asarray(self.to_numpy(), dtype)

    def to_scipy(self) -> Any:
        """The lists "indices" and "values" of a .libsvm or .mtx file, as SciPy's csr_array."""
        return matrix_of(self._lists, self.metadata)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[Any, Any]:
        return to_arrow(self, _core.write_arrow_array)

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return to_arrow(self, _core.write_arrow_stream)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain structs, since the distance between columns may change from release to release.
        structs = self._structs() if self._fixed else None
        state = {
            "structs": structs,
            "plain": bool(self._fixed and self._fixed.record.plain),
            "schema": self.schema,
            "layout": self.layout,
            "device": device_name(self._gpu),
            "count": self._count if structs is None else len(structs),
            "lists": {name: on_host(held, name) for name, held in self._lists.items()},
            "name": self.name,
            "metadata": dict(self.metadata),
            "vocabularies": self.vocabularies,
        }
        return unpickle_records, (state,)

    @property
    def _fixed(self) -> Stored | None:
        try:
            return self._stored
        except AttributeError:  # See core/in_place.cpp.
            raise ValueError(
                "another thread is converting these records in place; wait until it has finished"
            ) from None

    def _part_to_write(self, name: object) -> tuple[Stored, Part]:
        """First it leaves to Arrow any memory that Arrow shares."""
        if not isinstance(name, str):
            raise TypeError(f"a field's name is a string, not {kind_of(name)}")
        leave_arrow(self)
        if (stored := self._fixed) is None:
            find(None, name, self._lists)
        assert stored is not None
        return stored, self._places_in(stored).part(name, self._lists)

    def _places_in(self, stored: Stored) -> Places:
        known = self._places
        if known is None or known.serial != stored.serial:
            known = self._places = Places(stored)
        return known

    def _leaves(self) -> list[tuple[str, int, int]]:
        """Each one's name, its offset and the stride of its tiles."""
        if (stored := self._fixed) is None:
            return []
        places = self._places_in(stored)
        return [(name, address - places.start, stride) for name, address, stride in places.leaves]

    def _table(self, work: Work, writing: bool = False) -> Table:
        if writing:
            leave_arrow(self)
        if (stored := self._fixed) is None:
            table = Table(self._count, work.use_gpu(self._gpu), None, [], layout="aos")
        else:
            work.use(stored.block)
            table = table_of_stored(stored)
            table.layout = stored.arranged.layout
        for held in self._lists.values():
            use_list(held, work)
        table.lists, table.name, table.metadata = dict(self._lists), self.name, self.metadata
        table.vocabularies = self.vocabularies
        return table

    def _structs(self, stream: Any = None, threads: int = 0) -> np.ndarray[Any, Any]:
        call = "to_numpy", (self,), None, None, None, None
        if (made := _core.repeat(call, stream, threads)) is None:
            with Work(stream, threads) as work:
                source = self._table(work)
                if source.record is None:
                    raise ValueError(
                        f"these records have only the lists {self.keys()}; take them by name"
                    )
                made = new_copy(source, source.record.arranged("aos", True), CPU, work, call)
        return np.ndarray(made.count, detached(made.record.dtype), made.block)


def read_only(label: str) -> ValueError:
    return ValueError(
        f"cannot write {label}: a slice with a step is read-only, and so is a mapped file whose "
        "values or byte order change; convert() gives a copy"
    )


def own(
    source: Table, layout: str | None, gpu: int, work: Work, call: Call | None = None
) -> Records:
    """A copy of the records and their lists."""
    made = make_records(source.count, gpu, None, source)
    if source.record is not None:
        made._stored = new_copy(source, source.record.arranged(layout), gpu, work, call)
    for name, held in source.lists.items():
        made._lists[name] = copy_list(name, held, gpu, work)
    return made


def adopt(
    given: "_core._OwnedTable",
    record: RecordType | None,
    gpu: int,
    name: str,
    metadata: Mapping[str, str],
    items: Mapping[str, Dtype],
) -> Records:
    """Takes over a table that the library made. `record` and `items` may say more than it knows."""
    count, held, lists = given
    made = make_records(count, gpu, None, None)
    made.name, made.metadata = name, dict(metadata)
    if held is not None:
        schema, layout, block = held
        record = record or type_of_schema(schema)
        made._stored = Stored.whole(record, record.arranged(layout), block, count)
    for label, stored, offsets, values in lists:
        item = items.get(label)
        if item is None or item.itemsize != stored.size:
            item = type_of_schema(stored).dtype[0]
        made._lists[label] = of_blocks(offsets, values, item)
    return made


def unpickle_records(state: dict[str, Any]) -> Records:
    """Pickles name this function, so it stays here and keeps reading these keys."""
    with Work() as work:
        table = Table(state["count"], CPU, None, [])
        if (structs := state["structs"]) is not None:
            record = RecordType(structs.dtype, state["plain"], _core.Schema(state["schema"]))
            table = table_of_numpy(structs, record, work)
        for name, arrays in state["lists"].items():
            table.lists[name] = borrow_list(name, Ragged(*arrays), work)
        table.name, table.metadata = state["name"], state["metadata"]
        table.vocabularies = state.get("vocabularies")
        return own(table, state["layout"], work.target(state["device"], CPU), work)
