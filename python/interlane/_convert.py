"""From any records to any layout."""

from typing import Any, TypeVar, overload

import numpy as np

from . import _core
from ._arguments import CPU, device_name, layout_text, whole_number
from ._cache import Cache, cached
from ._describe import describe, describe_output
from ._fields import Fields, parse_choice
from ._ragged import cast_lists
from ._record_type import Dtype, RecordType, given_type, is_leaf, structured_type
from ._records import Records, make_records, own
from ._table import selected_pair, transfer
from ._work import Work

_Out = TypeVar("_Out")


_Shortcut = tuple[RecordType, _core.Arrangement, _core.Shortcut]
_latest: Cache[str | None, tuple[Dtype, object, _Shortcut]] = Cache()
"""By layout: the last dtype without nested structs, the names that it had, and its shortcut."""


@cached(lambda made, record, _: record.footprint + made[2].size_bytes)
def _shortcut(record: RecordType, layout: str | None) -> _Shortcut:
    arranged = record.arranged(layout)
    return record, arranged, _core.Shortcut(record.declared, arranged)


@overload
def convert(
    data: Any,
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
def convert(
    data: Any,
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


def convert(
    data: Any,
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
    """Copies records into a layout, on the CPU or a GPU, in one pass.

    Values keep their bits, unless `dtype` or a `field` in `fields` says what to change.

    Args:
        data: A structured array, an n x F array, a dict of arrays, a data frame, an Arrow table or
            batch, or Records. An array is NumPy's, or has DLPack or `__cuda_array_interface__`.
        layout: "aos", "soa", "columns", "aosoa", "aosoa:K" or "groups:x,y/z". Without one, Records
            keep theirs, and anything else becomes "soa", or "columns" past 65,536 leaves.
        device: "cpu", "cuda" or "cuda:N". Without one, the records stay where they are.
        fields: A list of the fields to keep, or a dict from new names to old ones. Several old
            names become one array, several new names split one, and `*` stands for many. Or the
            same as text, such as "id, xyz=(x,y,z)". A `field` in place of old names changes values.
        dtype: A float type for all floats, or an integer type for all integers, that have no type
            of their own in `fields`. It is spelled as in NumPy, or is "bfloat16".
        overflow: "clamp" gives the nearest integer for a value that does not fit. Without it that
            is a RangeError, and `out` stays as it was.
        missing: What a null or a masked value becomes. Without it that is a ValueError.
        out: Records, an array or a dict of arrays to fill and return. Its fields are matched by
            name, and it may lack some.
        stream: The CUDA stream to work on. Without one, the current stream of the arrays' library.
        threads: The most CPU threads to use. With 0 the size decides.

    >>> splats = np.zeros(9, [(name, "f4") for name in ("x", "y", "z", "f_rest_0", "f_rest_1")])
    >>> wanted = {"xyz": ("x", "y", "z"), "rest": "f_rest_*"}
    >>> columns = interlane.convert(splats, "columns", fields=wanted)
    >>> columns["xyz"].shape, columns["rest"].shape
    ((9, 3), (9, 2))
    >>> back = {old: new for new, old in wanted.items()}
    >>> interlane.convert(columns, fields=back, out=splats) is splats
    True
    """
    # For few records the checks below would take longer than the work.
    if (
        type(data) is np.ndarray
        and (type(layout) is str or layout is None)
        and device is fields is out is stream is dtype is overflow is missing is None
        and type(threads) is int
        and 0 <= threads <= 4096
    ):
        given, last, known = data.dtype, _latest.get(layout), None
        if last and last[0] is given and last[1] is given.names:
            known = last[2]
        elif not is_leaf(given):
            known = _shortcut(structured_type(given), layout)
            if not known[0].is_nested:
                _latest[layout] = given, given.names, known
        if known and (block := known[2].run(data, threads)):
            return make_records(len(data), CPU, (known[0], known[1], block, len(data)))

    rule = None if layout is None else layout_text(layout)
    with Work(stream, threads) as work:
        chosen = parse_choice(fields, dtype, overflow, missing)
        source = describe(data, chosen, work, selects=out is None)
        if out is None:
            cast_lists(source, chosen, work)
            kept = source.layout if isinstance(data, Records) else None
            return own(source, rule or kept, work.target(device, source.gpu), work)
        target = describe_output(out, work, layout=rule)
        if work.target(device, target.gpu) != target.gpu:
            raise ValueError(f"out is on {device_name(target.gpu)}, but device is {device}")
        if chosen is not None:
            source, target = selected_pair(source, target)
        transfer(source, target, work)
        return out


def zeros(
    record: Any, count: int, layout: str | None = None, *, device: Any = "cpu", stream: Any = None
) -> Records:
    """Records whose every byte is zero, for a kernel to fill or as `out=`.

    `record` is a dtype or record text. The default layout is as for `convert`.

    >>> interlane.zeros("pos:f32[3] mass:f32", 100, "aosoa").tile_strides["mass"]
    512
    """
    described = given_type(record)
    arranged = described.arranged(layout)
    count = whole_number("count", count)
    with Work(stream) as work:
        gpu = work.target(device, CPU)
        block = work.allocate(arranged, count, gpu, zero=True)
    return make_records(count, gpu, (described, arranged, block, count))
