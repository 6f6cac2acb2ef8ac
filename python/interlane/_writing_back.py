"""Describes data under the selection that `save` applies, which may be its argument's inverse."""

from typing import Any

import numpy as np

from . import _core
from ._cache import cached
from ._columns import is_frame
from ._describe import describe
from ._fields import Choice, choice_of, selection_of
from ._kinds import Kind, is_named_tuple, is_point_record, recognize
from ._libraries import is_instance
from ._record_type import RecordType
from ._records import Records
from ._table import SELECTION, Table
from ._work import Work


def _names_in(data: Any) -> tuple[str, ...] | None:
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
    return None if keys is None else tuple([str(key) for key in keys if key is not None])


def _turned_bytes(made: Choice, chosen: Choice, format: str, *table: Any) -> int:
    names, record, _, noted = table
    return 8 * len(str((made, chosen, names, noted))) + (record.footprint if record else 0)


@cached(_turned_bytes)
def _turned(
    chosen: Choice,
    format: str,
    names: tuple[str, ...],
    record: RecordType | None,
    table: str,
    noted: str | None,
) -> Choice:
    """`names` are the table's lists, and its fields outside `record`. `noted` is its SELECTION."""
    given = selection_of(chosen, (*names, *(record.names if record else ())))
    outline = table, record.schema if record else None, names, {SELECTION: noted} if noted else {}
    other = _core.other_selection_to_save(
        given, _core.file_choices["format"].index(format), *outline
    )
    return chosen if other is None else choice_of(other, chosen)


def describe_to_save(
    data: Any, chosen: Choice | None, format: str, work: Work
) -> tuple[Table, _core.Selection | None]:
    """The selected table, and the selection. Its lists have yet to be cast."""
    if chosen is None:
        return describe(data, None, work), None
    # The names decide which columns are fetched, and then their types may still turn it round.
    if chosen.entries and (names := _names_in(data)):
        chosen = _turned(chosen, format, names, None, "", None)
    table = describe(data, chosen, work, selects=False)
    if table.choice is not None:
        held = (*table.lists,), table.record, table.name, table.metadata.get(SELECTION)
        table.choice = chosen = _turned(table.choice, format, *held)
    selection = selection_of(chosen, [*table.lists, *(table.record.names if table.record else ())])
    return table.selected(table.choice), selection
