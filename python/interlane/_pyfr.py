"""The packing of PyFR's matrices."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from . import _core
from ._arguments import choice, device_name, kind_of, whole_number
from ._array import AnyArray, lend
from ._borrow import Memory, borrow, of_block
from ._record_type import Dtype, Shape, plain_type
from ._table import Table, new_zeros, table_of_rows, transfer
from ._work import Work


class PyfrMatrix(_core.PyfrMatrix):
    """How PyFR packs a matrix of shape (rows, variables, elements), with `n-soa` at 1.

    Args:
        dtype: Of the numbers.
        shape: With four axes, two are of rows.
        backend: "cuda", "hip" or "openmp".
        wavefront: For "hip". PyFR before 2.0 always took 32.
        alignment, precision_bytes: For "openmp": PyFR's `alignb`, and the size of its `precision`.

    >>> matrix = interlane.PyfrMatrix("f8", (4, 5, 100))
    >>> matrix.tile_width, matrix.leading_dimension, matrix.pack(np.ones((4, 5, 100))).shape
    (32, 640, (2560,))
    """

    __module__ = "interlane"

    def __init__(
        self,
        dtype: Any,
        shape: Sequence[int],
        backend: str = "cuda",
        *,
        wavefront: int = 64,
        alignment: int = 64,
        precision_bytes: int = 8,
    ) -> None:
        self._dtype: Dtype = np.dtype(dtype).newbyteorder("=")
        if self._dtype.kind not in "biuf":
            raise TypeError(f"a PyFR matrix holds plain numbers, not {self._dtype}")
        if not isinstance(shape, Sequence):
            raise TypeError(f"shape must be a tuple, not {kind_of(shape)}")
        self._shape = tuple(whole_number("an extent", extent) for extent in shape)
        self._options: dict[str, Any] = dict(
            backend=backend,
            wavefront=wavefront,
            alignment=alignment,
            precision_bytes=precision_bytes,
        )
        super().__init__(
            plain_type(self._dtype, ()).schema,
            self._shape,
            choice("backend", backend, ("cuda", "hip", "openmp")),
            whole_number("wavefront", wavefront),
            whole_number("alignment", alignment),
            whole_number("precision_bytes", precision_bytes),
        )

    def __repr__(self) -> str:
        return (
            f"<interlane.PyfrMatrix: {self._shape} of {self._dtype}, in tiles of {self.tile_width}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self._dtype, self._shape)

    def pack(
        self, array: Any, *, device: Any = None, out: Any = None, stream: Any = None
    ) -> AnyArray:
        """PyFR's buffer for an array of this shape, as a flat array.

        The lanes after the last element are zero, as in PyFR.
        """
        with Work(stream) as work:
            plain = borrow(array, work, "the matrix")
            source = self._plain_table(plain, "the matrix")
            packed = self._output(
                out, (self.nbytes // self._dtype.itemsize,), device, plain.gpu, work
            )
            transfer(source, self._packed_table(packed, "out"), work)
        return lend(packed) if out is None else out

    def unpack(
        self, buffer: Any, *, device: Any = None, out: Any = None, stream: Any = None
    ) -> AnyArray:
        """The array of this shape that one of PyFR's buffers holds."""
        with Work(stream) as work:
            packed = borrow(buffer, work, "the buffer")
            source = self._packed_table(packed, "the buffer")
            plain = self._output(out, self._shape, device, packed.gpu, work)
            transfer(source, self._plain_table(plain, "out", writing=True), work)
        return lend(plain) if out is None else out

    def _output(self, out: Any, shape: Shape, device: Any, otherwise: int, work: Work) -> Memory:
        if out is not None:
            memory = borrow(out, work, "out", writing=True)
            if work.target(device, memory.gpu) != memory.gpu:
                raise ValueError(f"out is on {device_name(memory.gpu)}, but device is {device}")
            return memory
        gpu = work.target(device, otherwise)
        zeros = new_zeros(plain_type(self._dtype, ()), "aos", math.prod(shape), gpu, work)
        return of_block(zeros.block, shape, self._dtype)

    def _plain_table(self, plain: Memory, label: str, writing: bool = False) -> Table:
        if plain.shape != self._shape or plain.dtype.newbyteorder("=") != self._dtype:
            raise ValueError(
                f"{label} must be {self._shape} of {self._dtype}, not {plain.shape} of "
                f"{plain.dtype}"
            )
        shape, strides = plain.shape, plain.strides
        by_element = replace(
            plain, shape=(shape[-1], *shape[:-1]), strides=(strides[-1], *strides[:-1])
        )
        return table_of_rows(by_element, writing=writing)

    def _packed_table(self, packed: Memory, label: str) -> Table:
        size = math.prod(packed.shape) * packed.dtype.itemsize
        if (
            size != self.nbytes
            or not packed.is_dense
            or packed.dtype not in (self._dtype, np.uint8)
        ):
            raise ValueError(
                f"{label} must be {self.nbytes} contiguous bytes of {self._dtype} or uint8, and is "
                f"{packed.shape} of {packed.dtype}"
            )
        view = self._view(packed.address, packed.gpu)
        return Table(self._shape[-1], packed.gpu, plain_type(self._dtype, self._shape[:-1]), [view])
