"""Records as one Arrow batch. Dense columns of numbers are shared, not copied."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._arrow_import import NUMBER_FORMATS, TIME_UNITS
from ._bfloat16 import as_float32
from ._fields import Part
from ._ragged import Ragged, on_host
from ._record_type import is_bfloat16, is_leaf
from ._tuples import ArrowType, ArrowValues

_Node = tuple[ArrowType, ArrowValues]
_Ndarray = np.ndarray[Any, Any]

_FORMATS = {np.dtype(dtype): form for form, dtype in NUMBER_FORMATS.items()}
_UNITS = {unit: letter for letter, unit in TIME_UNITS.items()}


class ArrowBatch:
    """`column` gives a part of the records as a dense array in host memory."""

    def __init__(
        self,
        count: int,
        parts: Mapping[str, Part],
        column: Callable[[Part], _Ndarray],
        lists: Mapping[str, Ragged],
    ) -> None:
        self.held: list[_Ndarray] = []
        self._count = count
        self._column = column
        children = [self._field(name, part) for name, part in parts.items()]
        for name, held in lists.items():
            offsets, values = on_host(held, name)
            items = self._nest("item", values.shape, lambda n, v=values: self._leaf(n, v.ravel()))  # type: ignore[misc]
            children.append(self._node("+L", name, count, [None, offsets], [items]))
        self.type, self.values = self._node("+s", "", count, [None], children)
        del self._column

    def _node(
        self,
        form: str,
        name: str,
        length: int,
        buffers: list[_Ndarray | None],
        children: list[_Node] | None = None,
    ) -> _Node:
        self.held += [buffer for buffer in buffers if buffer is not None]
        addresses = [0 if buffer is None else _core.address_of(buffer) for buffer in buffers]
        nulls = 0 if buffers[0] is None else -1
        types, values = [c[0] for c in children or ()], [c[1] for c in children or ()]
        return (form, name, False, types, {}), (length, 0, nulls, addresses, values)

    def _nest(self, name: str, shape: tuple[int, ...], items: Callable[[str], _Node]) -> _Node:
        """Each axis after the first becomes a list of fixed size."""
        if len(shape) == 1:
            return items(name)
        inner = self._nest("item", (shape[0] * shape[1], *shape[2:]), items)
        return self._node(f"+w:{shape[1]}", name, shape[0], [None], [inner])

    def _field(self, name: str, part: Part) -> _Node:
        outer = len(part.shape) - part.own_axes
        rows = self._count * math.prod(part.shape[:outer])

        def items(label: str) -> _Node:
            if is_leaf(part.element):
                return self._leaf(label, self._column(part).reshape(-1))
            children = [self._field(*named) for named in part.fields().items()]
            return self._node("+s", label, self._count * math.prod(part.shape), [None], children)

        return self._nest(name, (rows, *part.shape[outer:]), items)

    def _leaf(self, name: str, values: _Ndarray) -> _Node:
        count, kind = len(values), values.dtype.kind
        if values.dtype in _FORMATS:
            return self._node(_FORMATS[values.dtype], name, count, [None, values])
        if is_bfloat16(values.dtype):  # Arrow has none, and every one is a float32.
            return self._node("f", name, count, [None, as_float32(values)])
        if kind == "b":
            return self._node("b", name, count, [None, np.packbits(values, bitorder="little")])
        if kind == "c" and values.itemsize <= 16:
            return self._nest(
                name, (count, 2), lambda n: self._leaf(n, values.view(values.real.dtype))
            )
        if kind == "U":
            encoded = [string.encode() for string in values.tolist()]
            offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
            return self._node(
                "U", name, count, [None, offsets, np.frombuffer(b"".join(encoded), "u1")]
            )
        if kind in "mM":
            return self._times(name, values)
        return self._node(f"w:{values.itemsize}", name, count, [None, values])

    def _times(self, name: str, values: _Ndarray) -> _Node:
        kind = values.dtype.kind
        unit = np.datetime_data(values.dtype)[0]
        missing = np.isnat(values)
        valid = np.packbits(~missing, bitorder="little") if missing.any() else None
        if kind == "M" and unit in ("Y", "M", "W", "D"):
            days = values.astype("M8[D]").view("i8")
            if (np.abs(days[~missing]) < 2**31).all():
                return self._node("tdD", name, len(values), [valid, days.astype("i4")])
        if unit in ("ps", "fs", "as", "generic") or (kind == "m" and unit in ("Y", "M")):
            raise TypeError(f"Arrow has no type for field {name!r}, which is {values.dtype}")
        unit = unit if unit in _UNITS else "s"
        form = f"ts{_UNITS[unit]}:" if kind == "M" else f"tD{_UNITS[unit]}"
        times = values.astype(f"{kind}8[{unit}]", copy=False)
        return self._node(form, name, len(values), [valid, times])
