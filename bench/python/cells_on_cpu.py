"""The cells on the CPU, beside NumPy, PyArrow and Polars."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import interlane as il
import numpy as np
import polars as pl
import pyarrow as pa
import safetensors.numpy
from cells import RECORDS, Call, Cell, Data, Ndarray, random_lists

Columns = dict[str, Ndarray]


def take(columns: Columns, rows: Ndarray) -> Columns:
    return {name: column.take(rows, 0) for name, column in columns.items()}


def split(structs: Ndarray) -> Columns:
    return {name: structs[name].copy() for name in structs.dtype.names or ()}


def join(columns: Columns, out: Ndarray) -> Ndarray:
    for name, column in columns.items():
        out[name] = column
    return out


def put(columns: Columns, rows: Ndarray, out: Columns) -> Columns:
    for name, column in columns.items():
        out[name][rows] = column
    return out


def _converting(data: Data) -> Iterator[Cell]:
    structs, columns, count, dtype = data.structs, data.columns, data.count, data.structs.dtype
    records = il.convert(columns, "columns")
    to_columns: dict[str, Call] = {"by field": lambda: split(structs)}
    to_structs: dict[str, Call] = {"by field": lambda: join(columns, np.empty(count, dtype))}
    if data.is_matrix:
        rows = structs.view("f4").reshape(count, -1)
        to_columns["transposed"] = lambda: dict(zip(data.names, rows.T.copy(), strict=True))
        to_structs["stack"] = lambda: np.stack([*columns.values()], 1).view(dtype)[:, 0]
    yield Cell("convert to columns", lambda: il.convert(structs, "columns").to_dict(), to_columns)
    yield Cell(
        "convert to structs", lambda: il.convert(columns, out=np.empty(count, dtype)), to_structs
    )
    yield Cell("to_numpy", records.to_numpy, to_structs)

    def there_and_back() -> Columns:
        il.convert_in_place(records, "aos")
        il.convert_in_place(records, "columns")
        return records.to_dict()

    raw = np.concatenate([column.view(np.uint8).ravel() for column in columns.values()])
    starts = np.cumsum([0, *(column.nbytes for column in columns.values())])
    as_columns = {
        name: np.ndarray(column.shape, column.dtype, raw, start)
        for (name, column), start in zip(columns.items(), starts, strict=False)
    }

    def within_raw() -> Columns:
        join({name: column.copy() for name, column in as_columns.items()}, raw.view(dtype))
        old = raw.copy().view(dtype)
        for name, column in as_columns.items():
            column[...] = old[name]
        return as_columns

    idiom = {"a copy, and back by field": within_raw}
    yield Cell(
        "convert_in_place, twice",
        there_and_back,
        idiom,
        result=lambda made: dict((name, column.copy()) for name, column in made.items()),
    )
    parts = [{name: column[half] for name, column in columns.items()} for half in _halves(count)]
    idiom = {"concatenate": lambda: {n: np.concatenate([p[n] for p in parts]) for n in columns}}
    yield Cell("concat", lambda: il.concat(parts).to_dict(), idiom)
    if not data.is_flat:
        return
    narrow = {name: "f2" if dtype[name].kind == "f" else dtype[name] for name in data.names}
    idiom = {"astype": lambda: {name: structs[name].astype(kind) for name, kind in narrow.items()}}
    yield Cell("convert to f16", lambda: il.convert(structs, dtype="f2").to_dict(), idiom)
    frame = pl.DataFrame(columns)
    matrices: dict[str, Call] = {
        "stack": lambda: np.stack([*columns.values()], 1, dtype="f4", casting="unsafe"),
        "Polars": lambda: frame.cast(pl.Float32).to_numpy(order="c"),
    }
    yield Cell("matrix", lambda: il.matrix(columns), matrices)


def _halves(count: int) -> tuple[slice, slice]:
    return slice(count // 2, count), slice(count // 2)


def _holding(data: Data) -> Iterator[Cell]:
    columns, count, dtype = data.columns, data.count, data.structs.dtype
    records, name, half = il.convert(columns, "columns"), data.names[-1], _halves(count)[0]
    idiom: dict[str, Call] = {"zeros": lambda: np.zeros(count, dtype)}
    yield Cell("zeros", lambda: il.zeros(dtype, count, "aos"), idiom, has_fields=False)
    idiom = {"a view": lambda: data.structs[name]}
    yield Cell("one field", lambda: records[name], idiom, has_fields=False)
    idiom = {"views": lambda: {n: column[half] for n, column in columns.items()}}
    yield Cell("a slice", lambda: records[half].to_dict(), idiom, has_fields=False)
    values, target = columns[name], columns[name].copy()

    def assign(holder: Any, key: Any) -> Any:
        holder[key] = values
        return holder[key]

    idiom = {"assignment": lambda: assign(target, ...)}
    yield Cell("assigning a field", lambda: assign(records, name), idiom, has_fields=False)


def _reordering(data: Data) -> Iterator[Cell]:
    structs, columns, order, mask = data.structs, data.columns, data.order, data.mask
    records, keys, bins = il.convert(columns, "columns"), data.keys, data.bins
    taking: dict[str, Call] = {"take": lambda: take(columns, order)}
    keeping: dict[str, Call] = {"take": lambda: take(columns, np.flatnonzero(mask))}
    sorting: dict[str, Call] = {"argsort": lambda: take(columns, keys.argsort(kind="stable"))}
    if data.is_flat:
        table, frame = pa.table(columns), pl.DataFrame(columns)
        marks, series = pl.Series(mask), pl.Series(keys)
        taking |= {"PyArrow": lambda: table.take(order), "Polars": lambda: frame[order]}
        keeping |= {"PyArrow": lambda: table.filter(mask), "Polars": lambda: frame.filter(marks)}
        sorting["Polars"] = lambda: frame.sort(pl.lit(series), maintain_order=True)
    yield Cell("gather", lambda: il.gather(columns, order).to_dict(), taking)
    yield Cell("records[indices]", lambda: records[order].to_dict(), taking)
    yield Cell(
        "gather structs",
        lambda: il.gather(structs, order, out=np.empty_like(structs)),
        {"take": lambda: structs.take(order)},
        has_fields=False,
    )
    yield Cell("copy_if", lambda: il.copy_if(columns, mask).to_dict(), keeping)
    dropped = ~mask

    def erase() -> Columns:
        il.erase_if(some := records[:], dropped)
        return some.to_dict()

    yield Cell("erase_if", erase, keeping)
    ours, theirs = data.new_columns(), data.new_columns()
    idiom: dict[str, Call] = {"by field": lambda: put(columns, order, theirs)}
    yield Cell("scatter", lambda: il.scatter(columns, order, ours), idiom)

    # The keys stay as they are, so each call has the same work.
    def sort() -> Columns:
        il.sort_by_key(keys, ours)
        return ours

    il.convert(columns, out=ours)
    yield Cell("sort_by_key", sort, sorting)
    il.convert(columns, out=ours)

    def bin_with_numpy() -> tuple[Ndarray, Columns]:
        ends = np.bincount(bins, minlength=64).cumsum()
        return ends, take(columns, bins.astype(np.uint8).argsort(kind="stable"))

    idiom = {"argsort": bin_with_numpy}
    yield Cell("bin_by_key", lambda: (il.bin_by_key(bins, ours, 64)[1:], ours), idiom)


def _last(batches: Iterator[Any]) -> Any:
    for batch in batches:  # noqa: B007 - It is the result.
        pass
    return batch


def _files(data: Data, folder: Path) -> Iterator[Cell]:
    structs, columns, count = data.structs, data.columns, data.count
    path, tensors, half = folder / "a.npy", folder / "a.safetensors", _halves(count)[0]

    def remove() -> None:
        """Replacing a file would wait for the disk."""
        path.unlink(missing_ok=True)
        tensors.unlink(missing_ok=True)

    def saved(task: str, ours: Call, idiom: str, theirs: Call, read: Call) -> Cell:
        return Cell(task, ours, {idiom: theirs}, 0, False, remove, lambda _: read())

    yield saved(
        "save structs",
        lambda: il.save(path, structs),
        "np.save",
        lambda: np.save(path, structs),
        lambda: np.load(path),
    )
    yield saved(
        "save_tables",
        lambda: il.save_tables(tensors, {"": columns}),
        "safetensors",
        lambda: safetensors.numpy.save_file(columns, tensors),
        lambda: [held for _, held in sorted(safetensors.numpy.load_file(tensors).items())],
    )
    remove()
    np.save(path, structs)
    il.save(tensors, columns)

    def mapped() -> Ndarray:
        held: Ndarray = np.asarray(np.load(path, mmap_mode="r"))
        return held

    idiom: dict[str, Call] = {"np.load": lambda: np.load(path)}
    yield Cell("load structs", lambda: il.load(path), idiom, has_fields=False)
    idiom = {"mapped, by field": lambda: split(mapped())}
    yield Cell("load to columns", lambda: il.load(path, "columns").to_dict(), idiom)
    idiom = {"mapped, by field": lambda: split(mapped()[half])}
    yield Cell("load rows", lambda: il.load(path, "columns", rows=half).to_dict(), idiom)
    yield Cell("load mapped", lambda: il.load(path, mmap=True), {"np.load": mapped}, 0, False)
    yield Cell(
        "load_tables",
        lambda: il.load_tables(tensors)[""].to_dict(),
        {"safetensors": lambda: safetensors.numpy.load_file(tensors)},
        has_fields=False,
        result=lambda made: [made[name] for name in data.names],
    )
    size = min(count // 4, 65536)

    def in_batches(whole: Ndarray) -> Columns:
        last: Columns = _last(split(whole[i : i + size]) for i in range(0, count, size))
        return last

    def ours(source: Any) -> Any:
        return _last(batch.to_dict() for batch in il.batches(source, size, "columns"))

    idiom = {"mapped, by field": lambda: in_batches(mapped())}
    yield Cell("batches of a file", lambda: ours(path), idiom)
    yield Cell(
        "batches of structs", lambda: ours(structs), {"by field": lambda: in_batches(structs)}
    )
    remove()


def of_records(data: Data, folder: Path) -> Iterator[Cell]:
    return itertools.chain(
        _converting(data), _holding(data), _reordering(data), _files(data, folder)
    )


def _places_when_packed(offsets: Ndarray) -> tuple[Ndarray, Ndarray, Ndarray, int]:
    """For 32 lanes: the lengths, their places, those of the values, and the count of words."""
    lengths, rows = np.diff(offsets), np.arange(len(offsets) - 1)
    words = 32 * (np.maximum.reduceat(lengths, rows[::32]) + 1)
    heads = (words.cumsum() - words)[rows // 32] + rows % 32
    places = np.repeat(heads + 32 * (1 - offsets[:-1]), lengths) + 32 * np.arange(offsets[-1])
    return lengths, heads, places, int(words.sum())


def of_lists(count: int) -> Iterator[Cell]:
    lists, order = random_lists(count), np.random.default_rng(1).permutation(count)
    offsets, values = lists.offsets, lists.values
    arrow = pa.LargeListArray.from_arrays(offsets, values)

    def with_arrow() -> tuple[Ndarray, Ndarray]:
        taken = arrow.take(order)
        return taken.offsets.to_numpy(), taken.values.to_numpy()

    def padded() -> Ndarray:
        matrix = np.zeros((count, 16), values.dtype)
        matrix[np.arange(16) < np.diff(offsets)[:, None]] = values
        return matrix

    def packed() -> Ndarray:
        lengths, heads, places, size = _places_when_packed(offsets)
        words = np.zeros(size, np.int32)
        words[heads], words[places] = lengths, values
        return words

    def unpacked() -> tuple[Ndarray, Ndarray]:
        rows = np.arange(count)
        lengths = words[held.tile_offsets[rows // 32] // 4 + rows % 32]
        starts = np.concatenate([[0], lengths.cumsum()])
        return starts, words[_places_when_packed(starts)[2]]

    yield Cell("gather", lambda: il.gather(lists, order), {"PyArrow": with_arrow}, 0, False)
    yield Cell("to_padded", lambda: lists.to_padded(16), {"a mask": padded}, 0, False)
    held = il.pack(lists, sort_window=1)
    words = held.bytes.view(np.int32)
    yield Cell(
        "pack", lambda: il.pack(lists, sort_window=1).bytes.view("i4"), {"repeat": packed}, 0, False
    )
    yield Cell("unpack", lambda: il.unpack(held), {"repeat": unpacked}, 0, False)


def _batch_cells(folder: Path) -> Iterator[Cell]:
    random = np.random.default_rng(1)

    def gathering(task: str, array: Ndarray, count: int) -> Cell:
        rows = random.integers(0, len(array), count)
        if array.dtype.names:
            idiom = {"take, by field": lambda: split(array.take(rows))}
            return Cell(task, lambda: il.gather(array, rows, "columns").to_dict(), idiom)
        ours = lambda: il.gather(array, rows)["value"]  # noqa: E731
        return Cell(task, ours, {"take": lambda: array.take(rows, 0)}, has_fields=False)

    particle = np.dtype([("pos", "f4", 3), ("vel", "f4", 3), ("mass", "f4")])
    yield gathering("gather 32 particles", Data(particle, 100_000).structs, 32)
    yield gathering("gather 256 rows of 768 floats", random.random((20_000, 768), "f4"), 256)
    swapped = Data(RECORDS["narrow"].newbyteorder(">"), 10**7).structs
    yield gathering("gather 32 of 10M big-endian records", swapped, 32)
    for side in 128, 224:
        record = np.dtype([("label", "i8"), ("img", "u1", (side, side, 3))])
        images, shown = Data(record, 100).structs, f"{side} x {side} x 3"
        records, path = il.convert(images, "columns"), folder / f"{side}.npy"
        np.save(path, images)
        yield gathering(f"gather 32 images of {shown}", images, 32)
        idiom: dict[str, Call] = {"a view": lambda a=images: a["img"]}  # type: ignore[misc]
        yield Cell(f"the field of {shown}", lambda r=records: r["img"], idiom, 0, False)  # type: ignore[misc]
        idiom = {"np.load": lambda p=path: np.load(p)}  # type: ignore[misc]
        yield Cell(f"load 100 images of {shown}", lambda p=path: il.load(p), idiom, 0, False)  # type: ignore[misc]

    many = {f"c{i}": random.random(10_000, "f4") for i in range(1000)}
    rows = random.integers(0, 10_000, 256)
    idiom = {"take": lambda: take(many, rows)}
    yield Cell("gather 256 of 1,000 columns", lambda: il.gather(many, rows).to_dict(), idiom)
    chunk = pa.table({f"c{i}": random.random(100_000) for i in range(10)})
    table, picks = pa.concat_tables([chunk] * 10), random.integers(0, 10**6, 256)
    frame: Any = pl.from_arrow(table, rechunk=False)
    idioms = {"PyArrow": lambda: table.take(picks), "Polars": lambda: frame[picks]}
    yield Cell("gather 256 of 10 Arrow chunks", lambda: il.gather(table, picks).to_dict(), idioms)


def _awkward_cells(folder: Path) -> Iterator[Cell]:
    data = Data(RECORDS["narrow"], 10**6)
    columns, structs, rising = data.columns, data.structs, np.arange(data.count, dtype="f4")

    def sorting(task: str, keys: Ndarray) -> Cell:
        ours = data.new_columns()

        def sort() -> Columns:
            il.sort_by_key(keys, ours)
            return ours

        return Cell(task, sort, {"argsort": lambda: take(columns, keys.argsort(kind="stable"))})

    yield sorting("sort_by_key of 1M sorted keys", rising)
    yield sorting("sort_by_key of 1M reversed keys", rising[::-1].copy())
    idiom: dict[str, Call] = {"compress": lambda: structs.compress(data.mask)}
    yield Cell(
        "copy_if of 1M in aos", lambda: il.copy_if(structs, data.mask, "aos"), idiom, 0, False
    )
    rows = data.random.random((8, 60_000), "f4")
    yield Cell(
        "transposing 8 x 60,000",
        lambda: il.convert(rows, out=np.empty((60_000, 8), "f4").T).T,
        {"copy": lambda: rows.T.copy()},
        has_fields=False,
    )

    days = np.arange(10).astype("M8[D]")
    tables = {f"t{i}": {"day": days + i} for i in range(4000)}
    il.save_tables(folder / "days.safetensors", tables)
    np.savez(folder / "days.npz", **{name: held["day"] for name, held in tables.items()})
    yield Cell(
        "load_tables of 4,000 with dates",
        lambda: il.load_tables(folder / "days.safetensors"),
        {"np.load": lambda: dict(np.load(folder / "days.npz"))},
        has_fields=False,
        result=lambda made: [made[name] for name in tables],
    )

    count, path = 30_000_000, folder / "faces.ply"
    faces = il.Ragged(np.arange(0, 3 * count + 1, 3), np.arange(3 * count, dtype="i4"))

    def with_numpy() -> None:
        lines = np.empty(count, [("count", "u1"), ("corners", "i4", 3)])
        lines["count"], lines["corners"] = 3, faces.values.reshape(-1, 3)
        lines.tofile(path)

    yield Cell(
        "save 30M faces",
        lambda: il.save_tables(path, {"face": {"vertex_indices": faces}}),
        {"tofile": with_numpy},
        has_fields=False,
        prepare=lambda: path.unlink(missing_ok=True),
        result=lambda _: np.fromfile(path, "u1")[-13 * count :],
    )


def others(folder: Path) -> Iterator[Cell]:
    """Ordinary inputs that are easily slow."""
    return itertools.chain(_batch_cells(folder), _awkward_cells(folder))
