"""One call beside the idioms that it replaces: its inputs, its check and its timing."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import interlane
import numpy as np

Call = Callable[[], Any]
Ndarray = np.ndarray[Any, Any]

RECORDS = {
    "narrow": np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4"), ("id", "i4")]),
    "wide": np.dtype([(f"f{i}", "f4") for i in range(59)]),
    "images": np.dtype([("label", "i8"), ("img", "u1", (64, 64, 3))]),
}
_LEAST_SECONDS = 0.004


@dataclass
class Cell:
    task: str
    ours: Call
    idioms: Mapping[str, Call]
    tensors: int = 0
    """How many the call takes, on a GPU."""
    has_fields: bool = True
    """Whether the idiom works on several fields, which makes the cell part of the mean."""
    prepare: Call = tuple
    """Runs before each sample, which is then one call."""
    result: Callable[[Any], Any] | None = None
    """What to compare, if that is not what a call returns."""


class Data:
    """Random records, and what the tasks take beside them."""

    def __init__(self, record: np.dtype[Any], count: int) -> None:
        self.count = count
        self.names: tuple[str, ...] = record.names or ()
        self.random = np.random.default_rng(count)
        some = np.empty(min(count, 4099), record)
        for name in self.names:
            some[name] = self.random.integers(0, 255, some[name].shape)
        self.structs = np.resize(some.view(np.uint8), count * record.itemsize).view(record)
        self.is_flat = all(not record[name].shape for name in self.names)
        self.is_matrix = len({record[name] for name in self.names}) == 1

    @cached_property
    def columns(self) -> dict[str, Ndarray]:
        return self.new_columns()

    def new_columns(self) -> dict[str, Ndarray]:
        made = {n: np.empty(self.count, self.structs.dtype[n]) for n in self.names}
        return interlane.convert(self.structs, out=made)

    @cached_property
    def order(self) -> Ndarray:
        return self.random.permutation(self.count)

    @cached_property
    def mask(self) -> Ndarray:
        return self.random.random(self.count) < 0.5

    @cached_property
    def keys(self) -> Ndarray:
        return self.random.random(self.count, np.float32)

    @cached_property
    def bins(self) -> Ndarray:
        return self.random.integers(0, 64, self.count, np.int32)


def random_lists(count: int) -> interlane.Ragged:
    """Of 0 to 16 tokens."""
    random = np.random.default_rng(count)
    offsets = np.concatenate([[0], np.cumsum(random.integers(0, 17, count))])
    return interlane.Ragged(offsets, random.integers(1, 50_000, offsets[-1], np.int32))


def _arrays(result: Any) -> Iterator[Ndarray]:
    if isinstance(result, interlane.Ragged):
        result = result.offsets, result.values
    if isinstance(result, Mapping | interlane.Records):
        result = [result[name] for name in result]
    if hasattr(result, "columns"):  # A table of PyArrow or Polars.
        result = [
            result[name].to_numpy() for name in getattr(result, "column_names", result.columns)
        ]
    if isinstance(result, list | tuple):
        for part in result:
            yield from _arrays(part)
        return
    array = np.asarray(result.cpu() if hasattr(result, "cpu") else result)
    yield from [array[name] for name in array.dtype.names] if array.dtype.names else [array]


def _check(cell: Cell) -> None:
    def outcome(call: Call) -> list[Ndarray]:
        cell.prepare()
        made = call()
        return list(_arrays(cell.result(made) if cell.result else made))

    ours = outcome(cell.ours)
    for name, idiom in cell.idioms.items():
        theirs = outcome(idiom)
        if len(ours) != len(theirs) or not all(map(np.array_equal, ours, theirs)):
            raise SystemExit(f"{cell.task}: the result differs from that of {name}")


def _sample(cell: Cell, call: Call, repeats: int, wait: Call) -> float:
    # The threads of the call before may still be spinning, and its data fill the cache.
    if cell.prepare is tuple and wait is not tuple:
        for _ in range(repeats):
            call()
    cell.prepare()
    wait()
    start = time.perf_counter()
    if wait is tuple:
        for _ in range(repeats):
            call()
    else:
        for _ in range(repeats):
            call()
            wait()
    return (time.perf_counter() - start) / repeats


def measure(cell: Cell, rounds: int, wait: Call) -> tuple[float, float, str]:
    """The median seconds of our call and of the best idiom, which take turns, and its name."""
    _check(cell)
    calls = {"interlane": cell.ours, **cell.idioms}
    first = {name: _sample(cell, call, 1, wait) for name, call in calls.items()}
    # An idiom that is far behind another would only make the run long.
    least = min(first[name] for name in cell.idioms)
    names = ["interlane", *(name for name in cell.idioms if first[name] < max(2 * least, 0.01))]
    samples: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(rounds if least > 0.05 else 5 * rounds):
        for name, times in samples.items():
            repeats = 1 + int(_LEAST_SECONDS / first[name]) if cell.prepare is tuple else 1
            times.append(_sample(cell, calls[name], repeats, wait))
    medians = {name: statistics.median(times) for name, times in samples.items()}
    ours, best = medians.pop("interlane"), min(medians, key=medians.__getitem__)
    return ours, medians[best], best
