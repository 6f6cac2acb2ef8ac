"""Python's lists and tuples as arrays that hold exactly their values."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from ._arguments import bare_text, listed
from ._columns import check_aligned, index_of
from ._kinds import recognize
from ._meaning import meaning_of
from ._record_type import Dtype, is_foreign

_Ndarray = np.ndarray[Any, Any]
Reader = Callable[[Any, str], _Ndarray]
"""Gives the values of an array that is an item of a list. It takes the array and its label."""

_MOST_AXES = 32
_NUMBERS = (int, float, complex)
_SCALARS = (*_NUMBERS, str, bytes)


def _all_are(types: set[type], wanted: type | tuple[type, ...]) -> bool:
    return all(issubclass(held, wanted) for held in types)


def _inexact(label: str, value: object) -> ValueError:
    huge = isinstance(value, int) and value.bit_length() > 256
    return ValueError(
        f"no one type holds all the values of {label} exactly, such as "
        f"{'a huge integer' if huge else repr(value)}; make it an array of the type that you want"
    )


def _of_integers(items: Sequence[int], label: str) -> _Ndarray:
    try:
        return np.fromiter(items, np.int64, len(items))
    except OverflowError:
        if min(items) < 0 or max(items) >= 2**64:
            raise _inexact(label, max(items, key=abs)) from None
        return np.array(items, np.uint64)


def _of_numbers(items: Sequence[Any], types: set[type], label: str) -> _Ndarray:
    if types == {bool}:
        return np.array(items, bool)
    if types and _all_are(types, int):
        return _of_integers(items, label)
    try:
        array = np.array(items, float if _all_are(types, (int, float)) else complex)
    except OverflowError:
        raise _inexact(label, max((n for n in items if isinstance(n, int)), key=abs)) from None
    if not _all_are(types, (float, complex)):
        for i in np.flatnonzero(np.abs(array.real) >= 2**53).tolist():
            if isinstance(items[i], int) and items[i] != array[i].item():
                raise _inexact(label, items[i])
    return array


def _of_text(items: Sequence[Any], label: str) -> _Ndarray:
    items = [bare_text(item) if isinstance(item, str) else item for item in items]
    array = np.array(items)
    for given, held in zip(items, array.tolist(), strict=True):
        if given != held:  # NumPy pads with zeros, and so drops those at the end.
            raise _inexact(label, given)
    return array


def cast_exactly(array: _Ndarray, dtype: Dtype) -> _Ndarray | None:
    """None if a value, or what it means, would change."""
    if meaning_of(array.dtype) != meaning_of(dtype):
        return None
    if array.dtype == dtype:
        return array
    given, wanted = ("f" if is_foreign(held) else held.kind for held in (array.dtype, dtype))
    if not (given in "biuf" and wanted in "biufc") and (given != wanted or given in "OV"):
        return None
    with np.errstate(all="ignore"):
        cast = array.astype(dtype)
    if given in "mM":
        return cast if cast.astype(array.dtype).tobytes() == array.tobytes() else None
    # Python compares integers with floats exactly, which NumPy does not.
    pairs = zip(array.ravel().tolist(), cast.ravel().tolist(), strict=True)
    return cast if all(a == b or (a != a and b != b) for a, b in pairs) else None


def _of_arrays(items: Sequence[Any], label: str, read: Reader) -> _Ndarray:
    index = next((own for item in items if (own := index_of(item)) is not None), None)
    arrays = []
    for item in items:
        check_aligned(index, item, f"one item of {label}", "another")
        if recognize(item):
            arrays.append(read(item, f"an item of {label}"))
        elif isinstance(item, _SCALARS):
            arrays.append(exact_array([item], label, read).reshape(()))
        else:
            raise TypeError(
                f"{label} holds Python objects, such as "
                f"{'None' if item is None else 'a ' + type(item).__name__}; make it an array of "
                "the type that you want"
            )
    if len({array.shape for array in arrays}) > 1:
        raise _uneven(label)
    types = {array.dtype for array in arrays}
    try:
        common = arrays[0].dtype if len(types) == 1 else np.result_type(*types)
    except TypeError:
        raise TypeError(f"{label} mixes {listed(sorted(map(str, types)))}") from None
    stacked = np.empty((len(arrays), *arrays[0].shape), common)
    for i, array in enumerate(arrays):
        if (cast := cast_exactly(array, common)) is None:
            raise _inexact(label, items[i])
        stacked[i] = cast
    return stacked


def _uneven(label: str) -> ValueError:
    return ValueError(f"{label} has rows of different lengths; make it an interlane.Ragged")


def _of_items(items: Sequence[Any], types: set[type], label: str, read: Reader) -> _Ndarray:
    numpy_numbers = {
        held for held in types if issubclass(held, np.generic) and np.dtype(held).kind in "biufc"
    }
    if len(types) == 1 and numpy_numbers:
        return np.array(items, *types)
    if numpy_numbers:
        items = [item.item() if type(item) in numpy_numbers else item for item in items]
        types = set(map(type, items))
    if _all_are(types, _NUMBERS):
        return _of_numbers(items, types, label)
    if _all_are(types, str) or _all_are(types, bytes):
        return _of_text(items, label)
    return _of_arrays(items, label, read)


def exact_array(values: Sequence[Any], label: str, read: Reader) -> _Ndarray:
    """NumPy's own guess would round large integers, and turn numbers beside text into text."""
    items = values if type(values) is list else list(values)
    shape, types = [len(items)], set(map(type, items))
    if types == {int}:  # Indices, mostly.
        return _of_integers(items, label)
    if types == {float}:
        return np.fromiter(items, np.float64, len(items))
    while types and _all_are(types, (list, tuple, range)):
        if len(set(map(len, items))) > 1:
            raise _uneven(label)
        if len(types) > 1 and len({held._fields for held in types if hasattr(held, "_fields")}) > 1:
            raise TypeError(f"{label} mixes named tuples whose fields differ, or differ in order")
        if len(shape) == _MOST_AXES:
            raise ValueError(f"{label} nests more than {_MOST_AXES} lists")
        shape.append(len(items[0]))
        items = list(chain.from_iterable(items))
        types = set(map(type, items))
    flat = _of_items(items, types, label, read)
    return flat.reshape(*shape, *flat.shape[1:])
