"""The library's casts, for values that are not the fields of records."""

from typing import Any

import numpy as np

from ._borrow import Memory, as_numpy, of_block, of_numpy
from ._changes import defaults_of, is_number_type
from ._fields import Choice
from ._record_type import PLAIN_FIELD, Dtype, dense_type, is_bfloat16
from ._table import copy_to_block, table_of_rows
from ._work import Work

_Ndarray = np.ndarray[Any, Any]


def changed_rows(rows: Memory, name: str, choice: Choice, work: Work) -> Memory:
    """A dense copy of an array as the field `name` of a choice. It is `rows` if nothing changes."""
    record = dense_type([(name, rows.dtype, rows.shape[1:])], plain=True)
    table = table_of_rows(rows, record).selected(choice)
    if not table.views[0].changes_values:
        return rows
    assert table.record is not None
    ((element, shape),) = table.record.fields.values()
    block = copy_to_block(table, table.record.arranged("aos"), rows.gpu, work)
    return of_block(block, (table.count, *shape), element.newbyteorder("="))


def cast(values: _Ndarray, dtype: Dtype) -> _Ndarray:
    """As `np.asarray`, which would take a bfloat16 for the integer that holds its bits."""
    if not (is_bfloat16(values.dtype) or is_bfloat16(dtype)):
        return np.asarray(values, dtype)
    given, wanted = (
        held if is_number_type(held) else np.dtype(np.float64) for held in (values.dtype, dtype)
    )
    if wanted.kind in "biu":  # They are cut off as in NumPy, where the library would round.
        wanted = np.dtype(np.float32)
    flat = np.asarray(values, given).reshape(-1)
    choice = Choice((), defaults_of(wanted, None, None, matrix=PLAIN_FIELD))
    with Work() as work:
        made = changed_rows(of_numpy(flat), PLAIN_FIELD, choice, work)
    changed = flat if made.owner is flat else as_numpy(made)
    return np.asarray(changed.view(wanted).reshape(values.shape), dtype)
