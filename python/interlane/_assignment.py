"""Values on their way into a field. A float is rounded; any other change of a value is refused."""

import datetime
import numbers
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from ._arguments import CPU, bare_text
from ._borrow import as_numpy, borrow, host_array
from ._casts import cast
from ._core import Stored
from ._errors import warn
from ._kinds import Kind, is_named_tuple, is_on_gpu, is_pandas_array, recognize
from ._libraries import is_instance
from ._meaning import UNIT, meaning_of
from ._placement import Part
from ._record_type import Dtype, is_bfloat16, is_foreign, is_leaf, members, plain_type
from ._table import dense_copy, download, is_scattered, table_of_numpy, table_of_rows, transfer
from ._work import Work

_Ndarray = np.ndarray[Any, Any]

_MOST_AXES = 64
_NANOSECONDS_A_DAY = 86_400 * 10**9
_RANGES: dict[Dtype, tuple[float, float]] = {
    np.dtype(bool): (0, 1),
    **{np.dtype(code): (np.iinfo(code).min, np.iinfo(code).max) for code in "bBhHiIqQ"},
    **{np.dtype(code): (float(np.finfo(code).min), float(np.finfo(code).max)) for code in "efd"},
}
_SCALARS = (
    float,
    int,
    str,
    numbers.Number,
    bytes,
    datetime.date,
    datetime.timedelta,
    np.generic,
    type(None),
)


def _is_plain_python(values: object) -> bool:
    """Whether they are scalars, or lists with nothing but scalars and plain ndarrays inside."""
    if not isinstance(values, list | tuple):
        return isinstance(values, _SCALARS)
    level: Sequence[Any] = values
    for _ in range(_MOST_AXES):  # A list may hold itself.
        others = {kind for kind in set(map(type, level)) if not issubclass(kind, _SCALARS)}
        if not all(kind is np.ndarray or issubclass(kind, list | tuple) for kind in others):
            return False
        if not others:
            return True
        level = [item for row in level if isinstance(row, list | tuple) for item in row]
    return False


def _shown(dtype: Dtype) -> str:
    return "bfloat16" if is_bfloat16(dtype) else str(dtype)


def _refuse_type(given: object, wanted: Dtype, name: str) -> NoReturn:
    raise TypeError(f"field {name!r} is {_shown(wanted)}, and cannot take {given}; cast it first")


def _refuse_any(lost: _Ndarray, values: _Ndarray, wanted: Dtype, name: str) -> None:
    if lost.any():
        first = values[lost][0] if values.shape else values[()]
        shown = repr(first.item()) if values.dtype.kind in "SU" else first
        raise ValueError(
            f"field {name!r} is {_shown(wanted)}, which cannot hold {shown}: it is too large, too "
            "small or too precise; round, clip or cast the values first"
        )


def _real_part(values: _Ndarray, wanted: Dtype, name: str) -> _Ndarray:
    if values.dtype.kind != "c":
        return values
    _refuse_any(values.imag != 0, values, wanted, name)
    return values.real


def _plainly_fits(values: _Ndarray, wanted: Dtype) -> bool:
    """The common cases, which need no copy."""
    if wanted not in _RANGES or values.dtype.kind not in ("biuf" if wanted.kind == "f" else "biu"):
        return False
    least, most = _RANGES[wanted]
    if not values.shape:
        return bool(least <= values.item() <= most)
    if np.can_cast(values.dtype, wanted):
        return True
    return bool(least <= values.min().item() and values.max().item() <= most)


def _as_integers(values: _Ndarray, wanted: Dtype, name: str) -> _Ndarray:
    if values.dtype.kind == "O":
        whole = [n == n and abs(n) != np.inf and n == int(n.real) for n in values.flat]
        _refuse_any(~np.array(whole, bool).reshape(values.shape), values, wanted, name)
        values = np.array([int(n.real) for n in values.flat], object).reshape(values.shape)
    elif values.dtype.kind in "fc":
        values = _real_part(values, wanted, name)
        _refuse_any(~np.isfinite(values) | (np.trunc(values) != values), values, wanted, name)
    least, most = _RANGES[wanted]
    for extreme in values.min(), values.max():
        # Python's integers compare exactly, where NumPy's would go through floats.
        _refuse_any(np.array(not least <= int(extreme) <= most), np.array(extreme), wanted, name)
    return values.astype(wanted) if values.dtype.kind == "O" else values


def _as_floats(values: _Ndarray, wanted: Dtype, name: str) -> _Ndarray:
    if values.dtype.kind == "O":
        huge = [abs(n) != np.inf and abs(n) > np.finfo("f8").max.item() for n in values.flat]
        _refuse_any(np.array(huge, bool).reshape(values.shape), values, wanted, name)
        values = values.astype(complex)
    if wanted.kind != "c":
        values = _real_part(values, wanted, name)
    with np.errstate(all="ignore"):
        rounded = cast(values, wanted)
        shown = cast(rounded, np.dtype(np.float32)) if is_bfloat16(wanted) else rounded
        if is_foreign(wanted) and "int" in wanted.name:
            _refuse_any(shown.astype("f8") != values, values, wanted, name)
        elif not (finite := np.isfinite(shown)).all():
            _refuse_any(np.isfinite(values) & ~finite, values, wanted, name)
    return rounded


def _in_one_unit(values: Any, wanted: Dtype, name: str) -> _Ndarray:
    """NumPy gives times the finest unit among them, and nanoseconds overflow outside 1678-2262."""
    times = np.array(values, f"{wanted.kind}8")
    if np.datetime_data(times.dtype)[0] == "ns":
        days = np.array(values, f"{wanted.kind}8[D]")
        wrapped = times.view("i8") // _NANOSECONDS_A_DAY != days.view("i8")
        _refuse_any(wrapped & ~np.isnat(days), days, wanted, name)
    return times


def _as_times(values: _Ndarray, wanted: Dtype, name: str) -> _Ndarray:
    kind = wanted.kind
    if values.dtype.kind in "iu":  # They count the field's unit.
        return _as_integers(values, np.dtype(np.int64), name).astype(np.int64).astype(wanted)
    if values.dtype.kind == "O":
        # NumPy would read pandas' times as Python's, without their nanoseconds.
        times = [t.to_numpy() if hasattr(t, "to_numpy") else t for t in values.flat]
        values = _in_one_unit(times, wanted, name).reshape(values.shape)
    elif values.dtype.kind in "SU":
        values = _in_one_unit(values, wanted, name)
    if values.dtype.kind != kind:
        _refuse_type(values.dtype, wanted, name)
    try:
        made = values.astype(wanted, casting="same_kind")
        lost = made.astype(values.dtype).view(np.int64) != values.view(np.int64)
    except OverflowError:
        _refuse_type(values.dtype, wanted, name)
    _refuse_any(lost, values, wanted, name)
    return made


def _as_strings(values: _Ndarray, wanted: Dtype, name: str) -> _Ndarray:
    if values.dtype.kind in "OT":
        values = values.astype(object)
        for item in values.flat:  # Among text, NaN stands for a null.
            if not isinstance(item, str | bytes | numbers.Number) or item != item:
                _refuse_type(repr(item), wanted, name)
            if isinstance(item, str | bytes) and item[-1:] in ("\0", b"\0"):  # It would be padding.
                _refuse_type(f"{item!r}, which ends in a null", wanted, name)
        items = [bare_text(item) if isinstance(item, str) else item for item in values.flat]
        values = np.array(items, object).reshape(values.shape)
    if values.dtype.kind == "V":
        _refuse_type(values.dtype, wanted, name)
    whole = values.astype(wanted.kind)
    made = whole.astype(wanted)
    _refuse_any(np.asarray(made != whole), whole, wanted, name)
    return made


def _matched(given: Sequence[str], wanted: Dtype, name: str) -> Sequence[str]:
    """The source of each member: by name, or by position if no name is common to both."""
    names = wanted.names or ()
    if set(given) == set(names):
        return names
    if len(given) != len(names) or set(given) & set(names):
        _refuse_type(f"the members {given}", wanted, name)
    return given


def _as_structs(values: _Ndarray, wanted: Dtype, name: str) -> _Ndarray:
    given = () if is_leaf(values.dtype) else _matched(values.dtype.names or (), wanted, name)
    made = np.zeros(values.shape, wanted)
    for i, (member, element, shape, _) in enumerate(members(wanted)):
        source = values[given[i]] if given else values
        if source.dtype.kind == "O":
            source = source.tolist()
        fitted = _fitted(source, element, f"{name}.{member}")
        own_axes = fitted.shape[values.ndim :]
        # A member's own axes are broadcast, and never matched with those of the structs.
        spread = (*values.shape, *[1] * (len(shape) - len(own_axes)), *own_axes)
        made[member] = fitted.reshape(spread)
    return made


def _with_objects(element: Dtype) -> Dtype:
    if is_leaf(element):
        return np.dtype(object)
    # An array of times stays one object, since NumPy would make its nanoseconds integers.
    return np.dtype(
        [
            (name, _with_objects(inner), () if inner.kind in "mM" else shape)
            for name, inner, shape, _ in members(element)
        ]
    )


def _as_tuples(values: Any, wanted: Dtype, name: str) -> Any:
    """NumPy takes the members of a named tuple or of a struct by position, whatever their names."""
    if is_leaf(wanted):
        return values
    if isinstance(values, list) or (isinstance(values, np.ndarray) and values.shape):
        return [_as_tuples(item, wanted, name) for item in values]
    if is_named_tuple(values):
        named = values._asdict()
    elif isinstance(values, np.void) and values.dtype.names:
        named = {member: values[member] for member in values.dtype.names}
    else:
        return values
    sources = zip(_matched(tuple(named), wanted, name), members(wanted), strict=True)
    return tuple(_as_tuples(named[source], member[1], name) for source, member in sources)


def _has_bare_number(values: object) -> bool:
    if isinstance(values, list | tuple):
        return any(map(_has_bare_number, values))
    if isinstance(values, np.ndarray | np.generic):
        return values.dtype.kind in "biu"
    return isinstance(values, int)


def _as_array(values: Any, wanted: Dtype, name: str) -> _Ndarray:
    """Python's values, as objects wherever NumPy's guess at their type could change one."""
    if isinstance(values, np.generic):
        return np.asarray(values)
    if not is_leaf(wanted):
        return np.array(_as_tuples(values, wanted, name), _with_objects(wanted))
    if wanted.kind in "SU":
        return np.array(values, object)
    guess = np.asarray(values)
    if wanted.kind in "mM" and guess.dtype.kind not in "biuf" and _has_bare_number(values):
        # NumPy would count it in the unit of the times beside it, or read it as a year.
        _refuse_type("a mix of numbers and other values", wanted, name)
    if guess.dtype.kind == wanted.kind and wanted.kind in "mM":
        return _in_one_unit(values, wanted, name)
    rounds = wanted.kind in "iu" and guess.dtype.char in "dD" and (np.abs(guess) >= 2**53).any()
    return np.array(values, object) if rounds else guess


def _fitted(values: Any, wanted: Dtype, name: str) -> _Ndarray:
    """An array that NumPy assigns to one of `wanted` in one step, with no value changed.

    `values` are a plain ndarray, or Python's numbers, strings and times, perhaps in lists.
    """
    array = values if isinstance(values, np.ndarray) else _as_array(values, wanted, name)
    given = array.dtype
    if given == wanted:
        return array
    if array.size == 0:
        return np.empty(array.shape, wanted)
    if not is_leaf(wanted):
        return _as_structs(array, wanted, name)
    if not is_foreign(given) and _plainly_fits(array, wanted):
        return array
    if is_bfloat16(given):
        array = cast(array, wanted if is_bfloat16(wanted) else np.dtype(np.float32))
    elif is_foreign(given):
        array = array.astype(np.float64)
    if array.dtype == wanted:
        return array
    if wanted.kind in "mM":
        return _as_times(array, wanted, name)
    if wanted.kind in "SU":
        return _as_strings(array, wanted, name)
    if wanted.kind == "V" and not (is_bfloat16(wanted) or is_foreign(wanted)):
        if given.kind not in "SV" or given.names or given.itemsize > wanted.itemsize:
            _refuse_type(given, wanted, name)
        return array.astype(wanted)
    if array.dtype.kind == "O":
        for item in array.flat:
            if not isinstance(item, numbers.Number | np.bool_):
                _refuse_type(repr(item), wanted, name)
    elif array.dtype.kind not in "biufc":
        _refuse_type(given, wanted, name)
    return (_as_integers if wanted.kind in "biu" else _as_floats)(array, wanted, name)


def _on_host(values: Any, wanted: Dtype, name: str) -> _Ndarray:
    """Another library's values. With a type to cast to, more will do than for `convert`."""
    may_be_text = wanted.kind in "SU" and (
        is_pandas_array(values) or recognize(values) is Kind.ARROW
    )
    if may_be_text and (strings := np.asarray(values)).dtype.kind in "OSU":
        return strings
    if is_instance(values, "pandas", "DataFrame") and is_leaf(wanted):
        columns = [_on_host(column, wanted, name) for _, column in values.items()]
        return np.stack([_fitted(column, wanted, name).astype(wanted) for column in columns], 1)
    return host_array(values, "the new value")


def _check_units(given: Dtype, wanted: Dtype, name: str) -> None:
    if not (is_leaf(given) or is_leaf(wanted)):
        for member in given.names or ():
            if member in (wanted.names or ()):
                _check_units(given[member].base, wanted[member].base, f"{name}.{member}")
    elif unit := meaning_of(given).get(UNIT):
        # A field of times would read a number as a count of its own unit.
        counts = wanted.kind in "mM" and given.kind not in "mM"
        other = str(wanted) if counts else meaning_of(wanted).get(UNIT)
        if other is None:
            warn(f"field {name!r} is in {unit!r}, and the destination has no unit")
        elif other != unit:
            raise ValueError(
                f"field {name!r} is in {unit!r} in the source, but in {other!r} in the "
                "destination; values are never scaled, so convert them to one unit first"
            )


def item_bytes(value: Any, element: Dtype, shape: tuple[int, ...], name: str) -> bytes:
    """One value of a field, by the rules of `assign`. 0 is all zeros for any type."""
    item = np.zeros(shape, element)
    if type(value) is not int or value != 0:
        given = value if _is_plain_python(value) else _on_host(value, element, name)
        item[...] = _fitted(given, element, name)
    return item.tobytes()


def assign_plainly(field: _Ndarray, values: Any) -> bool:
    """Writes the commonest values, which need no further check. Says whether it did."""
    if type(values) is np.ndarray:
        fits = values.dtype == field.dtype and values.dtype.metadata is None
    else:
        is_number = type(values) is int or (type(values) is float and field.dtype.kind == "f")
        least, most = _RANGES.get(field.dtype, (1, 0))
        fits = is_number and least <= values <= most and abs(values) < 2**53
    if fits:
        field[...] = values
    return fits


def assign(stored: Stored, part: Part, values: Any) -> None:
    """Checks all values first, and then writes them in one step."""
    name, shape, native = part.name, (stored.count, *part.shape), part.element
    with Work() as work:
        if type(values) is np.ndarray or not _is_plain_python(values):
            if type(values) is not np.ndarray and is_on_gpu(values):
                given = borrow(values, work, "the new value")
                if (given.shape, given.dtype) == (shape, native):
                    given = dense_copy(given, given.gpu, work) if is_scattered(given) else given
                    source = table_of_rows(given, plain_type(given.dtype, part.shape))
                    transfer(source, part.table(stored, work), work)
                    return
                values = download(given, work)
            else:
                values = _on_host(values, native, name)
            _check_units(values.dtype, native, name)
        values = _fitted(values, native, name)
        if stored.gpu == CPU and (shared := part.shared(stored)):
            as_numpy(shared)[...] = values
            return
        filled = np.empty(shape, native)
        filled[...] = values
        source = table_of_numpy(filled, plain_type(native, part.shape), work)
        transfer(source, part.table(stored, work), work)
