"""Dicts, frames and other holders of named columns, with the index that pairs their rows."""

import numbers
import operator
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

import numpy as np

from . import _core
from ._arguments import bare_text, listed
from ._errors import warn
from ._fields import Choice, needed, selection_of, takes_all
from ._kinds import is_named_tuple, is_point_record, is_xarray
from ._libraries import is_instance

_Getters = dict[str, Callable[[], Any]]
_ONLY_TEXT = frozenset([str])
SCALING = "scales", "offsets"
"""The metadata that says what the stored coordinates of laspy's points mean."""


@dataclass(slots=True)
class Columns:
    arrays: Mapping[str, Any]
    """Those that the choice needs."""
    choice: Choice | None
    """What to select from them."""
    index: Any = None
    """The labels of the rows, in pandas, cuDF or xarray."""
    metadata: dict[str, str] = field(default_factory=dict)
    labels: tuple[str, ...] = ()
    """The arrays that come from the index."""


def is_frame(data: Any) -> bool:
    """Of pandas or cuDF."""
    return all(hasattr(type(data), name) for name in ("columns", "index", "reset_index"))


def index_of(column: Any) -> Any:
    if is_instance(column, "xarray", "DataArray"):
        return column.indexes.get(column.dims[0]) if column.dims else None
    return column.index if hasattr(type(column), "reset_index") else None


def _misaligned(label: str, other: str) -> ValueError:
    return ValueError(
        f"{label} and {other} have different indices, so their rows would be mispaired; align "
        "them with reindex(), or pair them by position with to_numpy()"
    )


def check_aligned(index: Any, column: Any, label: str, other: str = "the data") -> None:
    """For a mask or keys that have a value for each row of a table with this index."""
    if index is not None and (own := index_of(column)) is not None and not index.equals(own):
        raise _misaligned(label, other)


def note_dropped_index(index: Any, fields: Mapping[str, Any]) -> None:
    """An index of one level of unnamed integers only counts the rows."""
    remedy = "make it a field, or name the fields that you want with fields="
    for name in dict.fromkeys(index.names):
        if name is None and (len(index.names) > 1 or getattr(index.dtype, "kind", "O") not in "iu"):
            warn(f"the index has no name, and is left out; {remedy}")
        elif name is not None and str(name) not in fields:
            warn(f"the index {name!r} is left out; {remedy}")


def note_dropped_coordinates(array: Any, fields: Mapping[str, Any]) -> None:
    """Those of an array of xarray, apart from its index."""
    kept = {*array.dims[:1], *fields}
    if others := [str(key) for key in getattr(array, "coords", ()) if key not in kept]:
        warn(f"the coordinates {listed(others)} are left out; make them fields, or drop them")


def _shared_index(arrays: Mapping[str, Any], notes_coordinates: bool) -> Any:
    first, index, axes = "", None, set()
    for name, column in arrays.items():
        if type(column) is np.ndarray:
            continue
        if is_xarray(column):
            axes |= set(map(str, column.dims[:1]))
        if (own := index_of(column)) is None:
            continue
        if index is None:
            first, index = name, own
        elif not index.equals(own):
            raise _misaligned(f"field {first!r}", f"field {name!r}")
    if len(axes) > 1:
        raise ValueError(
            f"the fields start with different dimensions, {listed(sorted(axes))}; transpose them, "
            "or choose some with fields="
        )
    if axes and notes_coordinates:
        for column in filter(is_xarray, arrays.values()):
            note_dropped_coordinates(column, arrays)
    return index


def _name(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"the name of a field must be a string, not {key!r}")
    return bare_text(key)


def _frame_name(key: object) -> str:
    """A frame made from an array numbers its columns."""
    return str(key) if isinstance(key, int | np.integer) else _name(key)


def refuse_repeated(name: str) -> NoReturn:
    raise ValueError(f"two fields have the same name, {name!r}; rename one")


def _getters(data: Any, keys: Any, name_of: Callable[[object], str] = _name) -> _Getters:
    """A column without a name of its own is refused only if it is fetched."""
    getters: _Getters = {}
    for key in keys:
        fetch: Callable[[], Any]
        try:
            name, fetch = name_of(key), partial(operator.getitem, data, key)
        except TypeError:
            name, fetch = repr(key), partial(name_of, key)
        getters[name] = partial(refuse_repeated, name) if name in getters else fetch
    return getters


def _labels(fetch: Callable[[], Any]) -> Any:
    """Text gets a fixed length, as in a list, so that a table is not refused for its labels."""
    values = fetch()
    if values.dtype.kind in "OU":
        text = np.asarray(values).tolist()
        if all(isinstance(label, str) for label in text):
            return text or np.empty(0, "U1")
    return values


def _stored_column(frame: Any, place: int, key: str) -> Any:
    """Making a Series takes several times as long as all else that a column costs."""
    array = frame._get_column_array(place)
    return array if array.dtype.kind in "biuf" else frame[key]


def _frame_columns(frame: Any) -> _Getters:
    if type(frame) is getattr(sys.modules.get("pandas"), "DataFrame", None):
        keys = frame.columns.tolist()
        if _ONLY_TEXT.issuperset(map(type, keys)) and len(set(keys)) == len(keys):
            return {key: partial(_stored_column, frame, i, key) for i, key in enumerate(keys)}
    return _getters(frame, frame.keys(), _frame_name)


def _of_frame(frame: Any) -> tuple[_Getters, _Getters]:
    """The named levels of the index, and the columns."""
    columns = _frame_columns(frame)
    levels: _Getters = {}
    for level, key in enumerate(frame.index.names):
        if key is None:
            continue
        name, values = _frame_name(key), partial(frame.index.get_level_values, level)
        if name not in columns and name not in levels:
            levels[name] = values
        elif not np.array_equal(np.asarray(values()), np.asarray((columns | levels)[name]())):
            raise ValueError(
                f"the index and a column are both named {name!r}, and differ; rename one"
            )
    return levels, columns


def _of_dataset(dataset: Any, choice: Choice | None) -> tuple[_Getters, _Getters]:
    """The coordinates of xarray that run along the records, and the variables."""
    axes = {variable.dims[:1] for variable in dataset.values()}
    along = [key for key, held in dataset.coords.items() if held.dims and held.dims[:1] in axes]
    others = [str(key) for key in dataset.coords if key not in along]
    if others and notes_losses(choice):
        warn(f"the coordinates {listed(others)} have no value for each record, and are left out")
    return _getters(dataset, along), _getters(dataset, dataset)


def _of_points(points: Any, choice: Choice | None) -> tuple[_Getters, dict[str, str]]:
    """laspy's stored fields, and on request those that it computes, such as x or a bit field."""
    stored = points.array.dtype.names
    scaling = {
        name: " ".join(map(repr, np.asarray(getattr(points, name)).tolist()))
        for name in SCALING
        if hasattr(points, name)
    }
    computed = {*points.point_format.dimension_names, *("xyz" if scaling else "")} - set(stored)
    entries = selection_of(choice, stored).entries() if choice else []
    asked = dict.fromkeys(name for entry in entries for name in entry[0] if name in computed)
    getters = _getters(points, [*stored, *asked])
    taken = set(needed(getters, choice))
    if scaled := [entry for entry in entries if entry[4] and (entry[4].scale or entry[4].offset)]:
        taken -= set(_core.Selection(scaled, None).needs([*getters], ()))
    return getters, scaling if {"X", "Y", "Z"} & taken else {}


def _attributes(table: Any) -> dict[str, str]:
    """The text and numbers in the `attrs` of pandas, xarray and h5py, or astropy's `meta`."""
    for name in "attrs", "meta":
        if hasattr(type(table), name) and isinstance(held := getattr(table, name), Mapping):
            return {str(k): str(v) for k, v in held.items() if isinstance(v, str | numbers.Number)}
    return {}


def is_matrix(choice: Choice | None) -> bool:
    return bool(choice and choice.defaults and choice.defaults.matrix)


def notes_losses(choice: Choice | None) -> bool:
    """Whether the caller expects all of the data in the result. A matrix never has row labels."""
    return choice is None or (takes_all(choice) and not is_matrix(choice))


def _named_in(choice: Choice | None, labels: _Getters, columns: _Getters) -> _Getters:
    entries = selection_of(choice, labels | columns).entries() if choice else []
    named = {source for entry in entries for source in entry[0]}
    return {name: fetch for name, fetch in labels.items() if name in named}


def columns_of(data: Any, choice: Choice | None) -> Columns:
    """`data` is of the kind COLUMNS. A column that is not chosen is not even fetched."""
    metadata: dict[str, str] = {}
    labels: _Getters = {}
    if type(data) is dict and _ONLY_TEXT.issuperset(map(type, data)):
        arrays = data if choice is None else {name: data[name] for name in needed(data, choice)}
    else:
        metadata = _attributes(data)
        if isinstance(data, np.ndarray):
            getters = _getters(data, data.dtype.names)
        elif is_named_tuple(data):
            getters = _getters(data._asdict(), data._fields)
        elif is_frame(data):
            labels, getters = _of_frame(data)
        elif is_instance(data, "xarray", "Dataset"):
            labels, getters = _of_dataset(data, choice)
        elif is_point_record(data):
            getters, metadata = _of_points(data, choice)
        else:
            getters = _getters(data, data.keys())
        if labels and is_matrix(choice):
            labels = _named_in(choice, labels, getters)
        if labels:
            getters = {name: partial(_labels, fetch) for name, fetch in labels.items()} | getters
        arrays = {name: getters[name]() for name in needed(getters, choice, [*labels])}
    if not arrays:
        raise ValueError("there are no fields")
    if type(data) is not dict and is_frame(data):
        index = data.index
    else:  # A dataset has told of its own coordinates.
        index = _shared_index(arrays, notes_losses(choice) and isinstance(data, dict))
    if index is not None and notes_losses(choice):
        note_dropped_index(index, arrays)
    return Columns(arrays, choice, index, metadata, tuple(labels))
