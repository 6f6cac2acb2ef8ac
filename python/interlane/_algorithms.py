"""Reordering, compaction, and conversion in place, for every layout on the CPU or a GPU."""

from typing import Any, TypeVar, overload

import numpy as np

from . import _core
from ._arguments import device_name, kind_of, layout_text, whole_number
from ._array import AnyArray, lend
from ._borrow import borrow, of_items
from ._columns import check_aligned
from ._describe import describe, describe_output
from ._fields import Fields, as_value, parse_choice
from ._record_type import PLAIN_FIELD, RecordType, is_bfloat16, plain_type
from ._records import Records, make_records
from ._table import (
    Table,
    check_match,
    in_few_runs,
    in_one_view,
    selected_pair,
    table_of_block,
    table_of_rows,
    transfer,
)
from ._work import Work

_Out = TypeVar("_Out")


def _without_lists(table: Table) -> RecordType:
    if table.record is None or table.lists:
        raise ValueError(
            f"the list {next(iter(table.lists))!r} cannot move with its records; leave it out "
            "with convert(records, fields=[...])"
        )
    return table.record


def _readable(data: Any, work: Work) -> tuple[Table, RecordType]:
    table = describe(data, None, work)
    record = _without_lists(table)
    return in_one_view(table, work), record


def _numbers(given: Any, label: str, records: Table, work: Work) -> _core.View:
    """One for each record, to read: an array on either device, or the name of a field."""
    if isinstance(given, str):
        table = records.selected(as_value(given))
    else:
        if isinstance(given, list | tuple | range) and not given:
            given = np.empty(0, np.int64)
        memory = borrow(given, work, label)
        if label != "indices":
            check_aligned(records.index, given, label)
        if not memory.shape:
            raise ValueError(f"{label} must be an array, not one value")
        table = table_of_rows(memory)
    assert table.record is not None
    item = table.record.dtype[0]
    is_plain = table.record.plain or isinstance(given, str)
    if not is_plain or not (item.kind in "biuf" or is_bfloat16(item)):
        shown = item if is_plain else table.record.dtype
        raise ValueError(f"{label} must be plain numbers on one axis, not {shown}")
    if table.gpu != records.gpu:
        work.waits = True  # A GPU reads pinned host memory after the call that queues the work.
    numbers = table.views[0].read_only()
    if label == "indices" and item.kind == "b":
        raise ValueError("indices must be integers, not bools; copy_if() takes a mask")
    # A field cannot be meant as indices, so any value of it but 0 marks a record.
    may_be_indices = label == "mask" and item.kind in "iu" and not isinstance(given, str)
    if may_be_indices and not _core.all_zero_or_one(numbers, work.start()):
        raise ValueError(
            "mask has integers other than 0 and 1; gather() takes indices, and `mask != 0` marks "
            "all that are not zero"
        )
    return numbers


def _check_pair(source: Table, target: Table) -> None:
    if source.gpu != target.gpu:
        raise ValueError(
            f"the data is on {device_name(source.gpu)}, but out is on {device_name(target.gpu)}; "
            "convert() moves records between devices"
        )
    check_match(source, target)


def _gather_into(source: Table, rows: _core.View, target: Table, is_new: bool, work: Work) -> None:
    """Only the chosen rows cross the bus, after their values have changed."""
    if source.gpu == target.gpu:
        if source.record is not target.record:
            check_match(source, target)
        return _core.gather(source.views[0], rows, target.views[0], is_new, work.start())
    assert source.record is not None
    arranged = source.record.arranged(source.record.layout_like("columns"))
    block = work.allocate(arranged, len(rows), source.gpu)
    taken = table_of_block(source.record, arranged, block, len(rows))
    _gather_into(source, rows, taken, True, work)
    return transfer(taken, target, work, is_new)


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

    >>> interlane.gather({"x": np.array([10, 11, 12])}, [2, 2, 0])["x"]
    array([12, 12, 10])
    """
    rule = None if layout is None else layout_text(layout)
    with Work(stream, threads) as work:
        choice = parse_choice(fields, dtype, overflow, missing)
        source = describe(data, choice, work, copies=isinstance(indices, str), selects=False)
        # Batches are joined as they are stored, since only the values that are taken must fit.
        source = in_one_view(source, work)
        if source.scattered:  # Of channel-first frames, say, only the wanted ones are copied.
            rows = gather(np.arange(source.count), indices, stream=stream)[PLAIN_FIELD].tolist()
            source, indices = in_few_runs(source, work, rows), np.arange(len(rows))
        target = None if out is None else describe_output(out, work, layout=rule)
        holder = source
        if choice is not None and isinstance(indices, str):  # The choice may leave that field out.
            holder, indices = describe(data, as_value(indices), work), PLAIN_FIELD
            holder = in_one_view(holder, work)
        chosen = _numbers(indices, "indices", holder, work)
        if target is not None:
            if device is not None and work.target(device, target.gpu) != target.gpu:
                raise ValueError(f"out is on {device_name(target.gpu)}, but device is {device}")
            if choice is not None:
                source, target = selected_pair(source, target)
            _without_lists(source)
            _gather_into(source, chosen, target, False, work)
            return out
        if choice is not None:
            source = source.selected(source.choice)
        record, gpu = (
            _without_lists(source),
            source.gpu if device is None else work.target(device, source.gpu),
        )
        arranged = record.arranged(rule or record.layout_like(source.layout))
        stored = record, arranged, work.allocate(arranged, len(chosen), gpu), len(chosen)
        _gather_into(source, chosen, table_of_block(*stored), True, work)
        return make_records(len(chosen), gpu, stored, source)


def scatter(data: Any, indices: Any, out: _Out, *, stream: Any = None, threads: int = 0) -> _Out:
    """`out[indices[i]] = data[i]`, and returns `out`. No index may be out of range or come twice.

    >>> interlane.scatter(np.array([7, 8]), [2, 0], np.zeros(3, int))
    array([8, 0, 7])
    """
    with Work(stream, threads) as work:
        source, _ = _readable(data, work)
        target = describe_output(out, work)
        _check_pair(source, target)
        check_aligned(source.index, indices, "indices")
        chosen = _numbers(indices, "indices", source, work)
        _core.scatter(source.views[0], chosen, target.views[0], work.start())
    return out


def sort_by_key(keys: Any, records: Any, *, stream: Any = None, threads: int = 0) -> None:
    """Sorts records where they are by ascending key, keeping equal ones in order. NaNs come last.

    Args:
        keys: The name of a field, or an array of numbers, which is left as it is.
        records: Records, or an array or a dict of arrays.

    >>> records = interlane.convert({"cell": [2, 1, 2], "x": [0.1, 0.2, 0.3]})
    >>> interlane.sort_by_key("cell", records)
    >>> records["x"]
    array([0.2, 0.1, 0.3])
    """
    with Work(stream, threads) as work:
        table = describe_output(records, work, "records")
        _core.sort_by_key(_numbers(keys, "keys", table, work), table.views[0], work.start())


def bin_by_key(
    keys: Any, records: Any, bins: int, *, stream: Any = None, threads: int = 0
) -> AnyArray:
    """As `sort_by_key`, for integer keys below `bins`. Returns `bins + 1` offsets.

    Bin `b` is the records from `offsets[b]` up to `offsets[b + 1]`. The offsets are int64, on the
    device of the records.

    >>> interlane.bin_by_key("cell", interlane.convert({"cell": [2, 0, 2]}), bins=3)
    array([0, 1, 1, 3])
    """
    count = whole_number("bins", bins, most=2**32) + 1
    offset = plain_type(np.dtype(np.int64), ())
    with Work(stream, threads) as work:
        table = describe_output(records, work, "records")
        numbers = _numbers(keys, "keys", table, work)
        block = work.allocate(offset.arranged("aos"), count, table.gpu)
        offsets = table_of_block(offset, offset.arranged("aos"), block, count)
        _core.bin_by_key(numbers, table.views[0], offsets.views[0], work.start())
    return lend(of_items(block, np.dtype(np.int64)))


def _chosen(data: Any, mask: Any, marked: bool, layout: str | None, work: Work) -> Records:
    source, record = _readable(data, work)
    arranged = record.arranged(record.layout_like(source.layout) if layout is None else layout)
    marks = _numbers(mask, "mask", source, work)
    count, block = _core.copy_chosen(source.views[0], marks, marked, arranged, work.start())
    work.own_block(block)
    return make_records(count, source.gpu, (record, arranged, block, count), source)


def copy_if(
    data: Any, mask: Any, layout: str | None = None, *, stream: Any = None, threads: int = 0
) -> Records:
    """The records that `mask` marks, in their order.

    The mask is bools, or zeros and ones, or the name of a field of integers, which marks where it
    is not zero.

    >>> x = np.array([0.5, 1.5, 0.25])
    >>> interlane.copy_if({"x": x}, x < 1)["x"]
    array([0.5 , 0.25])
    """
    with Work(stream, threads) as work:
        return _chosen(data, mask, True, layout, work)


def _require_records(records: object, function: str) -> None:
    if not isinstance(records, Records):
        raise TypeError(f"{function}() changes Records, not {kind_of(records)}")


def erase_if(records: Records, mask: Any, *, stream: Any = None, threads: int = 0) -> int:
    """Drops the records that `mask` marks, and returns how many they were.

    The others move to new memory, so fields that were taken before keep the old values.

    >>> records = interlane.convert({"mass": [1.0, 0.0, 2.0]})
    >>> interlane.erase_if(records, records["mass"] == 0), len(records)
    (1, 2)
    """
    _require_records(records, "erase_if")
    with Work(stream, threads) as work:
        before = len(records)
        kept = _chosen(records, mask, False, None, work)
    records._stored = kept._stored
    return before - len(kept)


def convert_in_place(
    records: Records, layout: str, *, stream: Any = None, threads: int = 0
) -> None:
    """Changes the layout within the records' own memory, borrowing 2% of its size or 16 MB.

    It is refused while an array shares that memory, or if the new layout needs more than a megabyte
    more of it, as padded structs may. A failure changes nothing.

    >>> records = interlane.zeros("x:f32 y:f32", 1000, "aos")
    >>> interlane.convert_in_place(records, "aosoa")
    >>> records.layout
    'aosoa:32'
    """
    _require_records(records, "convert_in_place")
    rule = layout_text(layout)
    if records._fixed is None:
        return
    wanted = records._fixed[0].arranged(rule)
    records._leave_arrow()
    with Work(stream, threads) as work:
        work.use_gpu(records._gpu)
        _core.change_layout(records, wanted, work)
