"""`fields=` as the library's selection, and the parts of a record by name."""

import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._arguments import bare_text, kind_of
from ._cache import cached
from ._changes import defaults_of, field, names_in, number_type, own_bfloat16
from ._errors import UnknownFieldError
from ._meaning import meaning_of
from ._record_type import PLAIN_FIELD, Dtype, RecordType, Shape, dtype_of, members, split_array

Fields: TypeAlias = str | field | Iterable[str | field] | Mapping[Any, str | Sequence[str] | field]
Entry: TypeAlias = tuple[tuple[str, ...], tuple[str, ...], bool, bool, _core.Change | None]
"""As in the library: the old names, the new ones, whether it stacks and splits, and its change."""
NullMasks: TypeAlias = tuple[tuple[str, str], ...]
"""Each field or part that has nulls, and the field of bools that says where."""


class Choice(NamedTuple):
    """What a call's arguments say of fields and values. It is the key of several caches."""

    entries: tuple[Entry, ...] | str
    """Whether a string is a name or the text of a selection depends on the table."""
    defaults: _core.Defaults | None = None
    bfloat16: Dtype | None = None
    """See `own_bfloat16`."""


def _entry(old: Any, names: tuple[str, ...], splits: bool) -> Entry:
    if type(old) is str:
        return (old,), names, False, splits, None
    if isinstance(old, field):
        return old._sources, names, old._stacks and bool(names), splits, old._change
    return names_in(old), names, not isinstance(old, str) and bool(names), splits, None


@cached(lambda _, entry: 8 * len(str(entry)))
def _inverse(entry: Entry) -> Entry:
    return _core.Selection([entry], None).inverse().entries()[0]


def _named_entry(new: Any, old: Any) -> Entry:
    if not isinstance(new, field):
        return _entry(old, names_in(new), not isinstance(new, str))
    if isinstance(old, field):
        raise TypeError(f"fields= pairs {new!r} with {old!r}; one of the two must be a name")
    return _inverse(_named_entry(old, new))


def _listed_entries(items: list[Any]) -> tuple[Entry, ...]:
    return tuple(
        [keeping(item) if type(item) is str else _entry(item, (), False) for item in items]
    )


def _entries(fields: Fields) -> tuple[tuple[Entry, ...] | str, Iterable[object]]:
    """They, and the items that say what becomes of each."""
    if isinstance(fields, str):
        return bare_text(fields), ()
    if type(fields) is list:  # The checks below take longer than a few names do.
        return _listed_entries(fields), fields
    if isinstance(fields, Mapping):
        return tuple([_named_entry(new, old) for new, old in fields.items()]), fields.values()
    if isinstance(fields, field):
        fields = [fields]
    if not isinstance(fields, Iterable):
        raise TypeError(f"fields must be a list of names, a dict or text, not {kind_of(fields)}")
    # A set's own order differs from run to run.
    items = sorted(fields, key=str) if isinstance(fields, set | frozenset) else list(fields)
    return _listed_entries(items), items


def parse_choice(
    fields: Fields | None, dtype: Any = None, overflow: Any = None, missing: Any = None
) -> Choice | None:
    """None if the call takes everything as it is."""
    defaults = bfloat16 = None
    if not (dtype is overflow is missing is None):
        dtype = None if dtype is None else number_type(dtype)
        defaults, bfloat16 = defaults_of(dtype, overflow, missing), own_bfloat16(dtype)
    if fields is None:
        return None if defaults is None else Choice((), defaults, bfloat16)
    entries, items = _entries(fields)
    if not entries:
        raise ValueError("fields= names no field")
    for item in items:
        if isinstance(item, field) and item._bfloat16 is not None:
            bfloat16 = item._bfloat16
    return Choice(entries, defaults, bfloat16)


def takes_all(choice: Choice | None) -> bool:
    """Whether it names no field, though it may change their values."""
    if choice is None or not choice.entries:
        return True
    if isinstance(choice.entries, str) and choice.entries.lstrip().startswith(":"):
        with contextlib.suppress(ValueError):  # It may be a field's name.
            return not _selection(choice).entries()
    return False


def choice_of(selection: _core.Selection, like: Choice | None = None) -> Choice:
    """Each result is a new key for the caches. `like` is the choice that it was made from."""
    return Choice(tuple(selection.entries()), selection.defaults, like.bfloat16 if like else None)


def as_value(name: str) -> Choice:
    """Takes one part as the rows of a plain array."""
    return Choice((((name,), (PLAIN_FIELD,), False, False, None),))


def keeping(name: str) -> Entry:
    return (name,), (), False, False, None


@cached(lambda made, _: 8 * len(made.text))
def _selection(choice: Choice) -> _core.Selection:
    return _core.Selection(choice.entries, choice.defaults)


def selection_of(choice: Choice, names: Collection[str]) -> _core.Selection:
    """`names` are the table's fields and lists."""
    if isinstance(choice.entries, str) and choice.entries in names:
        choice = choice._replace(entries=(keeping(choice.entries),))
    return _selection(choice)


def needed(names: Collection[str], choice: Choice | None, labels: Sequence[str] = ()) -> list[str]:
    """The top-level fields that a choice takes from. The others need not even be readable.

    `labels` are those of `names` that label the rows, as a frame's index does.
    """
    if choice is None or not choice.entries:
        return list(names)
    return selection_of(choice, names).needs([*names], labels)


def _find(record: RecordType | None, name: str) -> tuple[Dtype, Shape] | None:
    if record and name in record.fields:
        return record.fields[name]
    if record is None or (found := record.schema.find(name)) is None:
        return None
    element = record.dtype
    for index in found[0]:
        element = split_array(element[index])[0]
    return element, tuple(found[1])


def find(record: RecordType | None, name: str, lists: Iterable[str] = ()) -> tuple[Dtype, Shape]:
    """The element and the shape of a field, or of a part of one such as `pos.x` or `m[1]`."""
    if found := _find(record, name):
        return found
    # The library's message suggests the nearest name.
    select(record, (*lists,), Choice((keeping(name),)))
    raise UnknownFieldError(f"there is no field {name!r}; fields= takes all that fit it")


def _keeps_type(old: Dtype, new: Dtype) -> bool:
    return old.newbyteorder("=") == new.newbyteorder("=") and meaning_of(old) == meaning_of(new)


def _record_made(resolved: _core.Selected, record: RecordType | None, choice: Choice) -> RecordType:
    """A field that keeps its type keeps its dtype, which may have metadata and titles."""
    schema = resolved.schema
    assert schema is not None
    olds = [_find(record, origin) for origin in resolved.origins]
    fields = []
    # A time that becomes an integer keeps its bits.
    if resolved.changes_values or any(old and old[0].kind in "mM" for old in olds):
        changed = members(dtype_of(schema, bfloat16=choice.bfloat16))
        for (name, new, shape, _), old in zip(changed, olds, strict=True):
            fields.append((name, old[0] if old and _keeps_type(old[0], new) else new, shape))
    else:
        for (name, _, extents, _), old in zip(schema.fields(), olds, strict=True):
            assert old is not None
            fields.append((name, old[0], tuple(extents)))
    plain = bool(record and record.plain) and takes_all(choice) and len(fields) == 1
    return RecordType(np.dtype(fields), plain and fields[0][0] == PLAIN_FIELD, schema)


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
    null_masks: NullMasks = (),
) -> Selection:
    """`stored` is the schema of the memory, which may have another byte order than the record's."""
    chosen = selection_of(choice, (*(record.names if record else ()), *lists))
    schema = stored or (record.schema if record else None)
    resolved = chosen.resolve(schema, _core.SelectionOptions(lists, labels, null_masks))
    made = _record_made(resolved, record, choice) if resolved.schema else None
    return resolved, made, resolved.lists


@cached(lambda made, source, target, *_: source.footprint + target.footprint + 8 * len(str(made)))
def for_both_sides(
    source: RecordType,
    target: RecordType,
    choice: Choice,
    lists: tuple[str, ...],
    labels: tuple[str, ...],
    null_masks: NullMasks,
) -> tuple[Choice, Choice | None]:
    """What to select from the data, and from a destination that the choice writes back into."""
    chosen = selection_of(choice, (*source.names, *lists))
    table = _core.SelectionOptions(lists, labels, null_masks)
    sides = chosen.split_for(source.schema, table, target.schema)
    return (choice_of(sides[0], choice), choice_of(sides[1])) if sides else (choice, None)
