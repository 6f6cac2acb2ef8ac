"""The streams of PyTorch and CuPy, and the quickest way to their arrays' memory."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

Export: TypeAlias = tuple[Any, int, Callable[[], object] | None]
"""A DLPack capsule, the library's stream for an array on a GPU, and what to call after a write."""

exporters: dict[type, Callable[[Any, bool], Export | None]] = {}
"""By an array's exact type. Each takes the array and whether it will be written, and gives None for
one that needs the checks of `borrow`."""
constant_types: set[type] = set()
"""Those of arguments that never change."""


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: whoever has such an object has imported its library."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, getattr(library, name, ()))


def torch_stream(gpu: int) -> int:
    # Its public current_stream() takes as long as a kernel's launch.
    stream: int = sys.modules["torch"]._C._cuda_getCurrentRawStream(gpu)
    return stream


def _cupy_stream(gpu: int) -> int:
    stream: int = sys.modules["cupy"].cuda.get_current_stream(gpu).ptr
    return stream


def current_streams(gpu: int) -> list[int]:
    """Those of the libraries that may have been lent memory."""
    torch = sys.modules.get("torch")
    streams = [torch_stream(gpu)] if torch and torch.cuda.is_initialized() else []
    return [*streams, _cupy_stream(gpu)] if "cupy" in sys.modules else streams


def library_stream(array: Any, gpu: int) -> int | None:
    """None if its library has no current stream that we know of."""
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return torch_stream(gpu)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        exporters[cupy.ndarray] = _export_of_cupy
        return _cupy_stream(gpu)
    return None


def version_counter(tensor: Any) -> Callable[[], object] | None:
    """As after PyTorch's own writes, backward() then refuses values that it had saved."""
    if tensor.is_inference():
        return None
    return partial(sys.modules["torch"].autograd.graph.increment_version, tensor)


def _export_of_torch(tensor: Any, writing: bool) -> Export | None:
    if tensor.is_neg() or tensor.is_conj() or (writing and tensor.requires_grad):
        return None
    try:
        capsule = sys.modules["torch"].utils.dlpack.to_dlpack(tensor)
    except (BufferError, RuntimeError):  # It is sparse, say.
        return None
    stream = torch_stream(tensor.get_device()) if tensor.is_cuda else 0
    return capsule, stream, version_counter(tensor) if writing else None


def _export_of_cupy(array: Any, writing: bool) -> Export | None:
    try:
        return array.__dlpack__(stream=-1), _cupy_stream(array.device.id), None
    except (BufferError, TypeError, ValueError):  # It holds structs, say.
        return None


def meet_torch() -> None:
    """Call once an argument has shown that PyTorch is in use."""
    torch = sys.modules["torch"]
    if torch.Tensor not in exporters:
        constant_types.update((torch.dtype, torch.device))
        exporters[torch.Tensor] = _export_of_torch
