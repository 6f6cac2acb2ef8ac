"""Names of fields and of their parts, and what `fields=` makes of them."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ._arguments import bare_text, kind_of, listed
from ._cache import cached
from ._errors import UnknownFieldError
from ._meaning import describe_meanings, meanings_of
from ._record_type import Dtype, RecordType, Shape, dense_type, is_leaf, leaf_count, members

Names: TypeAlias = str | tuple[str, ...]
Fields: TypeAlias = str | Iterable[str] | Mapping[Any, str | Sequence[str]]
Choice: TypeAlias = tuple[tuple[Names | None, Names], ...]
"""Pairs of new names, or None to keep them, and old ones."""


@dataclass(frozen=True)
class Part:
    """A field, or some of one: an array of elements in each record, or one element."""

    element: Dtype
    firsts: np.ndarray[Any, Any]
    """For each element, the number of its first leaf."""
    own_axes: int = 0
    """How many of the last axes are the field's own, and can be indexed."""

    @property
    def shape(self) -> Shape:
        return tuple(self.firsts.shape)

    @cached_property
    def leaves(self) -> Sequence[int]:
        numbers: list[int] = (
            (self.firsts.reshape(-1, 1) + np.arange(leaf_count(self.element))).ravel().tolist()
        )
        return numbers

    def fields(self) -> dict[str, "Part"]:
        parts = {}
        first = 0
        for name, element, shape, _ in () if is_leaf(self.element) else members(self.element):
            each, count = leaf_count(element), math.prod(shape)
            inner = first + each * np.arange(count).reshape(shape)
            parts[name] = Part(element, np.asarray(np.add.outer(self.firsts, inner)), len(shape))
            first += each * count
        return parts

    def find(self, path: str) -> "Part | None":
        """Follows a path such as `.pos.x` or `[2][0]`."""
        if not path:
            return self
        if indexed := re.match(r"\[([0-9]+)\]", path):
            if self.own_axes == 0 or int(indexed[1]) >= self.shape[-self.own_axes]:
                return None
            firsts = np.asarray(self.firsts.take(int(indexed[1]), -self.own_axes))
            return Part(self.element, firsts, self.own_axes - 1).find(path[indexed.end() :])
        # A name may itself hold dots and brackets, so the longest is tried first.
        fields = self.fields()
        for name in sorted((n for n in fields if path.startswith("." + n)), key=len, reverse=True):
            if found := fields[name].find(path[1 + len(name) :]):
                return found
        return None


@cached(lambda _, record: record.footprint)
def top_parts(record: RecordType) -> dict[str, Part]:
    return Part(record.dtype, np.array(0)).fields()


def _refuse_grid_of_structs(record: RecordType | None, name: str) -> None:
    """For a name that the record lacks. Its structs may be one level down."""
    if record is not None and record.plain:
        ((field, element, shape, _),) = members(record.dtype)
        if shape and not is_leaf(element):
            raise UnknownFieldError(
                f"there is no field {name!r}: the array has {1 + len(shape)} axes, so each record "
                f"is a row of structs named {field!r}; flatten it with reshape(-1) first"
            )


def unknown(name: str, names: Iterable[str]) -> UnknownFieldError:
    return UnknownFieldError(f"there is no field {name!r}; the fields are {listed(names)}")


def find(record: RecordType | None, name: str, lists: Iterable[str] = ()) -> Part:
    if record is None:
        raise unknown(name, lists)
    found = top_parts(record).get(name) or Part(record.dtype, np.array(0)).find("." + name)
    if found is None:
        _refuse_grid_of_structs(record, name)
        raise unknown(name, [*record.names, *lists])
    return found


def _names(value: Any) -> Names:
    if isinstance(value, str):
        return bare_text(value)
    is_ordered = isinstance(value, Sequence) or getattr(value, "ndim", 0) == 1  # As frame.columns.
    if is_ordered and len(value) and all(isinstance(name, str) for name in value):
        return tuple(map(bare_text, value))
    raise TypeError(
        f"fields= holds names and lists of names, not {value!r}; a frame's column 0 is named '0'"
    )


def parse_choice(fields: Fields | None) -> Choice | None:
    if fields is None:
        return None
    if isinstance(fields, Mapping):
        choice: Choice = tuple((_names(new), _names(old)) for new, old in fields.items())
    elif isinstance(fields, set | frozenset):  # Its own order differs from run to run.
        choice = tuple((None, _names(n)) for n in sorted(fields, key=str))
    elif isinstance(fields, Iterable):
        choice = tuple((None, _names(n)) for n in ([fields] if isinstance(fields, str) else fields))
    else:
        raise TypeError(f"fields must be a list of names or a dict, not {kind_of(fields)}")
    if not choice:
        raise ValueError("fields= names no field")
    return choice


def _each(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def old_names(choice: Choice) -> list[str]:
    return [name for _, old in choice for name in _each(old)]


def _expand(name: str, known: Collection[str]) -> list[str]:
    """The names that fit one with stars. Where all stars stand for numbers, in their order."""
    if name in known or "*" not in name:
        return [name]
    pieces = list(map(re.escape, name.split("*")))
    pattern, numbered = (
        re.compile(".*".join(pieces), re.DOTALL),
        re.compile("([0-9]+)".join(pieces)),
    )
    fitting = [other for other in known if pattern.fullmatch(other)]
    if not fitting:
        raise unknown(name, known)
    numbers = {
        other: tuple(map(int, found.groups()))
        for other in fitting
        if (found := numbered.fullmatch(other))
    }
    return sorted(fitting, key=numbers.__getitem__) if len(numbers) == len(fitting) else fitting


def without_labels(choice: Choice, names: Collection[str], labels: Collection[str]) -> Choice:
    """Spells out the stars that fill an array, so that a frame's index does not become a column.

    `labels` are those of `names` that label the rows. A star that fits nothing else takes them.
    """

    def fitting(name: str) -> list[str]:
        every = _expand(name, names)
        columns = [other for other in every if other not in labels]
        return _expand(name, columns) if columns else every

    def spelled(old: Names) -> Names:
        found = tuple(other for name in _each(old) for other in fitting(name))
        return old if found == _each(old) else found

    return tuple((new, old if new is None else spelled(old)) for new, old in choice)


def needed(names: Collection[str], choice: Choice | None) -> list[str]:
    """The top-level fields that a choice takes from. The others need not even be readable."""
    if choice is None:
        return list(names)
    used = set()
    for name in (n for given in old_names(choice) for n in _expand(given, names)):
        roots = {name[: cut.start()] for cut in re.finditer(r"[.\[]|\Z", name)}
        if not any(root in names for root in roots):
            raise unknown(name, names)
        used |= roots
    return [name for name in names if name in used]


def _gather(names: Sequence[str], parts: Sequence[Part]) -> Part:
    """Stacks parts of one shape, and lines up the elements of others."""
    for name, part in zip(names, parts, strict=True):
        if part.element != parts[0].element:
            raise TypeError(
                f"fields {names[0]!r} and {name!r} cannot share an array: they are "
                f"{parts[0].element} and {part.element}, and values are never cast"
            )
        if meanings_of(part.element) != meanings_of(parts[0].element):
            first, other = (
                " and ".join(describe_meanings(held.element)) or "bare numbers"
                for held in (parts[0], part)
            )
            raise TypeError(
                f"fields {names[0]!r} and {name!r} cannot share an array: they have {first} and "
                f"{other}; give them the same, or give their bare values"
            )
    if all(part.shape == parts[0].shape for part in parts):
        return Part(parts[0].element, np.stack([part.firsts for part in parts]))
    return Part(parts[0].element, np.concatenate([part.firsts.ravel() for part in parts]))


def _scatter(new: Names, old: Names, part: Part) -> list[tuple[str, Part]]:
    firsts = part.firsts.ravel()
    names = [new.replace("*", str(i)) for i in range(firsts.size)] if isinstance(new, str) else new
    if len(names) != firsts.size:
        raise ValueError(
            f"fields= gives {len(names)} names to {old!r}, which has {firsts.size} in each record"
        )
    return [(n, Part(part.element, np.array(i))) for n, i in zip(names, firsts, strict=True)]


@dataclass(frozen=True)
class Selection:
    record: RecordType | None
    sources: list[int]
    """For each leaf of `record`, the old leaf that it is."""
    lists: dict[str, str]
    """The old name of each list, by its new one."""


def _selection_bytes(made: Selection, record: RecordType | None, *names: object) -> int:
    return sum(held.footprint for held in (record, made.record) if held) + 8 * len(str(names))


@cached(_selection_bytes)
def select(record: RecordType | None, lists: tuple[str, ...], choice: Choice) -> Selection:
    known = dict.fromkeys((*(record.names if record else ()), *lists))
    parts: list[tuple[str, Part]] = []
    kept_lists: list[tuple[str, str]] = []
    for new, old in choice:
        try:
            names = [name for given in _each(old) for name in _expand(given, known)]
        except UnknownFieldError:
            _refuse_grid_of_structs(record, _each(old)[0])
            raise
        if new is None:
            kept_lists += [(name, name) for name in names if name in lists]
            parts += [(name, find(record, name, lists)) for name in names if name not in lists]
        elif isinstance(new, str) and isinstance(old, str) and old in lists:
            kept_lists.append((new, old))
        else:
            if varying := [name for name in names if name in lists]:
                raise TypeError(f"field {varying[0]!r} is a list, and cannot join an array")
            found = [find(record, name, lists) for name in names]
            part = found[0] if names == [old] else _gather(names, found)
            whole = isinstance(new, str) and "*" not in new
            parts += [(str(new), part)] if whole else _scatter(new, old, part)

    seen = set()
    for name, _ in (*parts, *kept_lists):
        if name in seen:
            raise ValueError(f"fields= gives the name {name!r} twice")
        seen.add(name)
    made = dense_type(tuple((n, part.element, part.shape) for n, part in parts)) if parts else None
    return Selection(made, [leaf for _, part in parts for leaf in part.leaves], dict(kept_lists))
