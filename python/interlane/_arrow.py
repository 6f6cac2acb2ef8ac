"""Arrow's capsules to and from tables. The library knows the types; this knows the producers."""

import json
import re
import weakref
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._borrow import of_numpy, view_at
from ._errors import warn
from ._fields import Choice, needed, selection_of
from ._kinds import is_instance, is_pandas_array
from ._ragged import from_zero, of_blocks, view_of_table
from ._record_type import PLAIN_FIELD, split_array, type_of_schema
from ._table import List, Table, copy_to_block
from ._work import Work

_emptied: "weakref.WeakSet[Any]" = weakref.WeakSet()
"""The readers whose batches an earlier call took."""


def _refuse_objects(dtype: Any, path: str) -> None:
    """Polars exports the addresses of Python objects as plain bytes. `dtype` is Polars' own."""
    if is_instance(dtype, "polars", "Object"):
        raise TypeError(
            f"field {path!r} holds Python objects, as Polars' type Object; cast it, or leave it "
            "out with fields="
        )
    if hasattr(dtype, "inner"):
        _refuse_objects(dtype.inner, path)
    for held in getattr(dtype, "fields", ()):
        _refuse_objects(held.dtype, f"{path}.{held.name}")


def _note_range_index(pandas_notes: str) -> None:
    """pandas gives Arrow no column for an index that is a range, and the rows may have changed."""
    try:
        levels = json.loads(pandas_notes)["index_columns"]
        names = [level["name"] for level in levels if isinstance(level, dict)]
    except (KeyError, TypeError, ValueError):
        return
    for name in names:
        if name is not None:
            warn(
                f"the index {name!r} is no column of the Arrow data, and is left out; give the "
                "table's to_pandas(), or name the fields that you want with fields="
            )


def read_arrow(data: Any, choice: Choice | None, column: str, work: Work) -> tuple[Table, object]:
    """The table, and what keeps its memory alive. With `column`, the data is that one field."""
    if is_pandas_array(data):
        data = getattr(data, "array", data).__arrow_array__()
    is_reader = is_instance(data, "pyarrow", "RecordBatchReader")
    if is_reader and data in _emptied:
        raise ValueError(
            "an earlier call has read this RecordBatchReader to its end; open it again, or keep "
            "its read_all()"
        )
    is_array = hasattr(data, "__arrow_c_array__")
    capsules = tuple(data.__arrow_c_array__()) if is_array else (data.__arrow_c_stream__(),)
    names, metadata = (None, {}) if column else _core.describe_arrow(capsules)
    if is_instance(data, "polars", "Series"):
        _refuse_objects(data.dtype, column or PLAIN_FIELD)
    elif is_instance(data, "polars", "DataFrame"):
        types = data.schema
        for name in needed(types, choice):
            _refuse_objects(types[name], name)
    if choice is None and "pandas" in metadata:
        _note_range_index(metadata["pandas"])
    fields = None if choice is None else selection_of(choice, names or [PLAIN_FIELD])
    view = None
    try:
        view = _core.read_arrow(capsules, fields, column)
    finally:
        if is_reader and (not _core.is_unread(capsules[0]) if view is None else len(view)):
            _emptied.add(data)
    work.held.append(view)
    views, plain = view.records(), names is None and not column and choice is None
    record = type_of_schema(views[0].schema, plain) if views else None
    table = Table(len(view), CPU, record, views, "columns", {}, view.name, view.metadata)
    for name, was_short, item, offsets, values in _core.join_lists(view):
        table.lists[name] = of_blocks(offsets, values, type_of_schema(item).dtype[0], was_short)
    return table, view


def column_of_arrow(data: Any, name: str, work: Work) -> np.ndarray[Any, Any] | List:
    """One column, to read. Its own way to NumPy would turn nulls and integers into floats."""
    table, owner = read_arrow(data, None, name or PLAIN_FIELD, work)
    if table.record is None:
        return table.lists.popitem()[1]
    element, shape = split_array(table.record.dtype[0])
    if len(table.views) == 1 and table.count and not element.names:
        address = table.views[0].locate(table.record.names[0])[0]  # type: ignore[index]
    else:
        owner = block = copy_to_block(table, table.record.arranged("aos"), CPU, work)
        address = block.address
    return view_at(address, (table.count, *shape), None, element, owner)


def array_of_arrow(data: Any, label: str, work: Work) -> np.ndarray[Any, Any]:
    """For Arrow data that is no field, such as indices."""
    try:
        column = column_of_arrow(data, PLAIN_FIELD, work)
    except (TypeError, ValueError) as fault:
        message = re.sub(f"field ['\"]{PLAIN_FIELD}['\"]", lambda _: label, str(fault), count=1)
        raise type(fault)(message.partition(", or leave")[0]) from None
    if isinstance(column, List):
        raise TypeError(f"{label} must be an array, and holds lists of varying length")
    return column


def view_for_arrow(table: Table, work: Work) -> _core.TableView:
    for name, held in table.lists.items():
        starts, values = from_zero(name, held, work)
        is_short = held.was_short and starts[-1] < 2**31
        offsets = of_numpy(starts.astype(np.int32) if is_short else starts)
        table.lists[name] = List(offsets, values, is_short)
    view = view_of_table(table, work)
    view.metadata = {str(key): str(value) for key, value in table.metadata.items()}
    return view
