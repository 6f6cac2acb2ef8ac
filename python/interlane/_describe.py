"""Whatever a caller gives as records, as a table."""

import os
from typing import Any

import numpy as np

from . import _core
from ._arguments import device_name, kind_of, listed
from ._arrow import column_of_arrow, read_arrow, read_in_place
from ._borrow import Memory, borrow
from ._columns import (
    Columns,
    columns_of,
    index_of,
    note_dropped_coordinates,
    note_dropped_index,
    notes_losses,
)
from ._fields import Choice, choice_of, needed, selection_of, takes_all
from ._kinds import (
    BARE_ARRAYS,
    Kind,
    has_length,
    is_named_tuple,
    is_sparse,
    is_xarray,
    not_an_array,
    recognize,
)
from ._libraries import is_instance
from ._nulls import ColumnReader, casts_a_nat, has_nulls_to_fill
from ._ragged import LIST_FIELD, Ragged, borrow_list, joined_if_rows
from ._record_type import (
    PLAIN_FIELD,
    Dtype,
    RecordType,
    dense_type,
    is_leaf,
    plain_type,
    structured_type,
)
from ._records import Records, read_only
from ._sparse import lists_of
from ._table import (
    List,
    Table,
    in_few_runs,
    is_scattered,
    table_of_rows,
    type_of_arrays,
    view_of_arrays,
)
from ._work import Work


def _readable_type(dtype: Dtype, choice: Choice) -> RecordType:
    """Fields that are not chosen may hold objects, or overlap."""
    try:
        return structured_type(dtype)
    except (TypeError, ValueError):
        return structured_type(dtype[needed(dtype.names or (), choice)])


def _is_masked_by_field(data: Any) -> bool:
    return (
        is_instance(data, "numpy.ma", "MaskedArray") and data.ndim == 1 and bool(data.dtype.names)
    )


def _table_of_masked(data: Any, choice: Choice, work: Work) -> Table:
    if isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.names:
        return _table_of_columns(columns_of(data, choice), work)
    table = _table_of_columns(Columns({PLAIN_FIELD: data}, choice), work)
    assert table.record is not None
    table.record = dense_type([(name, *held) for name, held in table.record.fields.items()], True)
    return table


def _table_of_array(
    data: Any, choice: Choice | None, work: Work, label: str, writing: bool
) -> Table:
    if type(data) is not np.ndarray and choice and has_nulls_to_fill(data):
        return _table_of_masked(data, choice, work)
    if type(data) is not np.ndarray and _is_masked_by_field(data):
        for name in needed(data.dtype.names, choice):
            borrow(data[name], work, f"field {name!r}")
        data = data.view(np.ndarray)
    memory = borrow(data, work, label, writing)
    if len(memory.shape) > 1 and not writing:
        if not memory.is_dense and is_scattered(memory):
            record = plain_type(memory.dtype, memory.shape[1:])
            layout = "columns" if is_leaf(memory.dtype) else None
            arrays = {PLAIN_FIELD: memory}
            return Table(memory.shape[0], memory.gpu, record, [], layout, scattered=arrays)
        if is_leaf(memory.dtype):
            table = table_of_rows(memory, layout="columns")
            table.layout = "columns"
            return table
    if choice and len(memory.shape) <= 1 and not is_leaf(memory.dtype):
        return table_of_rows(memory, _readable_type(memory.dtype, choice), writing)
    return table_of_rows(memory, None, writing)


def _table_of_columns(columns: Columns, work: Work, writing: bool = False) -> Table:
    arrays: dict[str, Memory] = {}
    lists: dict[str, List] = {}
    extents: dict[str, tuple[int, int]] = {}
    reader = None
    for name, column in columns.arrays.items():
        if type(column) is not np.ndarray or column.dtype.kind in "mM":
            if isinstance(column, Records):
                raise not_an_array(column, f"field {name!r}")
            if isinstance(column, Ragged):
                column = borrow_list(name, column, work)
            elif columns.choice is not None:
                reader = reader or ColumnReader(columns.choice, [*columns.arrays], work)
                column = reader.read(name, column)
            elif not writing and recognize(column) is Kind.ARROW:
                column = column_of_arrow(column, name, work)
            if isinstance(column, List):
                lists[name] = column
                extents[name] = column.offsets.shape[0] - 1, column.values.gpu
                continue
        memory = (
            column if type(column) is Memory else borrow(column, work, f"field {name!r}", writing)
        )
        if not memory.shape:
            raise ValueError(f"field {name!r} is one value, and needs one for each record")
        arrays[name], extents[name] = memory, (memory.shape[0], memory.gpu)

    first, (count, gpu) = next(iter(extents.items()))
    for name, (length, where) in extents.items():
        if length != count:
            raise ValueError(f"field {first!r} has {count} records, but {name!r} has {length}")
        if where != gpu:
            raise ValueError(
                f"field {first!r} is on {device_name(gpu)}, but {name!r} is on {device_name(where)}"
            )
    null_masks = reader.add_masks(arrays) if reader else ()
    record = type_of_arrays(arrays) if arrays else None
    is_long = record is not None and record.dtype.itemsize > _core.max_leaves
    scattered = is_long and not writing and is_scattered(*arrays.values())
    views = [view_of_arrays(arrays, record)] if record and not scattered else []
    rest = lists, "", columns.metadata, columns.index, arrays if scattered else None
    chosen = columns.labels, null_masks, reader.vocabularies if reader else None
    return Table(count, gpu, record, views, None if writing else "columns", *rest, *chosen)


def _spread_matrix(columns: Columns, name: str) -> None:
    """A sparse matrix among the columns gives the same lists as one that comes alone."""
    lists, metadata = lists_of(columns.arrays[name])
    others = {other: column for other, column in columns.arrays.items() if other != name}
    if taken := sorted(others.keys() & lists.keys()):
        raise ValueError(
            f"field {name!r} is a sparse matrix, and becomes the lists {listed(lists)}; another "
            f"field or matrix already has the name {taken[0]!r}"
        )
    if (choice := columns.choice) and not takes_all(choice):
        if isinstance(choice.entries, str):
            choice = choice_of(selection_of(choice, columns.arrays), choice)
        entries: Any = choice.entries
        spread = [((*lists,), (), False, False, e[4]) if e[0] == (name,) else e for e in entries]
        columns.choice = choice._replace(entries=tuple(spread))
    columns.arrays = others | lists
    columns.metadata |= metadata


def _chosen_columns(data: Any, choice: Choice | None, rows_are_lists: bool) -> Columns:
    columns = columns_of(data, choice)
    if rows_are_lists:
        columns.arrays = {name: joined_if_rows(name, held) for name, held in columns.arrays.items()}
    for name, column in columns.arrays.items():
        if type(column) is not np.ndarray and is_sparse(column):
            _spread_matrix(columns, name)
    return columns


def _table_of_sequence(data: Any, choice: Choice | None, work: Work) -> Table:
    """A list of numbers, of rows of numbers or of named tuples."""
    if len(data) and is_named_tuple(data[0]):
        if len({getattr(item, "_fields", None) for item in data}) > 1:
            raise TypeError(
                f"the items of this {kind_of(data)} are not all named tuples with the fields "
                f"{listed(data[0]._fields)}, in this order"
            )
        by_field = dict(zip(data[0]._fields, zip(*data, strict=True), strict=True))
        return _table_of_columns(columns_of(by_field, choice), work)
    rows = () if isinstance(data, tuple) else (list, tuple)
    if any(not isinstance(item, rows) and has_length(item) for item in data):
        raise TypeError(
            f"the items of this {kind_of(data)} could be fields or records; give fields as a dict, "
            "such as {'x': x, 'y': y}, and records as one array or an interlane.Ragged"
        )
    return _table_of_array(data, choice, work, "the data", False)


def describe(
    data: Any,
    choice: Choice | None,
    work: Work,
    rows_are_lists: bool = False,
    copies: bool = True,
    selects: bool = True,
) -> Table:
    """The chosen fields of `data`, to read.

    With `rows_are_lists`, a column such as [[1, 2], [3, 4]] is a list, though its rows are alike.
    Without `copies` and `selects`, the table may still need `in_few_runs`, its lists may be in
    batches, and it must not be changed.
    Without `selects` it has the fields that the choice needs, and still needs `selected`.
    """
    if type(data) in BARE_ARRAYS:
        table = _table_of_array(data, choice, work, "the data", False)
        if choice and table.record and casts_a_nat(data, table.record, choice, work):
            table = _table_of_masked(data, choice, work)
    elif isinstance(data, Records):
        table = data._table(work)
    elif (kind := recognize(data)) is Kind.COLUMNS:
        columns = _chosen_columns(data, choice, rows_are_lists)
        table, choice = _table_of_columns(columns, work), columns.choice
    elif kind is Kind.ARRAY or kind is Kind.ARROW:
        if kind is Kind.ARRAY:
            table = _table_of_array(data, choice, work, "the data", False)
        else:
            table = (
                read_arrow(data, choice, "", work)[0]
                if copies
                else read_in_place(data, choice, work)
            )
            choice = table.choice
        table.index = index_of(data)
        if table.index is not None and notes_losses(choice):
            note_dropped_index(table.index, {})
        if is_xarray(data) and notes_losses(choice):
            note_dropped_coordinates(data, {})
    elif kind is Kind.SPARSE:
        lists, metadata = lists_of(data)
        table = _table_of_columns(Columns(lists, choice, metadata=metadata), work)
    elif kind is Kind.RAGGED:
        table = _table_of_columns(Columns({LIST_FIELD: data}, choice), work)
    elif kind is Kind.SEQUENCE:
        table = _table_of_sequence(data, choice, work)
    elif isinstance(data, str | os.PathLike):
        raise TypeError("the data must be in memory; interlane.load() reads a file")
    elif is_instance(data, "polars", "LazyFrame"):
        raise TypeError("the data is a LazyFrame, which has no values yet; give its collect()")
    else:
        raise TypeError(
            "the data must be an array, a dict of arrays, a frame, Arrow data, a sparse matrix or "
            f"Records, not {kind_of(data)}"
        )
    if table.scattered and copies:
        table = in_few_runs(table, work)
    table.choice = choice
    return table.selected(choice) if selects else table


def _refuse_fresh_columns(out: Any, columns: Columns, work: Work, label: str) -> None:
    """An .npz file, for one, reads a new array each time that it is asked."""
    for name, again in columns_of(out, None).arrays.items():
        if again is not columns.arrays[name]:
            first, second = (borrow(held, work, label) for held in (columns.arrays[name], again))
            if first.address != second.address and 0 not in first.shape:
                raise TypeError(
                    f"{label} cannot be written in place: a {kind_of(out)} gives a copy of its "
                    f"field {name!r}"
                )


def describe_output(out: Any, work: Work, label: str = "out", layout: str | None = None) -> Table:
    """`layout` is the one that the caller says it has."""
    if isinstance(out, Records):
        if out._fixed and not out._fixed.is_writable:
            raise read_only(label)
        table = out._table(work, writing=True)
    elif (kind := recognize(out)) is Kind.ARRAY:
        table = _table_of_array(out, None, work, label, True)
    elif kind is Kind.COLUMNS and not hasattr(type(out), "reset_index"):
        columns = columns_of(out, None)
        table = _table_of_columns(columns, work, True)
        if type(out) is not dict:
            _refuse_fresh_columns(out, columns, work, label)
    else:
        raise TypeError(
            f"{label} must be Records, an array or a dict of arrays, not {kind_of(out)}"
        )
    if table.lists:
        raise ValueError(
            f"{label} has the list {next(iter(table.lists))!r}, which cannot be written in place"
        )
    if layout and table.layout not in (None, layout):
        raise ValueError(f"{label} is in {table.layout}, but layout is {layout}")
    return table
