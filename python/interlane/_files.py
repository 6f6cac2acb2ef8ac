"""Loading and saving."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core
from ._arguments import CPU, choice, kind_of, layout_text, listed, text, whole_number
from ._describe import describe
from ._errors import FileError, warn
from ._fields import Choice, Fields, needed, parse_choice, select
from ._kinds import is_mapping
from ._packing import Origin, Packed, in_rising_order
from ._ragged import borrow_from_zero, view_of_items
from ._record_type import RecordType, given_type
from ._records import Records, adopt
from ._saved_metadata import FileMetadata, joined_metadata
from ._saved_types import metadata_to_save, saved_type
from ._table import Table, in_one_native_view, layout_for_selection
from ._tuples import FormatChoices
from ._work import Work

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_FORMATS = tuple(_core.format_names())
_ENCODINGS = ("ascii", "binary_little_endian", "binary_big_endian")
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


def encoded_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a null byte")
    return encoded


def _warn_of(notes: Sequence[str]) -> None:
    for note in notes:
        warn(note)


def _format_index(name: str | None) -> int | None:
    return None if name is None else choice("format", name, _FORMATS)


class _File:
    def __init__(
        self,
        path: Path,
        format: str | None,
        threads: int,
        record: Any = None,
        chosen: Choice | None = None,
    ) -> None:
        encoded = encoded_path(path)
        self.path = os.fsdecode(encoded)
        self._raw = None if record is None else given_type(record)
        if self._raw and not self._raw.is_native:
            raise ValueError(
                "raw bytes are read as little-endian; convert() a numpy.memmap instead"
            )
        os.stat(self.path)  # For Python's own FileNotFoundError.
        schema = self._raw.schema if self._raw else None
        self._opened = _core.File(encoded, schema, _format_index(format), threads)
        if tensors := self._opened.loose_tensors():
            # The fields may be those of a table, which `read` looks up.
            wanted = tensors if self._opened.tables() else needed(dict.fromkeys(tensors), chosen)
            self._opened.choose_tensors(wanted if chosen else [])
        self.tables = self._opened.tables()
        self.metadata = FileMetadata(self._opened.metadata())

    def warn_of_other_tables(self, index: int) -> None:
        """For a call that chose this table without being told to."""
        others = [held[0] for i, held in enumerate(self.tables) if i != index and held[1]]
        if others:
            warn(
                f"{self.path}: read the table {self.tables[index][0]!r} and left out "
                f"{listed(others)}; name it with table=, or read all with load_tables()"
            )

    def index_of(self, name: str | None, among: Sequence[int]) -> int:
        names = {self.tables[i][0]: i for i in among}
        if name is not None:
            if text("table", name) not in names:
                raise ValueError(f"{self.path}: there is no table {name!r}; it has {listed(names)}")
            return names[name]
        if not names:
            raise ValueError(f"{self.path}: there is no table")
        if "vertex" in names:
            return names["vertex"]
        filled = [i for i in among if self.tables[i][1]] or among[:1]
        if len(filled) > 1:
            raise ValueError(f"{self.path}: choose one of its tables, {listed(names)}, with table=")
        return filled[0]

    def type_of(self, index: int) -> RecordType | None:
        if self._raw:
            return self._raw
        name, _, schema, _, _, _ = self.tables[index]
        try:
            return schema and saved_type(schema, self.metadata.of_table(name))
        except ValueError as fault:
            raise FileError(f"{self.path}: NumPy cannot describe its records: {fault}") from None

    def read(
        self, indices: Sequence[int], layout: str | None, chosen: Choice | None, work: Work
    ) -> list[Records]:
        requests, plans = [], []
        for index in indices:
            name, _, _, stored, lists, _ = self.tables[index]
            record, renamed = self.type_of(index), {held: held for held in lists}
            sources = list(range(len(record.leaf_offsets))) if record else []
            if chosen:
                selection = select(record, tuple(lists), chosen)
                record, sources, renamed = selection.record, selection.sources, selection.lists
                stored = layout_for_selection(stored) or stored
            schema = record.schema if record else None
            requests.append((index, schema, sources, stored, list(dict.fromkeys(renamed.values()))))
            plans.append((name, record, renamed))
        loaded = []
        for (name, record, renamed), table in zip(
            plans, self._opened.read(requests, layout, work), strict=True
        ):
            records = adopt(table, record, work.gpu, name, self.metadata.of_table(name), {})
            records._lists = {new: records._lists[old] for new, old in renamed.items()}
            loaded.append(records)
        _warn_of(self._opened.notes())
        return loaded


def load(
    path: Path,
    layout: str | None = None,
    *,
    device: Any = "cpu",
    fields: Fields | None = None,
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
        table: Without one, "vertex" if the file has it, or else its only table.
        record: What a file of raw bytes holds, as a dtype or record text.
        format: "ply", "npy", "safetensors", "raw", "libsvm" or "mtx". Without one the ending
            decides, or else the content.
        device, fields, threads: As for `convert`.

    >>> interlane.save("scan.ply", {"x": np.ones(3, "f4"), "y": np.zeros(3, "f4")})
    >>> interlane.load("scan.ply", "columns", fields={"xy": ["x", "y"]})["xy"].shape
    (3, 2)
    """
    rule, chosen = None if layout is None else layout_text(layout), parse_choice(fields)
    with Work(None, threads) as work:
        work.target(device, CPU)
        file = _File(path, format, work.threads, record, chosen)
        index = file.index_of(table, range(len(file.tables)))
        if table is None and chosen is None:
            file.warn_of_other_tables(index)
        return file.read([index], rule, chosen, work)[0]


def load_tables(
    path: Path,
    layout: str | None = None,
    *,
    device: Any = "cpu",
    format: str | None = None,
    threads: int = 0,
) -> dict[str, Records]:
    """Reads every table of a file, such as the vertices and the faces of a mesh, by name."""
    rule = None if layout is None else layout_text(layout)
    with Work(None, threads) as work:
        work.target(device, CPU)
        file = _File(path, format, work.threads)
        return {held.name: held for held in file.read(range(len(file.tables)), rule, None, work)}


def load_packed(
    path: Path, *, device: Any = "cpu", table: str | None = None, format: str | None = None
) -> Packed:
    """Reads packed records from a .safetensors file as they are. `load` unpacks them."""
    with Work() as work:
        gpu = work.target(device, CPU)
        file = _File(path, format, 0)
        among = [i for i, held in enumerate(file.tables) if held[5] is not None]
        if not among:
            raise ValueError(f"{file.path}: no table is packed; load() it, then pack() it")
        index = file.index_of(table, among)
        if table is None:
            file.warn_of_other_tables(index)
        name, _, _, _, _, packed = file.tables[index]
        assert packed is not None
        origin = Origin("records", file.type_of(index), {}, name, file.metadata.of_table(name))
        return Packed(packed if gpu == CPU else packed.to(gpu, work), gpu, origin)


def _output_path(path: Path) -> bytes:
    encoded = encoded_path(path)
    os.stat(os.fsdecode(os.path.dirname(encoded) or b"."))  # For Python's own FileNotFoundError.
    return encoded


def _format_choices(
    layout: str | None,
    format: str | None,
    ply_encoding: str | None,
    symmetry: str = "general",
    index_base: int | None = None,
) -> FormatChoices:
    return (
        None if layout is None else layout_text(layout),
        None if ply_encoding is None else choice("ply_encoding", ply_encoding, _ENCODINGS),
        choice("symmetry", symmetry, _SYMMETRIES),
        None if index_base is None else whole_number("index_base", index_base, 0, 1),
        _format_index(format),
    )


def _table_to_save(data: Any, chosen: Choice | None, written_as: str, work: Work) -> Table:
    if written_as == "mtx":
        data = in_rising_order(data)
        if isinstance(data, dict):
            data = {name: in_rising_order(column) for name, column in data.items()}
    table = describe(data, chosen, work)
    # An n x 1 tensor would give `opacity[0]` or `label[0]`, where these formats want plain names.
    may_reshape = chosen is not None or not isinstance(data, Records)
    return table.without_axes_of_one() if written_as in ("ply", "libsvm") and may_reshape else table


def _write(path: Path, tables: Mapping[str, Table], choices: FormatChoices, work: Work) -> None:
    described = []
    for name, table in tables.items():
        view = None
        if table.record:
            view = in_one_native_view(table, work).views[0]
            if table.layout is None:  # Without a layout of its own, a view is saved as columns.
                view = view.relabel(table.record.schema, range(len(table.record.leaf_offsets)))
        lists = []
        for label, held in table.lists.items():
            offsets, values = borrow_from_zero(label, held, work)
            lists.append((label, view_of_items(offsets, work), view_of_items(values, work)))
        described.append((text("the name of a table", name), table.count, view, lists))
    metadata = joined_metadata(
        {n: metadata_to_save(t.record, t.metadata) for n, t in tables.items()}
    )
    _core.save(_output_path(path), described, metadata, choices, _warn_of, work.start())


def save(
    path: Path,
    data: Any,
    layout: str | None = None,
    *,
    fields: Fields | None = None,
    format: str | None = None,
    ply_encoding: str | None = None,
    symmetry: str = "general",
    index_base: int | None = None,
    stream: Any = None,
    threads: int = 0,
) -> None:
    """Writes records through a small buffer. The file appears whole or not at all.

    A DataWarning tells of what is left out or made up, before the file appears.

    Args:
        path: Its ending chooses the format: .ply, .npy, .safetensors, .libsvm, .svm, .mtx, .bin
            or .raw.
        data: Whatever `convert` takes, on any device; a sparse matrix; or Packed records.
        layout: For .safetensors. Without one, Records keep theirs, and anything else is "columns".
        format: "ply", "npy", "safetensors", "raw", "libsvm" or "mtx", whatever the ending.
        ply_encoding: For .ply: "ascii", "binary_little_endian" or "binary_big_endian".
        symmetry: For .mtx: "general", "symmetric", "skew-symmetric" or "hermitian".
        index_base: For LIBSVM: 1 adds one to each index. Without one they stay as they are.
        fields, stream, threads: As for `convert`.

    >>> tensors = {"xyz": np.zeros((5, 3), "f4"), "rest": np.ones((5, 2), "f4")}
    >>> interlane.save("splats.ply", tensors, fields={("x", "y", "z"): "xyz", "f_rest_*": "rest"})
    >>> interlane.load("splats.ply").schema
    'x:f32 y:f32 z:f32 f_rest_0:f32 f_rest_1:f32'
    """
    choices = _format_choices(layout, format, ply_encoding, symmetry, index_base)
    with Work(stream, threads) as work:
        written_as = _core.output_format(encoded_path(path), choices)
        if written_as == "mtx" and isinstance(data, Packed):
            data = in_rising_order(data)
        if not isinstance(data, Packed):
            table = _table_to_save(data, parse_choice(fields), written_as, work)
            return _write(path, {table.name: table}, choices, work)
        if fields is not None:
            raise ValueError("packed records are saved whole; give fields= to pack()")
        work.use_gpu(data._gpu)
        origin = data._origin
        metadata = joined_metadata({origin.name: metadata_to_save(origin.record, origin.metadata)})
        return _core.save_packed(
            _output_path(path), origin.name, data._packed, metadata, choices, _warn_of, work
        )


def save_tables(
    path: Path,
    tables: Mapping[str, Any],
    layout: str | None = None,
    *,
    format: str | None = None,
    ply_encoding: str | None = None,
    stream: Any = None,
    threads: int = 0,
) -> None:
    """Writes several tables by name into a .ply or .safetensors file. Each is as for `save`.

    >>> corners = interlane.Ragged(np.array([0, 3]), np.array([0, 1, 2], "i4"))
    >>> mesh = {"vertex": {"x": np.zeros(3, "f4")}, "face": {"vertex_indices": corners}}
    >>> interlane.save_tables("mesh.ply", mesh)
    >>> interlane.load_tables("mesh.ply")["face"]["vertex_indices"][0]
    array([0, 1, 2], dtype=int32)
    """
    if not is_mapping(tables):
        raise TypeError(f"tables must be a dict from names to records, not {kind_of(tables)}")
    choices = _format_choices(layout, format, ply_encoding)
    with Work(stream, threads) as work:
        written_as = _core.output_format(encoded_path(path), choices)
        described = {
            name: _table_to_save(data, None, written_as, work)
            for name, data in dict(tables).items()
        }
        _write(path, described, choices, work)
