"""Counts shared-memory bank conflicts with Nsight Compute, and fails if packed records have any."""

import argparse
import csv
import subprocess
import sys
from pathlib import Path

# From each instruction's addresses: the passes through shared memory, and the fewest possible.
PASSES = "memory_l1_wavefronts_shared"
FEWEST = "memory_l1_wavefronts_shared_ideal"
# The hardware's count for loads. It also rises when a load waits for another block's incoming data.
COUNTER = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"


def profile(kernels: str, *command: str | Path) -> tuple[list[str], list[dict[str, int]]]:
    """The program's own lines, and the counters of each launch."""
    options = ["--csv", "--clock-control=none", f"--metrics={PASSES},{FEWEST},{COUNTER}"]
    lines = subprocess.run(
        ["ncu", *options, f"--kernel-name=regex:{kernels}", *command],
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout.splitlines()
    launches: dict[str, dict[str, int]] = {}
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        value = int(row["Metric Value"].split()[0].replace(",", ""))
        launches.setdefault(row["ID"], {})[row["Metric Name"]] = value
    return lines, list(launches.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the programs")
    build = parser.parse_args().build.resolve()

    lines, launches = profile("staged", build / "ragged_bench", "conflicts")
    names = [line.removeprefix("kernel: ") for line in lines if line.startswith("kernel: ")]
    names.append("the example, packed")
    launches += profile("weigh", build / "4_a_bank_for_each_thread")[1] * 2

    failed = False
    print(f"{'':34}{'passes':>10}{'conflicts':>11}{'counter':>9}{'with one block':>16}")
    for name, many, one in zip(names, launches[::2], launches[1::2], strict=True):
        conflicts = many[PASSES] - many[FEWEST]
        print(f"{name:34}{many[PASSES]:>10}{conflicts:>11}{many[COUNTER]:>9}{one[COUNTER]:>16}")
        # Without loads from shared memory there would be no conflicts either.
        failed |= many[PASSES] == 0 or (conflicts == 0) != ("packed" in name)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
