"""Records as Arrow data, which never changes.

Arrow gets a copy, or else the records' own block, which is then *frozen*: the records move to a
copy before anything can write to them.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _core
from ._arguments import CPU
from ._arrow import view_for_arrow
from ._record_type import is_foreign
from ._table import in_one_view, new_copy, table_of_stored
from ._work import Work

if TYPE_CHECKING:
    from ._records import Records


def _freeze(records: "Records") -> bool:
    """Lets Arrow share the memory, if it can share every column and nobody else can write."""
    is_in_use = _core.is_shared(records)
    stored = records._fixed
    if stored is None or records._lists or records._gpu != CPU:
        return False
    block, has_tiles = stored.block, stored.arranged.width > 1
    if block.lent or (is_in_use and not block.frozen) or has_tiles or not stored.is_whole:
        return False
    for name in stored.record.names:
        part = records._places_in(stored).part(name, ())
        is_number = part.element.kind in "iuf" and not is_foreign(part.element)
        shared = is_number and part.shared(stored)
        if not (shared and shared.is_dense):
            return False
    block.frozen = True
    return True


def to_arrow(records: "Records", write: Callable[..., tuple[Any, ...]]) -> tuple[Any, ...]:
    """`write` makes the capsules, of an array or of a stream."""
    stored = records._fixed if _freeze(records) else None
    with Work() as work:
        table = table_of_stored(stored) if stored else in_one_view(records._table(work), work)
        table.metadata = records.metadata
        return write(view_for_arrow(table, work), stored and stored.block, work.start())


def leave_arrow(records: "Records") -> None:
    """Before a write: if Arrow still shares the memory, the records move to a copy."""
    if not (records._fixed and records._fixed.block.frozen):
        return
    is_in_use = _core.is_shared(records)
    stored = records._fixed
    block = stored.block
    # Whoever has read `pointer` counts on the records to stay where they are.
    if not is_in_use or block.lent:
        block.frozen = False
        return
    with Work() as work:
        copy = new_copy(table_of_stored(stored), stored.arranged, CPU, work)
    if records._fixed is stored and block.frozen:  # Another thread may have been faster.
        records._stored = copy
