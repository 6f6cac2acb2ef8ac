"""What a dtype says beyond a schema, such as dates, strings and byte orders, in a file's metadata.

Each is the dictionary of a .npy header. A file of one table has its record's under one key, where
the writer of .npy files finds it. All others are under a second key, as JSON.
"""

import ast
import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from . import _core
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
from ._saved_metadata import joined_metadata

TableTypes = tuple[RecordType | None, Mapping[str, Dtype]]
"""A table's record, and the items of its lists."""

_ONLY_RECORD = "interlane.npy_header"
_OTHERS = "interlane.npy_headers"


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
    return bool(item.shape) or not is_leaf(item) or leaf_text(item, "").startswith("bytes")


def metadata_to_save(
    given: Mapping[str, Mapping[str, str]], tables: Mapping[str, TableTypes]
) -> dict[str, str]:
    """Joins the tables' metadata, and adds their types."""
    merged = joined_metadata(
        {
            name: {key: value for key, value in held.items() if key not in (_ONLY_RECORD, _OTHERS)}
            for name, held in given.items()
        }
    )
    others: dict[str, Any] = {}
    for name, (record, items) in tables.items():
        if lists := {
            label: _header(*split_array(item))
            for label, item in items.items()
            if _needs_header(item)
        }:
            others[name] = {"lists": lists}
        if record and (record.plain or record.dtype != dtype_of(record.schema)):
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


class SavedTypes:
    """Raises ValueError if the metadata is damaged."""

    def __init__(self, metadata: Mapping[str, str], alone: bool) -> None:
        self._metadata = metadata
        self._alone = alone

    @cached_property
    def _others(self) -> Any:
        return json.loads(self._metadata.get(_OTHERS, "{}"))

    def of_table(self, name: str, schema: _core.Schema | None) -> TableTypes:
        try:
            others = self._others.get(name, {})
            items = {label: _saved_item(saved) for label, saved in others.get("lists", {}).items()}
            if schema is None:
                return None, items
            # The table of a .npy file has no name.
            only = self._metadata.get(_ONLY_RECORD) if self._alone or not name else None
            return _saved_record(schema, others.get("record", only)), items
        except (AttributeError, RecursionError, SyntaxError, TypeError) as fault:
            raise ValueError(str(fault)) from None


def _saved_record(schema: _core.Schema, header: str | None) -> RecordType:
    if header is None:
        return RecordType(dtype_of(schema), False, schema)
    types, titles, rows = _core.npy_details(header)
    for name, *_ in schema.fields():
        # A leaf that was selected from an array has become a field with the index in its name.
        if name not in types and (kept := types.get(re.sub(r"\[[0-9]*\]", "", name))):
            types[name] = kept
    dtype = dtype_of(schema, types, titles)
    plain = rows and dtype.names == (PLAIN_FIELD,) and dtype[0].itemsize == dtype.itemsize
    return RecordType(dtype, plain, schema)
