"""The tuples that cross between the package and the extension module."""

from typing import TypeAlias

from . import _core

OwnedTable: TypeAlias = tuple[
    int,
    tuple[_core.Schema, str, _core.Block] | None,
    list[tuple[str, _core.Schema, _core.Block, _core.Block]],
]
"""The count; the fields of fixed size and their layout; each list's name, item and arrays."""
