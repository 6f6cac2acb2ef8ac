"""Reordering, compaction, and conversion in place, for every layout on the CPU or a GPU."""

from typing import Any, TypeVar

import numpy as np

from . import _core
from ._arguments import kind_of, layout_text, whole_number
from ._array import AnyArray, lend_rows
from ._arrow_sharing import leave_arrow
from ._borrow import borrow
from ._columns import check_aligned
from ._core import Job, Kind, make_records, repeated
from ._describe import describe, describe_output
from ._fields import as_value
from ._record_type import RecordType, is_bfloat16, plain_type
from ._records import Records
from ._table import Table, check_match, in_one_view, new_copy, table_of_rows
from ._work import Work

_Out = TypeVar("_Out")


def without_lists(table: Table) -> RecordType:
    if table.record is None or table.lists:
        raise ValueError(
            f"the list {next(iter(table.lists))!r} cannot move with its records; leave it out "
            "with convert(records, fields=[...])"
        )
    return table.record


def _readable(data: Any, work: Work) -> tuple[Table, RecordType]:
    table = describe(data, None, work)
    record = without_lists(table)
    return in_one_view(table, work), record


def numbers_of(given: Any, label: str, records: Table, work: Work) -> _core.View:
    """One for each record, to read: an array on either device, or the name of a field."""
    if isinstance(given, str):
        table = in_one_view(records.selected(as_value(given)), work)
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
    numbers = table.views[0].read_only()
    if label == "indices" and item.kind == "b":
        raise ValueError("indices must be integers, not bools; copy_if() takes a mask")
    # A field cannot be meant as indices, so any value of it but 0 marks a record.
    may_be_indices = label == "mask" and item.kind in "iu" and not isinstance(given, str)
    work.is_repeatable &= not may_be_indices
    if may_be_indices and not _core.all_zero_or_one(numbers, work.start()):
        raise ValueError(
            "mask has integers other than 0 and 1; gather() takes indices, and `mask != 0` marks "
            "all that are not zero"
        )
    return numbers


def scatter(data: Any, indices: Any, out: _Out, *, stream: Any = None, threads: int = 0) -> _Out:
    """`out[indices[i]] = data[i]`, and returns `out`. No index may be out of range or come twice.

    The data may be on another device than `out`.

    >>> interlane.scatter(np.array([7, 8]), [2, 0], np.zeros(3, int))
    array([8, 0, 7])
    """
    indices = _core.integers_of(indices)
    call = "scatter", (data,), out, indices, None, None
    if _core.repeat(call, stream, threads):
        return out
    with Work(stream, threads) as work:
        source, record = _readable(data, work)
        target = describe_output(out, work)
        check_match(source, target, work)
        if source.gpu != target.gpu:
            source.views = [new_copy(source, record.arranged("aos"), target.gpu, work).view]
            source.gpu = target.gpu
        check_aligned(source.index, indices, "indices")
        chosen = numbers_of(indices, "indices", source, work)
        _core.run(Job(Kind.scatter), source.views, target.views[0], chosen, work, call)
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
    call = "sort_by_key", (), records, keys, None, None
    if _core.repeat(call, stream, threads):
        return
    with Work(stream, threads) as work:
        table = describe_output(records, work, "records")
        numbers = numbers_of(keys, "keys", table, work)
        _core.run(Job(Kind.sort_by_key), (), table.views[0], numbers, work, call)


def bin_by_key(
    keys: Any, records: Any, bins: int, *, stream: Any = None, threads: int = 0
) -> AnyArray:
    """As `sort_by_key`, for integer keys below `bins`. Returns `bins + 1` offsets.

    Bin `b` is the records from `offsets[b]` up to `offsets[b + 1]`. The offsets are int64, on the
    device of the records.

    >>> interlane.bin_by_key("cell", interlane.convert({"cell": [2, 0, 2]}), bins=3)
    array([0, 1, 1, 3])
    """
    call = "bin_by_key", (), records, keys, None, None, bins
    if (offsets := _core.repeat(call, stream, threads)) is None:
        count = whole_number("bins", bins, most=2**32) + 1
        offset = plain_type(np.dtype(np.int64), ())
        with Work(stream, threads) as work:
            table = describe_output(records, work, "records")
            numbers = numbers_of(keys, "keys", table, work)
            job = Job(Kind.bin_by_key, [(offset, offset.arranged("aos"))], table.gpu, count)
            offsets = _core.run(job, (), table.views[0], numbers, work, call)
    return lend_rows(offsets)


def _chosen(
    data: Any, mask: Any, kind: Kind, layout: str | None, stream: Any, threads: int
) -> Records:
    call = kind, (data,), None, mask, layout, None
    if (stored := _core.repeat(call, stream, threads)) is not None:
        return repeated(stored, data)
    with Work(stream, threads) as work:
        source, record = _readable(data, work)
        arranged = record.arranged(record.layout_like(source.layout) if layout is None else layout)
        marks = numbers_of(mask, "mask", source, work)
        job = Job(kind, [(record, arranged)], source.gpu)
        stored = _core.run(job, source.views, None, marks, work, call)
    return make_records(0, source.gpu, stored, source)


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
    return _chosen(data, mask, Kind.copy_if, layout, stream, threads)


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
    before = len(records)
    kept = _chosen(records, mask, Kind.remove_copy_if, None, stream, threads)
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
    wanted = records._fixed.record.arranged(rule)
    leave_arrow(records)
    with Work(stream, threads) as work:
        work.use_gpu(records._gpu)
        _core.change_layout(records, wanted, work)
