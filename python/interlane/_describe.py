"""Whatever a caller gives as records, as a table."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._arguments import device_name, kind_of
from ._arrow_import import column_of_arrow, is_arrow, table_of_arrow
from ._borrow import Memory, borrow, leaf_offsets
from ._fields import Choice, needed
from ._ragged import Ragged, borrow_list
from ._record_type import Dtype, RecordType, dense_type, is_leaf, structured_type
from ._records import Records
from ._sparse import is_sparse, lists_of
from ._table import Table, table_of_rows
from ._work import Work


def has_columns(data: Any) -> bool:
    """A dict, or a data frame of pandas or cuDF."""
    return isinstance(data, Mapping) or (hasattr(data, "items") and hasattr(data, "columns"))


def _readable_type(dtype: Dtype, choice: Choice) -> RecordType:
    """Fields that are not chosen may hold objects, or overlap."""
    try:
        return structured_type(dtype)
    except (TypeError, ValueError):
        fields: Any = dtype.fields
        names = needed(dtype.names or (), choice)
        formats, offsets = [fields[n][0] for n in names], [fields[n][1] for n in names]
        return structured_type(
            np.dtype(
                {"names": names, "formats": formats, "offsets": offsets, "itemsize": dtype.itemsize}
            )
        )


def _table_of_array(
    data: Any, choice: Choice | None, work: Work, label: str, writing: bool
) -> Table:
    if (
        isinstance(data, np.ndarray)
        and hasattr(data, "mask")
        and data.ndim == 1
        and data.dtype.names
    ):
        for name in needed(data.dtype.names, choice):
            borrow(data[name], work, f"field {name!r}")
        data = np.asarray(data)
    memory = borrow(data, work, label, writing)
    structs = len(memory.shape) <= 1 and not is_leaf(memory.dtype)
    return table_of_rows(
        memory, _readable_type(memory.dtype, choice) if structs and choice else None, writing
    )


def _table_of_columns(data: Any, choice: Choice | None, work: Work, writing: bool) -> Table:
    names = list(data.keys())
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"the name of a field must be a string, not {name!r}")
    known = dict.fromkeys(names)
    if not names or len(known) < len(names):
        raise ValueError("two fields have the same name" if names else "there are no fields")

    arrays: dict[str, Memory] = {}
    lists: dict[str, Ragged] = {}
    extents: dict[str, tuple[int, int]] = {}
    for name in needed(known, choice):
        column = data[name]
        if isinstance(column, Records | Mapping):
            raise TypeError(
                f"field {name!r} must be an array, not {kind_of(column)}; save_tables() writes "
                "several tables"
            )
        if is_arrow(column) and not writing:
            column = column_of_arrow(column, name, work)
        if isinstance(column, Ragged):
            offsets, values = borrow_list(name, column, work)
            lists[name], extents[name] = column, (offsets.shape[0] - 1, values.gpu)
            continue
        memory = arrays[name] = borrow(column, work, f"field {name!r}", writing)
        if not memory.shape:
            raise ValueError(f"field {name!r} is one value, and needs one for each record")
        extents[name] = memory.shape[0], memory.gpu

    first, (count, gpu) = next(iter(extents.items()))
    for name, (length, where) in extents.items():
        if length != count:
            raise ValueError(f"field {first!r} has {count} records, but {name!r} has {length}")
        if where != gpu:
            raise ValueError(
                f"field {first!r} is on {device_name(gpu)}, but {name!r} is on {device_name(where)}"
            )
    if not arrays:
        return Table(count, gpu, None, [], lists=lists)
    record = dense_type(tuple((name, m.dtype, m.shape[1:]) for name, m in arrays.items()))
    runs = [
        (m.address, m.strides[0], leaf_offsets(m.dtype, m.shape[1:], m.strides[1:]))
        for m in arrays.values()
    ]
    view = _core.View.of_leaves(record.schema, runs, count, gpu)
    return Table(count, gpu, record, [view], record.is_native, lists=lists)


def describe(data: Any, choice: Choice | None, work: Work) -> Table:
    """The chosen fields of `data`, to read."""
    if isinstance(data, Records):
        table = data._table(work)
    elif isinstance(data, np.ndarray):
        table = _table_of_array(data, choice, work, "the data", False)
    elif is_sparse(data):
        lists, metadata = lists_of(data)
        table = _table_of_columns(lists, choice, work, False)
        table.metadata = metadata
    elif has_columns(data):
        table = _table_of_columns(data, choice, work, False)
    elif is_arrow(data):
        table = table_of_arrow(data, choice, work)
    elif isinstance(data, str | os.PathLike):
        raise TypeError("the data must be in memory; interlane.load() reads a file")
    else:
        table = _table_of_array(data, choice, work, "the data", False)
    return table.selected(choice)


def describe_output(out: Any, work: Work, label: str = "out") -> Table:
    if isinstance(out, Records):
        table = out._table(work)
    elif isinstance(out, Mapping):
        table = _table_of_columns(out, None, work, True)
    elif is_arrow(out) or has_columns(out):
        raise TypeError(
            f"{label} must be Records, an array or a dict of arrays, not {kind_of(out)}"
        )
    else:
        table = _table_of_array(out, None, work, label, True)
    if table.lists:
        raise ValueError(
            f"{label} has the list {next(iter(table.lists))!r}, which cannot be written in place"
        )
    return table
