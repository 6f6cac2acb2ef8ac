"""Arrow's capsules to and from tables. The library knows the types; this knows the producers."""

import json
import re
import weakref
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU, listed
from ._borrow import as_numpy, of_items, of_numpy, view_at
from ._cache import Cache
from ._changes import defaults_of
from ._columns import is_matrix
from ._errors import warn
from ._fields import Choice, keeping, needed, selection_of, takes_all
from ._kinds import is_pandas_array
from ._libraries import is_instance
from ._lists import from_zero, of_blocks, view_of_table
from ._record_type import PLAIN_FIELD, type_of_schema
from ._table import List, Table, new_copy
from ._work import Work

_WHOLE_DATA = frozenset(["Table", "ChunkedArray", "DataFrame", "Series"])
"""Classes that give a new stream of all their rows each time."""
_AS_IT_IS = Choice(())
_WITH_CODES = Choice((), defaults_of(None, None, None, codes=True))

_tables: Cache[tuple[int, Choice | None], tuple[Table, object, object]] = Cache()
"""By the id of a table of PyArrow, for as long as it lives."""
_MOST_TABLES = 8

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


def _index_levels(metadata: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """By pandas' notes: the names of the index's levels that are columns, and that are ranges."""
    try:
        levels = json.loads(metadata["pandas"])["index_columns"]
        ranges = [level["name"] for level in levels if isinstance(level, dict)]
    except (KeyError, TypeError, ValueError):
        return [], []
    columns = [level for level in levels if isinstance(level, str)]
    return columns, [name for name in ranges if name is not None]


def _minding_index(
    choice: Choice | None, names: list[str], metadata: Mapping[str, str]
) -> Choice | None:
    """For a table from pandas, and a choice that names no fields."""
    columns, ranges = _index_levels(metadata)
    remedy = "name the fields that you want with fields="
    if choice is None or not is_matrix(choice):
        for name in ranges:  # The rows may have changed since, so a range is no column.
            warn(
                f"the index {name!r} is no column of the Arrow data, and is left out; give the "
                f"table's to_pandas(), or {remedy}"
            )
        return choice
    others = [name for name in names if name not in columns]
    if not 0 < len(others) < len(names):
        return choice
    index = listed(name for name in names if name in columns)
    warn(f"the matrix leaves out {index}, which pandas marked as the index; {remedy}")
    defaults = selection_of(choice, names).defaults
    return choice._replace(entries=tuple(map(keeping, others)), defaults=defaults)


def _vocabulary(words: list[Any] | tuple[_core.Schema, _core.Block]) -> np.ndarray[Any, Any]:
    if isinstance(words, list):
        return np.array(words, object)
    return as_numpy(of_items(words[1], type_of_schema(words[0]).dtype[0]))


def read_arrow(
    data: Any, choice: Choice | None, column: str, work: Work, joins: bool = True
) -> tuple[Table, object]:
    """The table, and what keeps its memory alive. With `column`, the data is that one field.

    The table has the columns that `choice` needs, and their masks of nulls, still to be selected.
    Without `joins` its lists stay in their batches.
    """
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
    elif is_instance(data, "polars", "DataFrame") and not all(t.is_numeric() for t in data.dtypes):
        types = data.schema
        for name in needed(types, choice):
            _refuse_objects(types[name], name)
    if names and "pandas" in metadata and takes_all(choice):
        choice = _minding_index(choice, names, metadata)
    fields = None if choice is None else selection_of(choice, names or [column or PLAIN_FIELD])
    once = type(data).__name__ not in _WHOLE_DATA
    view = None
    try:
        view = _core.read_arrow(capsules, fields, column, once)
    finally:
        if is_reader and (not _core.is_unread(capsules[0]) if view is None else len(view)):
            _emptied.add(data)
    work.held.append(view)
    views, plain = view.records(), names is None and not column
    record = type_of_schema(views[0].schema, plain) if views else None
    table = Table(len(view), CPU, record, views, "columns", {}, view.name, view.metadata)
    if choice is not None:
        table.choice, table.null_masks = choice, _core.null_masks(view)
        if words := _core.vocabularies(view):
            table.vocabularies = {name: _vocabulary(held) for name, held in words.items()}
    if joins:
        for name, was_short, item, offsets, values in _core.join_lists(view):
            table.lists[name] = of_blocks(offsets, values, type_of_schema(item).dtype[0], was_short)
    else:
        for name, batches in view.lists():
            empty = [of_numpy(np.empty(0, type_of_schema(v.schema).dtype[0])) for v in batches[:2]]
            table.lists[name] = List(
                empty[0], empty[1], empty[0].dtype.itemsize == 4, None, batches
            )
    return table, view


def read_in_place(data: Any, choice: Choice | None, work: Work) -> Table:
    """For a call that takes few rows, and comes again. PyArrow's tables never change, so the latest
    are read once, with their nulls and codes."""
    if not is_instance(data, "pyarrow", "Table"):
        return read_arrow(data, choice, "", work, joins=False)[0]
    key = id(data), choice
    if (known := _tables.get(key)) is None:
        table, owner = read_arrow(data, choice, "", work, joins=False)
        if len(_tables) >= _MOST_TABLES:
            _tables.clear()
        known = _tables[key] = table, owner, weakref.ref(data, lambda _: _tables.pop(key, None))
    work.held.append(known[1])
    return known[0]


def _field_of(table: Table, name: str, owner: object, work: Work) -> np.ndarray[Any, Any]:
    assert table.record is not None
    element, shape = table.record.fields[name]
    if len(table.views) == 1 and table.count and not element.names:
        address = table.views[0].locate(name)[0]  # type: ignore[index]
    else:
        if len(table.record.names) > 1:
            table = replace(table, null_masks=()).selected(Choice((keeping(name),)))
        assert table.record is not None
        owner = block = new_copy(table, table.record.arranged("aos"), CPU, work).block
        address = block.address
    return view_at(address, (table.count, *shape), None, element, owner)


def column_of_arrow(data: Any, name: str, work: Work) -> np.ndarray[Any, Any] | List:
    """One column, to read. Its own way to NumPy would turn nulls and integers into floats."""
    table, owner = read_arrow(data, None, name or PLAIN_FIELD, work)
    if table.record is None:
        return table.lists.popitem()[1]
    return _field_of(table, table.record.names[0], owner, work)


def column_with_masks(
    data: Any, name: str, gives_codes: bool, work: Work
) -> tuple[np.ndarray[Any, Any] | List, dict[str, np.ndarray[Any, Any]], Table]:
    """As `column_of_arrow`, with the mask of each part that has nulls, and its table."""
    table, owner = read_arrow(
        data, _WITH_CODES if gives_codes else _AS_IT_IS, name or PLAIN_FIELD, work
    )
    if table.record is None:
        return table.lists.popitem()[1], {}, table
    masks = {part: _field_of(table, mask, owner, work) for part, mask in table.null_masks}
    return _field_of(table, table.record.names[0], owner, work), masks, table


def array_of_arrow(data: Any, label: str, work: Work) -> np.ndarray[Any, Any]:
    """For Arrow data that is no field, such as indices."""
    try:
        column = column_of_arrow(data, PLAIN_FIELD, work)
    except (TypeError, ValueError) as fault:
        message = re.sub(f"field ['\"]{PLAIN_FIELD}['\"]", lambda _: label, str(fault), count=1)
        message = message.replace("give missing=, drop them", "fill or drop them")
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
