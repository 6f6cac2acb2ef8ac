"""Other libraries' arrays, as addresses and strides."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU, kind_of, stream_handle
from ._cache import cached
from ._errors import DeviceError
from ._record_type import BFLOAT16, Dtype, Shape, detached, leaves
from ._work import Work

DLPACK_CPU = 1
DLPACK_CUDA = 2
_DLPACK_PINNED = 3
_DLPACK_MANAGED = 13

DLPACK_TYPES: dict[tuple[int, int, int], Dtype] = {
    **{(0, bits, 1): np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{(1, bits, 1): np.dtype(f"u{bits // 8}") for bits in (8, 16, 32, 64)},
    **{(2, bits, 1): np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)},
    (4, 16, 1): BFLOAT16,
    **{(5, bits, 1): np.dtype(f"c{bits // 8}") for bits in (64, 128)},
    (6, 8, 1): np.dtype(bool),
}


def dense_strides(shape: Shape, size: int) -> Shape:
    return tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@cached(lambda offsets, *_: 40 * len(offsets))
def leaf_offsets(element: Dtype, shape: Shape, strides: Shape) -> list[int]:
    """Where each leaf of an array of elements lies, from the first element. Names do not count."""
    offsets = [offset for _, offset in leaves(element)]
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        offsets = [i * stride + offset for i in range(extent) for offset in offsets]
    return offsets


@dataclass(slots=True)
class Memory:
    """An array on any device. Its strides count bytes."""

    address: int
    shape: Shape
    strides: Shape
    dtype: Dtype
    gpu: int
    writable: bool
    owner: object

    @property
    def is_dense(self) -> bool:
        step = self.dtype.itemsize
        for extent, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if extent > 1 and stride != step:
                return False
            step *= extent
        return True


class Lender:
    """The base of our own arrays, which need no protocol."""

    __slots__ = ("__weakref__", "_memory")
    _memory: Memory


def of_numpy(array: np.ndarray[Any, Any]) -> Memory:
    if array.dtype.kind == "T":  # It has no buffer, and is refused by its type.
        return Memory(0, array.shape, array.strides, array.dtype, CPU, False, array)
    address = _core.address_of(array)
    return Memory(
        address, array.shape, array.strides, array.dtype, CPU, array.flags.writeable, array
    )


def as_numpy(memory: Memory) -> np.ndarray[Any, Any]:
    """`memory` is in a block on the host."""
    block: Any = memory.owner
    dtype = detached(memory.dtype) if memory.dtype.names else memory.dtype
    if 0 in memory.shape:
        array = np.empty(memory.shape, dtype)
    else:
        array = np.ndarray(
            memory.shape, dtype, block, memory.address - block.address, memory.strides
        )
    array.flags.writeable = memory.writable
    return array


def _has_nulls(array: Any) -> bool:
    """For the arrays whose conversion to NumPy would turn nulls into numbers."""
    if isinstance(array, np.ndarray):
        mask = np.ascontiguousarray(getattr(array, "mask", False))
        return isinstance(array, np.ma.MaskedArray) and bool(mask.reshape(-1).view(bool).any())
    if (count := getattr(array, "null_count", None)) is not None:
        return bool(count() if callable(count) else count)
    has_own_type = not isinstance(getattr(array, "dtype", None), np.dtype)  # As pandas' Int64.
    return has_own_type and hasattr(array, "isna") and bool(np.asarray(array.isna()).any())


def refuse_nulls(array: Any, label: str) -> None:
    if _has_nulls(array):
        raise ValueError(f"{label} has nulls, which have no place in a record; fill or drop them")


def _library_stream(array: Any, gpu: int) -> int | None:
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return stream_handle(torch.cuda.current_stream(gpu).cuda_stream)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        with array.device:
            return stream_handle(cupy.cuda.get_current_stream().ptr)
    return None


def _from_dlpack(array: Any, work: Work) -> Memory:
    kind, index = array.__dlpack_device__()
    if kind not in (DLPACK_CPU, DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED):
        raise TypeError(f"it is on a device of DLPack type {int(kind)}, not a CPU or a CUDA GPU")
    gpu = work.use_gpu(index if kind in (DLPACK_CUDA, _DLPACK_MANAGED) else CPU)
    stream = None
    if gpu != CPU:
        lender = _library_stream(array, gpu)
        work.follow(lender)
        stream = (work.stream or 1) if lender is None else -1
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        capsule = array.__dlpack__(stream=stream)
    address, shape, strides, item, writable, owner, _ = _core.open_capsule(capsule)
    if item not in DLPACK_TYPES:
        raise TypeError(f"its type, {getattr(array, 'dtype', item)}, is not supported")
    immutable = type(array).__module__.startswith("jax")  # Older capsules cannot say so.
    return Memory(
        address, shape, strides, DLPACK_TYPES[item], gpu, writable and not immutable, owner
    )


def _from_cuda_interface(array: Any, work: Work) -> Memory:
    described = array.__cuda_array_interface__
    if described.get("mask") is not None:
        raise ValueError("it has a mask, and nulls have no place in a record")
    dtype = np.dtype(described["typestr"])
    if dtype.kind == "V" and described.get("descr", [("",)]) != [("", described["typestr"])]:
        dtype = np.lib.format.descr_to_dtype(described.get("descr", described["typestr"]))
    shape = tuple(int(extent) for extent in described["shape"])
    strides = tuple(map(int, described.get("strides") or dense_strides(shape, dtype.itemsize)))
    if len(strides) != len(shape) or min(shape, default=0) < 0:
        raise ValueError(f"its shape {shape} and its strides {strides} do not make an array")
    address, read_only = described["data"]
    gpu = work.target("cuda", CPU) if 0 in shape else work.use_gpu(_core.gpu_of(address))
    stream = described.get("stream")
    work.follow(None if stream is None else stream_handle(stream))
    return Memory(address or 0, shape, strides, dtype, gpu, not read_only, array)


def _from_protocols(array: Any, work: Work, writing: bool) -> Memory:
    if getattr(array, "requires_grad", False):
        array = array.detach()
    if hasattr(array, "is_neg") and array.is_neg():
        raise ValueError("its sign is yet to be applied; call resolve_neg()")
    # Arrow's bools have no DLPack type, but reach NumPy.
    if hasattr(array, "__dlpack__") and not hasattr(array, "__arrow_c_array__"):
        try:
            return _from_dlpack(array, work)
        except (BufferError, TypeError):
            # Nor do structs, which CUDA's interface describes as NumPy does.
            if getattr(getattr(array, "dtype", None), "kind", None) != "V" or not hasattr(
                array, "__cuda_array_interface__"
            ):
                raise
    if hasattr(array, "__cuda_array_interface__"):
        return _from_cuda_interface(array, work)
    if isinstance(array, memoryview) or hasattr(array, "__array_interface__"):
        return of_numpy(np.asarray(array))
    if writing:
        raise TypeError(f"a {kind_of(array)} cannot be written in place")
    if isinstance(array, str | bytes) or not (
        hasattr(array, "__array__") or hasattr(array, "__len__")
    ):
        raise TypeError(f"expected an array, not {kind_of(array)}")
    if getattr(getattr(array, "dtype", None), "tz", None):  # NumPy would get objects, not UTC.
        return of_numpy(np.asarray(array, array.dtype.base))
    return of_numpy(np.asarray(array))


def borrow(array: Any, work: Work, label: str, writing: bool = False) -> Memory:
    """The array's memory, which `work` keeps alive. Errors start with `label`."""
    if type(array) is np.ndarray:
        memory = of_numpy(array)
    elif isinstance(array, Lender):
        memory = array._memory
        assert isinstance(memory.owner, _core.Block)
        work.use(memory.owner)
    elif isinstance(array, np.ndarray):
        refuse_nulls(array, label)
        memory = of_numpy(np.asarray(array))
    else:
        refuse_nulls(array, label)
        try:
            memory = _from_protocols(array, work, writing)
        except DeviceError:
            raise
        except ValueError as fault:
            raise ValueError(f"{label}: {fault}") from fault
        except (AttributeError, BufferError, KeyError, RuntimeError, TypeError) as fault:
            raise TypeError(f"{label}: {fault}") from fault
    if writing and not memory.writable:
        raise ValueError(f"{label} is read-only")
    work.held.append(memory.owner)
    return memory
