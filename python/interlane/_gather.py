"""Some rows of any records, in one pass that reads no others."""

from dataclasses import replace
from typing import Any, TypeVar, overload

import numpy as np

from . import _core
from ._algorithms import numbers_of, without_lists
from ._arguments import CPU, device_name, layout_text
from ._array import lend_rows
from ._core import Job, Kind, make_records, repeated
from ._describe import describe, describe_output
from ._errors import RangeError
from ._fields import Choice, Fields, as_value, parse_choice
from ._lists import cast_lists, copy_list, gather_list
from ._ragged import LIST_FIELD, Ragged, borrow_list, lend_list, trusted
from ._record_type import PLAIN_FIELD, plain_type
from ._records import Records
from ._table import List, Table, check_match, in_few_runs, selected_pair, table_of_numpy
from ._work import Work

_Out = TypeVar("_Out")


def _checked_on_host(indices: _core.View, count: int, work: Work) -> list[int]:
    record = plain_type(np.dtype(np.int64), ())
    rows = table_of_numpy(np.arange(count, dtype=np.int64), record, work)
    job = Job(Kind.gather, [(record, record.arranged("aos"))], CPU)
    taken: list[int] = lend_rows(_core.run(job, rows.views, None, indices, work, None)).tolist()
    return taken


def _gather_lists(
    source: Table, indices: _core.View, choice: Choice | None, gpu: int, work: Work
) -> dict[str, List]:
    lists = {name: gather_list(name, held, indices, work) for name, held in source.lists.items()}
    try:
        cast_lists(replace(source, lists=lists), choice, work)
    except RangeError as fault:
        raise fault._at(_checked_on_host(indices, source.count, work)[fault.record]) from None
    return {n: x if x.values.gpu == gpu else copy_list(n, x, gpu, work) for n, x in lists.items()}


def _gather_ragged(data: Ragged, indices: Any, stream: Any, threads: int) -> Ragged:
    call = "gather lists", (data.offsets, data.values), None, indices, None, None
    if (made := _core.repeat(call, stream, threads)) is not None:
        return trusted(lend_rows(made[0]), lend_rows(made[1]), data._short_offsets)
    with Work(stream, threads) as work:
        held = borrow_list(LIST_FIELD, data, work)
        table = Table(len(data), held.values.gpu, None, [], lists={LIST_FIELD: held})
        chosen = numbers_of(indices, "indices", table, work)
        taken: Ragged = lend_list(gather_list(LIST_FIELD, held, chosen, work, call))
        return taken


@overload
def gather(
    data: Ragged,
    indices: Any,
    layout: str | None = None,
    *,
    device: Any = None,
    fields: Fields | None = None,
    dtype: Any = None,
    overflow: str | None = None,
    missing: Any = None,
    out: None = None,
    stream: Any = None,
    threads: int = 0,
) -> Ragged: ...


@overload
def gather(
    data: Any,
    indices: Any,
    layout: str | None = None,
    *,
    device: Any = None,
    fields: Fields | None = None,
    dtype: Any = None,
    overflow: str | None = None,
    missing: Any = None,
    out: None = None,
    stream: Any = None,
    threads: int = 0,
) -> Records: ...


@overload
def gather(
    data: Any,
    indices: Any,
    layout: str | None = None,
    *,
    device: Any = None,
    fields: Fields | None = None,
    dtype: Any = None,
    overflow: str | None = None,
    missing: Any = None,
    out: _Out,
    stream: Any = None,
    threads: int = 0,
) -> _Out: ...


def gather(
    data: Any,
    indices: Any,
    layout: str | None = None,
    *,
    device: Any = None,
    fields: Fields | None = None,
    dtype: Any = None,
    overflow: str | None = None,
    missing: Any = None,
    out: Any = None,
    stream: Any = None,
    threads: int = 0,
) -> Any:
    """`result[i] = data[indices[i]]`. An index out of range, or below 0, is a ValueError.

    The other arguments are as for `convert`. Only the values that are taken must fit their type.
    Lists go with their records, and a Ragged gives a Ragged.

    >>> interlane.gather({"x": np.array([10, 11, 12])}, [2, 2, 0])["x"]
    array([12, 12, 10])
    """
    indices = _core.integers_of(indices)
    call = "gather", (data,), out, indices, layout, device, fields, dtype, overflow, missing
    if (stored := _core.repeat(call, stream, threads)) is not None:
        return repeated(stored, data) if out is None else out
    if isinstance(data, Ragged) and out is layout is device is fields is dtype is overflow is None:
        return _gather_ragged(data, indices, stream, threads)

    rule = None if layout is None else layout_text(layout)
    with Work(stream, threads) as work:
        choice = parse_choice(fields, dtype, overflow, missing)
        by_name = isinstance(indices, str)
        source = describe(data, choice, work, copies=by_name, selects=False)
        target = None if out is None else describe_output(out, work, layout=rule)
        holder = source
        if by_name and choice is not None:  # The choice may leave that field out.
            holder, indices = describe(data, as_value(indices), work), PLAIN_FIELD
        chosen = numbers_of(indices, "indices", holder, work)
        count, of_lists = source.count, chosen
        if source.scattered:  # Of channel-first frames, say, only the wanted ones are copied.
            source = in_few_runs(source, work, _checked_on_host(chosen, source.count, work))
            chosen = numbers_of(np.arange(source.count), "indices", source, work)

        if target is not None:
            if device is not None and work.target(device, target.gpu) != target.gpu:
                raise ValueError(f"out is on {device_name(target.gpu)}, but device is {device}")
            if choice is not None:
                source, target = selected_pair(source, target)
            without_lists(source)
            check_match(source, target, work)
            _core.run(Job(Kind.gather), source.views, target.views[0], chosen, work, call)
            return out

        source, gpu = source.selected(source.choice), work.target(device, source.gpu)
        made = make_records(len(chosen), gpu, None, source)
        if (record := source.record) is not None:
            arranged = record.arranged(rule or record.layout_like(source.layout))
            job = Job(Kind.gather, [(record, arranged)], gpu)
            made._stored = _core.run(job, source.views, None, chosen, work, call)
        if source.lists:
            made._lists = _gather_lists(replace(source, count=count), of_lists, choice, gpu, work)
    return made[made.keys()[0]] if isinstance(data, Ragged) else made
