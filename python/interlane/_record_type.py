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

MOST_RECORD_BYTES = 16 << 20
_MOST_NESTING = 32

LABELS = ("unit", "timezone", "arrow")
"""The keys of a dtype's metadata that are labels in a schema."""


DLPACK_TYPES: dict[tuple[int, int, int], Dtype] = {
    **{(0, bits, 1): np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{(1, bits, 1): np.dtype(f"u{bits // 8}") for bits in (8, 16, 32, 64)},
    **{(2, bits, 1): np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)},
    (4, 16, 1): BFLOAT16,
    **{(5, bits, 1): np.dtype(f"c{bits // 8}") for bits in (64, 128)},
    (6, 8, 1): np.dtype(bool),
}
_DLPACK_ITEMS = {dtype: item for item, dtype in DLPACK_TYPES.items()}


def is_bfloat16(dtype: Dtype) -> bool:
    return dtype.itemsize == 2 and (dtype == BFLOAT16 or dtype.name == "bfloat16")


def dlpack_item(dtype: Dtype) -> tuple[int, int, int] | None:
    """Whatever its byte order."""
    return _DLPACK_ITEMS.get(BFLOAT16 if is_bfloat16(dtype) else dtype.newbyteorder("="))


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


def number_size(dtype: Dtype) -> int:
    """The size of the largest number in it, which sets its alignment."""
    if not is_leaf(dtype):
        return max(number_size(element) for _, element, _, _ in members(dtype))
    return 2 if is_bfloat16(dtype) else dtype.alignment


def _refuse_objects(leaf: Dtype, path: str) -> None:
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


def _describe_leaf(leaf: Dtype) -> tuple[str, dict[str, str]]:
    """Its type's string, or "bf16" since NumPy has none for that, and its labels."""
    held: Mapping[str, Any] = leaf.metadata or {}
    keys = (*LABELS, "type") if leaf.kind == "V" else LABELS
    labels = {key: held[key] for key in keys if isinstance(held.get(key), str) and held[key]}
    if is_bfloat16(leaf):
        return "bf16" if leaf.isnative else ">bf16", labels
    if is_foreign(leaf):
        return f"V{leaf.itemsize}", labels | {"type": leaf.name}
    return leaf.str, labels


def _schema_of(
    record: Dtype, like: _core.Schema | None, prefix: str = "", depth: int = 1
) -> _core.Schema:
    if depth > _MOST_NESTING:
        raise ValueError(f"records nest at most {_MOST_NESTING} deep")
    known: dict[str, Any] = {name: held for name, held, _, _ in like.fields()} if like else {}
    fields = []
    for name, element, shape, offset in members(record):
        path, held = prefix + name, known.get(name)
        if is_leaf(element):
            _refuse_objects(element, path)
            _, alignment, more_labels = held or ("", 0, {})
            spelled, labels = _describe_leaf(element)
            held = spelled, alignment, more_labels | labels
        else:
            held = _schema_of(element, held, path + ".", depth + 1)
        fields.append((name, held, shape, offset))
    return _core.Schema.placed(fields, record.itemsize, like.alignment if like else 0)


def _dtype_of_leaf(spelled: str, labels: dict[str, str], bfloat16: Dtype | None) -> Dtype:
    half = BFLOAT16 if bfloat16 is None else bfloat16
    leaf = half if spelled == "bf16" else np.dtype(spelled)
    if leaf.kind == "V" and (named := np.sctypeDict.get(labels.get("type", ""))):
        foreign = np.dtype(named)
        if is_foreign(foreign) and foreign.itemsize == leaf.itemsize and not is_bfloat16(foreign):
            leaf = foreign
            del labels["type"]
    return np.dtype(leaf, metadata=labels) if labels else leaf


def dtype_of(
    schema: _core.Schema,
    titles: Mapping[str, str] | None = None,
    prefix: str = "",
    bfloat16: Dtype | None = None,
) -> Dtype:
    """`titles` are by the path of each field that has one. `bfloat16` replaces BFLOAT16."""
    fields = schema.fields()
    formats = []
    for name, held, shape, _ in fields:
        if isinstance(held, tuple):
            element = _dtype_of_leaf(held[0], held[2], bfloat16)
        else:
            element = dtype_of(held, titles, f"{prefix}{name}.", bfloat16)
        formats.append((element, tuple(shape)))
    described: Any = {
        "names": [field[0] for field in fields],
        "formats": formats,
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


class RecordType:
    """Immutable. `plain` says that the records are the rows of an array without fields.

    `like` is a schema of the same fields, for the alignments and labels that a dtype cannot say.
    """

    def __init__(self, dtype: Dtype, plain: bool, like: _core.Schema | None = None) -> None:
        self.declared = _schema_of(dtype, like)
        """In the dtype's byte order."""
        self.schema = self.declared.native()
        """In this machine's, which is how Records hold their fields."""
        self.dtype = detached(dtype)
        self.plain = plain
        self.names: tuple[str, ...] = dtype.names or ()
        self.is_native = self.declared.is_native
        self.is_dense = self.schema.value_bytes == dtype.itemsize
        self.footprint = 64 * len(self.schema.text)
        """About the bytes that it holds."""

    def arranged(self, layout: object, declared: bool = False) -> _core.Arrangement:
        """None is the default layout."""
        layout = layout if layout is None or type(layout) is str else text("layout", layout)
        return _arranged(self, layout, declared and not self.is_native)

    def layout_like(self, layout: str | None) -> str:
        """For a caller who names none: `layout`, which the data came in, or else the default."""
        # The default is "aos" only where no other layout can hold the record.
        return layout if layout and self._default_layout != "aos" else self._default_layout

    @cached_property
    def _default_layout(self) -> str:
        return self.schema.default_layout()

    @cached_property
    def fields(self) -> dict[str, tuple[Dtype, Shape]]:
        """Each field's element and shape."""
        return {name: (element, shape) for name, element, shape, _ in members(self.dtype)}

    @cached_property
    def leaf_dtypes(self) -> dict[str, Dtype]:
        """As Records hold them, for the fields that are no structs."""
        elements = ((name, element) for name, (element, _) in self.fields.items())
        return {n: e if e.isnative else e.newbyteorder("=") for n, e in elements if not e.names}

    @cached_property
    def dlpack_items(self) -> dict[str, tuple[int, int, int]]:
        """For the fields whose type DLPack has."""
        items = ((name, dlpack_item(element)) for name, (element, _) in self.fields.items())
        return {name: item for name, item in items if item}

    @cached_property
    def is_nested(self) -> bool:
        return any(element.names for element, _ in self.fields.values())


@cached(lambda made, record, *_: record.footprint + len(made.layout) + 128 * made.run_count)
def _arranged(record: RecordType, layout: str | None, declared: bool) -> _core.Arrangement:
    rule = record.layout_like(None) if layout is None else layout
    return _core.Arrangement(record.declared if declared else record.schema, rule)


_NamesSeen = list[tuple[Dtype, tuple[str, ...] | None]]
"""Structs, each with the names that it had. Nothing else can change in a dtype."""
_types: Cache[object, RecordType] = Cache()
_recent: Cache[int, tuple[_NamesSeen, RecordType]] = Cache()
"""By the id of a dtype, since a signature takes longer than converting a few records."""
_MOST_RECENT = 64


def structs_in(dtype: Dtype) -> _NamesSeen:
    dtype = split_array(dtype)[0]
    found: _NamesSeen = [(dtype, dtype.names)] if dtype.names is not None else []
    for held in (dtype.fields or {}).values():
        if held[0].kind == "V" and (inner := split_array(held[0])[0]).names:
            found += structs_in(inner)
    return found


def structured_type(dtype: Dtype) -> RecordType:
    if recent := _recent.get(id(dtype)):
        for struct, names in recent[0]:
            if struct.names is not names:
                break
        else:
            return recent[1]
    key = signature(dtype)
    if (record := _types.get(key)) is None:
        record = RecordType(dtype, plain=False)
        _types.keep(key, record, record.footprint)
    if len(_recent) >= _MOST_RECENT:
        _recent.clear()
    _recent[id(dtype)] = structs_in(dtype) if record.is_nested else [(dtype, dtype.names)], record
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
            _refuse_objects(element, name)
        if element.itemsize * math.prod(shape) > MOST_RECORD_BYTES:
            raise ValueError(
                f"field {name!r} has the shape {shape} in each record, but a record takes at most "
                "16 MiB; the first axis of an array must count the records"
            )
    record = RecordType(np.dtype(list(fields)), plain)
    return _types.keep(key, record, record.footprint)


def plain_type(element: Dtype, shape: Shape) -> RecordType:
    return dense_type(((PLAIN_FIELD, element, shape),), True)


def type_of_schema(
    schema: _core.Schema,
    plain: bool = False,
    titles: Mapping[str, str] | None = None,
    bfloat16: Dtype | None = None,
) -> RecordType:
    key = schema, plain, bfloat16 is None, *(titles or {}).items()
    if (record := _types.get(key)) is None:
        record = RecordType(dtype_of(schema, titles, bfloat16=bfloat16), plain, schema)
        _types.keep(key, record, record.footprint)
    return record


def given_type(record: Any) -> RecordType:
    """From record text, a dtype, or anything that has one."""
    if isinstance(record, str) and re.search(r"[:\s]", record):
        return type_of_schema(_core.Schema(record))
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
