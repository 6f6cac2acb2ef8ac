"""Conversions that change types, beside the idioms that they replace, with results checked."""

import argparse
import multiprocessing
import os
from typing import Any

import interlane
import numpy as np
from speed import Call, Ndarray, check, medians

WIDTHS = (3, 7, 16, 23, 48, 64)
MIXED = ("f8", "f4", "i8", "i4", "f4", "f8", "i2", "u1", "f4", "i4")


def narrowed(rows: Any) -> Any:
    return rows.T.half().contiguous()


def narrow(width: int, rounds: int, compiled: Any, turn: Any) -> None:
    """One process for each width, so that all compile at once. Then they take the GPU in turns."""
    import torch
    import torch._inductor.config

    # Kernels that were tuned beside other processes are tuned again alone.
    torch._inductor.config.autotune_local_cache = False
    count = (1 << 30) // (4 * width) | 1
    values = torch.rand(count * width, device="cuda")
    sources = {"n x F": values.view(count, width), "F x n": values.view(width, count)}
    theirs = torch.compile(narrowed, dynamic=False)
    for source in sources.values():
        theirs(source)
    copied = torch.empty_like(values)
    torch.cuda.synchronize()
    compiled.wait(timeout=300)

    def time_one(name: str, source: Any) -> None:
        target = source.new_empty(source.shape[::-1], dtype=torch.float16)
        data, out = (source, target.T) if name == "n x F" else (source.T, target)
        calls: list[Call] = [
            lambda: interlane.convert(data, dtype="f2", out=out),
            lambda: theirs(source),
            lambda: copied.copy_(values),
        ]
        medians(calls, 1, wait=torch.cuda.synchronize)
        if not torch.equal(target, theirs(source)):
            raise SystemExit("the results differ")
        ours, other, copy = medians(calls, rounds, 20, torch.cuda.synchronize)
        # Narrowing moves 6 bytes for each 8 of the copy.
        print(
            f"{width:5} {name:6} {ours * 1e6:9.0f} {other * 1e6:13.0f} {copy * 1e6:6.0f} "
            f"{0.75 * copy / ours:9.2f} {other / ours:7.2f}x",
            flush=True,
        )

    with turn:
        torch.compiler.reset()
        for name, source in sources.items():
            time_one(name, source)


def run_narrow(rounds: int) -> None:
    """1 GiB of f32 on the GPU, transposed and narrowed to f16. Times are in us."""
    print("    F from   interlane torch.compile   copy of a copy    ahead", flush=True)
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    shared = rounds, context.Barrier(len(WIDTHS)), context.Lock()
    workers = [context.Process(target=narrow, args=(width, *shared)) for width in WIDTHS]
    for worker in workers:
        worker.start()
    while running := [worker for worker in workers if worker.exitcode is None]:
        running[0].join(0.2)
        if any(worker.exitcode for worker in workers):
            shared[1].abort()
    if any(worker.exitcode for worker in workers):
        raise SystemExit("a process failed")


def mixed_tables(count: int, kind: str) -> dict[str, Any]:
    """50 columns. Every fifth is of bools, or has a null in every tenth row, if `kind` says so."""
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    random = np.random.default_rng(1)
    columns = {}
    for i in range(50):
        values: Ndarray = (random.random(count) * 100).astype(MIXED[i % len(MIXED)])
        is_odd = i % 5 == 2
        nulls = random.random(count) < 0.1 if is_odd and kind == "nulls" else None
        columns[f"c{i}"] = pa.array(
            values < 50 if is_odd and kind == "bools" else values, mask=nulls
        )
    table = pa.table(columns)
    if kind == "chunks":
        table = pa.Table.from_batches(table.to_batches(max(count // 100, 1)))
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint8(): pd.UInt8Dtype()} if kind == "nulls" else {}
    return {
        "Arrow": table,
        "pandas": table.to_pandas(types_mapper=nullable.get),
        "Polars": pl.DataFrame(pl.from_arrow(table, rechunk=False)),
    }


def matrix(count: int, kind: str, rounds: int) -> None:
    import polars as pl

    tables = mixed_tables(count, kind)
    out = np.empty((count, 50), "f4")
    moved = tables["Arrow"].nbytes + out.nbytes
    source, target = np.ones(moved // 2, "u1"), np.ones(moved // 2, "u1")
    filling = {"na_value": np.nan} if kind == "nulls" else {}

    def ours(table: Any) -> Call:
        return lambda: interlane.matrix(table, threads=1)

    calls: list[Call] = [
        *map(ours, tables.values()),
        lambda: np.ascontiguousarray(tables["pandas"].to_numpy("f4", **filling)),
        lambda: tables["Polars"].cast(pl.Float32).to_numpy(order="c"),
        lambda: interlane.matrix(tables["Arrow"], out=out, threads=1),
    ]
    for call in calls:
        check(np.nan_to_num(call(), nan=-1), np.nan_to_num(calls[3](), nan=-1))
    repeats = max(1, min(50, 200_000 // count))
    *times, filled, copy = medians([*calls, lambda: np.copyto(target, source)], rounds, repeats)
    ahead = min(times[3:]) / max(times[:3])
    shown = "".join(f"{seconds * 1e6:9.0f}" for seconds in times)
    print(f"{count:9} {kind:7}{shown} {ahead:6.2f}x {copy / filled:9.2f}", flush=True)


def run_matrix(rounds: int) -> None:
    """A mixed table of 50 columns to a new f32 matrix in C order, on one thread. Times are in us.

    "ahead" is the faster of pandas and Polars over interlane's slowest source. "of a copy" is from
    Arrow into a matrix that exists.
    """
    os.environ["POLARS_MAX_THREADS"] = "1"
    print(f"{'':17}{'interlane, from':>27}")
    print("     rows table      Arrow   pandas   Polars   pandas   Polars   ahead of a copy")
    for count in 100, 10_000, 1_000_000:
        for kind in "plain", "chunks", "bools", "nulls":
            matrix(count, kind, rounds)


def main() -> None:
    parts = {"matrix": run_matrix, "narrow": run_narrow}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts, help="narrow needs a GPU and PyTorch")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(f"\n{parts[part].__doc__}", flush=True)
        parts[part](arguments.rounds)


if __name__ == "__main__":
    main()
