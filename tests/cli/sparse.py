"""Slow, obvious readers of sparse text and of packed files, written from the documentation."""

import json

import numpy as np
from program import metadata, run, write
from safetensors.numpy import load_file


def notes(result):
    """What a command told of, without the prefix."""
    return [line.removeprefix("interlane: note: ") for line in result.stderr.splitlines()]


def libsvm_rows(text):
    """Each record as (labels, qid, entries, comment), and each comment line as a string."""
    rows = []
    for line in text.splitlines():
        data, mark, comment = line.partition("#")
        words = data.split()
        if not words:
            rows += [comment] if mark else []
            continue
        labels = [] if ":" in words[0] else [float(label) for label in words.pop(0).split(",")]
        qid = int(words.pop(0)[4:]) if words and words[0].startswith("qid:") else None
        entries = [(int(word.split(":")[0]), float(word.split(":")[1])) for word in words]
        rows.append((labels, qid, entries, comment))
    return rows


def mtx_rows(text):
    """The shape, and each row's (column, value) pairs with the mirror images, from coordinates."""
    banner, *lines = text.splitlines()
    _, _, _, field, symmetry = banner.lower().split()
    sizes, *entries = [line.split() for line in lines if line.strip() and line[0] != "%"]
    assert len(entries) == int(sizes[2])
    rows = [[] for _ in range(int(sizes[0]))]
    for i, j, *numbers in entries:
        parts = [(int if "integer" in field else float)(number) for number in numbers]
        value = complex(*parts) if field == "complex" else parts[0] if parts else None
        rows[int(i) - 1].append((int(j) - 1, value))
        if symmetry == "skew-symmetric":
            value = -value
        elif symmetry == "hermitian":
            value = value.conjugate()
        if symmetry != "general" and i != j:
            rows[int(j) - 1].append((int(i) - 1, value))
    return (int(sizes[0]), int(sizes[1])), rows


def packed_lists(path, field_rows=0):
    """Each list of the first packed table, by its name, as one array for each record."""
    table = next(t for t in json.loads(metadata(path)["interlane.tables"]) if "packed" in t)
    tensors = load_file(path)
    packed = table["packed"]
    tiles, sections, order = (tensors[packed[key]] for key in ("tiles", "sections", "order"))
    lanes = packed["lanes"]
    assert packed["version"] == 1
    assert tiles.shape[1] == lanes
    lists = {info["name"]: [None] * table["count"] for info in table["lists"]}
    for slot, index in enumerate(order):
        tile, lane = divmod(slot, lanes)
        starts = sections[tile * (len(lists) + 1) :]
        assert starts[0] % 128 == 0
        rows = starts[: len(lists) + 2] // (4 * lanes)
        for k, info in enumerate(table["lists"]):
            dtype = np.dtype(info["type"][0] + str(int(info["type"][1:]) // 8))
            length = int(tiles[rows[0] + field_rows + k, lane])
            words = tiles[rows[1 + k] : rows[2 + k], lane]
            lists[info["name"]][index] = np.frombuffer(words.tobytes(), dtype, length).tolist()
    return lists


def round_trip(folder, name, text, *unpack_options):
    source = write(folder / name, text if isinstance(text, bytes) else text.encode())
    run("pack", source, folder / "packed.safetensors")
    run("unpack", folder / "packed.safetensors", folder / f"again {name}", *unpack_options)
    return (folder / f"again {name}").read_text(encoding="utf-8")
