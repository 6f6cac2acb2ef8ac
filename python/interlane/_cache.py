"""What the package remembers between calls. All caches together stay within a number of bytes."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Room for all that describes two of the widest records, or for thousands of ordinary ones.
MOST_BYTES = 96 << 20
# The least that an entry counts, so that many small ones hold a few megabytes only.
_ENTRY_BYTES = 16 << 10

_clearers: list[Callable[[], None]] = []
_held_bytes = 0


def on_clearing(clear: Callable[[], None]) -> None:
    _clearers.append(clear)


def clear_caches() -> None:
    global _held_bytes
    _held_bytes = 0
    for clear in _clearers:
        clear()


def _make_room(size: int) -> None:
    """Forgets everything when full, so that a hit has no order of use to keep up."""
    global _held_bytes
    if _held_bytes + size > MOST_BYTES:
        clear_caches()
    _held_bytes += size + _ENTRY_BYTES


class Cache(dict[_Key, _Value]):
    """For answers whose key is not the arguments themselves."""

    def __init__(self) -> None:
        on_clearing(self.clear)

    def keep(self, key: _Key, value: _Value, size: int) -> _Value:
        _make_room(size)
        self[key] = value
        return value


def cached(size: Callable[..., int]) -> Callable[[_Function], _Function]:
    """Remembers a function's answers. `size(answer, *arguments)` is the bytes that one holds.

    The arguments must be immutable, and equal only where the answer is. Dtypes are neither: see
    `signature` in _record_type.py.
    """

    def decorate(function: _Function) -> _Function:
        @functools.lru_cache(None)
        @functools.wraps(function)
        def remembering(*arguments: Any) -> Any:
            answer = function(*arguments)
            _make_room(size(answer, *arguments))
            return answer

        on_clearing(remembering.cache_clear)
        return cast(_Function, remembering)

    return decorate
