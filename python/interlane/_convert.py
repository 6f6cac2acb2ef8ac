"""From any records to any layout."""

from typing import Any, TypeVar, overload

import numpy as np

from . import _core
from ._arguments import CPU, device_name, layout_text, whole_number
from ._core import repeated
from ._describe import describe, describe_output
from ._fields import Fields, parse_choice
from ._libraries import tensor_types
from ._lists import cast_lists
from ._record_type import given_type
from ._records import Records, own
from ._table import new_zeros, selected_pair, transfer
from ._work import Work

_Out = TypeVar("_Out")


def _are_few_long_rows(data: Any, out: Any) -> bool:
    """Of a transposition. Its columns make better records, since each leaf has a cost."""
    if type(data) is not type(out) or not (type(data) is np.ndarray or type(data) in tensor_types):
        return False
    if data.ndim != 2 or data.shape != out.shape or data.dtype != out.dtype:
        return False
    steps = [held.stride() if hasattr(held, "stride") else held.strides for held in (data, out)]
    return data.shape[1] >= max(1024, 4 * data.shape[0]) and any(s[0] < s[1] for s in steps)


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
    call = "convert", (data,), out, None, layout, device, fields, dtype, overflow, missing
    if (made := _core.repeat(call, stream, threads)) is not None:
        return repeated(made, data) if out is None else out

    if layout is fields is dtype is overflow is missing is None and _are_few_long_rows(data, out):
        convert(data.T, device=device, out=out.T, stream=stream, threads=threads)
        return out

    rule = None if layout is None else layout_text(layout)
    with Work(stream, threads) as work:
        chosen = parse_choice(fields, dtype, overflow, missing)
        source = describe(data, chosen, work, selects=out is None)
        if out is None:
            cast_lists(source, chosen, work)
            kept = source.layout if isinstance(data, Records) else None
            return own(source, rule or kept, work.target(device, source.gpu), work, call)
        target = describe_output(out, work, layout=rule)
        if work.target(device, target.gpu) != target.gpu:
            raise ValueError(f"out is on {device_name(target.gpu)}, but device is {device}")
        if chosen is not None:
            source, target = selected_pair(source, target)
        transfer(source, target, work, call)
        return out


def zeros(
    record: Any, count: int, layout: str | None = None, *, device: Any = "cpu", stream: Any = None
) -> Records:
    """Records whose every byte is zero, for a kernel to fill or as `out=`.

    `record` is a dtype or record text. The default layout is as for `convert`.

    >>> interlane.zeros("pos:f32[3] mass:f32", 100, "aosoa").tile_strides["mass"]
    512
    """
    call = "zeros", (), None, None, layout, device, record, count
    if (made := _core.repeat(call, stream, 0)) is None:
        described = given_type(record)
        count = whole_number("count", count)
        with Work(stream) as work:
            made = new_zeros(described, layout, count, work.target(device, CPU), work, call)
    return repeated(made, None)
