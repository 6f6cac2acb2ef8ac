"""What a dtype says beyond a file's schema: byte order, titles, and that an array is plain."""

from collections.abc import Iterator, Mapping
from typing import Any

from . import _core
from ._arguments import listed, text
from ._errors import warn
from ._record_type import LABELS, Dtype, RecordType, is_leaf, split_array, type_of_schema

_FORM = "interlane.numpy"


def saved_type(schema: _core.Schema, metadata: Mapping[str, str]) -> RecordType:
    """Raises ValueError if the table's metadata is damaged."""
    if _FORM not in metadata:
        return type_of_schema(schema)
    return type_of_schema(*_core.numpy_form(schema, {_FORM: metadata[_FORM]}))


def _titles(dtype: Dtype, prefix: str = "") -> Iterator[tuple[str, str]]:
    """By path. On the way it warns of the dtype's metadata that no schema holds."""
    fields: Any = dtype.fields
    for name in dtype.names or ():
        held, _, *title = fields[name]
        if title and isinstance(title[0], str):
            yield prefix + name, title[0]
        if not is_leaf(element := split_array(held)[0]):
            yield from _titles(element, f"{prefix}{name}.")
        elif element.metadata and (lost := element.metadata.keys() - {*LABELS, "type"}):
            keys = listed(sorted(map(str, lost)))
            warn(f"field {prefix + name!r} is saved without its dtype's metadata {keys}")


def metadata_to_save(record: RecordType | None, metadata: Mapping[str, str]) -> dict[str, str]:
    """One table's metadata, with what it says of the dtype brought up to date."""
    kept = {
        text("a key of metadata", key): text(f"metadata[{key!r}]", value)
        for key, value in metadata.items()
        if key != _FORM
    }
    if record is None:
        return kept
    return kept | _core.numpy_metadata(record.declared, record.plain, dict(_titles(record.dtype)))
