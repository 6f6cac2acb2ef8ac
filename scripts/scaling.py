"""Measures the command's time and peak memory, and how they grow with its input.

`speed` times each command on 100 records and on a large file, beside `cp` and an empty process.
`growth` runs each command on each kind of file at two sizes, a factor of ten apart. `large`
converts one binary PLY to soa and back, and needs three times its size on the disk.
"""

import argparse
import filecmp
import json
import random
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 3
SHORT_ROUNDS = 21
BLOCK = 1000

VERTEX = {"x": "float", "y": "float", "z": "float", "r": "uchar", "g": "uchar", "b": "uchar"}
VERTEX_BYTES = 15

Pieces = Iterator[bytes]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def measure(*command: object) -> Cost:
    """From a small process, since a child's peak starts at the size of its parent."""
    script = (
        "import os, sys, time;"
        "quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)];"
        "start = time.perf_counter();"
        "child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet);"
        "_, status, used = os.wait4(child, 0);"
        "print(status, time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    words = [str(word) for word in command]
    result = subprocess.run([sys.executable, "-S", "-c", script, *words], capture_output=True)
    if not result.stdout.startswith(b"0 "):
        raise SystemExit(f"{' '.join(words)[:200]} failed: {result.stderr.decode()}")
    _, seconds, cpu_seconds, kibibytes = result.stdout.split()
    return Cost(float(seconds), float(cpu_seconds), int(kibibytes) * 1024)


def ply_header(encoding: str, lines: list[str]) -> bytes:
    return "\n".join(["ply", f"format {encoding} 1.0", *lines, "end_header\n"]).encode()


def vertex_lines(count: int) -> list[str]:
    return [f"element vertex {count}", *(f"property {t} {name}" for name, t in VERTEX.items())]


def noise(count: int, size: int) -> Pieces:
    source = random.Random(1)
    for first in range(0, count, BLOCK):
        yield source.randbytes(min(BLOCK, count - first) * size)


def cloud(count: int) -> Pieces:
    yield ply_header("binary_little_endian", vertex_lines(count))
    yield from noise(count, VERTEX_BYTES)


def mesh(count: int, text: bool) -> Pieces:
    faces = [f"element face {count}", "property list uchar int corners"]
    yield ply_header("ascii" if text else "binary_little_endian", vertex_lines(count) + faces)
    block_rows = range(min(BLOCK, count))
    points = [(i / 8, i / 4, -i / 2, i % 256, 7, 9) for i in block_rows]
    corners = [(3 + i % 3, *range(i, i + 3 + i % 3)) for i in block_rows]
    if text:
        blocks = [
            "".join(" ".join(map(str, row)) + "\n" for row in rows).encode()
            for rows in (points, corners)
        ]
    else:
        blocks = [
            b"".join(struct.pack("<3f3B", *row) for row in points),
            b"".join(struct.pack(f"<B{row[0]}i", *row) for row in corners),
        ]
    for block in blocks:
        yield from [block] * (count // len(block_rows))


def npy(count: int, fields: int) -> Pieces:
    descr = [(f"f{i}", "<f4") for i in range(fields)]
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': ({count},)}}\n".encode()
    yield b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header
    yield from noise(count, 4 * fields)


def tensors(count: int, fields: int) -> Pieces:
    size = 4 * count
    entries = {
        f"f{i}": {"dtype": "F32", "shape": [count], "data_offsets": [i * size, (i + 1) * size]}
        for i in range(fields)
    }
    header = json.dumps(entries).encode()
    yield struct.pack("<Q", len(header)) + header
    yield from noise(count * fields, 4)


def libsvm(rows: int) -> Pieces:
    block_rows = range(min(BLOCK, rows))
    lines = [" ".join(["1", *(f"{7 * j}:{j}.25" for j in range(i % 20))]) for i in block_rows]
    yield from ["\n".join([*lines, ""]).encode()] * (rows // len(lines))


def mtx(rows: int, by_columns: bool) -> Pieces:
    yield f"%%MatrixMarket matrix coordinate real general\n{rows} {rows} {8 * rows}\n".encode()
    line = "{1} {0} 0.25\n" if by_columns else "{0} {1} 0.25\n"
    for i in range(rows):
        yield "".join(line.format(i + 1, (8 * i + j) * 7919 % rows + 1) for j in range(8)).encode()


def wide_ply(
    tables: int, fields: int, lists: int = 0, count: int = 100, text: bool = False
) -> Pieces:
    members = [f"property int f{i}" for i in range(fields)]
    members += [f"property list uchar int l{i}" for i in range(lists)]
    lines = [line for i in range(tables) for line in (f"element t{i} {count}", *members)]
    yield ply_header("ascii" if text else "binary_little_endian", lines)
    record = b"7 " * fields + b"1 7 " * lists + b"\n"
    yield from [record if text else bytes(4 * fields) + b"\1\7\0\0\0" * lists] * (count * tables)


@dataclass
class Input:
    name: str
    size: int  # The smaller of the two.
    content: Callable[[int], Pieces]
    has_lists: bool = False


INPUTS = [
    Input("cloud.ply", 2_000_000, cloud),
    Input("binary-mesh.ply", 1_000_000, lambda n: mesh(n, text=False), True),
    Input("text-mesh.ply", 500_000, lambda n: mesh(n, text=True), True),
    Input("records.npy", 1_000_000, lambda n: npy(n, 8)),
    Input("records.safetensors", 1_000_000, lambda n: tensors(n, 8)),
    Input("rows.libsvm", 200_000, libsvm, True),
    Input("by-rows.mtx", 200_000, lambda n: mtx(n, by_columns=False), True),
    Input("by-columns.mtx", 200_000, lambda n: mtx(n, by_columns=True), True),
    Input("fields.ply", 6000, lambda n: wide_ply(1, n, 1), True),
    Input("text-fields.ply", 6000, lambda n: wide_ply(1, n, text=True)),
    Input("fields.npy", 6000, lambda n: npy(100, n)),
    Input("long-fields.npy", 6000, lambda n: npy(2000, n)),
    Input("tensors.safetensors", 6000, lambda n: tensors(100, n)),
    Input("tables.ply", 400, lambda n: wide_ply(n, 8, 1), True),
    Input("lists.ply", 100, lambda n: wide_ply(1, 1, n, 20_000), True),
]
TIMED_INPUTS = ["cloud.ply", "binary-mesh.ply", "text-mesh.ply", "records.npy", "rows.libsvm"]


def chosen_inputs(names: list[str]) -> list[Input]:
    if unknown := set(names) - {given.name for given in INPUTS}:
        raise SystemExit(f"no input is called {', '.join(sorted(unknown))}")
    return [given for given in INPUTS if not names or given.name in names]


def generate(path: Path, pieces: Pieces) -> Path:
    with path.open("wb") as file:
        file.writelines(pieces)
    return path


def commands(source: Path, has_lists: bool) -> dict[str, list[object]]:
    soa, packed = source.with_name("soa.safetensors"), source.with_name("packed.safetensors")
    back = source.with_stem("back")
    every: dict[str, list[object]] = {
        "info": ["info", source],
        "convert to soa": ["convert", source, soa, "--layout", "soa"],
        "info of soa": ["info", soa, "--json"],
        "convert back": ["convert", soa, back],
    }
    if has_lists:
        every |= {"pack": ["pack", source, packed], "unpack": ["unpack", packed, back]}
    return every


def costs(program: Path, given: Input, size: int) -> tuple[int, dict[str, Cost]]:
    """The bytes of the input, and each command's fastest run."""
    with tempfile.TemporaryDirectory() as folder:
        source = generate(Path(folder, given.name), given.content(size))
        return source.stat().st_size, {
            name: min(
                (measure(program, *words) for _ in range(ROUNDS)), key=lambda c: c.cpu_seconds
            )
            for name, words in commands(source, given.has_lists).items()
        }


def growth(program: Path, names: list[str]) -> None:
    for given in chosen_inputs(names):
        few_bytes, few = costs(program, given, given.size)
        many_bytes, many = costs(program, given, 10 * given.size)
        print(f"{given.name}: {few_bytes / 1e6:.1f} MB, then {many_bytes / 1e6:.1f} MB")
        for name, small in few.items():
            large = many[name]
            slower = large.cpu_seconds / small.cpu_seconds
            larger = large.peak_bytes / small.peak_bytes
            print(
                f"  {name:16}{small.cpu_seconds:7.3f}{large.cpu_seconds:7.3f} s {slower:5.1f}x"
                f"{small.peak_bytes / 1e6:9.0f}{large.peak_bytes / 1e6:6.0f} MB {larger:5.1f}x",
                flush=True,
            )


def median_milliseconds(runs: dict[str, list[object]], rounds: int) -> dict[str, float]:
    """They take turns. Each writes a new file, so that none pays for deleting the last one."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, words in runs.items():
            paths = [word for word in words[1:] if isinstance(word, Path)]
            for target in paths[1:]:
                target.unlink(missing_ok=True)
            times[name].append(1e3 * measure(*words).seconds)
    return {name: statistics.median(taken) for name, taken in times.items()}


def speed(program: Path, names: list[str]) -> None:
    starts: dict[str, list[object]] = {
        "an empty process": [shutil.which("true")],
        "interlane --version": [program, "--version"],
    }
    for name, taken in median_milliseconds(starts, SHORT_ROUNDS).items():
        print(f"{name}: {taken:.1f} ms")
    for given in chosen_inputs(names or TIMED_INPUTS):
        for size, rounds in (100, SHORT_ROUNDS), (10 * given.size, ROUNDS):
            with tempfile.TemporaryDirectory() as folder:
                source = generate(Path(folder, given.name), given.content(size))
                runs: dict[str, list[object]] = {
                    "cp": [shutil.which("cp"), "--reflink=never", source, source.with_stem("copy")]
                }
                for name, words in commands(source, given.has_lists).items():
                    runs[name] = [program, *words]
                print(f"{given.name}: size {size:,}, {source.stat().st_size / 1e6:.3f} MB")
                for name, taken in median_milliseconds(runs, rounds).items():
                    print(f"  {name:16}{taken:9.1f} ms", flush=True)


def check_column(source: Path, soa: Path, count: int) -> None:
    """A mistake that the way back undoes would pass the comparison of the two PLY files."""
    body = source.stat().st_size - count * VERTEX_BYTES
    with source.open("rb") as rows, soa.open("rb") as columns:
        [length] = struct.unpack("<Q", columns.read(8))
        start = 8 + length + json.loads(columns.read(length))["vertex.z"]["data_offsets"][0]
        for i in [*range(0, count, count // 1000), count - 1]:
            rows.seek(body + i * VERTEX_BYTES + 8)
            columns.seek(start + 4 * i)
            if rows.read(4) != columns.read(4):
                raise SystemExit(f"record {i} has the wrong z")


def large(program: Path, gigabytes: float) -> None:
    count = int(gigabytes * 1e9 / VERTEX_BYTES)
    with tempfile.TemporaryDirectory() as folder:
        source = generate(Path(folder, "cloud.ply"), cloud(count))
        steps = commands(source, has_lists=False)
        for name in "convert to soa", "convert back":
            cost = measure(program, *steps[name])
            print(
                f"{name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of "
                f"processor time, {cost.peak_bytes / 1e6:.0f} MB at the peak",
                flush=True,
            )
        check_column(source, source.with_name("soa.safetensors"), count)
        if not filecmp.cmp(source, source.with_stem("back"), shallow=False):
            raise SystemExit("the PLY did not come back as it was")
        print(f"all {source.stat().st_size} bytes came back")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the interlane command")
    tasks = parser.add_subparsers(dest="task", required=True)
    for task in "speed", "growth":
        tasks.add_parser(task).add_argument("names", nargs="*", help="only these inputs")
    tasks.add_parser("large").add_argument("gigabytes", type=float, nargs="?", default=10)
    arguments = parser.parse_args()
    if arguments.task == "speed":
        speed(arguments.program, arguments.names)
    elif arguments.task == "growth":
        growth(arguments.program, arguments.names)
    else:
        large(arguments.program, arguments.gigabytes)


if __name__ == "__main__":
    main()
