"""`fields=` as the library's selection, and the parts of a record by name."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._arguments import bare_text, kind_of
from ._cache import cached
from ._errors import UnknownFieldError
from ._record_type import PLAIN_FIELD, Dtype, RecordType, Shape, split_array

Fields: TypeAlias = str | Iterable[str] | Mapping[Any, str | Sequence[str]]
Entry: TypeAlias = tuple[tuple[str, ...], tuple[str, ...], bool, bool]
"""As in the library: the old names, the new ones, and whether it stacks and whether it splits."""
Choice: TypeAlias = tuple[Entry, ...] | str
"""Whether a string is a name or the text of a selection depends on the table."""


def _names(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        return (bare_text(value),)
    is_ordered = isinstance(value, Sequence) or getattr(value, "ndim", 0) == 1  # As frame.columns.
    if is_ordered and len(value) and all(isinstance(name, str) for name in value):
        return tuple(map(bare_text, value))
    raise TypeError(
        f"fields= holds names and lists of names, not {value!r}; a frame's column 0 is named '0'"
    )


def parse_choice(fields: Fields | None) -> Choice | None:
    if fields is None:
        return None
    if isinstance(fields, str):
        choice: Choice = bare_text(fields)
    elif isinstance(fields, Mapping):
        choice = tuple(
            (_names(old), _names(new), not isinstance(old, str), not isinstance(new, str))
            for new, old in fields.items()
        )
    elif isinstance(fields, Iterable):
        if isinstance(fields, set | frozenset):  # Its own order differs from run to run.
            fields = sorted(fields, key=str)
        choice = tuple((_names(name), (), False, False) for name in fields)
    else:
        raise TypeError(f"fields must be a list of names, a dict or text, not {kind_of(fields)}")
    if not choice:
        raise ValueError("fields= names no field")
    return choice


def as_value(name: str) -> Choice:
    """Takes one part as the rows of a plain array."""
    return (((name,), (PLAIN_FIELD,), False, False),)


@cached(lambda _, choice: 8 * len(str(choice)))
def _selection(choice: Choice) -> _core.Selection:
    return _core.Selection(choice)


def selection_of(choice: Choice, names: Collection[str]) -> _core.Selection:
    """`names` are the table's fields and lists."""
    if isinstance(choice, str) and choice in names:
        choice = (((choice,), (), False, False),)
    return _selection(choice)


def needed(names: Collection[str], choice: Choice | None, labels: Sequence[str] = ()) -> list[str]:
    """The top-level fields that a choice takes from. The others need not even be readable.

    `labels` are those of `names` that label the rows, as a frame's index does.
    """
    return list(names) if choice is None else selection_of(choice, names).needs([*names], labels)


def find(record: RecordType | None, name: str, lists: Iterable[str] = ()) -> tuple[Dtype, Shape]:
    """The element and the shape of a field, or of a part of one such as `pos.x` or `m[1]`."""
    if record and name in record.fields:
        return record.fields[name]
    if record is None or (found := record.schema.find(name)) is None:
        # The library's message suggests the nearest name.
        select(record, (*lists,), (((name,), (), False, False),))
        raise UnknownFieldError(f"there is no field {name!r}; fields= takes all that fit it")
    element = record.dtype
    for index in found[0]:
        element = split_array(element[index])[0]
    return element, tuple(found[1])


Selection: TypeAlias = tuple[_core.Selected, RecordType | None, list[tuple[str, str]]]
"""The library's answer, the record that it makes, and each list's new and old name."""


def _selection_bytes(made: Selection, record: RecordType | None, *names: object) -> int:
    return sum(held.footprint for held in (record, made[1]) if held) + 8 * len(str(names))


@cached(_selection_bytes)
def select(
    record: RecordType | None,
    lists: tuple[str, ...],
    choice: Choice,
    stored: _core.Schema | None = None,
    labels: tuple[str, ...] = (),
) -> Selection:
    """`stored` is the schema of the memory, which may have another byte order than the record's."""
    chosen = selection_of(choice, (*(record.names if record else ()), *lists))
    resolved = chosen.resolve(stored or (record.schema if record else None), lists, labels)
    made = None
    if schema := resolved.schema:
        # The old dtypes may have metadata and titles, which a schema lacks.
        fields = [
            (name, find(record, origin)[0], tuple(shape))
            for (name, _, shape, _), origin in zip(schema.fields(), resolved.origins, strict=True)
        ]
        made = RecordType(np.dtype(fields), False, schema)
    return resolved, made, resolved.lists
