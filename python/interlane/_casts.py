"""The library's casts, for arrays of bfloat16 that are not the fields of records."""

from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU
from ._cache import cached
from ._changes import defaults_of, spelled
from ._fields import Choice, select
from ._record_type import BFLOAT16, PLAIN_FIELD, Dtype, plain_type


def _dtype(name: str) -> Dtype:
    return BFLOAT16 if name == "bf16" else np.dtype(name)


@cached(lambda *_: 0)
def _steps(given: str, wanted: str) -> tuple[_core.Arrangement, _core.Selected, _core.Arrangement]:
    record = plain_type(_dtype(given), ())
    choice = Choice((), defaults_of(_dtype(wanted), None, None, matrix=PLAIN_FIELD))
    selected, made, _ = select(record, (), choice)
    assert made is not None
    return record.arranged("aos"), selected, made.arranged("aos")


def cast(values: np.ndarray[Any, Any], dtype: Dtype) -> np.ndarray[Any, Any]:
    """As `np.asarray`, which would take a bfloat16 for the integer that holds its bits."""
    given, wanted = spelled(values.dtype), spelled(dtype)
    if "bf16" not in (given, wanted):
        return np.asarray(values, dtype)
    if given == wanted:
        return values.view(dtype)
    # NumPy makes any other type of a float32, and cuts off fractions where the library would round.
    made = np.empty(values.shape, dtype if wanted == "bf16" else np.float32)
    dense = np.ascontiguousarray(values, None if given else np.float64)
    source, selected, target = _steps(given or "f8", "bf16" if wanted == "bf16" else "f4")
    views = [
        _core.View.of_block(arranged, _core.address_of(array), array.size, CPU)
        for arranged, array in ((source, dense), (target, made))
    ]
    job = _core.Job(_core.Kind.concat)
    _core.run(job, [views[0].select(selected)], views[1], None, _core.Work(), None)
    return np.asarray(made, dtype)
