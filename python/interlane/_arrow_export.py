"""Records as one Arrow batch. Dense columns of numbers are shared, not copied."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._arrow_import import (
    EXTENSION,
    LEAF_EXTENSIONS,
    NARROW_TIMES,
    NUMBER_FORMATS,
    STRING_LENGTH,
    TIME_UNITS,
    users_text,
)
from ._bfloat16 import as_float32
from ._meaning import ARROW, UNIT, ZONE, meaning_of
from ._ragged import Ragged, on_host
from ._record_type import is_bfloat16, is_foreign, is_leaf
from ._tuples import ArrowType, ArrowValues

_Node = tuple[ArrowType, ArrowValues]
_Ndarray = np.ndarray[Any, Any]

_FORMATS = {dtype: form for form, dtype in NUMBER_FORMATS.items()}
_UNITS = {unit: letter for letter, unit in TIME_UNITS.items()}


class ArrowBatch:
    """`columns` are dense arrays in host memory."""

    def __init__(
        self,
        count: int,
        columns: Mapping[str, _Ndarray],
        lists: Mapping[str, Ragged],
        metadata: Mapping[str, str],
    ) -> None:
        self.held: list[_Ndarray] = []
        children = [self._array(name, values) for name, values in columns.items()]
        for name, held in lists.items():
            offsets, values = on_host(held, name)
            items = self._array("item", values)
            is_short = held._short_offsets and len(values) < 2**31
            form, offsets = ("+l", offsets.astype("i4")) if is_short else ("+L", offsets)
            children.append(self._node(form, name, count, [None, offsets], [items]))
        self.type, self.values = self._node("+s", "", count, [None], children)
        self.type[4].update(users_text({str(k): str(v) for k, v in metadata.items()}))

    def _node(
        self,
        form: str,
        name: str,
        length: int,
        buffers: list[_Ndarray | None],
        children: list[_Node] | None = None,
    ) -> _Node:
        if re.search("[\0\ud800-\udfff]", name):
            raise ValueError(
                f"Arrow's names are UTF-8 without null bytes; rename field {name!r} with fields="
            )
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

    def _array(self, name: str, values: _Ndarray) -> _Node:
        """The items of a list, which may have axes and fields."""

        def items(label: str) -> _Node:
            flat = np.ascontiguousarray(values).reshape(-1)
            if is_leaf(flat.dtype):
                return self._leaf(label, flat)
            children = [self._array(inner, flat[inner]) for inner in flat.dtype.names or ()]
            return self._node("+s", label, len(flat), [None], children)

        return self._nest(name, values.shape, items)

    def _leaf(self, name: str, values: _Ndarray) -> _Node:
        node = self._bare_leaf(name, values)
        form, _, _, _, metadata = node[0]
        meaning = meaning_of(values.dtype)
        if UNIT in meaning:
            metadata[UNIT] = meaning[UNIT]
        if LEAF_EXTENSIONS.get(meaning.get(ARROW, "")) == form:
            metadata |= {EXTENSION: meaning[ARROW], "ARROW:extension:metadata": ""}
        return node

    def _bare_leaf(self, name: str, values: _Ndarray) -> _Node:
        count, kind = len(values), values.dtype.kind
        if values.dtype in _FORMATS:
            return self._node(_FORMATS[values.dtype], name, count, [None, values])
        if is_bfloat16(values.dtype):  # Arrow has none, and every one is a float32.
            return self._node("f", name, count, [None, as_float32(values)])
        if is_foreign(values.dtype):  # As ml_dtypes' float8 and int4.
            for wider in "i1", "f4":
                if np.can_cast(values.dtype, wider):
                    return self._bare_leaf(name, values.astype(wider))
            raise _no_type(name, values)
        if kind == "b":
            return self._node("b", name, count, [None, np.packbits(values, bitorder="little")])
        if kind == "c" and values.itemsize <= 16:
            parts = values.view(f"f{values.itemsize // 2}")
            return self._nest(name, (count, 2), lambda label: self._bare_leaf(label, parts))
        if kind in "SU":
            return self._strings(name, values)
        if kind in "mM":
            return self._times(name, values)
        if kind != "V":
            raise _no_type(name, values)
        return self._node(f"w:{values.itemsize}", name, count, [None, values])

    def _strings(self, name: str, values: _Ndarray) -> _Node:
        """Without the zeros that NumPy pads them with."""
        is_text = values.dtype.kind == "U"
        encoded = [string.encode() for string in values.tolist()] if is_text else values.tolist()
        form = "U" if is_text else "z" if values.nbytes < 2**31 else "Z"
        offsets = np.cumsum([0, *map(len, encoded)], dtype="i4" if form == "z" else "i8")
        joined = np.frombuffer(b"".join(encoded), "u1")
        node = self._node(form, name, len(values), [None, offsets, joined])
        node[0][4][STRING_LENGTH] = str(values.itemsize // (4 if is_text else 1))
        return node

    def _times(self, name: str, values: _Ndarray) -> _Node:
        missing = np.isnat(values)
        valid = np.packbits(~missing, bitorder="little") if missing.any() else None
        form, times = _as_arrow_times(name, values, missing)
        stored = times.view("i8").astype("i4") if form in NARROW_TIMES else times
        return self._node(form, name, len(values), [valid, stored])


def _no_type(name: str, values: _Ndarray) -> TypeError:
    return TypeError(f"Arrow has no type for field {name!r}, which is {values.dtype}")


def _in_unit(name: str, values: _Ndarray, unit: str) -> _Ndarray:
    if np.datetime_data(values.dtype) == (unit, 1):
        return values
    times = values.astype(f"{values.dtype.kind}8[{unit}]")
    if not np.array_equal(times.astype(values.dtype).view("i8"), values.view("i8")):
        raise ValueError(f"field {name!r} has times that overflow Arrow's unit {unit!r}")
    return times


def _as_arrow_times(name: str, values: _Ndarray, missing: _Ndarray) -> tuple[str, _Ndarray]:
    """The format, and the values in its unit."""
    kind, unit = values.dtype.kind, np.datetime_data(values.dtype)[0]
    if unit in ("ps", "fs", "as", "generic") or (kind == "m" and unit in ("Y", "M")):
        raise _no_type(name, values)
    if kind == "M" and unit in ("Y", "M", "W", "D"):
        days = _in_unit(name, values, "D")
        if (np.abs(days.view("i8")[~missing]) < 2**31).all():
            return "tdD", days
    unit = unit if unit in _UNITS else "s"
    times, letter, meaning = _in_unit(name, values, unit), _UNITS[unit], meaning_of(values.dtype)
    # Arithmetic may have left a date or a time of day that is none any more.
    form = f"tt{letter}" if kind == "m" else "tdm" if unit == "ms" else None
    if form and meaning.get(ARROW) == form:
        counts = times.view("i8")[~missing]
        day = np.timedelta64(1, "D").astype(f"m8[{unit}]").astype("i8")
        if not (counts // day if kind == "m" else counts % day).any():
            return form, times
    return (f"ts{letter}:{meaning.get(ZONE, '')}" if kind == "M" else f"tD{letter}"), times
