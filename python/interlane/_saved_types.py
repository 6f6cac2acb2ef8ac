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


def _titles(held: Dtype, path: str) -> Iterator[tuple[str, str]]:
    """By path. On the way it warns of the dtype's metadata that no schema holds."""
    element = split_array(held)[0]
    if is_leaf(element):
        if element.metadata and (lost := element.metadata.keys() - {*LABELS, "type"}):
            keys = listed(sorted(map(str, lost)))
            warn(f"field {path!r} is saved without its dtype's metadata {keys}")
        return
    fields: Any = element.fields
    for name in element.names or ():
        inner = f"{path}.{name}" if path else name
        member, _, *title = fields[name]
        if title and isinstance(title[0], str):
            yield inner, title[0]
        yield from _titles(member, inner)


def metadata_to_save(
    record: RecordType | None, items: Mapping[str, Dtype], metadata: Mapping[str, str]
) -> dict[str, str]:
    """One table's metadata, with what it says of the dtype brought up to date."""
    for name, item in items.items():
        if titled := dict(_titles(item, name)):
            warn(f"list {name!r} is saved without the titles of {listed(titled)}")
    kept = {
        text("a key of metadata", key): text(f"metadata[{key!r}]", value)
        for key, value in metadata.items()
        if key != _FORM
    }
    if record is None:
        return kept
    return kept | _core.numpy_metadata(
        record.declared, record.plain, dict(_titles(record.dtype, ""))
    )
