"""`interlane.field`, and the arguments that change values, in the library's terms."""

import functools
import numbers
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from . import _core
from ._arguments import bare_text, choice, kind_of, whole_number
from ._cache import Cache
from ._kinds import has_length
from ._libraries import is_instance, meet_torch
from ._record_type import BFLOAT16, Dtype, is_bfloat16, is_foreign

_OVERFLOWS = ("error", "clamp")  # In the order of the library's enum.
_NUMBER_TYPES = {np.dtype(code): np.dtype(code).str[1:] for code in "?bhiqBHIQefd"}
_RECORD_TEXT_TYPES = {
    **{"f16": "f2", "f32": "f4", "f64": "f8"},
    **{f"{kind}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (2, 4, 8)},
}


def names_in(value: Any) -> tuple[str, ...]:
    """One name, or a list of them."""
    if isinstance(value, str):
        return (bare_text(value),)
    is_ordered = isinstance(value, Sequence) or getattr(value, "ndim", 0) == 1  # As frame.columns.
    if is_ordered and len(value) and all(isinstance(name, str) for name in value):
        return tuple(map(bare_text, value))
    raise TypeError(
        f"fields= holds names and lists of names, not {value!r}; a frame's column 0 is named '0'"
    )


def spelled(dtype: Dtype) -> str | None:
    """As the extension takes it. None unless values can change to and from this type."""
    return _NUMBER_TYPES.get(dtype) or ("bf16" if is_bfloat16(dtype) else None)


def number_type(given: Any, label: str = "dtype") -> Dtype:
    """A type that values can change to, from NumPy's, PyTorch's or ml_dtypes' word for it."""
    if is_instance(given, "torch", "dtype"):
        meet_torch()
        given = str(given).removeprefix("torch.")
    if isinstance(given, str):
        if given in ("bf16", "bfloat16"):
            return BFLOAT16
        if meant := _RECORD_TEXT_TYPES.get(given):
            raise TypeError(
                f"{label} is spelled as in NumPy, which counts bytes and not bits: for {given!r} "
                f"write {meant!r} or {np.dtype(meant).name!r}"
            )
    try:
        dtype: Dtype | None = np.dtype(given)
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if dtype is None or not spelled(dtype):
        raise TypeError(
            f"{label} must be bool, an integer type, float16, bfloat16, float32 or float64, in "
            f"this machine's byte order, not {given!r}"
        )
    return dtype


def own_bfloat16(dtype: Dtype | None) -> Dtype | None:
    """The bfloat16 of ml_dtypes, if that is what the caller named. Results then have it too."""
    return dtype if dtype is not None and is_foreign(dtype) else None


def _number(given: Any) -> int | float:
    value = given
    if getattr(value, "ndim", None) == 0 and not hasattr(value, "mask"):
        value = value.item()
    if isinstance(value, numbers.Integral):
        return whole_number("missing", int(value), -(2**63), 2**64 - 1)
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(f"missing must be one number, not {kind_of(given)}")


def _whole_numbers(label: str, given: Any, least: int) -> tuple[int, ...]:
    items = given if has_length(given) else [given]
    if not len(items):
        raise ValueError(f"{label} cannot be empty")
    return tuple(whole_number(label, item, least, 2**31) for item in items)


def _factors(label: str, given: Any, shape: Sequence[int] | None) -> float | tuple[float, ...]:
    """A scale or an offset. `shape` is that of the result, if it is known."""
    values = np.asarray(given)
    if not (values.dtype.kind in "iuf" or is_foreign(values.dtype)) or not values.size:
        raise TypeError(f"{label} must be a number or an array of numbers, not {given!r}")
    values = values.astype(np.float64)
    if values.size == 1:
        return float(values.item())
    if values.size > values.shape[-1]:  # The library takes them flat, and cannot check their axes.
        if shape is None:
            raise ValueError(
                f"{label} has the shape {values.shape}; to broadcast it, give the field's shape="
            )
        try:
            values = np.broadcast_to(values, shape)
        except ValueError:
            raise ValueError(
                f"{label} has the shape {values.shape}, and the field will have {tuple(shape)}"
            ) from None
    return tuple(values.ravel().tolist())


def _arrangement(shape: Any, axes: Any) -> dict[str, tuple[int, ...]]:
    given = {}
    if shape is not None:
        given["shape"] = _whole_numbers("shape", shape, -1)
    if axes is not None:
        order = _whole_numbers("axes", axes, -len(axes) if has_length(axes) else -1)
        given["axes"] = tuple(axis + len(order) if axis < 0 else axis for axis in order)
    return given


def _result_shape(shape: Sequence[int] = (-1,), axes: Sequence[int] = ()) -> Sequence[int] | None:
    if -1 in shape or (axes and sorted(axes) != [*range(len(shape))]):
        return None
    return [shape[axis] for axis in axes] or shape


_changes: Cache[str, _core.Change] = Cache()
_defaults: Cache[str, _core.Defaults] = Cache()
"""Other caches know these objects by identity. The key is a repr, which unlike `==` tells 0.0 from
-0.0 and 1 from 1.0, and finds a NaN again."""
_fields: Cache[object, "field"] = Cache()


def _change_of(options: dict[str, Any], key: str) -> _core.Change:
    if (change := _changes.get(key)) is None:
        change = _core.Change()
        for name, value in options.items():
            if name in ("scale", "offset") and isinstance(value, float):
                value = (value,)
            setattr(change, name, _OVERFLOWS.index(value) if name == "overflow" else value)
        _changes.keep(key, change, 2 * len(key))
    return change


def defaults_of(
    dtype: Dtype | None, overflow: Any, missing: Any, matrix: str = "", codes: bool = False
) -> _core.Defaults:
    given = (
        None if dtype is None else spelled(dtype),
        None if missing is None else _number(missing),
        None if overflow is None else choice("overflow", overflow, _OVERFLOWS),
        matrix,
        codes,
    )
    key = repr(given)
    return _defaults.get(key) or _defaults.keep(key, _core.Defaults(*given), 0)


class field:  # noqa: N801 - It reads as a function where it is used.
    """Names the sources of a field in `fields=`, and says how their values change on the way.

    It is a dict's value, or an item of a list, where each source keeps its name. As a dict's key it
    runs backwards, so the inverse of a dict writes what that dict read.

    Args:
        sources: Fields or parts of them, where `*` stands for many. Several become one array.
        dtype: The new type, as NumPy spells it, or "bfloat16". Floats are rounded once to nearest
            even, and so are values that become integers.
        scale, offset: `x * scale + offset`, in float64, which is then the type of an integer.
            Each is one number, or one for each index of the last axis, or one for each element.
        bits: `(first, count)` takes these bits of an integer as an unsigned number.
        shape, axes: Reshapes the elements of each record, and then transposes them.
        missing: The result where a source is absent, null or masked. It is not scaled.
        overflow: "clamp" gives the nearest integer for a value out of range, and 0 for a NaN.
            Without it such a value is a RangeError.
        codes: A categorical or dictionary column gives its codes as int32, and the result has the
            values that they stand for in `vocabularies`.
        stored: The type that the sources must have, and that running backwards gives them.

    >>> survey = np.array([(150, 0b1100001)], [("X", "i4"), ("flags", "u1")])
    >>> fields = {
    ...     "x": interlane.field("X", scale=0.01, offset=1000),
    ...     "kind": interlane.field("flags", bits=(5, 2)),
    ... }
    >>> points = interlane.convert(survey, fields=fields)
    >>> points["x"].tolist(), points["kind"].tolist()
    ([1001.5], [3])
    >>> points["x"] += 1
    >>> back = {old: new for new, old in fields.items()}
    >>> interlane.convert(points, fields=back, out=survey).tolist()
    [(250, 97)]
    """

    __module__ = "interlane"
    __slots__ = ("_bfloat16", "_change", "_key", "_options", "_sources", "_stacks")

    _sources: tuple[str, ...]
    _stacks: bool
    """Whether even one source becomes an array."""
    _options: dict[str, Any]
    """The arguments that were given, as Python's own numbers, strings and tuples."""
    _key: str
    _change: _core.Change | None
    _bfloat16: Dtype | None

    def __new__(
        cls,
        *sources: str | Sequence[str],
        dtype: Any = None,
        scale: Any = None,
        offset: Any = None,
        bits: tuple[int, int] | None = None,
        shape: int | Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        missing: Any = None,
        overflow: str | None = None,
        codes: bool = False,
        stored: Any = None,
    ) -> "field":
        if not sources:
            raise TypeError("field() needs the name of a source")
        options: dict[str, Any] = {}
        if dtype is not None:
            options["dtype"] = spelled(dtype := number_type(dtype))
        arrangement = _arrangement(shape, axes)
        for name, factors in ("scale", scale), ("offset", offset):
            if factors is not None:
                options[name] = _factors(name, factors, _result_shape(**arrangement))
        if bits is not None:
            options["bits"] = _whole_numbers("bits", bits, 0)
            if len(options["bits"]) != 2:
                raise ValueError(f"bits must be the first bit and their count, not {bits!r}")
        options |= arrangement
        if missing is not None:
            options["missing"] = _number(missing)
        if overflow is not None:
            options["overflow"] = _OVERFLOWS[choice("overflow", overflow, _OVERFLOWS)]
        if flag("codes", codes):
            options["codes"] = True
        if stored is not None:
            options["stored"] = spelled(number_type(stored, "stored"))

        self = super().__new__(cls)
        key, put = repr(options), super(field, self).__setattr__
        put("_sources", sum(map(names_in, sources), ()))
        put("_stacks", len(sources) > 1 or not isinstance(sources[0], str))
        put("_options", options)
        put("_key", key)
        put("_change", _change_of(options, key) if options else None)
        put("_bfloat16", own_bfloat16(dtype))
        # The extension knows a repeated call's fields by identity.
        identity = cls, self._identity()
        return _fields.get(identity) or _fields.keep(identity, self, 2 * len(str(identity)))

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a field cannot be changed; make another")

    __delattr__ = __setattr__

    def _identity(self) -> tuple[object, ...]:
        return self._sources, self._stacks, self._key, self._bfloat16 is None

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, field) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity())

    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        sources = (self._sources,) if self._stacks and len(self._sources) == 1 else self._sources
        return sources, self._options | (
            {} if self._bfloat16 is None else {"dtype": self._bfloat16}
        )

    def __repr__(self) -> str:
        sources, options = self._arguments()
        shown = [*map(repr, sources), *(f"{name}={value!r}" for name, value in options.items())]
        return f"interlane.field({', '.join(shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        sources, options = self._arguments()
        return functools.partial(field, **options), sources


def flag(label: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{label} must be True or False, not {kind_of(value)}")
    return bool(value)
