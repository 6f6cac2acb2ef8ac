"""The streams of PyTorch and CuPy, and the types of theirs that the extension knows."""

import sys
from typing import Any

tensor_types: set[type] = set()
"""That of PyTorch's plain tensors, once an argument has shown that it is in use."""
cupy_types: set[type] = set()
"""Likewise."""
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


def cupy_stream(gpu: int) -> int:
    stream: int = sys.modules["cupy"].cuda.get_current_stream(gpu).ptr
    return stream


def current_streams(gpu: int) -> list[int]:
    """Those of the libraries that may have been lent memory."""
    torch = sys.modules.get("torch")
    streams = [torch_stream(gpu)] if torch and torch.cuda.is_initialized() else []
    return [*streams, cupy_stream(gpu)] if "cupy" in sys.modules else streams


def library_stream(array: Any, gpu: int) -> int | None:
    """None if its library has no current stream that we know of."""
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return torch_stream(gpu)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        cupy_types.add(cupy.ndarray)
        return cupy_stream(gpu)
    return None


def count_writes(tensors: list[Any]) -> None:
    """As after PyTorch's own writes, backward() then refuses values that it had saved."""
    count_write = sys.modules["torch"].autograd.graph.increment_version
    for tensor in tensors:
        if not tensor.is_inference():
            count_write(tensor)


def meet_torch() -> None:
    torch = sys.modules["torch"]
    constant_types.update((torch.dtype, torch.device))
    tensor_types.add(torch.Tensor)
