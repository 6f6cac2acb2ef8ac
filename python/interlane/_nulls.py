"""Columns with nulls or categories, as plain arrays that a selection can read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._borrow import Memory, borrow, borrow_unmasked, of_numpy
from ._kinds import is_instance, is_pandas_array
from ._table import List
from ._work import Work

_Ndarray = np.ndarray[Any, Any]


@dataclass(slots=True)
class Column:
    values: Memory | List
    masks: dict[str, _Ndarray] = field(default_factory=dict)
    """True where a value is null, by the name of the column or of a part of it such as `pos.x`."""
    vocabularies: dict[str, _Ndarray] = field(default_factory=dict)


def _has_mask(array: Any) -> bool:
    """Whether it has a flag beside each value, as in NumPy and astropy."""
    if not isinstance(array, np.ndarray) or not hasattr(type(array), "mask"):
        return False
    mask = getattr(array, "mask", None)
    return isinstance(mask, np.ndarray) and mask.shape == array.shape and array.ndim > 0


def _masks_in(mask: _Ndarray, path: str) -> Iterator[tuple[str, _Ndarray]]:
    for name in mask.dtype.names or ():
        yield from _masks_in(mask[name], f"{path}.{name}")
    if not mask.dtype.names and mask.any():
        yield path, mask


def has_nulls_to_fill(array: Any) -> bool:
    """For one array that is all of the data. A categorical also counts, for its codes."""
    if _has_mask(array):
        return any(_masks_in(array.mask, ""))
    return is_pandas_array(array) and not isinstance(array.dtype, np.dtype)


def _of_categories(values: Any, name: str, gives_codes: bool, work: Work) -> Column:
    label, codes = f"field {name!r}", np.asarray(values.codes)
    masks = dict(_masks_in(codes < 0, name))
    if gives_codes:
        work.held.append(codes := codes.astype(np.int32))
        return Column(of_numpy(codes), masks, {name: values.categories.to_numpy(copy=True)})
    if masks and len(values.categories):
        values = values.fillna(values.categories[0])
    return Column(borrow(values, work, label), masks)


def column_with_nulls(column: Any, name: str, gives_codes: bool, work: Work) -> Column | None:
    """None for a column that has neither a mask nor categories."""
    if _has_mask(column):
        values = borrow_unmasked(column, work, f"field {name!r}")
        return Column(values, dict(_masks_in(column.mask, name)))
    if not is_pandas_array(column):
        return None
    array = getattr(column, "array", column)
    if is_instance(array, "pandas", "Categorical"):
        return _of_categories(array, name, gives_codes, work)
    kinds = "IntegerArray", "FloatingArray", "BooleanArray"
    if any(is_instance(array, "pandas.arrays", kind) for kind in kinds):
        # Its public methods all copy the values.
        values = borrow(array._data, work, f"field {name!r}")
        return Column(values, dict(_masks_in(array._mask, name)))
    return None
