"""What a record is, both as a NumPy dtype and as the library's schema."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from . import _core
from ._arguments import kind_of, text
from ._cache import Cache, cached

Dtype = np.dtype[Any]
Shape = tuple[int, ...]

BFLOAT16 = np.dtype([("bfloat16", "<u2")])
"""NumPy has no such type, so this one stands for it."""

PLAIN_FIELD = "value"
"""The one field of an array that has none: a row of it."""

_MOST_LEAVES = 65536
_MOST_NESTING = 32
_LEAF_BYTES = 256
"""About what a schema, a layout or a plan holds for each leaf, apart from its name."""


def is_bfloat16(dtype: Dtype) -> bool:
    return dtype.itemsize == 2 and (dtype == BFLOAT16 or dtype.name == "bfloat16")


def is_foreign(dtype: Dtype) -> bool:
    """Whether another package defines the type, as ml_dtypes does."""
    return dtype.isbuiltin == 2


def is_leaf(element: Dtype) -> bool:
    return element.names is None or (element.itemsize == 2 and element == BFLOAT16)


def split_array(dtype: Dtype) -> tuple[Dtype, Shape]:
    """The element and the shape of a sub-array, or of sub-arrays of sub-arrays."""
    shape: Shape = ()
    while dtype.shape:
        dtype, shape = dtype.base, shape + dtype.shape
    return dtype, shape


def members(record: Dtype) -> Iterator[tuple[str, Dtype, Shape, int]]:
    """Each field's name, element, shape and offset."""
    fields: Any = record.fields
    for name in record.names or ():
        yield name, *split_array(fields[name][0]), fields[name][1]


def leaf_count(element: Dtype) -> int:
    if is_leaf(element):
        return 1
    return sum(leaf_count(inner) * math.prod(shape) for _, inner, shape, _ in members(element))


def leaves(element: Dtype, start: int = 0) -> Iterator[tuple[Dtype, int]]:
    """Each leaf's type and offset, in the schema's order."""
    if is_leaf(element):
        yield element, start
        return
    for _, inner, shape, offset in members(element):
        for i in range(math.prod(shape)):
            yield from leaves(inner, start + offset + i * inner.itemsize)


def number_size(leaf: Dtype) -> int:
    """The size of the numbers in a leaf, which have the byte order and set the alignment."""
    if leaf.kind in "SV":
        return 1
    return 4 if leaf.kind == "U" else leaf.itemsize // (2 if leaf.kind == "c" else 1)


def leaf_text(leaf: Dtype, path: str) -> str:
    """A leaf's type as record text spells it."""
    if leaf.kind == "T":
        raise TypeError(
            f"field {path!r} holds strings of varying length; give them a fixed one, as with "
            "astype('U16'), or leave the field out with fields="
        )
    if leaf.hasobject:
        raise TypeError(
            f"field {path!r} holds Python objects, which have no fixed size; give them a type "
            "such as 'f8' or 'U16' with astype(), or leave the field out with fields="
        )
    if leaf.itemsize == 0:
        raise ValueError(f"field {path!r} has no bytes")
    if is_bfloat16(leaf):
        return "bf16"
    if leaf.kind == "b":
        return "bool"
    if leaf.kind in "iuf" and leaf.itemsize <= 8 and not is_foreign(leaf):
        return f"{leaf.kind}{8 * leaf.itemsize}"
    return f"bytes{leaf.itemsize}(align={number_size(leaf)})"


def _check_shape(path: str, shape: Shape) -> None:
    if math.prod(shape) > _MOST_LEAVES:
        raise ValueError(
            f"field {path!r} has the shape {shape} in each record, but a record has at most "
            f"{_MOST_LEAVES} leaves; the first axis of an array must count the records"
        )


def _schema_of(record: Dtype, prefix: str = "", depth: int = 1) -> _core.Schema:
    if depth > _MOST_NESTING:
        raise ValueError(f"records nest at most {_MOST_NESTING} deep")
    fields: list[tuple[str, str | _core.Schema, Shape, int]] = []
    for name, element, shape, offset in members(record):
        path = prefix + name
        _check_shape(path, shape)
        if is_leaf(element):
            fields.append((name, leaf_text(element, path), shape, offset))
        else:
            fields.append((name, _schema_of(element, path + ".", depth + 1), shape, offset))
    return _core.Schema.placed(fields, record.itemsize)


def _dtype_of_leaf(spelled: str, kept: str | None) -> Dtype:
    spelled = spelled.partition("(")[0]
    if kept is not None and leaf_text(np.dtype(kept), "").partition("(")[0] == spelled:
        return np.dtype(kept)
    if spelled in ("bf16", "bool"):
        return BFLOAT16 if spelled == "bf16" else np.dtype(bool)
    if spelled.startswith("bytes"):
        return np.dtype(f"V{spelled[5:]}")
    return np.dtype(f"{spelled[0]}{int(spelled[1:]) // 8}")


def dtype_of(
    schema: _core.Schema,
    types: Mapping[str, str] | None = None,
    titles: Mapping[str, str] | None = None,
    prefix: str = "",
) -> Dtype:
    """`types` and `titles` are what a .npy header says beyond the schema, by field."""
    fields = schema.fields()
    formats = [
        _dtype_of_leaf(element, (types or {}).get(prefix + name))
        if isinstance(element, str)
        else dtype_of(element, types, titles, f"{prefix}{name}.")
        for name, element, _, _ in fields
    ]
    described: Any = {
        "names": [field[0] for field in fields],
        "formats": [(form, tuple(field[2])) for form, field in zip(formats, fields, strict=True)],
        "offsets": [field[3] for field in fields],
        "itemsize": schema.size,
    }
    if titles:
        described["titles"] = [titles.get(prefix + field[0]) for field in fields]
    made: Dtype = np.dtype(described)
    return made


def detached(dtype: Dtype) -> Dtype:
    """A copy, since the names of a dtype can be assigned to."""
    return dtype.newbyteorder("|")


def _exactly(value: object) -> object:
    """A key for a title or metadata. Anything but text may change, so it never matches again."""
    return value if type(value) is str else object()


def signature(dtype: Dtype, depth: int = 0) -> object:
    """A key for a dtype as it is now.

    A dtype itself is no safe key: its names can be assigned to, and its equality ignores metadata
    and alignment.
    """
    if dtype.kind != "V" and dtype.metadata is None:
        return dtype
    if depth > 2 * _MOST_NESTING:
        raise ValueError(f"records nest at most {_MOST_NESTING} deep")
    metadata = dtype.metadata and tuple(map(_exactly, sum(dtype.metadata.items(), ()))) or None
    if dtype.shape:
        return signature(dtype.base, depth + 1), dtype.shape, metadata
    if dtype.fields is None:
        return dtype, metadata
    fields = [
        held
        if len(held) == 2 and held[0].isbuiltin == 1
        else (signature(held[0], depth + 1), held[1], *map(_exactly, held[2:]))
        for held in dtype.fields.values()
    ]
    return dtype.names, dtype.itemsize, dtype.isalignedstruct, dtype.type, metadata, *fields


def _footprint(element: Dtype, name_length: int = 0) -> int:
    if is_leaf(element):
        return _LEAF_BYTES + name_length
    return sum(
        _LEAF_BYTES + math.prod(shape) * _footprint(inner, name_length + len(name))
        for name, inner, shape, _ in members(element)
    )


class RecordType:
    """Immutable. `plain` says that the records are the rows of an array without fields."""

    def __init__(self, dtype: Dtype, plain: bool, schema: _core.Schema | None = None) -> None:
        self.schema = schema or _schema_of(dtype)
        self.dtype = detached(dtype)
        self.plain = plain
        self.names: tuple[str, ...] = dtype.names or ()

    def arranged(self, layout: object) -> _core.Arrangement:
        return _arranged(self, text("layout", layout))

    @cached_property
    def footprint(self) -> int:
        """About the bytes that it holds, and that each thing derived from it does."""
        return _footprint(self.dtype)

    @cached_property
    def leaf_types(self) -> dict[str, Dtype]:
        types = (leaf for leaf, _ in leaves(self.dtype))
        return dict(zip(self.schema.leaf_names(), types, strict=True))

    @cached_property
    def leaf_offsets(self) -> Sequence[int]:
        return self.schema.leaf_offsets()

    @cached_property
    def is_nested(self) -> bool:
        return any(element.names for _, element, _, _ in members(self.dtype))

    @cached_property
    def is_native(self) -> bool:
        return all(leaf.isnative for leaf in self.leaf_types.values())

    @cached_property
    def is_dense(self) -> bool:
        return sum(leaf.itemsize for leaf in self.leaf_types.values()) == self.dtype.itemsize


@cached(lambda _, record, layout: record.footprint + len(layout))
def _arranged(record: RecordType, layout: str) -> _core.Arrangement:
    return _core.Arrangement(record.schema, layout)


NamesSeen = list[tuple[Dtype, tuple[str, ...] | None]]
"""Structs, each with the names that it had. Nothing else can change in a dtype."""
_types: Cache[object, RecordType] = Cache()
_recent: Cache[int, tuple[NamesSeen, RecordType]] = Cache()
"""By the id of a dtype, since a signature takes longer than converting a few records."""
_MOST_RECENT = 64


def _structs_in(dtype: Dtype) -> NamesSeen:
    found = [(dtype, dtype.names)]
    for held in (dtype.fields or {}).values():
        if held[0].kind == "V" and (inner := split_array(held[0])[0]).names:
            found += _structs_in(inner)
    return found


def names_seen(dtype: Dtype, record: RecordType) -> NamesSeen:
    """`record` is that of `dtype`, and spares a walk over the fields of a flat one."""
    return _structs_in(dtype) if record.is_nested else [(dtype, dtype.names)]


def none_renamed(seen: NamesSeen) -> bool:
    for struct, names in seen:  # noqa: SIM110  # A generator is slower.
        if struct.names is not names:
            return False
    return True


def structured_type(dtype: Dtype) -> RecordType:
    if (recent := _recent.get(id(dtype))) and none_renamed(recent[0]):
        return recent[1]
    key = signature(dtype)
    if (record := _types.get(key)) is None:
        record = RecordType(dtype, plain=False)
        _types.keep(key, record, record.footprint)
    if len(_recent) >= _MOST_RECENT:
        _recent.clear()
    _recent[id(dtype)] = names_seen(dtype, record), record
    return record


def dense_type(fields: Sequence[tuple[str, Dtype, Shape]], plain: bool = False) -> RecordType:
    """A record of these fields with nothing between them, which is NumPy's default too."""
    key = (
        plain,
        *[f if f[1].isbuiltin == 1 else (f[0], signature(f[1]), f[2]) for f in fields],
    )
    if (record := _types.get(key)) is not None:
        return record
    for name, element, shape in fields:
        if not name:
            raise ValueError("a field's name cannot be empty")
        if is_leaf(element):
            leaf_text(element, name)
        _check_shape(name, shape)
    record = RecordType(np.dtype(list(fields)), plain)
    return _types.keep(key, record, record.footprint)


def plain_type(element: Dtype, shape: Shape) -> RecordType:
    return dense_type(((PLAIN_FIELD, element, shape),), True)


def given_type(record: Any) -> RecordType:
    """From record text, a dtype, or anything that has one."""
    if isinstance(record, str) and re.search(r"[:\s]", record):
        schema = _core.Schema(record)
        return RecordType(dtype_of(schema), False, schema)
    if isinstance(getattr(record, "schema", None), str):
        return RecordType(record.dtype, False, _core.Schema(record.schema))
    try:
        if record is None:
            raise TypeError
        dtype = record.dtype if isinstance(record, np.ndarray) else np.dtype(record)
    except (TypeError, SyntaxError):
        shown = repr(record) if isinstance(record, str) else kind_of(record)
        raise TypeError(
            f"a record is a NumPy dtype, or text such as 'x:f32 y:f32', not {shown}"
        ) from None
    if not isinstance(record, np.dtype | type) and len(getattr(record, "shape", ())) > 1:
        return plain_type(dtype, tuple(record.shape[1:]))
    return plain_type(*split_array(dtype)) if is_leaf(dtype) else structured_type(dtype)
