"""Columns with nulls or categories, as plain arrays that a selection can read."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ._arguments import CPU
from ._arrow import column_with_masks
from ._borrow import Memory, borrow, borrow_unmasked, host_array
from ._cache import cached
from ._fields import Choice, NullMasks, selection_of
from ._kinds import Kind, is_pandas_array, recognize
from ._libraries import is_instance
from ._record_type import RecordType
from ._table import List
from ._work import Work

_Ndarray = np.ndarray[Any, Any]

_MASKED_IN_PANDAS = "IntegerArray", "FloatingArray", "BooleanArray"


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


@cached(lambda _, record, choice: record.footprint + 8 * len(str(choice)))
def _cast_times(record: RecordType, choice: Choice) -> list[str]:
    times = [name for name, (element, _) in record.fields.items() if element.kind in "mM"]
    cast = selection_of(choice, record.names).cast_columns([*record.names]) if times else ()
    return [name for name in times if name in cast]


def casts_a_nat(array: _Ndarray, record: RecordType, choice: Choice, work: Work) -> bool:
    """`record` is that of the array."""
    if times := _cast_times(record, choice):
        work.is_repeatable = False
    return any(np.isnat(array if record.plain else array[name]).any() for name in times)


def has_nulls_to_fill(array: Any) -> bool:
    """For one array that is all of the data. A categorical also counts, for its codes."""
    if _has_mask(array):
        return any(_masks_in(array.mask, ""))
    return is_pandas_array(array) and not isinstance(array.dtype, np.dtype)


class ColumnReader:
    """Reads the columns of one table for a choice, and collects what they have beside values."""

    def __init__(self, choice: Choice, names: list[str], work: Work) -> None:
        self._selection = selection_of(choice, names)
        self._names = names
        self._work = work
        self._coded = set(self._selection.coded_columns(names))
        self._masks: dict[str, _Ndarray] = {}
        """True where a value is null, by the name of a column or of a part such as `pos.x`."""
        self.vocabularies: dict[str, _Ndarray] = {}

    def read(self, name: str, column: Any) -> Memory | List:
        label = f"field {name!r}"
        if _has_mask(column):
            self._masks.update(_masks_in(column.mask, name))
            return borrow_unmasked(column, self._work, label)
        if recognize(column) is Kind.ARROW:
            column, masks, table = column_with_masks(column, name, name in self._coded, self._work)
            self._masks |= masks
            self.vocabularies |= table.vocabularies or {}
            if isinstance(column, List):
                return column
        elif is_pandas_array(column):
            column = self._of_pandas(name, column)
        memory = borrow(column, self._work, label)
        if memory.dtype.kind in "mM" and memory.gpu == CPU and name in self._cast:
            self._work.is_repeatable = False
            self._masks.update(_masks_in(np.isnat(host_array(column, label)), name))
        return memory

    def add_masks(self, arrays: dict[str, Memory]) -> NullMasks:
        """Makes each mask a field, under a name that is free."""
        pairs = []
        for part, mask in self._masks.items():
            name = f"nulls of {part}"
            while name in arrays or name in self._names:
                name += "'"
            arrays[name] = borrow(mask, self._work, name)
            pairs.append((part, name))
        return tuple(pairs)

    @cached_property
    def _cast(self) -> set[str]:
        return set(self._selection.cast_columns(self._names))

    def _of_pandas(self, name: str, column: Any) -> Any:
        array = getattr(column, "array", column)
        if any(is_instance(array, "pandas.arrays", kind) for kind in _MASKED_IN_PANDAS):
            # Its public methods all copy the values.
            self._masks.update(_masks_in(array._mask, name))
            return array._data
        if not is_instance(array, "pandas", "Categorical"):
            return column
        self._masks.update(_masks_in(array.codes < 0, name))
        if name in self._coded:
            self.vocabularies[name] = array.categories.to_numpy(copy=True)
            return array.codes.astype(np.int32)
        if name not in self._masks:
            return array
        return array.fillna(array.categories[0]) if len(array.categories) else np.zeros(len(array))
