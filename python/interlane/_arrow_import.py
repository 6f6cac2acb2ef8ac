"""Arrow's tables, batches and arrays as records. Bools, 32-bit dates and lists are copied."""

import json
import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._borrow import Memory, as_numpy
from ._fields import Choice, needed
from ._ragged import Ragged
from ._record_type import PLAIN_FIELD, Dtype, RecordType, Shape, dense_type, plain_type
from ._table import Table, copy_to_block
from ._tuples import ArrowType, ArrowValues
from ._work import Work

NUMBER_FORMATS = dict(
    zip(
        "cCsSiIlLefg",
        ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"],
        strict=True,
    )
)
TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}

_Runs = list[tuple[int, int, list[int]]]
"""Addresses, strides, and the offsets of leaves from each address."""


_Piece = tuple[ArrowValues, int, int]
"""Values, the first of them that is wanted, and how many are."""


def is_arrow(data: Any) -> bool:
    """Not pandas, whose export would turn NaN into null."""
    exports = hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__")
    return exports and not hasattr(data, "isna")


def _leaf_type(form: str, path: str) -> Dtype:
    if form in NUMBER_FORMATS:
        return np.dtype(NUMBER_FORMATS[form])
    if form in (fixed := {"b": "?", "tdD": "M8[D]", "tdm": "M8[ms]"}):
        return np.dtype(fixed[form])
    if form[:2] in ("ts", "tD"):
        return np.dtype(f"{'M' if form[1] == 's' else 'm'}8[{TIME_UNITS[form[2]]}]")
    if form.startswith("w:"):
        return np.dtype(f"V{form[2:]}")
    if form == "n":
        raise ValueError(f"field {path!r} has only nulls; leave it out with fields=")
    if form in ("u", "U", "vu", "z", "Z", "vz"):
        what = "strings of varying length"
    elif form in ("+l", "+L", "+vl", "+vL", "+m"):
        what = "lists of varying length, which must be plain ones at the top level"
    else:
        what = f"Arrow's type {form!r}"
    raise TypeError(f"field {path!r} holds {what}; cast it, or leave it out with fields=")


def _bytes_at(address: int, size: int) -> np.ndarray[Any, Any]:
    described = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (address, True)}
    return np.asarray(SimpleNamespace(__array_interface__=described))


def _bits_at(address: int, first: int, count: int) -> np.ndarray[Any, Any]:
    packed = _bytes_at(address + first // 8, (first % 8 + count + 7) // 8)
    return np.unpackbits(packed, bitorder="little")[first % 8 :][:count]


def _refuse_nulls(values: ArrowValues, first: int, count: int, label: str) -> None:
    length, offset, nulls, buffers, _ = values
    if first + count > length:
        raise ValueError(f"{label} has {length} values, and needs {first + count}")
    if (
        nulls != 0
        and buffers
        and buffers[0]
        and not _bits_at(buffers[0], offset + first, count).all()
    ):
        raise ValueError(
            f"{label} has nulls, which have no place in a record; fill or drop them, or leave the "
            "field out with fields="
        )


@dataclass
class _Column:
    described: ArrowType
    path: str

    def children(self) -> list["_Column"]:
        in_list = self.described[0] != "+s"
        return [
            _Column(child, self.path if in_list else f"{self.path}.{child[1]}")
            for child in self.described[3]
        ]

    def element(self) -> tuple[Dtype, Shape]:
        form, _, has_dictionary, _, _ = self.described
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
        return _leaf_type(form, self.path), ()

    def _tensor_shape(self, size: int) -> Shape:
        metadata = self.described[4]
        if metadata.get("ARROW:extension:name") != "arrow.fixed_shape_tensor":
            return (size,)
        tensor = json.loads(metadata["ARROW:extension:metadata"])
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
        size = 4 if self.described[0] == "+l" else 8
        lengths, items = [np.zeros(1, np.int64)], []
        for values, first, count in pieces:
            _refuse_nulls(values, first, count, f"field {self.path!r}")
            _, offset, _, buffers, inner = values
            starts = _bytes_at(buffers[1] + size * (offset + first), size * (count + 1)).view(
                f"i{size}"
            )
            lengths.append(np.diff(starts))
            items.append((inner[0], int(starts[0]), int(starts[-1] - starts[0])))
        return Ragged(np.cumsum(np.concatenate(lengths)), self.children()[0].copy(items, work))

    def runs(self, values: ArrowValues, first: int, count: int, work: Work) -> _Runs:
        """Where the leaves of `count` values lie. The offsets of parents and children add up."""
        _refuse_nulls(values, first, count, f"field {self.path!r}")
        form = self.described[0]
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
        elif form == "tdD":
            copy = _bytes_at(buffers[1] + 4 * first, 4 * count).view("i4").astype("i8")
        else:
            size = _leaf_type(form, self.path).itemsize
            return [(buffers[1] + first * size, size, [0])]
        work.held.append(copy)
        return [(_core.address_of(copy), copy.itemsize, [0])]


def _table(record: RecordType, batches: list[tuple[_Runs, int]]) -> Table:
    views = [_core.View.of_leaves(record.schema, runs, count, CPU) for runs, count in batches]
    empty = _core.View.of_block(record.arranged("aos"), 0, 0, CPU)
    return Table(sum(count for _, count in batches), CPU, record, views or [empty])


def _read(data: Any, work: Work) -> tuple[ArrowType, list[_Piece]]:
    """The type, and the batches that are not empty."""
    if hasattr(data, "__arrow_c_array__"):
        described, batches = _core.read_arrow_array(*data.__arrow_c_array__())
    else:
        described, batches = _core.read_arrow_stream(data.__arrow_c_stream__())
    work.held.append(batches)
    return described, [(values, 0, values[0]) for values, _ in batches if values[0]]


def column_of_arrow(data: Any, name: str, work: Work) -> np.ndarray[Any, Any] | Ragged:
    """A copy of one column. Its own way to NumPy would turn nulls and integers into floats."""
    described, pieces = _read(data, work)
    column = _Column(described, name)
    return column.ragged(pieces, work) if column.is_list else column.copy(pieces, work)


def table_of_arrow(data: Any, choice: Choice | None, work: Work) -> Table:
    described, batches = _read(data, work)
    plain = described[0] != "+s"
    if plain:
        columns = [(_Column(described, PLAIN_FIELD), batches)]
    else:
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
    if not names or len(names) < len(columns):
        raise ValueError("two fields have the same name" if names else "there are no fields")
    wanted = set(needed(names, choice))
    kept = [(column, pieces) for column, pieces in columns if column.path in wanted]

    table = Table(sum(count for _, _, count in batches), CPU, None, [])
    if fixed := [(column, pieces) for column, pieces in kept if not column.is_list]:
        record = dense_type(tuple((column.path, *column.element()) for column, _ in fixed), plain)
        runs = [
            ([run for column, pieces in fixed for run in column.runs(*pieces[i], work)], count)
            for i, (_, _, count) in enumerate(batches)
        ]
        table = _table(record, runs)
    table.lists = {
        column.path: column.ragged(pieces, work) for column, pieces in kept if column.is_list
    }
    return table
