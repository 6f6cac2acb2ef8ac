"""Arrow's tables, batches and arrays as records. Bools, lists and some times are copied."""

import json
import math
import re
import weakref
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._borrow import Memory, as_numpy, view_at
from ._columns import refuse_repeated
from ._errors import warn
from ._fields import Choice, needed
from ._kinds import is_instance, is_pandas_array
from ._meaning import ARROW, UNIT, ZONE, meaning_of, with_meaning
from ._ragged import Ragged, trusted
from ._record_type import PLAIN_FIELD, Dtype, RecordType, Shape, dense_type, plain_type
from ._table import Table, copy_to_block
from ._tuples import ArrowType, ArrowValues
from ._work import Work
from ._wrappers import has_nulls

NUMBER_FORMATS: dict[str, Dtype] = dict(
    zip(
        "cCsSiIlLefg",
        map(np.dtype, ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]),
        strict=True,
    )
)
TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
NARROW_TIMES = ("tdD", "tts", "ttm")
"""These have 32 bits in Arrow, and 64 in NumPy."""
EXTENSION = "ARROW:extension:name"
LEAF_EXTENSIONS = {"arrow.uuid": "w:16", "arrow.bool8": "c"}
"""The extension types that are just a name for values of one format."""
STRING_LENGTH = "interlane.string_length"
"""In the metadata of strings that were of this fixed length, so that they can be again."""
_TENSOR = "arrow.fixed_shape_tensor"
_POLARS_OBJECT = "polars.Object"
_UNSUPPORTED = {
    "d:": "decimals",
    "+r": "run-end encoded values",
    "+u": "unions",
    "ti": "intervals",
    "_pli128": "128-bit integers",
    "_plu128": "128-bit integers",
}
"""By the start of Arrow's format."""
_emptied: "weakref.WeakSet[Any]" = weakref.WeakSet()
"""The readers whose batches an earlier call took."""

_Runs = list[tuple[int, int, list[int]]]
"""Addresses, strides, and the offsets of leaves from each address."""


_Piece = tuple[ArrowValues, int, int]
"""Values, the first of them that is wanted, and how many are."""


def _leaf_type(form: str, path: str) -> Dtype:
    if form in NUMBER_FORMATS:
        return NUMBER_FORMATS[form]
    if form in (fixed := {"b": "?", "tdD": "M8[D]"}):
        return np.dtype(fixed[form])
    if form == "tdm":
        return with_meaning(np.dtype("M8[ms]"), {ARROW: form})
    if form[:2] == "ts":
        zone = {ZONE: form[4:]} if form[4:] else {}
        return with_meaning(np.dtype(f"M8[{TIME_UNITS[form[2]]}]"), zone)
    if form[:2] in ("tD", "tt"):  # A time of day is the time since midnight.
        of_day = {ARROW: form} if form[1] == "t" else {}
        return with_meaning(np.dtype(f"m8[{TIME_UNITS[form[2]]}]"), of_day)
    if form.startswith("w:"):
        return np.dtype(f"V{form[2:]}")
    if form == "n":
        raise ValueError(f"field {path!r} has only nulls; leave it out with fields=")
    if form in ("u", "U", "vu", "z", "Z", "vz"):
        what = "strings of varying length"
    elif form in ("+l", "+L", "+vl", "+vL", "+m"):
        what = "lists of varying length, which must be plain ones at the top level"
    else:
        words = "".join(f" ({w})" for start, w in _UNSUPPORTED.items() if form.startswith(start))
        what = f"Arrow's type {form!r}{words}"
    raise TypeError(f"field {path!r} holds {what}; cast it, or leave it out with fields=")


def _values_at(address: int, first: int, count: int, dtype: str) -> np.ndarray[Any, Any]:
    item = np.dtype(dtype)
    return view_at(address + first * item.itemsize, (count,), None, item, None)


def _bits_at(address: int, first: int, count: int) -> np.ndarray[Any, Any]:
    packed = _values_at(address, first // 8, (first % 8 + count + 7) // 8, "u1")
    return np.unpackbits(packed, bitorder="little")[first % 8 :][:count]


def _nulls(values: ArrowValues, first: int, count: int, label: str) -> np.ndarray[Any, Any] | None:
    """Which values are null, if any is."""
    length, offset, nulls, buffers, _ = values
    if first + count > length:
        raise ValueError(f"{label} has {length} values, and needs {first + count}")
    if nulls == 0 or not buffers or not buffers[0]:
        return None
    valid = _bits_at(buffers[0], offset + first, count)
    return None if valid.all() else np.logical_not(valid)


def _refuse_nulls(values: ArrowValues, first: int, count: int, label: str) -> None:
    if _nulls(values, first, count, label) is not None:
        raise has_nulls(label)


@dataclass
class _Column:
    described: ArrowType
    path: str

    @property
    def extension(self) -> str | None:
        return self.described[4].get(EXTENSION)

    def refuse_extension(self) -> None:
        """What an extension type stores, such as a period's ordinal, is not what it shows."""
        form = self.described[0]
        is_tensor = self.extension == _TENSOR and form.startswith("+w:")
        if self.extension == _POLARS_OBJECT:
            raise TypeError(
                f"field {self.path!r} holds Python objects, as Polars' type Object; cast it, or "
                "leave it out with fields="
            )
        if self.extension and not is_tensor and LEAF_EXTENSIONS.get(self.extension) != form:
            raise TypeError(
                f"field {self.path!r} has the extension type {self.extension!r}, whose meaning "
                "would be lost; take its storage, or leave it out with fields="
            )

    def children(self) -> list["_Column"]:
        in_list = self.described[0] != "+s"
        return [
            _Column(child, self.path if in_list else f"{self.path}.{child[1]}")
            for child in self.described[3]
        ]

    def element(self) -> tuple[Dtype, Shape]:
        form, _, has_dictionary, _, metadata = self.described
        if metadata:
            self.refuse_extension()
        if has_dictionary:
            raise TypeError(
                f"field {self.path!r} is dictionary-encoded; decode it, or leave it out with "
                "fields="
            )
        if form == "+s":
            return dense_type(
                tuple((c.described[1], *c.element()) for c in self.children())
            ).dtype, ()
        if form.startswith("+w:"):
            element, shape = self.children()[0].element()
            return element, (*self._tensor_shape(int(form[3:])), *shape)
        if not metadata:
            return _leaf_type(form, self.path), ()
        if (leaf := self._string_type) is None:
            leaf = _leaf_type(form, self.path)
        meaning = {UNIT: metadata.get(UNIT), ARROW: self.extension}
        if added := {key: value for key, value in meaning.items() if value}:
            leaf = with_meaning(leaf, meaning_of(leaf) | added)
        return leaf, ()

    @property
    def _string_type(self) -> Dtype | None:
        form, length = self.described[0], self.described[4].get(STRING_LENGTH, "")
        if form not in ("u", "U", "z", "Z") or not length.isdecimal():
            return None
        return np.dtype(f"{'U' if form in 'uU' else 'S'}{int(length)}")

    def _strings(self, buffers: Sequence[int], first: int, count: int) -> np.ndarray[Any, Any]:
        form = self.described[0]
        starts = _values_at(buffers[1], first, count + 1, "i4" if form.islower() else "i8").tolist()
        joined = _values_at(buffers[2], 0, starts[-1], "u1")
        encoded = [joined[start:end].tobytes() for start, end in pairwise(starts)]
        strings = [string.decode() for string in encoded] if form in "uU" else encoded
        fixed = np.array(strings, self._string_type)
        if fixed.tolist() != strings:
            raise ValueError(f"field {self.path!r} has a string that {fixed.dtype} cannot hold")
        return fixed

    def _tensor_shape(self, size: int) -> Shape:
        if self.extension != _TENSOR:
            return (size,)
        tensor = json.loads(self.described[4]["ARROW:extension:metadata"])
        axes = tensor.get("permutation") or []
        if axes != sorted(axes) or math.prod(tensor["shape"]) != size:
            raise ValueError(f"field {self.path!r} holds tensors whose axes are permuted")
        return tuple(tensor["shape"])

    @property
    def is_list(self) -> bool:
        return self.described[0] in ("+l", "+L")

    def copy(self, pieces: list[_Piece], work: Work) -> np.ndarray[Any, Any]:
        """All values as one array."""
        record = plain_type(*self.element())
        table = _table(
            record, [(self.runs(*piece, work), piece[2]) for piece in pieces if piece[2]]
        )
        block = copy_to_block(table, record.arranged("aos"), CPU, work)
        memory = Memory(
            block.address, (table.count,), (record.dtype.itemsize,), record.dtype, CPU, True, block
        )
        return as_numpy(memory)[PLAIN_FIELD]

    def ragged(self, pieces: list[_Piece], work: Work) -> Ragged:
        self.refuse_extension()
        start = "i4" if self.described[0] == "+l" else "i8"
        lengths, items = [np.zeros(1, np.int64)], []
        for values, first, count in pieces:
            _refuse_nulls(values, first, count, f"field {self.path!r}")
            _, offset, _, buffers, inner = values
            starts = _values_at(buffers[1], offset + first, count + 1, start)
            lengths.append(np.diff(starts))
            items.append((inner[0], int(starts[0]), int(starts[-1] - starts[0])))
        offsets = np.cumsum(np.concatenate(lengths))
        return trusted(offsets, self.children()[0].copy(items, work), start == "i4")

    def runs(self, values: ArrowValues, first: int, count: int, work: Work) -> _Runs:
        """Where the leaves of `count` values lie. The offsets of parents and children add up."""
        form = self.described[0]
        nulls = _nulls(values, first, count, f"field {self.path!r}")
        if nulls is not None and form[0] != "t":  # Times have NaT.
            raise has_nulls(f"field {self.path!r}")
        _, offset, _, buffers, inner = values
        first += offset
        if form == "+s":
            pairs = zip(self.children(), inner, strict=True)
            return [run for child, held in pairs for run in child.runs(held, first, count, work)]
        if form.startswith("+w:"):
            size = int(form[3:])
            items = self.children()[0].runs(inner[0], first * size, count * size, work)
            return [
                (at + j * step, size * step, within)
                for j in range(size)
                for at, step, within in items
            ]
        if form == "b":
            copy = _bits_at(buffers[1], first, count)
        elif self.described[4] and self._string_type is not None:
            copy = self._strings(buffers, first, count)
        elif form in NARROW_TIMES or nulls is not None:
            stored = "i4" if form in NARROW_TIMES else "i8"
            copy = _values_at(buffers[1], first, count, stored).astype("i8")
            if nulls is not None:
                copy[nulls] = np.iinfo("i8").min
        else:
            size = _leaf_type(form, self.path).itemsize
            return [(buffers[1] + first * size, size, [0])]
        work.held.append(copy)
        return [(_core.address_of(copy), copy.itemsize, [0])]


def _table(record: RecordType, batches: list[tuple[_Runs, int]]) -> Table:
    views = [_core.View.of_leaves(record.schema, runs, count, CPU) for runs, count in batches]
    empty = _core.View.of_block(record.arranged("aos"), 0, 0, CPU)
    return Table(sum(count for _, count in batches), CPU, record, views or [empty])


def _with_objects_marked(described: ArrowType, dtype: Any) -> ArrowType:
    """Polars exports the addresses of Python objects as plain bytes. `dtype` is Polars' own."""
    form, name, has_dictionary, children, metadata = described
    if is_instance(dtype, "polars", "Object"):
        return form, name, has_dictionary, children, {EXTENSION: _POLARS_OBJECT}
    if hasattr(dtype, "inner"):
        inner = [dtype.inner]
    else:
        inner = [held.dtype for held in getattr(dtype, "fields", ())]
    if len(inner) == len(children):
        children = list(map(_with_objects_marked, children, inner))
    return form, name, has_dictionary, children, metadata


def _read(data: Any, work: Work) -> tuple[ArrowType, list[_Piece], object]:
    """The type, the batches that are not empty, and what keeps them alive."""
    if is_pandas_array(data):
        data = getattr(data, "array", data).__arrow_array__()
    if hasattr(data, "__arrow_c_array__"):
        described, batches = _core.read_arrow_array(*data.__arrow_c_array__())
    else:
        described, batches = _core.read_arrow_stream(data.__arrow_c_stream__())
    if is_instance(data, "polars", "Series"):
        described = _with_objects_marked(described, data.dtype)
    elif is_instance(data, "polars", "DataFrame"):
        types = data.schema.values()
        described = (*described[:3], list(map(_with_objects_marked, described[3], types)), {})
    work.held.append(batches)
    return described, [(values, 0, values[0]) for values, _ in batches if values[0]], batches


def column_of_arrow(data: Any, name: str, work: Work) -> np.ndarray[Any, Any] | Ragged:
    """One column, to read. Its own way to NumPy would turn nulls and integers into floats."""
    described, pieces, owner = _read(data, work)
    column = _Column(described, name)
    if column.is_list:
        return column.ragged(pieces, work)
    if described[0] in NUMBER_FORMATS and len(pieces) == 1:
        dtype = column.element()[0]
        ((address, _, _),) = column.runs(*pieces[0], work)
        return view_at(address, (pieces[0][2],), None, dtype, owner)
    return column.copy(pieces, work)


def array_of_arrow(data: Any, label: str, work: Work) -> np.ndarray[Any, Any]:
    """For Arrow data that is no field, such as indices."""
    try:
        column = column_of_arrow(data, PLAIN_FIELD, work)
    except (TypeError, ValueError) as fault:
        message = str(fault).replace(f"field {PLAIN_FIELD!r}", label, 1)
        raise type(fault)(message.partition(", or leave")[0]) from None
    if isinstance(column, Ragged):
        raise TypeError(f"{label} must be an array, and holds lists of varying length")
    return column


def users_text(metadata: dict[str, str]) -> dict[str, str]:
    """Without bytes that are no UTF-8, and without the libraries' own notes on types."""
    return {
        key: value
        for key, value in metadata.items()
        if not key.startswith(("ARROW:", "pandas", "_PL_"))
        and not re.search("[\ud800-\udfff]", key + value)
    }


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


def table_of_arrow(data: Any, choice: Choice | None, work: Work) -> Table:
    is_reader = is_instance(data, "pyarrow", "RecordBatchReader")
    if is_reader:  # It can be read only once, so whatever its types rule out is refused first.
        with Work() as trial:
            described, _, _ = _read(data.from_batches(data.schema, []), trial)
            _table_of_batches(described, [], choice, trial).selected(choice)
    described, batches, _ = _read(data, work)
    if is_reader and batches:
        _emptied.add(data)
    elif is_reader and data in _emptied:
        raise ValueError(
            "an earlier call has read this RecordBatchReader to its end; open it again, or keep "
            "its read_all()"
        )
    if choice is None and "pandas" in described[4]:
        _note_range_index(described[4]["pandas"])
    return _table_of_batches(described, batches, choice, work)


def _table_of_batches(
    described: ArrowType, batches: list[_Piece], choice: Choice | None, work: Work
) -> Table:
    plain = described[0] != "+s"
    if plain:
        columns = [(_Column(described, PLAIN_FIELD), batches)]
    else:
        _Column(described, PLAIN_FIELD).refuse_extension()
        for batch in batches:
            _refuse_nulls(*batch, "the array of structs")
        columns = [
            (
                _Column(child, child[1]),
                [(values[4][i], values[1], count) for values, _, count in batches],
            )
            for i, child in enumerate(described[3])
        ]
    names = dict.fromkeys(column.path for column, _ in columns)
    if not names:
        raise ValueError("there are no fields")
    wanted = set(needed(names, choice))
    kept = [(column, pieces) for column, pieces in columns if column.path in wanted]
    if len(kept) > len(wanted):
        refuse_repeated(Counter(column.path for column, _ in kept).most_common(1)[0][0])

    table = Table(sum(count for _, _, count in batches), CPU, None, [])
    if fixed := [(column, pieces) for column, pieces in kept if not column.is_list]:
        record = dense_type(tuple((column.path, *column.element()) for column, _ in fixed), plain)
        runs = [
            ([run for column, pieces in fixed for run in column.runs(*pieces[i], work)], count)
            for i, (_, _, count) in enumerate(batches)
        ]
        table = _table(record, runs)
    table.layout = "columns"
    if described[4] and not plain:
        table.metadata = users_text(described[4])
    table.lists = {
        column.path: column.ragged(pieces, work) for column, pieces in kept if column.is_list
    }
    return table
