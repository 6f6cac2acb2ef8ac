"""Values of bfloat16, which is the upper half of a float32."""

from typing import Any

import numpy as np

from ._record_type import Dtype, is_bfloat16


def as_float32(values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    return np.asarray(values.view(np.uint16).astype(np.uint32) << 16, np.uint32).view(np.float32)


def ready_to_assign(values: Any, dtype: Dtype) -> Any:
    """NumPy would cast to and from the integer that holds a bfloat16's bits."""
    if isinstance(values, np.ndarray | np.generic) and is_bfloat16(values.dtype):
        values = np.asarray(values)
        return values.view(dtype) if is_bfloat16(dtype) else as_float32(values)
    if not is_bfloat16(dtype):
        return values
    floats = np.asarray(values, np.float32)
    bits = floats.view(np.uint32).astype(np.int64)
    nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(floats), bits >> 16 | 0x40, nearest_even).astype(np.uint16).view(dtype)
