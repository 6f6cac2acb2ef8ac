"""The records of several parts, one after another."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import kind_of, layout_text, listed
from ._columns import SCALING
from ._core import make_records, repeated
from ._describe import describe
from ._fields import Fields, parse_choice
from ._kinds import Kind, recognize
from ._lists import cast_lists, concat_lists
from ._sparse import COLUMNS_KEY
from ._table import Table, check_match, new_copy
from ._work import Work


def _names_of(part: Table) -> set[str]:
    return {*(part.record.names if part.record else ()), *(f"{n} (list)" for n in part.lists)}


def _check_part(part: Table, first: Table, number: int, work: Work) -> None:
    pair = f"parts 0 and {number}"
    if part.record is not first.record or part.lists.keys() != first.lists.keys():
        if others := sorted(_names_of(first) ^ _names_of(part)):
            raise ValueError(
                f"{pair} differ in the fields {listed(others)}; choose those that all have with "
                "fields="
            )
        try:
            if first.record is not None:
                check_match(part, first, work)
        except ValueError as fault:
            named = str(fault).replace("the source", f"part {number}")
            raise ValueError(f"{pair}: {named.replace('the destination', 'part 0')}") from None
    if others := [key for key in SCALING if part.metadata.get(key) != first.metadata.get(key)]:
        raise ValueError(
            f"{pair} differ in the metadata {listed(others)}, so their stored coordinates do not "
            "agree; take x, y and z with fields="
        )
    words, own_words = first.vocabularies or {}, part.vocabularies or {}
    for name in words.keys() | own_words.keys():
        if not np.array_equal(words.get(name, ()), own_words.get(name, ())):
            raise ValueError(
                f"the codes of {name!r} stand for other values in part {number} than in part 0; "
                "join the tables first, and then take their codes"
            )


def concat(
    parts: Iterable[Any],
    layout: str | None = None,
    *,
    device: Any = None,
    fields: Fields | None = None,
    dtype: Any = None,
    overflow: str | None = None,
    missing: Any = None,
    stream: Any = None,
    threads: int = 0,
) -> Any:
    """The records of all parts, one after another, as Records; or of Ragged parts, as a Ragged.

    A part is whatever `convert` takes, in any layout and on either device. All have the same
    fields, in any order. The first gives the default layout and device, the name and the metadata.

    >>> interlane.concat([{"x": [1, 2]}, np.array([(3,)], [("x", "i8")])])["x"]
    array([1, 2, 3])
    """
    if type(parts) is not list and recognize(parts) not in (None, Kind.SEQUENCE):
        raise TypeError(f"concat() takes a list of parts, not {kind_of(parts)}")
    given = tuple(parts)
    call = "concat", given, None, None, layout, device, fields, dtype, overflow, missing
    if (stored := _core.repeat(call, stream, threads)) is not None:
        return repeated(stored, given[0])

    if not given:
        raise ValueError("concat() needs at least one part")
    rule = None if layout is None else layout_text(layout)
    with Work(stream, threads) as work:
        chosen = parse_choice(fields, dtype, overflow, missing)
        tables = [describe(part, chosen, work) for part in given]
        for number, table in enumerate(tables[1:], 1):
            _check_part(table, tables[0], number, work)
        first, gpu = tables[0], work.target(device, tables[0].gpu)
        made = make_records(sum(table.count for table in tables), gpu, None, first)
        if first.record is not None:
            arranged = first.record.arranged(rule or first.record.layout_like(first.layout))
            joined = replace(first, views=[view for table in tables for view in table.views])
            made._stored = new_copy(joined, arranged, gpu, work, call)
        widths = [table.metadata.get(COLUMNS_KEY, "") for table in tables]
        if declared := [int(width) for width in widths if width.isdecimal()]:
            made.metadata[COLUMNS_KEY] = str(max(declared))
        start = 0
        for table in tables:
            cast_lists(table, chosen, work, start)
            start += table.count
        for name in first.lists:
            made._lists[name] = concat_lists(name, [t.lists[name] for t in tables], gpu, work)
    return made[made.keys()[0]] if recognize(given[0]) is Kind.RAGGED else made
