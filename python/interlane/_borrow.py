"""Other libraries' arrays, as addresses and strides."""

import math
import sys
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU, kind_of, stream_handle
from ._errors import DeviceError
from ._kinds import (
    BARE_ARRAYS,
    DLPACK_CPU,
    DLPACK_CUDA,
    DLPACK_MANAGED,
    DLPACK_PINNED,
    Kind,
    computes_its_fields,
    is_pandas_array,
    not_an_array,
    recognize,
)
from ._libraries import is_instance, library_stream, meet_torch
from ._meaning import UNIT, meaning_of, with_meaning, without_unit
from ._record_type import DLPACK_TYPES, Dtype, Shape, detached, is_leaf, split_array
from ._sequences import exact_array
from ._work import Work
from ._wrappers import (
    inner_array,
    plain_tensor,
    refuse_nulls,
    unit_of,
    values_of_frame,
    values_of_pandas,
)

_FAULTS = (AttributeError, BufferError, KeyError, RuntimeError, TypeError, ValueError)


def dense_strides(shape: Shape, size: int) -> Shape:
    if len(shape) == 1:
        return (size,)
    return tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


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
    def block(self) -> _core.Block:
        """The owner of memory that is ours."""
        assert isinstance(self.owner, _core.Block)
        return self.owner

    def rows(self, first: int, count: int) -> "Memory":
        address, shape = self.address + first * self.strides[0], (count, *self.shape[1:])
        return Memory(address, shape, self.strides, self.dtype, self.gpu, self.writable, self.owner)

    @property
    def is_dense(self) -> bool:
        step = self.dtype.itemsize
        if len(self.shape) == 1:
            return self.strides[0] == step or self.shape[0] <= 1
        for extent, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if extent > 1 and stride != step:
                return False
            step *= extent
        return True


def of_block(block: _core.Block, shape: Shape, dtype: Dtype, writable: bool = True) -> Memory:
    """A dense array that fills a block."""
    strides = dense_strides(shape, dtype.itemsize)
    return Memory(block.address, shape, strides, dtype, block.gpu, writable, block)


def of_items(block: _core.Block, item: Dtype, writable: bool = True) -> Memory:
    """A whole block as an array of `item`, which may have a shape."""
    element, inner = split_array(item)
    return of_block(block, (block.size // item.itemsize, *inner), element, writable)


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


def view_at(
    address: int, shape: Shape, strides: Shape | None, dtype: Dtype, owner: object
) -> np.ndarray[Any, Any]:
    """Host memory as a read-only array, which keeps `owner` alive."""
    if 0 in shape:
        return np.empty(shape, dtype)
    described = {
        "version": 3,
        "shape": shape,
        "strides": strides,
        "typestr": f"|V{dtype.itemsize}",
        "data": (address, True),
    }
    return np.asarray(SimpleNamespace(__array_interface__=described, owner=owner)).view(dtype)


def _capsule_of(array: Any, stream: int | None, writing: bool) -> Any:
    """Older libraries know fewer of DLPack's keywords."""
    if is_instance(array, "torch", "Tensor"):
        # Its __dlpack__ refuses a tensor that is not on the current GPU. This never copies.
        return sys.modules["torch"].utils.dlpack.to_dlpack(array)
    if writing:
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
        except TypeError:
            pass
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return array.__dlpack__(stream=stream)


def _from_dlpack(array: Any, work: Work, writing: bool) -> Memory:
    kind, index = array.__dlpack_device__()
    if kind not in (DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED, DLPACK_MANAGED):
        raise TypeError(f"it is on a device of DLPack type {int(kind)}, not a CPU or a CUDA GPU")
    gpu = work.use_gpu(index if kind in (DLPACK_CUDA, DLPACK_MANAGED) else CPU)
    stream = None
    if gpu != CPU:
        lender = library_stream(array, gpu)
        work.follow(lender)
        stream = (work.stream or 1) if lender is None else -1
    capsule = _capsule_of(array, stream, writing)
    address, shape, strides, item, writable, owner, copied = _core.open_capsule(capsule)
    if item not in DLPACK_TYPES:
        raise TypeError(f"its type, {getattr(array, 'dtype', item)}, is not supported")
    if writing and copied:
        raise _gives_a_copy(array)
    if not address and 0 not in shape:
        raise ValueError("it has no memory")
    # Older capsules cannot say so.
    immutable = type(array).__module__.startswith(("jax", "tensorflow"))
    return Memory(
        address, shape, strides, DLPACK_TYPES[item], gpu, writable and not immutable, owner
    )


def _gives_a_copy(array: Any) -> TypeError:
    return TypeError(
        f"a {kind_of(array)} gives a copy of its values, and cannot be written in place"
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


def _from_protocols(array: Any, work: Work, writing: bool) -> Memory | None:
    """None if the object does not show its memory."""
    if hasattr(array, "__dlpack__"):
        try:
            return _from_dlpack(array, work, writing)
        except (BufferError, TypeError):
            # Structs have no DLPack type, and CUDA's interface describes them as NumPy does.
            if getattr(getattr(array, "dtype", None), "kind", None) != "V" or not hasattr(
                array, "__cuda_array_interface__"
            ):
                raise
    if hasattr(array, "__cuda_array_interface__"):
        return _from_cuda_interface(array, work)
    if (described := getattr(array, "__array_interface__", None)) is not None:
        if described.get("mask") is not None:
            raise ValueError("it has a mask, and nulls have no place in a record")
    elif hasattr(array, "__array__"):
        return None
    return of_numpy(np.asarray(array))


def _labelled(fault: Exception, label: str) -> Exception:
    """Another library's failure, as wrong input."""
    return (ValueError if isinstance(fault, ValueError) else TypeError)(f"{label}: {fault}")


def _shown_memory(
    array: Any, work: Work, label: str, writing: bool, trusted: bool
) -> Memory | None:
    """A library that is not `trusted` may export a copy without saying so."""
    try:
        memory = _from_protocols(array, work, writing)
        if memory and writing and not trusted and 0 not in memory.shape:
            again = _from_protocols(array, work, writing)
            if again is None or again.address != memory.address:
                raise _gives_a_copy(array)
        return memory
    except DeviceError:
        raise
    except _FAULTS as fault:
        raise _labelled(fault, label) from fault


def _from_subclass(array: np.ndarray[Any, Any], label: str, writing: bool) -> Memory:
    if computes_its_fields(array):
        raise TypeError(f"{label} is a {kind_of(array)}, whose fields are read only on one axis")
    refuse_nulls(array, label)
    return _under_subclass(array, label, writing)


def _under_subclass(array: np.ndarray[Any, Any], label: str, writing: bool) -> Memory:
    values = np.ndarray.view(array, np.ndarray)
    if not writing and values.dtype.kind in "SU" and hasattr(type(array), "rstrip"):
        values = np.char.rstrip(values)  # A chararray, as FITS has them, hides trailing blanks.
    memory = of_numpy(values)
    memory.dtype = without_unit(memory.dtype)
    return _in_unit(memory, unit_of(array), label)


def _computed_values(array: Any, kind: Kind | None, work: Work, label: str) -> np.ndarray[Any, Any]:
    """Of an object that has no memory to show."""
    if kind is Kind.SEQUENCE:
        return exact_array(array, label, host_array)
    if kind is Kind.ARROW:
        from ._arrow import array_of_arrow  # It builds on this module.

        return array_of_arrow(array, label, work)
    if kind is Kind.ARRAY:
        return values_of_pandas(array, label)
    if is_instance(array, "pandas", "DataFrame"):
        return values_of_frame(array, label)
    if is_instance(array, "interlane", "Records") and array.keys() == [*array.dtype.names]:
        return np.asarray(array)  # Such as indices that were loaded from a file.
    raise not_an_array(array, label)


def _in_unit(memory: Memory, unit: str | None, label: str) -> Memory:
    if unit is not None and memory.dtype.kind not in "mM":
        if not is_leaf(memory.dtype):
            raise TypeError(f"{label} has structs in the unit {unit!r}; give its fields in a dict")
        memory.dtype = with_meaning(memory.dtype, meaning_of(memory.dtype) | {UNIT: unit})
    return memory


def _not_writable(array: Any, label: str) -> TypeError:
    return TypeError(f"{label}: a {kind_of(array)} cannot be written in place")


def _from_other_array(array: Any, work: Work, label: str, writing: bool) -> Memory:
    """Of a library that is known only by its protocols."""
    refuse_nulls(array, label)
    memory = _shown_memory(array, work, label, writing, is_instance(array, "cupy", "ndarray"))
    if memory is None:
        if writing:
            raise _not_writable(array, label)
        try:
            values = np.asanyarray(array)  # It may have a mask or a unit of its own.
        except _FAULTS as fault:
            raise _labelled(fault, label) from fault
        memory = borrow(values, work, label)
    return _in_unit(memory, unit_of(array), label)


def _from_foreign(array: Any, work: Work, label: str, writing: bool) -> Memory:
    if is_instance(array, "torch", "Tensor"):
        meet_torch()
        tensor = plain_tensor(array, label, writing, work)
        memory = _shown_memory(tensor, work, label, writing, trusted=True)
        assert memory is not None
        return memory
    kind = recognize(array)
    if kind is not Kind.ARRAY or is_pandas_array(array):
        if writing and kind is not None:
            raise _not_writable(array, label)
        return of_numpy(_computed_values(array, kind, work, label))
    if isinstance(array, np.ndarray):
        return _from_subclass(array, label, writing)
    if wrapped := inner_array(array):
        if writing:
            raise _not_writable(array, label)
        return _in_unit(replace(borrow(wrapped[0], work, label)), wrapped[1], label)
    return _from_other_array(array, work, label, writing)


def borrow(array: Any, work: Work, label: str, writing: bool = False) -> Memory:
    """The array's memory, which `work` keeps alive. Errors name it by `label`."""
    if type(array) in BARE_ARRAYS:
        memory = of_numpy(array)
        if memory.dtype.metadata:
            memory.dtype = without_unit(memory.dtype)
    elif isinstance(array, Lender):
        memory = array._memory
        work.use(memory.block)
    else:
        memory = _from_foreign(array, work, label, writing)
    if writing and not memory.writable:
        raise ValueError(f"{label} is read-only")
    work.held.append(memory.owner)
    return memory


def borrow_unmasked(array: np.ndarray[Any, Any], work: Work, label: str) -> Memory:
    """The memory of a masked array, to read beside its mask."""
    memory = _under_subclass(array, label, False)
    work.held.append(memory.owner)
    return memory


def host_array(array: Any, label: str) -> np.ndarray[Any, Any]:
    """The values that `borrow` finds, to read. It refuses another library's GPU memory."""
    if type(array) is np.ndarray and not array.dtype.metadata:
        return array
    if isinstance(array, Lender):
        return np.asarray(array)
    with Work() as work:
        memory = borrow(array, work, label)
    if memory.gpu != CPU:
        raise TypeError(f"{label} must be in host memory, and is on a GPU")
    if isinstance(memory.owner, np.ndarray):
        return memory.owner.view(memory.dtype, np.ndarray)
    return view_at(memory.address, memory.shape, memory.strides, memory.dtype, memory.owner)
