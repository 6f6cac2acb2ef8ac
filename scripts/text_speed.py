"""Times the reading of LIBSVM and Matrix Market text, beside scikit-learn and SciPy.

The interlane figure is `interlane.load`, which reads a file into CSR arrays.
"""

import argparse
import importlib
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import interlane
import numpy as np

ENTRIES = 5_000_000
ROUNDS = 5

# These are no dependencies of the project, so they have no type stubs here.
datasets: Any = importlib.import_module("sklearn.datasets")
scipy_io: Any = importlib.import_module("scipy.io")
sparse: Any = importlib.import_module("scipy.sparse")


def generated(folder: Path) -> Iterator[Path]:
    random = np.random.default_rng(1)
    rows = ENTRIES // 64
    matrix = sparse.random(rows, rows, density=64 / rows, format="csr", random_state=random)
    for name, digits in (("17 digits", 17), ("4 digits", 4)):
        matrix.data = matrix.data.round(digits)
        datasets.dump_svmlight_file(matrix, np.ones(rows), str(folder / f"{name}.libsvm"))
        yield folder / f"{name}.libsvm"
        scipy_io.mmwrite(folder / f"{name}.mtx", matrix)
        yield folder / f"{name}.mtx"
    scipy_io.mmwrite(folder / "by columns.mtx", matrix.tocsc())
    yield folder / "by columns.mtx"


def repeated(path: Path, folder: Path) -> Path:
    """A real file's lines again and again; those of a matrix go down its diagonal."""
    target = folder / path.name
    if path.suffix == ".libsvm":
        text = path.read_text()
        target.write_text(text * (ENTRIES // text.count(":")))
        return target
    banner, *lines = path.read_text().splitlines()
    sizes, *entries = [line.split() for line in lines if line.strip() and line[0] != "%"]
    rows, columns, count = map(int, sizes)
    copies = ENTRIES // count
    with target.open("w") as file:
        print(banner, f"{rows * copies} {columns * copies} {count * copies}", sep="\n", file=file)
        for i in range(copies):
            file.writelines(
                " ".join([f"{int(row) + i * rows} {int(column) + i * columns}", *rest]) + "\n"
                for row, column, *rest in entries
            )
    return target


def median_seconds(readers: list[Callable[[], int]]) -> list[float]:
    """They take turns, and must all count the same entries."""
    times: list[list[float]] = [[] for _ in readers]
    counts = set()
    for _ in range(ROUNDS):
        for samples, reader in zip(times, readers, strict=True):
            start = time.perf_counter()
            counts.add(reader())
            samples.append(time.perf_counter() - start)
    if len(counts) != 1:
        raise SystemExit(f"the readers disagree on the number of entries: {counts}")
    return [statistics.median(samples) for samples in times]


def compare(path: Path) -> None:
    def ours() -> int:
        return len(interlane.load(path)["indices"].values)

    readers: list[Callable[[], int]] = [lambda: datasets.load_svmlight_file(str(path))[0].nnz]
    if path.suffix == ".mtx":
        readers = [lambda: scipy_io.mmread(path).tocsr().nnz, lambda: scipy_io.mmread(path).nnz]
    own, *theirs = median_seconds([ours, *readers])
    ratios = "".join(f"{seconds / own:>11.2f}x" for seconds in theirs)
    print(f"{path.name:24}{path.stat().st_size / own / 1e6:>8.0f}{ratios}", flush=True)
    path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="real files, to be repeated to size")
    arguments = parser.parse_args()
    print(f"{'':24}{'MB/s':>8}{'to CSR':>12}{'mmread only':>12}   (their time over ours)")
    with tempfile.TemporaryDirectory() as folder:
        for path in generated(Path(folder)):
            compare(path)
        for path in arguments.files:
            compare(repeated(path, Path(folder)))


if __name__ == "__main__":
    main()
