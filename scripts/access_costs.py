"""Counts the instructions of for_each beside hand-written loops, and times compiling the core."""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_INSTRUCTIONS = 1.05
MOST_COMPILE_TIME = 4
PROGRAM = """
struct particle { float x, y, z, mass; };
%s
int main(int count, char**) {
  %s all(count);
  all.push_back({1, 2, 3, 4});
  all[0].x += all[1].mass;
  return static_cast<int>(all[0].x);
}
"""
STANDARD = "#include <vector>" + PROGRAM % ("", "std::vector<particle>")
OURS = "#include <interlane/core.hpp>" + PROGRAM % (
    "INTERLANE_RECORD(particle, x, y, z, mass);",
    "interlane::vector<particle, interlane::soa>",
)


def instruction_counts(bench: Path, folder: Path) -> list[tuple[str, int, int]]:
    """Each loop's name, our instructions and the hand-written loop's."""
    marker = "--dump-before=interlane_bench_marker"
    command = ["valgrind", "--tool=callgrind", marker, f"--callgrind-out-file={folder}/dump"]
    names = subprocess.run(
        [*command, str(bench), "--once"], capture_output=True, text=True, check=True
    ).stdout.splitlines()

    def total(dump: int) -> int:
        text = (folder / f"dump.{dump}").read_text()
        return int(re.findall(r"^(?:summary|totals): (\d+)", text, re.MULTILINE)[0])

    # Four markers a loop: before and after ours, then before and after the other.
    return [(name, total(4 * i + 2), total(4 * i + 4)) for i, name in enumerate(names)]


def children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def compile_seconds(programs: list[str], folder: Path) -> list[float]:
    """The least processor time of three for each program, taking turns."""
    command = ["g++", "-std=c++20", "-O2", f"-I{ROOT / 'include'}", "-xc++", "-c", "-"]
    best = [float("inf")] * len(programs)
    for _ in range(3):
        for i, program in enumerate(programs):
            start = children_seconds()
            subprocess.run([*command, "-o", folder / "a.o"], input=program, text=True, check=True)
            best[i] = min(best[i], children_seconds() - start)
    return best


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the access_bench program")
    bench = parser.parse_args().bench.resolve()
    with tempfile.TemporaryDirectory() as folder:
        counts = instruction_counts(bench, Path(folder))
        standard, ours = compile_seconds([STANDARD, OURS], Path(folder))
    print(f"{'kernel':<16}{'layout':<18}{'by hand':>10}{'ratio':>8}")
    for name, by_us, by_hand in counts:
        kernel, layout = name.split("\t")
        print(f"{kernel:<16}{layout:<18}{by_hand:>10}{by_us / by_hand:>8.3f}")
    print(f"\ncompiling: std::vector {standard:.2f} s, ours {ours:.2f} s, {ours / standard:.1f}x")
    faults = []
    if not counts or any(by_us > MOST_INSTRUCTIONS * by_hand for _, by_us, by_hand in counts):
        faults.append(f"for_each must take at most {MOST_INSTRUCTIONS} times the instructions")
    if ours > MOST_COMPILE_TIME * standard:
        faults.append(f"the core must take at most {MOST_COMPILE_TIME} times as long to compile")
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
