"""The tuples that cross between the package and the extension module."""

from typing import TypeAlias

from . import _core

ArrowType: TypeAlias = tuple[str, str, bool, list["ArrowType"], dict[str, str]]
"""The format, the name, whether it has a dictionary, the children, and the metadata."""

ArrowValues: TypeAlias = tuple[int, int, int, list[int], list["ArrowValues"]]
"""The length, the offset, the null count, the buffers' addresses, and the children."""

OwnedTable: TypeAlias = tuple[
    int,
    tuple[_core.Schema, str, _core.Block] | None,
    list[tuple[str, _core.Schema, _core.Block, _core.Block]],
]
"""The count; the fields of fixed size and their layout; each list's name, item and arrays."""
