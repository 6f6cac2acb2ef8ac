"""From any records to any layout."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar, overload

import numpy as np

from . import _core
from ._arguments import CPU, device_name, kind_of, layout_text, listed, whole_number
from ._describe import describe, describe_output
from ._fields import Fields, parse_choice
from ._kinds import Kind, recognize
from ._lists import cast_lists, concat_lists
from ._record_type import given_type
from ._records import Records, make_records, own, repeated
from ._table import Table, check_match, new_copy, new_zeros, selected_pair, transfer
from ._work import Work

_Out = TypeVar("_Out")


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


def _check_parts(parts: list[Table], work: Work) -> None:
    def names_of(part: Table) -> set[str]:
        return {*(part.record.names if part.record else ()), *(f"{n} (list)" for n in part.lists)}

    first = parts[0]
    names, words = names_of(first), first.vocabularies or {}
    for number, part in enumerate(parts[1:], 1):
        is_alike = part.record is first.record and part.lists.keys() == first.lists.keys()
        if not is_alike and (others := sorted(names ^ names_of(part))):
            raise ValueError(
                f"parts 0 and {number} differ in the fields {listed(others)}; choose those that "
                "all have with fields="
            )
        if first.record is not None:
            check_match(part, first, work)
        own_words = part.vocabularies or {}
        for name in words.keys() | own_words.keys():
            if not np.array_equal(words.get(name, ()), own_words.get(name, ())):
                raise ValueError(
                    f"the codes of {name!r} stand for other values in part {number} than in part "
                    "0; join the tables first, and then take their codes"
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
        _check_parts(tables, work)
        first, gpu = tables[0], work.target(device, tables[0].gpu)
        made = make_records(sum(table.count for table in tables), gpu, None, first)
        if first.record is not None:
            arranged = first.record.arranged(rule or first.record.layout_like(first.layout))
            joined = replace(first, views=[view for table in tables for view in table.views])
            made._stored = new_copy(joined, arranged, gpu, work, call)
        for table in tables:
            cast_lists(table, chosen, work)
        for name in first.lists:
            made._lists[name] = concat_lists(name, [t.lists[name] for t in tables], gpu, work)
    return made[made.keys()[0]] if recognize(given[0]) is Kind.RAGGED else made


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
