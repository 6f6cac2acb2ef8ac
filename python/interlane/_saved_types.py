"""What a dtype says beyond a schema, such as dates, strings and byte orders, in a file's metadata.

Each is the dictionary of a .npy header. A file of one table has its record's under one key, where
the writer of .npy files finds it. All others are under a second key, as JSON. Units and time
zones, which no such dictionary holds, have a third.
"""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._arguments import listed
from ._errors import warn
from ._meaning import meaning_of, meanings_of, with_meanings
from ._record_type import (
    PLAIN_FIELD,
    Dtype,
    RecordType,
    Shape,
    dtype_of,
    is_bfloat16,
    is_foreign,
    is_leaf,
    leaf_text,
    members,
    split_array,
)
from ._saved_metadata import FileMetadata, joined_metadata

TableTypes = tuple[RecordType | None, Mapping[str, Dtype]]
"""A table's record, and the items of its lists."""

_ONLY_RECORD = "interlane.npy_header"
_OTHERS = "interlane.npy_headers"
_MEANINGS = "interlane.meanings"


def _description(element: Dtype) -> Any:
    """As NumPy's own, but in the order of the fields and with the gaps that this order allows."""
    if is_leaf(element):
        return (
            f"|V{element.itemsize}" if is_foreign(element) or is_bfloat16(element) else element.str
        )
    fields: Any = element.fields
    described: list[Any] = []
    end = 0
    for name, inner, shape, offset in members(element):
        if offset > end:
            described.append(("", f"|V{offset - end}"))
        title = fields[name][2:]
        label = (title[0], name) if title and isinstance(title[0], str) else name
        described.append((label, _description(inner), shape))
        end = max(end, offset) + fields[name][0].itemsize
    return described + [("", f"|V{element.itemsize - end}")] * (element.itemsize > end)


def _header(element: Dtype, shape: Shape) -> str:
    return repr({"descr": _description(element), "fortran_order": False, "shape": (0, *shape)})


def _needs_header(item: Dtype) -> bool:
    return (
        bool(item.shape or item.metadata)
        or not is_leaf(item)
        or not re.fullmatch("b?[fiu][0-9]+|bool", leaf_text(item, ""))
    )


def _dtypes_by_name(types: TableTypes) -> dict[str, Dtype]:
    record, items = types
    return {**{name: record.dtype[name] for name in record.names}, **items} if record else {**items}


def _warn_of_lost_details(name: str, dtype: Dtype) -> None:
    element = split_array(dtype)[0]
    if not is_leaf(element):
        for inner, held, _, _ in members(element):
            _warn_of_lost_details(f"{name}.{inner}", held)
    elif is_foreign(element) and not is_bfloat16(element):
        warn(f"field {name!r} is saved as bytes, without its type {element.name}")
    elif element.metadata and (lost := element.metadata.keys() - meaning_of(element).keys()):
        warn(
            f"field {name!r} is saved without its dtype's metadata {listed(sorted(map(str, lost)))}"
        )


def _with_its_meanings(metadata: Mapping[str, str], types: TableTypes) -> dict[str, str]:
    """A table's metadata, with what it said of types when it was loaded brought up to date."""
    kept = {k: v for k, v in metadata.items() if k not in (_ONLY_RECORD, _OTHERS, _MEANINGS)}
    meanings = {}
    for name, dtype in _dtypes_by_name(types).items():
        if dtype.metadata or dtype.kind == "V" or is_foreign(dtype):
            _warn_of_lost_details(name, dtype)
            for path, meaning in meanings_of(dtype).items():
                meanings[f"{name}.{path}" if path else name] = meaning
    return kept | {_MEANINGS: json.dumps(meanings)} if meanings else kept


def metadata_to_save(
    given: Mapping[str, Mapping[str, str]], tables: Mapping[str, TableTypes]
) -> dict[str, str]:
    """Joins the tables' metadata, and adds their types."""
    merged = joined_metadata(
        {name: _with_its_meanings(given[name], tables[name]) for name in tables}
    )
    others: dict[str, Any] = {}
    for name, (record, items) in tables.items():
        if lists := {
            label: _header(*split_array(item))
            for label, item in items.items()
            if _needs_header(item)
        }:
            others[name] = {"lists": lists}
        has_meanings = record and re.search(":(comp|date|dur|long|str|uni)", record.schema.text)
        if record and (record.plain or record.dtype != dtype_of(record.schema) or has_meanings):
            header = _header(*split_array(record.dtype[0] if record.plain else record.dtype))
            if len(tables) == 1:
                merged[_ONLY_RECORD] = header
            else:
                others.setdefault(name, {})["record"] = header
    return merged | ({_OTHERS: json.dumps(others)} if others else {})


def _saved_item(header: str) -> Dtype:
    _core.npy_details(header)  # Refuses objects, and whatever is too large or too deep.
    described = ast.literal_eval(header)
    return np.dtype((np.lib.format.descr_to_dtype(described["descr"]), described["shape"][1:]))


def _with_selected_leaves(by_path: Mapping[str, Any], schema: _core.Schema) -> dict[str, Any]:
    """A leaf that was selected from an array has become a field with the index in its name."""
    paths = {name: re.sub(r"\[[0-9]*\]", "", name) for name, *_ in schema.fields() if "[" in name}
    return {**{name: by_path[path] for name, path in paths.items() if path in by_path}, **by_path}


def _saved_record(schema: _core.Schema, header: str | None, meanings: Any) -> RecordType:
    types, titles, rows = ({}, {}, False) if header is None else _core.npy_details(header)
    dtype = dtype_of(schema, types and _with_selected_leaves(types, schema), titles)
    plain = rows and dtype.names == (PLAIN_FIELD,) and dtype[0].itemsize == dtype.itemsize
    if meanings:
        dtype = with_meanings(dtype, _with_selected_leaves(meanings, schema))
    return RecordType(dtype, plain, schema)


class SavedTypes:
    """Raises ValueError if the metadata is damaged."""

    def __init__(self, metadata: FileMetadata, alone: bool) -> None:
        self._metadata = metadata
        self._alone = alone
        self._others: Any = None if _OTHERS in metadata.shared else {}  # Parsed on first use.

    def of_table(self, name: str, schema: _core.Schema | None) -> TableTypes:
        metadata = self._metadata.of_table(name)
        try:
            if self._others is None:
                self._others = json.loads(self._metadata.shared[_OTHERS])
            others = self._others.get(name, {})
            meanings = json.loads(metadata[_MEANINGS]) if _MEANINGS in metadata else {}
            items = {
                label: with_meanings(np.dtype([(label, _saved_item(saved))]), meanings)[0]
                for label, saved in others.get("lists", {}).items()
            }
            if schema is None:
                return None, items
            # The table of a .npy file has no name.
            only = metadata.get(_ONLY_RECORD) if self._alone or not name else None
            return _saved_record(schema, others.get("record", only), meanings), items
        except (AttributeError, RecursionError, SyntaxError, TypeError) as fault:
            raise ValueError(str(fault)) from None
