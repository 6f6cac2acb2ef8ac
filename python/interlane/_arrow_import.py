"""Arrow's tables, batches and arrays as records. Only bools and 32-bit dates are copied."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._fields import Choice, needed
from ._record_type import PLAIN_FIELD, Dtype, Shape, dense_type
from ._table import Table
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


def is_arrow(data: Any) -> bool:
    return hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__")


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
        what = "lists of varying length"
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
        form, _, has_dictionary, _ = self.described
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
            return element, (int(form[3:]), *shape)
        return _leaf_type(form, self.path), ()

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


def table_of_arrow(data: Any, choice: Choice | None, work: Work) -> Table:
    if hasattr(data, "__arrow_c_array__"):
        described, batches = _core.read_arrow_array(*data.__arrow_c_array__())
    else:
        described, batches = _core.read_arrow_stream(data.__arrow_c_stream__())
    work.held.append(batches)

    plain = described[0] != "+s"
    columns = (
        [_Column(described, PLAIN_FIELD)] if plain else [_Column(c, c[1]) for c in described[3]]
    )
    wanted = set(needed([column.path for column in columns], choice))
    kept = [(i, column) for i, column in enumerate(columns) if column.path in wanted]
    record = dense_type(tuple((column.path, *column.element()) for _, column in kept), plain)

    views = []
    for values, _ in batches:
        count, offset, _, _, inner = values
        if count == 0:
            continue
        if plain:
            runs = columns[0].runs(values, 0, count, work)
        else:
            _refuse_nulls(values, 0, count, "the array of structs")
            runs = [run for i, column in kept for run in column.runs(inner[i], offset, count, work)]
        views.append(_core.View.of_leaves(record.schema, runs, count, CPU))
    empty = _core.View.of_block(record.arranged("aos"), 0, 0, CPU)
    return Table(sum(map(len, views)), CPU, record, views or [empty])
