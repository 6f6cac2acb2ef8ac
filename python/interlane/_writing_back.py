"""Describes data under the selection that `save` applies, which may be its argument's inverse."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._columns import is_frame
from ._describe import describe
from ._fields import Choice, choice_of, selection_of
from ._kinds import Kind, is_instance, is_named_tuple, is_point_record, recognize
from ._record_type import RecordType
from ._records import Records
from ._table import Table
from ._work import Work

SELECTION = "interlane.selection"
"""The metadata in which loading notes what it changed."""


def _names_in(data: Any) -> list[str] | None:
    """Without fetching a column. None where `describe` takes every field in any case."""
    kind = None if isinstance(data, Records) else recognize(data)
    keys: Any = None
    if isinstance(data, np.ndarray):
        keys = data.dtype.names
    elif is_named_tuple(data):
        keys = data._fields
    elif kind is Kind.SEQUENCE and len(data) and is_named_tuple(data[0]):
        keys = data[0]._fields
    elif kind is Kind.ARROW:
        keys = getattr(getattr(data, "schema", None), "names", None)
        keys = keys() if callable(keys) else keys
    elif kind is Kind.COLUMNS and is_point_record(data):
        keys = [*data.array.dtype.names, *data.point_format.dimension_names, *"xyz"]
    elif kind is Kind.COLUMNS and is_instance(data, "xarray", "Dataset"):
        keys = data.variables
    elif kind is Kind.COLUMNS:
        keys = [*data.keys(), *(data.index.names if is_frame(data) else ())]
    return None if keys is None else [str(key) for key in keys if key is not None]


def _turned(
    chosen: Choice,
    output: _core.Output,
    names: list[str],
    record: RecordType | None = None,
    name: str = "",
    metadata: Mapping[str, str] | None = None,
) -> Choice:
    """`names` are those of the lists and fields that `record` lacks."""
    given = selection_of(chosen, [*names, *(record.names if record else ())])
    noted = {SELECTION: metadata[SELECTION]} if metadata and SELECTION in metadata else {}
    other = output.other_selection(given, name, record.schema if record else None, names, noted)
    return chosen if other is None else choice_of(other, chosen)


def describe_to_save(
    data: Any, chosen: Choice | None, output: _core.Output, work: Work
) -> tuple[Table, _core.Selection | None]:
    """The selected table, and the selection. Its lists have yet to be cast."""
    if chosen is None:
        return describe(data, None, work), None
    # The names decide which columns are fetched, and then their types may still turn it round.
    if chosen.entries and (names := _names_in(data)):
        chosen = _turned(chosen, output, names)
    table = describe(data, chosen, work, selects=False)
    if table.choice is not None:
        held = [*table.lists], table.record, table.name, table.metadata
        table.choice = chosen = _turned(table.choice, output, *held)
    selection = selection_of(chosen, [*table.lists, *(table.record.names if table.record else ())])
    return table.selected(table.choice), selection
