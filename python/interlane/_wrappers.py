"""What other libraries' arrays carry beside their memory: masks, units, time zones and autograd."""

import sys
from typing import Any

import numpy as np

from ._arguments import kind_of
from ._errors import warn
from ._kinds import is_xarray
from ._libraries import is_instance
from ._meaning import ZONE, with_meaning
from ._work import Work

_Ndarray = np.ndarray[Any, Any]


def has_nulls(label: str) -> ValueError:
    remedy = "fill or drop them"
    if label.startswith("field"):
        remedy = "give missing=, drop them, or leave the field out with fields="
    elif label == "the data":
        remedy = "give missing=, or drop them"
    return ValueError(f"{label} has nulls, which have no place in a record; {remedy}")


def _attribute(array: Any, name: str) -> Any:
    """Not a method, nor a field that a recarray shows as an attribute."""
    if isinstance(array, np.recarray | np.record) and not hasattr(type(array), name):
        return getattr(array, "__dict__", {}).get(name)
    value = getattr(array, name, None)
    return None if callable(value) else value


def _masks_something(mask: Any) -> bool:
    if hasattr(mask, "any") and not isinstance(mask, np.ndarray | np.generic):
        return bool(mask.any())  # It may be on a GPU.
    flags = np.ascontiguousarray(mask).reshape(-1)
    if flags.dtype.hasobject:  # No flags: Awkward's `mask`, for one, is a way to index.
        return False
    return bool((flags.view(bool) if flags.dtype.names else flags).any())


def refuse_nulls(array: Any, label: str) -> None:
    """For the arrays that have some number in memory where they show no value."""
    count = _attribute(array, "null_count")
    mask = _attribute(array, "mask")
    if mask is True and not isinstance(array, np.ndarray):
        mask = None  # netCDF's switch: the array that it gives has the mask.
    if (isinstance(count, int) and count) or (mask is not None and _masks_something(mask)):
        raise has_nulls(label)


def unit_of(array: Any) -> str | None:
    """As astropy, pint, unyt and netCDF have it."""
    if is_instance(array, "numpy.ma", "MaskedArray") and not hasattr(array, "unit"):
        array = array.data  # It may have been made from an array with a unit.
    for name in ("unit", "units"):
        if (unit := _attribute(array, name)) is not None:
            return None if str(unit) in ("", "dimensionless") else str(unit)
    return None


def inner_array(array: Any) -> tuple[Any, str | None] | None:
    """What xarray or pint has wrapped, and its unit. It may be any library's, on any device."""
    if is_xarray(array):
        inner = array.data
        if getattr(getattr(array, "dtype", None), "tz", None):
            inner = getattr(array, "variable", array).to_index()
        unit = array.attrs.get("units")
        return inner, unit if isinstance(unit, str) and unit else None
    if hasattr(type(array), "magnitude") and not isinstance(array, np.ndarray):
        inner = array.magnitude
        return np.array(inner) if isinstance(inner, int | float) else inner, unit_of(array)
    return None


def _zone_name(zone: Any) -> str | None:
    """As Arrow spells it. zoneinfo and pytz each keep the name in another place."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is None or offset.total_seconds() % 60:
        return None
    hours, minutes = divmod(abs(int(offset.total_seconds())) // 60, 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"


def values_of_pandas(column: Any, label: str) -> _Ndarray:
    """Of a Series, an Index or an extension array."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return np.asarray(column)
    if zone := getattr(dtype, "tz", None):
        utc = np.asarray(column, dtype.base)
        if name := _zone_name(zone):
            return utc.view(with_meaning(utc.dtype, {ZONE: name}))
        warn(f"the time zone of {label} has no name, and is dropped, which leaves UTC")
        return utc
    values = getattr(column, "array", column)
    # In these two NaN is a value, as in NumPy.
    if (
        is_instance(dtype, "pandas", "SparseDtype")
        or type(values).__name__ == "NumpyExtensionArray"
    ):
        return np.asarray(values)
    is_categorical = is_instance(dtype, "pandas", "CategoricalDtype")
    if not is_categorical and not hasattr(dtype, "numpy_dtype"):
        raise TypeError(
            f"{label} holds Python objects of pandas' type {str(dtype)!r}, which NumPy lacks; "
            "give them a type such as 'f8', 'M8[s]' or 'U16', or leave the field out with fields="
        )
    if is_categorical and dtype.categories.dtype.kind in "OU":
        raise TypeError(
            f"{label} is categorical, and its values are Python objects; take its codes with "
            "codes=True, or leave the field out with fields="
        )
    if np.asarray(values.isna()).any():
        raise has_nulls(label)
    if not is_categorical:
        return np.asarray(values.to_numpy(dtype.numpy_dtype))
    if dtype.ordered and not dtype.categories.is_monotonic_increasing:
        raise TypeError(
            f"{label} is categorical, with an order that its values lack; take its codes with "
            "codes=True"
        )
    return values_of_pandas(dtype.categories.take(values.codes), label)


def values_of_frame(frame: Any, label: str) -> _Ndarray:
    """A pandas frame in the place of an n x F array."""
    types = set(frame.dtypes)
    if len(types) != 1 or not isinstance(types.pop(), np.dtype):
        raise TypeError(
            f"{label} is a frame whose columns are not of one plain type, and values are never "
            "cast; give it one with astype()"
        )
    return np.asarray(frame)


def _refuse_tensor_without_strides(tensor: Any, label: str) -> None:
    torch: Any = sys.modules["torch"]
    if tensor.is_nested:
        what, remedy = "a nested tensor", "give pack() its unbind()"
    elif tensor.layout is not torch.strided:
        what, remedy = f"a tensor of layout {tensor.layout}", "call to_dense(), or give SciPy's"
    elif tensor.is_quantized:
        what, remedy = "a quantized tensor", "call dequantize() or int_repr()"
    elif tensor.is_meta:
        what, remedy = "a meta tensor", "it has no values"
    elif type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        what, remedy = f"a {kind_of(tensor)}, whose values are not its memory", "give a plain one"
    else:
        return
    raise TypeError(f"{label} is {what}; {remedy}")


def plain_tensor(tensor: Any, label: str, writing: bool, work: Work) -> Any:
    """A tensor of PyTorch whose memory holds the values that it shows."""
    torch: Any = sys.modules["torch"]
    _refuse_tensor_without_strides(tensor, label)
    if type(tensor) is not torch.Tensor:
        refuse_nulls(tensor, label)
    if tensor.is_neg() or tensor.is_conj():
        if writing:
            raise ValueError(
                f"{label} is a negated or conjugated view, and cannot be written in place; call "
                "resolve_neg() or resolve_conj()"
            )
        tensor = tensor.detach().resolve_neg().resolve_conj()
    if writing and tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(
            f"{label} requires grad, and autograd cannot follow a write to it; write under "
            "torch.no_grad(), or into its detach()"
        )
    if writing:
        work.written_tensors.append(tensor)
    return tensor.detach() if tensor.requires_grad else tensor
