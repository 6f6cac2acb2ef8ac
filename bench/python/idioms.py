"""Every function of the Python package beside the best idiom that it replaces.

Each cell's results are compared first. A time includes making usable arrays or tensors, freeing
them, and on a GPU a synchronisation. Both sides use as many threads as they do by default.
"""

import argparse
import re
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from cells import RECORDS, Call, Cell, Data, measure


def all_cells(arguments: argparse.Namespace, folder: Path) -> Iterator[tuple[str, Iterable[Cell]]]:
    if arguments.device == "cuda":
        from cells_on_gpu import of_lists, of_records, others
    else:
        from cells_on_cpu import of_lists, of_records, others
    for asked in arguments.counts:
        for name, record in RECORDS.items():
            count = min(asked, int(arguments.most_bytes) // record.itemsize)
            if name in arguments.records:
                yield f"{count:,} {name}", of_records(Data(record, count), folder)
        if "lists" in arguments.records:
            yield f"{asked:,} lists", of_lists(asked)
    if "others" in arguments.records:
        yield "", others(folder)


def limit_of(cell: Cell, idiom: float, device: str) -> float:
    """The most seconds that the package may take."""
    return 1.2 * idiom + 5e-6 if device == "cpu" else 1.1 * idiom + 25e-6 + 5e-6 * cell.tensors


def main() -> None:
    kinds = [*RECORDS, "lists", "others"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 10_000, 10_000_000])
    parser.add_argument("--records", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--most-bytes", type=float, default=5e8, help="of one set of records")
    parser.add_argument("--tasks", default="", help="a regular expression")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    wait: Call = tuple
    if arguments.device == "cuda":
        import torch

        wait = torch.cuda.synchronize

    gains, slow, count = [], [], 0
    print(f"{'in microseconds':60} {'interlane':>11} {'idiom':>11} {'gain':>6}")
    with tempfile.TemporaryDirectory() as folder:
        for data, cells in all_cells(arguments, Path(folder)):
            for cell in cells:
                if not re.search(arguments.tasks, cell.task):
                    continue
                ours, best, idiom = measure(cell, arguments.rounds, wait)
                task = f"{data:18} {cell.task}" if data else cell.task
                line = f"{task:60} {ours * 1e6:11.1f} {best * 1e6:11.1f} {best / ours:6.2f} {idiom}"
                print(line, flush=True)
                count += 1
                gains += [best / ours] if cell.has_fields else []
                slow += [line] if ours > limit_of(cell, best, arguments.device) else []
    if gains:
        mean = statistics.geometric_mean(gains)
        print(f"\ngeometric mean of the {len(gains)} cells with several fields: {mean:.2f}")
    print(f"over their limit: {len(slow)} of {count} cells", *slow, sep="\n")


if __name__ == "__main__":
    main()
