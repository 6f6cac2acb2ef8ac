"""Writing files."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import _core
from ._arguments import choice, kind_of, layout_text, listed, text, whole_number
from ._cache import cached
from ._errors import warn
from ._fields import Choice, Fields, parse_choice, takes_all
from ._files import FORM, Path, encoded_path, missing_file, option_index, warn_of
from ._kinds import is_mapping
from ._lists import view_of_table
from ._packing import Packed, in_rising_order, warn_of_vocabularies
from ._record_type import (
    LABELS,
    PLAIN_FIELD,
    Dtype,
    RecordType,
    is_leaf,
    split_array,
    type_of_schema,
)
from ._records import Records
from ._table import Table
from ._work import Work
from ._writing_back import describe_to_save


def _output(
    path: Path,
    layout: str | None,
    format: str | None,
    ply_encoding: str | None,
    symmetry: str = "general",
    index_base: int | None = None,
) -> _core.Output:
    output = _core.Output(
        encoded := encoded_path(path),
        None if layout is None else layout_text(layout),
        option_index("format", format),
        option_index("ply_encoding", ply_encoding),
        choice("symmetry", symmetry, _core.file_choices["symmetry"]),
        None if index_base is None else whole_number("index_base", index_base, 0, 1),
    )
    folder = encoded[: encoded.rfind(b"/")] if b"/" in encoded[1:] else b"."
    if not os.access(folder, os.F_OK) and (fault := missing_file(folder)):
        raise fault
    return output


def _table_to_save(
    data: Any, chosen: Choice | None, format: str, work: Work
) -> tuple[Table, _core.Selection | None]:
    """As `describe_to_save`, with what the format needs."""
    if format == "mtx" and isinstance(data := in_rising_order(data), dict):
        data = {name: in_rising_order(column) for name, column in data.items()}
    table, selection = describe_to_save(data, chosen, format, work)
    if selection and selection.defaults.matrix == PLAIN_FIELD and table.record:
        table.record = type_of_schema(table.record.schema, plain=True)
    if format not in ("ply", "libsvm") or (isinstance(data, Records) and takes_all(chosen)):
        return table, selection
    # An n x 1 tensor would give `opacity[0]` or `label[0]`, where these formats want plain names.
    fields = table.record.schema.fields() if table.record else []
    ones = {name for name, _, shape, _ in fields if set(shape) == {1}}
    names = [*(name for name, *_ in fields), *table.lists]
    split = Choice(tuple(((n,), (n,) * (n in ones), False, n in ones, None) for n in names))
    return table.selected(split) if ones else table, selection


def _titles(
    held: Dtype, path: str, note: Callable[[str], None] = warn
) -> Iterator[tuple[str, str]]:
    """By path. On the way it tells `note` of the dtype's metadata that no schema holds."""
    element = split_array(held)[0]
    if is_leaf(element):
        if element.metadata and (lost := element.metadata.keys() - {*LABELS, "type"}):
            keys = listed(sorted(map(str, lost)))
            note(f"field {path!r} is saved without its dtype's metadata {keys}")
        return
    fields: Any = element.fields
    for name in element.names or ():
        inner = f"{path}.{name}" if path else name
        member, _, *title = fields[name]
        if title and isinstance(title[0], str):
            yield inner, title[0]
        yield from _titles(member, inner, note)


@cached(lambda _, record: record.footprint)
def _numpy_form(record: RecordType) -> tuple[dict[str, str], list[str]]:
    """The metadata for what a schema does not say of its dtype, and notes on what is lost."""
    notes: list[str] = []
    titles = dict(_titles(record.dtype, "", notes.append))
    return _core.numpy_metadata(record.declared, record.plain, titles), notes


def _metadata_to_save(
    record: RecordType | None, items: Mapping[str, Dtype], metadata: Mapping[str, str]
) -> dict[str, str]:
    """One table's metadata, with what it says of the dtype brought up to date."""
    for name, item in items.items():
        if titled := dict(_titles(item, name)):
            warn(f"list {name!r} is saved without the titles of {listed(titled)}")
    kept = {text("a key of metadata", k): text(f"metadata[{k!r}]", v) for k, v in metadata.items()}
    kept.pop(FORM, None)
    if record is None:
        return kept
    form, notes = _numpy_form(record)
    warn_of(notes)
    return kept | form


def _write(
    output: _core.Output,
    tables: Mapping[str, Table],
    work: Work,
    selection: _core.Selection | None = None,
) -> None:
    """The defaults of `selection` are for the lists of the only table."""
    metadata = []
    for table in tables.values():
        warn_of_vocabularies(table, "saved")
        items = {name: held.values.dtype for name, held in table.lists.items()}
        metadata.append(_metadata_to_save(table.record, items, table.metadata))
    # What all tables have is passed once, since a PLY's header grows with their number.
    shared = {
        k: v for m in metadata[:1] for k, v in m.items() if all(o.get(k) == v for o in metadata)
    }
    views = []
    for (name, table), held in zip(tables.items(), metadata, strict=True):
        view = view_of_table(table, work)
        view.name = text("the name of a table", name)
        view.metadata = {key: value for key, value in held.items() if key not in shared}
        views.append((view, table.layout is not None))
    output.save(views, shared, selection, warn_of, work.start())


def save(
    path: Path,
    data: Any,
    layout: str | None = None,
    *,
    fields: Fields | None = None,
    dtype: Any = None,
    overflow: str | None = None,
    missing: Any = None,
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
        fields: As for `convert`; or those that `load` was given, to write back what they read.
            The stored types are then the file's, for Records from `load`. For other data, name
            them with `field(..., stored=)`.
        dtype, overflow, missing, stream, threads: As for `convert`.

    >>> tensors = {"xyz": np.zeros((5, 3), "f4"), "rest": np.ones((5, 2), "f4")}
    >>> interlane.save("splats.ply", tensors, fields={("x", "y", "z"): "xyz", "f_rest_*": "rest"})
    >>> interlane.load("splats.ply").schema
    'x:f32 y:f32 z:f32 f_rest_0:f32 f_rest_1:f32'
    """
    output = _output(path, layout, format, ply_encoding, symmetry, index_base)
    chosen = parse_choice(fields, dtype, overflow, missing)
    with Work(stream, threads) as work:
        if output.format == "mtx" and isinstance(data, Packed):
            data = in_rising_order(data)
        if not isinstance(data, Packed):
            table, selection = _table_to_save(data, chosen, output.format, work)
            return _write(output, {table.name: table}, work, selection)
        if chosen is not None:
            raise ValueError("packed records are saved whole; give fields= and dtype= to pack()")
        work.use_gpu(data._gpu)
        origin = data._origin
        metadata = _metadata_to_save(origin.record, origin.items, origin.metadata)
        return output.save_packed(data._packed, origin.name, metadata, warn_of, work)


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
    output = _output(path, layout, format, ply_encoding)
    with Work(stream, threads) as work:
        given = dict(tables).items()
        _write(output, {n: _table_to_save(d, None, output.format, work)[0] for n, d in given}, work)
