"""Records as tensors of PyTorch."""

from typing import TYPE_CHECKING, Any

import interlane

from ._arguments import CPU
from ._arrow_sharing import leave_arrow
from ._libraries import torch_stream
from ._ragged import lend_list, trusted

if TYPE_CHECKING:
    from ._records import Records


def tensors_of(records: "Records") -> dict[str, Any]:
    """As `Records.to_torch`."""
    import torch

    leave_arrow(records)
    tensors = {}
    if stored := records._fixed:
        items, stream = stored.record.dlpack_items, 0
        if len(items) < len(stored.record.names):
            name = next(name for name in stored.record.names if name not in items)
            raise TypeError(
                f"PyTorch has no type for field {name!r}; choose others, or a struct's leaves, "
                "with convert(records, fields=[...])"
            )
        if records._gpu != CPU:
            torch.cuda.init()
            stream = torch_stream(records._gpu)
        if (capsules := stored.capsules(items, stream)) is None:
            columns = interlane.convert(records, "columns", fields=[*items])
            capsules = {name: columns[name] for name in items}
        tensors = dict(zip(capsules, map(torch.from_dlpack, capsules.values()), strict=True))
    for name, held in records._lists.items():
        lent = lend_list(held)
        tensors[name] = trusted(torch.from_dlpack(lent.offsets), torch.from_dlpack(lent.values))
    return tensors
