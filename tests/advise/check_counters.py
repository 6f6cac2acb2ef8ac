"""Compares `interlane explain` with Nsight Compute's counters. Needs a GPU, nvcc and ncu."""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAM = os.environ.get("INTERLANE", str(HERE.parents[1] / "build" / "interlane"))
METRICS = {
    "global_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "shared_passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
}
TYPES = {1: "u8", 2: "u16", 4: "f32", 8: "f64", 16: "bytes16(align=16)"}


def strided_patterns():
    """Each pattern is explain's arguments, the size of a load, and every lane's address."""
    for size in TYPES:
        for steps in [*range(19), 20, 24, 31, 32, 33, 48, 62, 64]:
            for offset in (0, size * (1 + steps % 7)):
                stride = size * steps
                arguments = [f"--size={size}", f"--stride={stride}", f"--offset={offset}"]
                yield arguments, size, [offset + lane * stride for lane in range(32)]


def tiled_patterns():
    dice = random.Random(1)
    for _ in range(130):
        sizes = dice.choices(list(TYPES), k=dice.randint(1, 7))
        width = dice.choice([1, 2, 3, 4, 5, 7, 8, 12, 16, 32, 64])
        runs, end = [], 0
        for size in sizes:
            runs.append(end + -end % size)
            end = runs[-1] + width * size
        stride = end + -end % max(sizes)
        leaf = dice.randrange(len(sizes))
        record = " ".join(f"f{i}:{TYPES[size]}" for i, size in enumerate(sizes))
        arguments = [f"--record={record}", f"--layout=aosoa:{width}", f"--field=f{leaf}"]
        addresses = [runs[leaf] + i // width * stride + i % width * sizes[leaf] for i in range(32)]
        yield arguments, sizes[leaf], addresses


def count(patterns):
    with tempfile.TemporaryDirectory() as folder:
        loads, log = f"{folder}/warp_loads", Path(folder, "counts.csv")
        subprocess.run(["nvcc", "-arch=native", HERE / "warp_loads.cu", "-o", loads], check=True)
        options = ["--csv", "--page=raw", "--clock-control=none", "--cache-control=none"]
        subprocess.run(
            ["ncu", *options, f"--log-file={log}", "--metrics", ",".join(METRICS.values()), loads],
            input="".join(f"{size} {' '.join(map(str, at))}\n" for _, size, at in patterns),
            text=True,
            check=True,
        )
        rows = csv.DictReader(line for line in log.read_text().splitlines() if line[:1] == '"')
        return [{key: int(row[name]) for key, name in METRICS.items()} for row in rows if row["ID"]]


def explain(pattern):
    output = subprocess.check_output([PROGRAM, "explain", "--json", *pattern[0]])
    return {key: json.loads(output)[key] for key in METRICS}


def main():
    patterns = [*strided_patterns(), *tiled_patterns()]
    with ThreadPoolExecutor() as pool:
        rows = zip(patterns, pool.map(explain, patterns), count(patterns), strict=True)
        wrong = [(pattern[0], ours, counted) for pattern, ours, counted in rows if ours != counted]
    for arguments, ours, counted in wrong:
        print(f"{' '.join(arguments)}: explain says {ours}, and the GPU {counted}")
    print(f"{len(patterns) - len(wrong)} of {len(patterns)} patterns equal Nsight Compute's counts")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
