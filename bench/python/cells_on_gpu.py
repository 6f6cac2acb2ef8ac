"""The cells on a GPU, beside PyTorch."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import interlane as il
import numpy as np
import torch
from cells import RECORDS, Call, Cell, Data, Ndarray, random_lists

Tensors = dict[str, Any]

_LEAST_BYTES_TO_COMPILE = 10**8  # A compiled function takes some 40 us to call.


def on_gpu(array: Ndarray) -> Any:
    return torch.from_numpy(array).cuda()


def take(tensors: Tensors, rows: Any) -> Tensors:
    return {name: tensor.index_select(0, rows) for name, tensor in tensors.items()}


def split(raw: Any, record: np.dtype[Any]) -> Tensors:
    """From the bytes of structs: one transposition if all fields have 4 bytes."""
    fields: Any = record.fields
    kinds = {name: getattr(torch, held[0].base.name) for name, held in fields.items()}
    if all(held[0].itemsize == 4 for held in fields.values()):
        rows = raw.view(torch.float32).view(-1, len(fields)).T.contiguous()
        pairs = zip(kinds.items(), rows.unbind(), strict=True)
        return {
            name: row if kind is torch.float32 else row.view(kind) for (name, kind), row in pairs
        }
    rows = raw.view(-1, record.itemsize)
    return {
        name: rows[:, at : at + held.itemsize].contiguous().view(kinds[name]).view(-1, *held.shape)
        for name, (held, at) in fields.items()
    }


def uploading(structs: Call, record: np.dtype[Any]) -> dict[str, Call]:
    def raw() -> Any:
        return torch.from_numpy(structs().view(np.uint8))

    return {
        "upload, transpose": lambda: split(raw().cuda(), record),
        "pin, upload, transpose": lambda: split(raw().pin_memory().cuda(non_blocking=True), record),
    }


def _crossing(data: Data, folder: Path) -> Iterator[Cell]:
    structs, record, fields, order = data.structs, data.structs.dtype, len(data.names), data.order
    yield Cell(
        "host structs to tensors",
        lambda: il.convert(structs, "columns", device="cuda").to_torch(),
        uploading(lambda: structs, record),
        fields,
    )
    yield Cell(
        "gather host structs to tensors",
        lambda: il.gather(structs, order, "columns", device="cuda").to_torch(),
        uploading(lambda: structs.take(order), record),
        fields,
    )
    records = il.convert(structs, "columns", device="cuda")
    tensors = records.to_torch()

    def download() -> Any:
        parts = [held.view(data.count, -1).view(torch.uint8) for held in tensors.values()]
        return torch.cat(parts, 1).cpu().numpy().view(record)[:, 0]

    yield Cell("to_numpy", records.to_numpy, {"cat, download": download})
    path, size = folder / "a.npy", min(data.count // 4, 65536)
    yield Cell(
        "save",
        lambda: il.save(path, records),
        {"cat, download, np.save": lambda: np.save(path, download())},
        prepare=lambda: path.unlink(missing_ok=True),
        result=lambda _: np.load(path),
    )
    path.unlink(missing_ok=True)
    np.save(path, structs)
    yield Cell(
        "load",
        lambda: il.load(path, "columns", device="cuda").to_torch(),
        uploading(lambda: np.load(path, mmap_mode="c"), record),
        fields,
    )

    def in_batches() -> Any:
        for batch in il.batches(path, size, "columns", device="cuda"):
            last = batch.to_torch()
        return last

    def with_torch() -> Any:
        whole = np.load(path, mmap_mode="c")
        for first in range(0, data.count, size):
            raw = torch.from_numpy(whole[first : first + size].view(np.uint8))
            last = split(raw.pin_memory().cuda(non_blocking=True), record)
        return last

    idiom = {"pin, upload, transpose": with_torch}
    yield Cell("batches of a file", in_batches, idiom, fields * -(-data.count // size))
    path.unlink()


def _converting(data: Data) -> Iterator[Cell]:
    tensors, count = {name: on_gpu(held) for name, held in data.columns.items()}, data.count
    fields, record = len(tensors), data.structs.dtype
    records, half = il.convert(tensors, "columns"), slice(count // 2, count)
    parts = [{n: t[rows] for n, t in tensors.items()} for rows in (half, slice(count // 2))]
    idiom: dict[str, Call] = {"cat": lambda: {n: torch.cat([p[n] for p in parts]) for n in tensors}}
    yield Cell("concat", lambda: il.concat(parts).to_torch(), idiom, fields)
    idiom = {"views": lambda: {name: held[half] for name, held in tensors.items()}}
    yield Cell("a slice", lambda: records[half].to_torch(), idiom, fields, False)
    idiom = {"zeros_like": lambda: {name: torch.zeros_like(held) for name, held in tensors.items()}}
    yield Cell(
        "zeros", lambda: il.zeros(record, count, "columns", device="cuda").to_torch(), idiom, fields
    )
    if not data.is_flat:
        return
    idiom = {"stack": lambda: torch.stack([*tensors.values()], 1)}
    yield Cell("matrix", lambda: torch.from_dlpack(il.matrix(tensors)), idiom, 1)
    rows = torch.stack([*tensors.values()], 1)

    def transposing(task: str, dtype: Any) -> Cell:
        def transposed(held: Any) -> Any:
            return held.T.to(dtype, copy=True, memory_format=torch.contiguous_format)

        idioms: dict[str, Call] = {"contiguous": lambda: transposed(rows)}
        if rows.nbytes >= _LEAST_BYTES_TO_COMPILE:
            compiled = torch.compile(transposed, dynamic=False)
            idioms["torch.compile"] = lambda: compiled(rows)
        return Cell(
            task, lambda: il.convert(rows, "soa", dtype=dtype).to_torch()["value"].T, idioms, 1
        )

    yield transposing("transposing", torch.float32)
    yield transposing("transposing to f16", torch.float16)


def _reordering(data: Data) -> Iterator[Cell]:
    tensors = {name: on_gpu(held) for name, held in data.columns.items()}
    order, mask, keys, bins = map(on_gpu, (data.order, data.mask, data.keys, data.bins))
    fields, records, dropped = len(tensors), il.convert(tensors, "columns"), ~mask
    idiom: dict[str, Call] = {"index_select": lambda: take(tensors, order)}
    yield Cell("gather", lambda: il.gather(tensors, order).to_torch(), idiom, fields)
    yield Cell("records[indices]", lambda: records[order].to_torch(), idiom, fields)
    if data.is_flat:
        rows = torch.stack([*tensors.values()], 1)
        idiom = {"index_select": lambda: rows.index_select(0, order), "[]": lambda: rows[order]}
        yield Cell("gather rows", lambda: il.gather(rows, order).to_torch(), idiom, 1, False)
    idiom = {"nonzero, index_select": lambda: take(tensors, mask.nonzero().view(-1))}
    yield Cell("copy_if", lambda: il.copy_if(tensors, mask).to_torch(), idiom, fields)

    def erase() -> Tensors:
        il.erase_if(some := records[:], dropped)
        return some.to_torch()

    yield Cell("erase_if", erase, idiom, fields)
    ours, theirs = ({name: held.clone() for name, held in tensors.items()} for _ in range(2))
    idiom = {"index_copy_": lambda: {n: theirs[n].index_copy_(0, order, tensors[n]) for n in ours}}
    yield Cell("scatter", lambda: il.scatter(tensors, order, ours), idiom)

    # The keys stay as they are, so each call has the same work.
    def sort() -> Tensors:
        il.sort_by_key(keys, ours)
        return ours

    il.convert(tensors, out=ours)
    yield Cell("sort_by_key", sort, {"argsort": lambda: take(tensors, keys.argsort(stable=True))})
    il.convert(tensors, out=ours)
    edges = torch.arange(65, dtype=bins.dtype, device="cuda")

    def bin_with_torch() -> tuple[Any, Tensors]:
        sorted_bins, places = bins.sort(stable=True)
        return torch.searchsorted(sorted_bins, edges), take(tensors, places)

    def bin_records() -> tuple[Any, Tensors]:
        return torch.from_dlpack(il.bin_by_key(bins, ours, 64)), ours

    yield Cell("bin_by_key", bin_records, {"sort": bin_with_torch}, 1)


def of_records(data: Data, folder: Path) -> Iterator[Cell]:
    return itertools.chain(_crossing(data, folder), _converting(data), _reordering(data))


def of_lists(count: int) -> Iterator[Cell]:
    held = random_lists(count)
    offsets, values = on_gpu(held.offsets), on_gpu(held.values)
    lists, order = il.Ragged(offsets, values), torch.randperm(count, device="cuda")
    columns = torch.arange(16, device="cuda")

    def taken() -> tuple[Any, Any]:
        lengths = offsets.diff()[order]
        starts = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
        shifts = (offsets[order] - starts[:-1]).repeat_interleave(lengths)
        return starts, values[shifts + torch.arange(len(shifts), device="cuda")]

    def gather() -> tuple[Any, Any]:
        made = il.gather(lists, order)
        return torch.from_dlpack(made.offsets), torch.from_dlpack(made.values)

    def padded() -> Any:
        return values.new_zeros(count, 16).masked_scatter_(
            columns < offsets.diff()[:, None], values
        )

    yield Cell("gather", gather, {"repeat_interleave": taken}, 2, False)
    idiom = {"masked_scatter_": padded}
    yield Cell("to_padded", lambda: torch.from_dlpack(lists.to_padded(16)), idiom, 1, False)


def others(folder: Path) -> Iterator[Cell]:
    """A batch of a large table, and the limits of uploading."""
    rows = torch.rand(4_000_000, 59, device="cuda")

    def gathering(count: int) -> Cell:
        picks = torch.randint(len(rows), (count,), device="cuda")
        idioms = {"index_select": lambda: rows.index_select(0, picks), "[]": lambda: rows[picks]}
        ours: Call = lambda: il.gather(rows, picks).to_torch()  # noqa: E731
        return Cell(f"gather {count:,} of 4M x 59", ours, idioms, 1, False)

    yield from map(gathering, (256, 65_536, 2_000_000))

    def upload(megabytes: int) -> Cell:
        record = np.dtype([(f"f{i}", "f4") for i in range(16)])
        structs = Data(record, megabytes * 10**6 // record.itemsize).structs
        ours: Call = lambda: il.convert(structs, "columns", device="cuda").to_torch()  # noqa: E731
        task = f"{megabytes} MB of host structs to tensors"
        return Cell(task, ours, uploading(lambda: structs, record), 16)

    yield from map(upload, (1, 2, 8, 32, 512))
    path, structs = folder / "whole.npy", Data(RECORDS["wide"], 8_000_000).structs
    np.save(path, structs)

    def in_batches() -> Any:
        for batch in il.batches(path, 65536, "columns", device="cuda"):
            last = batch.to_torch()
        return last["f0"][-1]

    idiom = {"interlane.load": lambda: il.load(path, "columns", device="cuda").to_torch()["f0"][-1]}
    yield Cell("batches of a 1.9 GB file, beside loading it", in_batches, idiom, 0, False)
