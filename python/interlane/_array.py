"""Our memory, lent to other libraries."""

import math
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._arguments import CPU, device_name, stream_handle
from ._borrow import Lender, Memory, as_numpy, of_block
from ._casts import cast
from ._kinds import DLPACK_CPU, DLPACK_CUDA
from ._record_type import (
    BFLOAT16,
    PLAIN_FIELD,
    Dtype,
    Shape,
    detached,
    dlpack_item,
    is_bfloat16,
    number_size,
)
from ._table import dense_copy, download
from ._work import Work

AnyArray: TypeAlias = Any
"""A numpy.ndarray on the CPU, and an Array on a GPU."""


class Array(Lender):
    """An array on the GPU, or one of bfloat16, to hand to another library.

    It has DLPack and `__cuda_array_interface__`, and no arithmetic. It keeps its memory alive,
    and so does whatever is made from it::

        x = torch.from_dlpack(records["x"])    # or cupy.from_dlpack, jax.dlpack.from_dlpack

    JAX takes only arrays without gaps: any field in "columns", and a single number in "soa".
    """

    __module__ = "interlane"
    __slots__ = ("_is_copy",)

    def __init__(self, memory: Memory, is_copy: bool = False) -> None:
        if not isinstance(memory, Memory):
            raise TypeError("an Array comes from indexing Records by a field's name")
        self._memory = memory
        self._is_copy = is_copy

    @property
    def shape(self) -> Shape:
        return self._memory.shape

    @property
    def strides(self) -> Shape:
        """In bytes."""
        return self._memory.strides

    @property
    def dtype(self) -> Dtype:
        return detached(self._memory.dtype)

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda"."""
        return "cpu" if self._memory.gpu == CPU else "cuda"

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        dtype = "bfloat16" if is_bfloat16(self.dtype) else self.dtype
        where = device_name(self._memory.gpu)
        return f"<interlane.Array: shape {self.shape}, {dtype}, on {where}>"

    def to_numpy(self, *, stream: Any = None) -> np.ndarray[Any, Any]:
        """A copy in host memory."""
        with Work(stream) as work:
            work.use(self._memory.block)
            return download(self._memory, work)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("this array reaches NumPy only as a copy")
        values = self.to_numpy()
        return values if dtype is None else cast(values, np.dtype(dtype))

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("an Array cannot be pickled; pickle its Records, or its to_numpy()")

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CPU, 0) if self._memory.gpu == CPU else (DLPACK_CUDA, self._memory.gpu)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        memory = self._memory
        code = dlpack_item(memory.dtype)
        if code is None:
            raise BufferError(f"DLPack has no type for {memory.dtype}; take its numbers one by one")
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (copy is False or tuple(dl_device or ()) != (DLPACK_CPU, 0)):
            raise BufferError(f"this array is on {device_name(memory.gpu)}, not on {dl_device}")
        if self._is_copy and copy is False:
            raise BufferError(
                'no strides describe this field, so it is a copy; in "columns" it is shared'
            )
        if not (memory.writable or moves or copy) and (max_version or (0,))[0] < 1:
            raise BufferError(
                "this array is read-only, which DLPack before 1.0 cannot say; "
                'interlane.convert(array, "columns")["value"] is a copy that any library takes'
            )
        if moves or copy:
            with Work() as work:
                work.use(self._memory.block)
                memory = dense_copy(memory, CPU if moves else memory.gpu, work)
        block = memory.block
        block.lent = True
        if memory.gpu != CPU and stream != -1:
            block.precede(0 if stream is None else stream_handle(stream))
        strides = [stride // memory.dtype.itemsize for stride in memory.strides]
        address = memory.address if math.prod(memory.shape) else 0
        tensor = _core.make_tensor(
            address, memory.shape, strides, code, memory.gpu, memory.writable, block
        )
        capsule = tensor.__dlpack__(max_version=max_version)
        if self._is_copy or moves or copy:
            _core.flag_as_copied(capsule)
        return capsule

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        memory = self._memory
        if memory.gpu == CPU or is_bfloat16(memory.dtype):
            raise AttributeError("__cuda_array_interface__ has no bfloat16; use DLPack")
        # Not every consumer waits for the stream that this could name.
        memory.block.wait()
        memory.block.lent = True
        return {
            "version": 3,
            "shape": memory.shape,
            "strides": None if memory.is_dense else memory.strides,
            "typestr": memory.dtype.str,
            "descr": memory.dtype.descr,
            "data": (memory.address if math.prod(memory.shape) else 0, not memory.writable),
            "stream": None,
        }


def can_lend(memory: Memory) -> bool:
    """NumPy takes any strides. DLPack counts them in items, and a GPU needs aligned numbers."""
    if memory.gpu == CPU and memory.dtype != BFLOAT16:
        return True
    unit = memory.dtype.itemsize if dlpack_item(memory.dtype) else number_size(memory.dtype)
    return all(step % unit == 0 for step in (memory.address, *memory.strides))


def lend(memory: Memory, is_copy: bool = False) -> AnyArray:
    """`memory` is in a block. `is_copy` says that it only stands in for what was asked for."""
    if memory.gpu != CPU or memory.dtype == BFLOAT16:
        return Array(memory, is_copy)
    return as_numpy(memory)


def memory_of_rows(stored: _core.Stored, shape: Shape | None = None) -> Memory:
    """For a new result in "aos" whose one field is the row. `shape` replaces the first axis."""
    element, inner = stored.record.fields[PLAIN_FIELD]
    native = element if element.isnative else element.newbyteorder("=")
    return of_block(stored.block, (*(shape or (stored.count,)), *inner), native)


def lend_rows(stored: _core.Stored) -> AnyArray:
    array = stored.field(PLAIN_FIELD)
    return lend(memory_of_rows(stored)) if array is None else array
