"""The Python package on large data, mostly beside a plain copy. idioms.py has every function."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import interlane
import numpy as np

Call = Callable[[], Any]
Ndarray = np.ndarray[Any, Any]

SUITE = {
    "abc": "a:f32 b:f32 c:f32",
    "xyzrgb": "packed x:f32 y:f32 z:f32 rgb:u8[3]",
    "particle": "pos:f32[3] vel:f32[3] mass:f32",
    "mixed": "t:f64 p:f32[4] id:u16 a:u8 b:u8 n:i32",
    "lidar": "packed xyz:i32[3] intensity:u16 flags:u8[4] source:u16 time:f64 rgb:u16[3]",
    "pair6": "f:f64[6]",
    "wide16": "f:f32[16]",
    "splat": "f:f32[62]",
}


def random_records(name: str, size: int) -> Ndarray:
    """About `size` bytes of a record of the suite, with a field for each leaf as in a PLY."""
    one = interlane.zeros(SUITE[name], 1, "aos")
    described: Any = {
        "names": [f"f{i}" for i in range(len(one.offsets))],
        "formats": [one[leaf].dtype for leaf in one.offsets],
        "offsets": list(one.offsets.values()),
        "itemsize": one.dtype.itemsize,
    }
    count = size // one.dtype.itemsize | 1
    noise = np.random.default_rng(1).integers(0, 256, (1 << 22) + 1, np.uint8)
    records: Ndarray = np.resize(noise, count * one.dtype.itemsize).view(np.dtype(described))
    return records


def fields_of(array: Ndarray) -> tuple[str, ...]:
    return array.dtype.names or ()


def medians(
    calls: Iterable[Call], rounds: int, repeats: int = 1, wait: Call = tuple, prepare: Call = tuple
) -> list[float]:
    """Seconds for each call. The caller has warmed them up in checking their results."""
    samples: dict[Call, list[float]] = {call: [] for call in calls}
    for _ in range(rounds):
        for call, times in samples.items():
            prepare()
            wait()
            start = time.perf_counter()
            for _ in range(repeats):
                result = call()
            wait()
            times.append((time.perf_counter() - start) / repeats)
            del result
    return [statistics.median(times) for times in samples.values()]


def check(ours: Any, theirs: Any) -> None:
    if not np.array_equal(ours.view(f"u{ours.itemsize}"), theirs.view(f"u{theirs.itemsize}")):
        raise SystemExit("the results differ")


def ply(name: str, path: Path, rounds: int) -> None:
    import plyfile

    interlane.save(path, random_records(name, 10**9))

    def with_plyfile() -> dict[str, Ndarray]:
        vertices = plyfile.PlyData.read(path)["vertex"].data
        return {field: np.ascontiguousarray(vertices[field]) for field in fields_of(vertices)}

    loaded = interlane.load(path, "columns")
    for field, values in with_plyfile().items():
        check(loaded[field], values)
    del loaded, values
    calls: list[Call] = [
        lambda: interlane.load(path, "columns"),
        lambda: interlane.load(path, "columns", threads=1),
    ]
    ours, serial, theirs = medians([*calls, with_plyfile], rounds)
    print(
        f"{name:9} interlane {ours * 1e3:4.0f}  on one thread {serial * 1e3:4.0f}  "
        f"plyfile {theirs * 1e3:5.0f} ms  {theirs / ours:4.1f}x, {theirs / serial:4.1f}x"
    )


def run_ply(rounds: int) -> None:
    """A 1 GB binary PLY in the page cache, to columns."""
    with tempfile.TemporaryDirectory() as folder:
        for name in "xyzrgb", "splat":
            ply(name, Path(folder) / "points.ply", rounds)


class HostBytes:
    """The plain work on bytes that the frames are compared with."""

    device = "cpu"
    threads = 1
    """For interlane, since the plain work has one."""

    def put(self, array: Ndarray) -> Any:
        return array

    def get(self, held: Any) -> Any:
        return held

    def copy(self, target: Any, source: Any) -> None:
        np.copyto(target, source)

    def wait(self) -> None:
        pass


class GpuBytes(HostBytes):
    device = "cuda"

    def __init__(self) -> None:
        import torch

        self.torch = torch

    def put(self, array: Ndarray) -> Any:
        return self.torch.from_numpy(array).cuda()

    def get(self, held: Any) -> Any:
        return held.cpu().numpy()

    def copy(self, target: Any, source: Any) -> None:
        target.copy_(source)

    def wait(self) -> None:
        self.torch.cuda.synchronize()


def check_frames(ours: interlane.Records, expected: Ndarray) -> None:
    made = ours.to_numpy()
    for field in fields_of(expected):
        check(made[field], expected[field])


def print_speeds(task: str, plain: HostBytes, size: int, own: float, other: float) -> None:
    speeds = (f"{size / seconds / 1e9:9.1f}" for seconds in (own, other))
    print(f"{plain.device:6} {task:25}", *speeds, f"{other / own:8.2f}", flush=True)


def frames_in_memory(array: Ndarray, plain: HostBytes, rounds: int) -> None:
    source, target = plain.put(array.view(np.uint8)), plain.put(np.ones(array.nbytes, np.uint8))
    order = np.random.default_rng(2).permutation(len(array))
    indices = plain.put(order)

    def time_task(task: str, before: str, after: str, shuffles: bool = False) -> None:
        data = interlane.convert(array, before, device=plain.device)
        out = interlane.zeros(array.dtype, len(array), after, device=plain.device)
        calls: list[Call] = [
            (lambda: interlane.gather(data, indices, out=out, threads=plain.threads))
            if shuffles
            else (lambda: interlane.convert(data, out=out, threads=plain.threads)),
            lambda: plain.copy(target, source),
        ]
        medians(calls, 1, wait=plain.wait)
        check_frames(out, array[order] if shuffles else array)
        print_speeds(task, plain, array.nbytes, *medians(calls, rounds, 5, plain.wait))

    time_task("convert, aos to columns", "aos", "columns")
    time_task("convert, columns to aos", "columns", "aos")
    time_task("gather, shuffled", "columns", "columns", shuffles=True)


def frames_in_file(array: Ndarray, plain: HostBytes, path: Path, rounds: int) -> None:
    records = interlane.convert(array, "columns", device=plain.device)
    source = plain.put(array.view(np.uint8))
    saving: list[Call] = [
        lambda: interlane.save(path, records, threads=plain.threads),
        lambda: path.write_bytes(plain.get(source)),
    ]
    loading: list[Call] = [
        lambda: interlane.load(path, "columns", device=plain.device, threads=plain.threads),
        lambda: plain.put(np.fromfile(path, np.uint8)),
    ]

    def remove() -> None:
        """Replacing a file would wait for the disk."""
        path.unlink(missing_ok=True)

    medians(saving, 1, prepare=remove)
    times = medians(saving, rounds, wait=plain.wait, prepare=remove)
    print_speeds(f"save {path.suffix}", plain, array.nbytes, *times)
    remove()
    saving[0]()
    check_frames(loading[0](), array)
    times = medians(loading, rounds, wait=plain.wait)
    print_speeds(f"load {path.suffix}", plain, array.nbytes, *times)
    remove()


def run_frames(rounds: int) -> None:
    """500 MB of 720p frames on one thread, beside a plain copy, write or read of the same bytes."""
    record = np.dtype([("frame", "u1", (720, 1280, 3)), ("t", "f8")])
    array = np.frombuffer(bytearray(np.random.default_rng(1).bytes(181 * record.itemsize)), record)
    print(f"{'device':6} {'in GB/s':25} {'interlane':>9} {'plain':>9} {'fraction':>8}")
    for plain in [HostBytes(), GpuBytes()] if interlane.cuda_available() else [HostBytes()]:
        frames_in_memory(array, plain, rounds)
        with tempfile.TemporaryDirectory() as folder:
            for name in "frames.safetensors", "frames.npy":
                frames_in_file(array, plain, Path(folder) / name, rounds)
    if not interlane.cuda_available():
        print(f"cuda   skipped: {interlane.cuda_unavailable_reason()}")


def transpose(name: str, to_columns: bool, rounds: int) -> None:
    import cupy
    import torch

    row = interlane.zeros(SUITE[name], 1)
    width, kind = len(row.offsets), row[next(iter(row.offsets))].dtype.name
    count = (1 << 30) // row.dtype.itemsize | 1
    shape = (count, width) if to_columns else (width, count)
    source = torch.rand(shape, dtype=getattr(torch, kind), device="cuda")
    target = source.new_empty(shape[::-1])
    cupy_source, cupy_target = cupy.from_dlpack(source), cupy.from_dlpack(target)

    def with_interlane() -> Any:
        return (
            interlane.convert(source, out=target.T)
            if to_columns
            else interlane.convert(source.T, out=target)
        )

    def into_new_memory() -> Any:
        new = interlane.convert(source, "soa") if to_columns else interlane.convert(source.T, "aos")
        return torch.from_dlpack(new["value"])

    calls: list[Call] = [
        with_interlane,
        lambda: target.copy_(source.T),
        lambda: cupy.copyto(cupy_target, cupy_source.T),
    ]
    for call in calls:
        target.zero_()
        call()
        if not torch.equal(target, source.T):
            raise SystemExit("the results differ")
    if not torch.equal(into_new_memory(), source if to_columns else target):
        raise SystemExit("the results differ")
    calls += [
        into_new_memory,
        lambda: source.T.contiguous(),
        lambda: cupy.ascontiguousarray(cupy_source.T),
    ]
    copy, *times = medians(
        [lambda: target.view(shape).copy_(source), *calls], 3 * rounds, 10, torch.cuda.synchronize
    )
    ratios = [f"{copy / seconds:5.2f}" for seconds in times]
    print(
        f"{name:9}{'n x F to F x n' if to_columns else 'F x n to n x F'}",
        *ratios[:3],
        "  ",
        *ratios[3:],
    )


def run_transpose(rounds: int) -> None:
    """1 GiB on the GPU, over a plain copy: interlane, PyTorch, CuPy, into old and new memory."""
    for name in "abc", "particle", "pair6", "wide16", "splat":
        for to_columns in True, False:
            transpose(name, to_columns, rounds)


def main() -> None:
    parts = {
        "ply": run_ply,
        "frames": run_frames,
        "transpose": run_transpose,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts, help="the last needs a GPU")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(f"\n{parts[part].__doc__}", flush=True)
        parts[part](arguments.rounds)


if __name__ == "__main__":
    main()
