"""From any table to n x F."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import device_name, kind_of
from ._array import AnyArray, lend_rows
from ._borrow import Memory, borrow
from ._changes import defaults_of, flag, number_type, own_bfloat16
from ._describe import describe
from ._fields import Choice, Fields, parse_choice
from ._kinds import Kind, recognize
from ._record_type import PLAIN_FIELD, is_bfloat16, plain_type
from ._table import new_copy, table_of_rows, transfer
from ._work import Work


def _memory_of(out: Any, work: Work) -> Memory:
    if recognize(out) is not Kind.ARRAY:
        raise TypeError(f"out must be an array, not {kind_of(out)}")
    return borrow(out, work, "out", writing=True)


def matrix(
    table: Any,
    dtype: Any = None,
    missing: Any = np.nan,
    out: Any = None,
    *,
    fields: Fields | None = None,
    codes: bool = False,
    overflow: str | None = None,
    device: Any = None,
    stream: Any = None,
    threads: int = 0,
) -> AnyArray:
    """All numbers of a table as one n x F array in C order, cast in one pass.

    It is a numpy.ndarray, or on a GPU an Array. Each field gives a column, or one for each of its
    elements, in the table's order. A frame's index is left out unless `fields` names it. Text,
    times and lists are refused by name.

    Args:
        table: Whatever `convert` takes.
        dtype: Without one, that of `out`, or else float32.
        missing: What a null becomes. With None, or with NaN for integers, a null is a ValueError.
        out: An n x F array with any strides, on either device, to fill and return.
        codes: Each categorical or dictionary column gives its codes, as in `field`.
        fields, overflow, device, stream, threads: As for `convert`.

    >>> interlane.matrix({"n": np.ma.array([1, 2], mask=[0, 1]), "xy": [[0.5, 1], [2, 3]]})
    array([[1. , 0.5, 1. ],
           [nan, 2. , 3. ]], dtype=float32)
    """
    call = "matrix", (table,), out, None, None, device, dtype, missing, fields, codes, overflow
    if (made := _core.repeat(call, stream, threads)) is not None:
        return lend_rows(made) if out is None else out

    chosen = parse_choice(fields) or Choice(())
    with Work(stream, threads) as work:
        # The first array's library decides the stream, so `out` is only peeked at for its type.
        if dtype is None and out is not None:
            with Work(stream) as peek:
                dtype = number_type(
                    _memory_of(out, peek).dtype.newbyteorder("="), "the type of out"
                )
        dtype = number_type("f4" if dtype is None else dtype)
        if dtype.kind in "biu" and isinstance(missing, float | np.floating) and math.isnan(missing):
            missing = None
        defaults = defaults_of(dtype, overflow, missing, PLAIN_FIELD, flag("codes", codes))
        source = describe(table, Choice(chosen.entries, defaults, own_bfloat16(dtype)), work)
        assert source.record is not None
        shape = source.count, *source.record.fields[PLAIN_FIELD][1]
        if out is None:
            gpu = work.target(device, source.gpu)
            rows = plain_type(dtype, shape[1:])
            return lend_rows(
                new_copy(replace(source, record=rows), rows.arranged("aos"), gpu, work, call)
            )
        memory = _memory_of(out, work)
        if memory.shape != shape:
            raise ValueError(f"the matrix has the shape {shape}, but out has {memory.shape}")
        own = memory.dtype.newbyteorder("=")
        if own != dtype and not (is_bfloat16(own) and is_bfloat16(dtype)):
            raise ValueError(f"out is {own}, but dtype is {dtype}; leave dtype out")
        if work.target(device, memory.gpu) != memory.gpu:
            raise ValueError(f"out is on {device_name(memory.gpu)}, but device is {device}")
        transfer(source, table_of_rows(memory, writing=True), work, call)
        return out
