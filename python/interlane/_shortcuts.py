"""What the extension needs to repeat a call without the package (core/recipes.cpp).

A function puts its arguments in a `Call`, and first gives that to `_core.repeat`. If that does not
know it, the function describes and checks its arguments, and gives it to `_core.run` to remember.
A description that depends on the values in the arrays clears `Work.is_repeatable`.
"""

from types import SimpleNamespace

from . import _cache, _core, _libraries
from ._arguments import stream_handle
from ._changes import field
from ._record_type import structs_in
from ._records import Records
from ._table import SELECTION


def connect() -> None:
    _libraries.constant_types.add(field)
    _cache.on_clearing(_core.forget_recipes)
    parts = SimpleNamespace(
        records_type=Records,
        stream_handle=stream_handle,
        current_streams=_libraries.current_streams,
        structs_in=structs_in,
        torch_stream=_libraries.torch_stream,
        cupy_stream=_libraries.cupy_stream,
        count_writes=_libraries.count_writes,
        tensor_types=_libraries.tensor_types,
        cupy_types=_libraries.cupy_types,
        constant_types=_libraries.constant_types,
        selection_key=SELECTION,
    )
    _core.connect(parts)
