"""Reading files."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _core
from ._arguments import CPU, kind_of, layout_text, text
from ._borrow import Memory, dense_strides
from ._changes import flag
from ._core import make_records
from ._errors import FileError
from ._fields import Choice, Fields, parse_choice, selection_of, takes_all
from ._files import FORM, Path, encoded_path, missing_file, option_index, warn_of
from ._packing import Origin, Packed
from ._record_type import (
    Dtype,
    RecordType,
    given_type,
    type_of_schema,
)
from ._records import Records, adopt
from ._table import List
from ._work import Work


def _open(path: Path, format: str | None, work: Work, raw: RecordType | None = None) -> _core.File:
    encoded, index = encoded_path(path), option_index("format", format)
    try:
        return _core.File(encoded, raw.declared if raw else None, index, work.threads)
    except ValueError as fault:
        raise missing_file(encoded) or fault from None


def _type_of(
    path: Path,
    schema: _core.Schema,
    metadata: Mapping[str, str],
    whole: bool = True,
    bfloat16: Dtype | None = None,
) -> RecordType:
    """A selection has fields, even if the `whole` table is a plain array."""
    try:
        if FORM not in metadata:
            return type_of_schema(schema, bfloat16=bfloat16)
        declared, plain, titles = _core.numpy_form(schema, {FORM: metadata[FORM]})
        return type_of_schema(declared, plain and whole, titles, bfloat16)
    except ValueError as fault:
        raise FileError(
            f"{os.fsdecode(path)}: NumPy cannot describe its records: {fault}"
        ) from None


def range_of_rows(rows: object, count: int) -> tuple[int, int]:
    """The first record and the count that `rows=` names."""
    if not isinstance(rows, slice):
        raise TypeError(f"rows must be a slice, such as slice(0, 1000), not {kind_of(rows)}")
    first, last, step = rows.indices(count)
    if step != 1:
        raise ValueError("rows cannot have a step; load(..., mmap=True)[::step] takes such rows")
    return first, max(last - first, 0)


class Source:
    """An open file, and what its records are in Python's terms."""

    def __init__(self, path: Path, format: str | None, work: Work, record: Any = None) -> None:
        self._path = path
        self._raw = None if record is None else given_type(record)
        self._chosen: Choice | None = None
        self._whole = True
        self.file = _open(path, format, work, self._raw)

    def choose(self, table: str | None, chosen: Choice | None, rows: slice | None) -> None:
        """One table, and some of its fields and rows."""
        names = self.file.names() if chosen and chosen.entries else ()
        selection = selection_of(chosen, names) if chosen else None
        self.file.choose(None if table is None else text("table", table), selection)
        self._chosen = chosen
        self._whole = takes_all(chosen) or bool(selection and selection.defaults.matrix)
        if rows is not None:
            self.file.slice(*range_of_rows(rows, self.file.outline()[1]))

    def record_type(self, schema: _core.Schema, metadata: Mapping[str, str]) -> RecordType:
        if self._raw and not self._chosen:
            return self._raw
        if self._raw and self._raw.plain and self._whole:
            metadata = _core.numpy_metadata(schema, True, {})
        return _type_of(self._path, schema, metadata, self._whole, self._bfloat16)

    def item_types(self, lists: Iterable[tuple[Any, ...]]) -> dict[str, Dtype]:
        """Where they differ from what their schemas say."""
        if (half := self._bfloat16) is None:
            return {}
        return {name: type_of_schema(item, bfloat16=half).dtype[0] for name, item, *_ in lists}

    def read(self, layout: str | None, work: Work) -> dict[str, Records]:
        tables, shared, notes = self.file.read(
            None if layout is None else layout_text(layout), work
        )
        loaded = {}
        for name, table, own in tables:
            metadata = shared | own
            record = self.record_type(table[1][0], metadata) if table[1] else None
            loaded[name] = adopt(table, record, work.gpu, name, metadata, self.item_types(table[2]))
        warn_of(notes)
        return loaded

    def map(self, layout: str | None) -> Records:
        name, count, schema, stored_as, metadata, notes = self.file.outline()
        block, view, lists = self.file.map()
        if layout is not None and layout_text(layout) != stored_as:
            raise ValueError(
                f"mapped records keep the file's layout, which is {stored_as}; leave layout out, "
                "and give it to gather() or convert()"
            )
        made = make_records(count, CPU, None, None)
        made.name, made.metadata = name, metadata
        if view is not None:
            record = self.record_type(view.schema.native(), metadata)
            made._stored = _core.Stored.mapped(record, record.arranged(stored_as), block, view)
        for label, offsets, values in lists:
            made._lists[label] = List(_mapped(offsets, block), _mapped(values, block), False)
        warn_of(notes)
        return made

    @property
    def _bfloat16(self) -> Dtype | None:
        return self._chosen.bfloat16 if self._chosen else None


def _mapped(items: _core.View, block: _core.Block) -> Memory:
    ((name, (element, inner)),) = type_of_schema(items.schema).fields.items()
    shape, place = (len(items), *inner), items.locate(name)
    assert place is not None
    strides = dense_strides(shape, element.itemsize)
    return Memory(place[0], shape, strides, element, CPU, True, block)


def load(
    path: Path,
    layout: str | None = None,
    *,
    device: Any = "cpu",
    fields: Fields | None = None,
    dtype: Any = None,
    overflow: str | None = None,
    rows: slice | None = None,
    mmap: bool = False,
    table: str | None = None,
    record: Any = None,
    format: str | None = None,
    threads: int = 0,
) -> Records:
    """Reads one table of a .ply, .npy, .safetensors, .libsvm or .mtx file, or raw bytes.

    The records pass through a small buffer straight into their layout and device, and are there on
    return. A DataWarning tells of what is left out, or read in spite of a fault.

    Args:
        layout: Without one, that of the file.
        rows: Only these records, such as `slice(1000, 2000)`. A binary file is read only there.
        mmap: Maps a binary file in its own layout, so that a page is read when it is first used.
            A write changes the records, and never the file.
        table: Without one, "vertex" if the file has it, or else its only table.
        record: What a file of raw bytes holds, as a dtype or record text.
        format: "ply", "npy", "safetensors", "raw", "libsvm" or "mtx". Without one the ending
            decides, or else the content.
        device, fields, dtype, overflow, threads: As for `convert`.

    >>> interlane.save("scan.ply", {"x": np.ones(3, "f4"), "y": np.zeros(3, "f4")})
    >>> interlane.load("scan.ply", "columns", fields={"xy": ["x", "y"]})["xy"].shape
    (3, 2)
    >>> interlane.load("scan.ply", dtype="f2").schema
    'x:f16 y:f16'
    """
    chosen = parse_choice(fields, dtype, overflow)
    maps = flag("mmap", mmap)
    if maps and device is not None and str(device) != "cpu":
        raise ValueError(
            f"a file is mapped on the CPU, not on {device}; gather() and batches() take a device"
        )
    with Work(None, threads) as work:
        work.target(device, CPU)
        source = Source(path, format, work, record)
        source.choose(table, chosen, rows)
        if maps:
            return source.map(layout)
        (loaded,) = source.read(layout, work).values()
        return loaded


def load_tables(
    path: Path,
    layout: str | None = None,
    *,
    device: Any = "cpu",
    format: str | None = None,
    threads: int = 0,
) -> dict[str, Records]:
    """Reads every table of a file, such as the vertices and the faces of a mesh, by name."""
    with Work(None, threads) as work:
        work.target(device, CPU)
        return Source(path, format, work).read(layout, work)


def load_packed(
    path: Path, *, device: Any = "cpu", table: str | None = None, format: str | None = None
) -> Packed:
    """Reads packed records from a .safetensors file as they are. `load` unpacks them."""
    with Work() as work:
        gpu = work.target(device, CPU)
        wanted = None if table is None else text("table", table)
        name, schema, packed, metadata, notes = _open(path, format, work).packed(wanted)
        warn_of(notes)
        record = _type_of(path, schema, metadata) if schema else None
        origin = Origin("records", record, {}, name, metadata)
        return Packed(packed if gpu == CPU else packed.to(gpu, work), gpu, origin)
