"""A file or records in memory, some at a time."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from . import _core
from ._arguments import CPU, layout_text, whole_number
from ._describe import describe
from ._errors import RangeError
from ._fields import Choice, Fields, parse_choice
from ._files import warn_of
from ._lists import cast_lists, item_types, view_of_table
from ._loading import Source, range_of_rows
from ._records import Records, adopt
from ._table import Table
from ._work import Work


def _each(
    reader: _core.Batches, make: Callable[["_core._OwnedTable"], Records], first: int = 0
) -> Iterator[Records]:
    """The reader counts its records from `first`."""
    while True:
        try:
            table = reader.next()
        except RangeError as fault:
            raise (fault._at(first + fault.record) if first else fault) from None
        if table is None:
            return
        # A batch that the caller has dropped must not stay here while the next is read.
        made, table = [make(table)], None
        yield made.pop()


def _with_cast_lists(batches: Iterator[Records], choice: Choice, first: int) -> Iterator[Records]:
    for batch in batches:
        with Work() as work:
            table = batch._table(work)
            cast_lists(table, choice, work, first)
        batch._lists, first = table.lists, first + len(batch)
        yield batch


def _of_file(source: Source, count: int, rule: str | None, work: Work) -> Iterator[Records]:
    name, _, schema, _, metadata, notes = source.file.outline()
    warn_of(notes)
    record = source.record_type(schema.native(), metadata) if schema else None
    gpu, items_of = work.gpu, source.item_types
    return _each(
        source.file.batches(count, rule, work),
        lambda table: adopt(table, record, gpu, name, metadata, items_of(table[2])),
    )


def _of_table(
    source: Table, count: int, rule: str | None, rows: slice | None, gpu: int, work: Work
) -> Iterator[Records]:
    record, name, metadata = source.record, source.name, dict(source.metadata)
    vocabularies = dict(source.vocabularies or {})
    items = item_types(source)

    def make(table: "_core._OwnedTable") -> Records:
        made = adopt(table, record, gpu, name, metadata, items)
        made.vocabularies |= vocabularies
        return made

    view = view_of_table(source, work)
    first, length = (0, source.count) if rows is None else range_of_rows(rows, source.count)
    if rows is not None:
        view.keep_rows(first, length)
    rule = rule or (record.layout_like(source.layout) if record else None)
    each = _each(_core.batches_of(view, count, rule, gpu, work.start()), make, first)
    return _with_cast_lists(each, source.choice, first) if source.choice and items else each


def batches(
    source: Any,
    count: int,
    layout: str | None = None,
    *,
    device: Any = None,
    fields: Fields | None = None,
    dtype: Any = None,
    overflow: str | None = None,
    missing: Any = None,
    rows: slice | None = None,
    table: str | None = None,
    record: Any = None,
    format: str | None = None,
    stream: Any = None,
    threads: int = 0,
) -> Iterator[Records]:
    """One pass over a file or over data, `count` records at a time. The last batch may have fewer.

    Each batch owns its memory, is in place when it is given, and stays valid while it is held.
    Batches for a GPU are uploaded ahead, up to 256 MiB or one batch, while the last is used.

    Args:
        source: A path, as for `load`; or whatever `convert` takes, which must not change meanwhile.
        layout: Without one, as for `load` or for `gather`.
        rows: Only these records, such as one worker's share.
        table, record, format: For a file, as for `load`.
        missing, stream: For data, as for `convert`.
        device, fields, dtype, overflow, threads: As for `convert`.

    >>> [batch["x"].tolist() for batch in interlane.batches({"x": np.arange(5)}, 2)]
    [[0, 1], [2, 3], [4]]
    """
    count = whole_number("count", count, least=1)
    rule = None if layout is None else layout_text(layout)
    chosen = parse_choice(fields, dtype, overflow, missing)
    with Work(stream, threads) as work:
        if isinstance(source, str | bytes | os.PathLike):
            work.target(device, CPU)
            opened = Source(source, format, work, record)
            opened.choose(table, chosen, rows)
            return _of_file(opened, count, rule, work)
        if not (table is record is format is None):
            raise TypeError("table, record and format are for a file, and this is data in memory")
        described = describe(source, chosen, work)
        described.choice = chosen
        return _of_table(described, count, rule, rows, work.target(device, described.gpu), work)
