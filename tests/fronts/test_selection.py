"""One selection gives the same records from C++, from the command line and from Python.

Records and selections are generated. The generator makes each entry's text together with the arrays
that it should give, by indexing in NumPy, so the oracle never parses a selection.
"""

import os
import random
import subprocess
from pathlib import Path

import interlane
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("INTERLANE", ROOT / "build" / "interlane")).resolve().parent
TYPES = ["u1", "i2", "f2", "u4", "f4", "f8", "i8", "c8", "S3", "U2", "M8[ms]"]
LAYOUTS = ["aos", "soa", "columns", "aosoa:4"]


def random_leaf(rng, orders):
    return np.dtype(rng.choice(TYPES)).newbyteorder(rng.choice(orders))


def random_shape(rng):
    return rng.choice([(), (), (), (1,), (3,), (2, 2), (3, 2)])


def random_fields(rng, names, orders, depth):
    fields = []
    for name in names:
        element = random_leaf(rng, orders)
        if depth > 0 and rng.random() < 0.35:
            inner = random_fields(rng, rng.sample("uvw", rng.randint(1, 3)), orders, depth - 1)
            element = np.dtype(inner, align=rng.random() < 0.5)
        fields.append((name, element, random_shape(rng)))
    return fields


def random_records(rng):
    """Any fields, and among them `f_0` and so on, which are alike and not in their order."""
    orders = rng.choice(["<", ">", "<>"])
    fields = random_fields(rng, rng.sample(["id", "pos", "m", "red channel", "q"], 4), orders, 2)
    alike = random_leaf(rng, orders), random_shape(rng)
    fields += [(f"f_{number}", *alike) for number in rng.sample([0, 1, 2, 9, 10, 11], 3)]
    rng.shuffle(fields)
    dtype, count = np.dtype(fields, align=rng.random() < 0.5), rng.choice([0, 1, 5, 37, 37])
    return np.frombuffer(rng.randbytes(count * dtype.itemsize), dtype)


def parts_of(array, name, own_axes):
    """Each name for a part of a field, with its values. The last `own_axes` can be indexed."""
    yield name, array
    if own_axes:
        axis = array.ndim - own_axes
        for i in range(array.shape[axis]):
            yield from parts_of(array[(slice(None),) * axis + (i,)], f"{name}[{i}]", own_axes - 1)
    for member in array.dtype.names or ():
        yield from parts_of(array[member], f"{name}.{member}", array.dtype[member].ndim)


def elements(array):
    return [array[(slice(None), *index)] for index in np.ndindex(array.shape[1:])]


def stacked(arrays):
    if len({array.shape for array in arrays}) > 1:
        arrays = [element for array in arrays for element in elements(array)]
    made = np.zeros((len(arrays[0]), len(arrays), *arrays[0].shape[1:]), arrays[0].dtype)
    for i, array in enumerate(arrays):
        made[:, i] = array
    return made


def random_entry(rng, records, parts, new):
    """The text of an entry, and the fields that it makes. `new` is a name that nothing has."""
    name = rng.choice(list(parts))
    numbered = [n for n in records.dtype.names if n.startswith("f_")]
    numbered.sort(key=lambda n: int(n[2:]))
    kind = rng.choice(["keep", "rename", "stack", "star", "stack star", "split", "split star"])
    if kind == "keep":
        return name, {name: parts[name]}
    if kind == "rename":
        return f"{new} = {name}", {new: parts[name]}
    if kind == "star":
        return "f_*", {n: parts[n] for n in numbered}
    if kind == "stack star":
        return f"{new}=f_*", {new: stacked([parts[n] for n in numbered])}
    if kind == "stack":
        leaves = [n for n in parts if not parts[n].dtype.names]
        dtype = parts[rng.choice(leaves)].dtype
        names = rng.choices([n for n in leaves if parts[n].dtype == dtype], k=rng.randint(1, 3))
        return f"{new}=({','.join(names)})", {new: stacked([parts[n] for n in names])}
    made = {f"{new}_{i}": element for i, element in enumerate(elements(parts[name]))}
    return (f"({', '.join(made)})={name}" if kind == "split" else f"{new}_*={name}"), made


def random_selection(rng, records):
    parts = {}
    for name in records.dtype.names:
        parts.update(parts_of(records[name], name, records.dtype[name].ndim))
    texts, expected, kept = [], {}, set()
    for number in range(rng.randint(1, 5)):
        text, made = random_entry(rng, records, parts, f"new{number}")
        # A field and a part of it, both under their own names, would name a leaf twice.
        owners = {name.split(".")[0].split("[")[0] for name in made}
        if not owners & kept:
            kept |= owners
            texts.append(text)
            expected |= made
    return ", ".join(texts), expected


def described(array):
    """The types, shapes and little-endian bits of an array, whatever its padding and byte order."""
    if array.dtype.names:
        return array.shape, [(name, described(array[name])) for name in array.dtype.names]
    little = array.dtype.newbyteorder("<")
    size = {"c": array.itemsize // 2, "U": 4, "S": 1}.get(array.dtype.kind, array.itemsize)
    numbers = np.frombuffer(array.tobytes(), "u1").reshape(-1, size)
    return (
        array.shape,
        little.str,
        (numbers if array.dtype == little else numbers[:, ::-1]).tobytes(),
    )


def run(program, *arguments):
    result = subprocess.run([BUILD / program, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("seed", range(120))
def test_every_front_selects_what_numpy_does(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(seed)
    records = random_records(rng)
    text, expected = random_selection(rng, records)
    stored, layout = rng.choice([None, *LAYOUTS]), rng.choice(LAYOUTS)
    np.save(source := "in.npy", records)
    if stored:
        run("interlane", "convert", source, source := "in.safetensors", "--layout", stored)

    run("select_fields", source, text, layout, "cpp_load.npy", "cpp_view.npy")
    run("interlane", "convert", source, "command.npy", "--fields", text)
    interlane.save("python_save.npy", records, fields=text)
    results = {path.stem: np.load(path) for path in tmp_path.glob("*.npy") if path.stem != "in"}
    results["python_load"] = interlane.load(source, layout, fields=text).to_numpy()
    results["python_convert"] = interlane.convert(records, layout, fields=text).to_numpy()

    wanted = (len(records),), [(name, described(array)) for name, array in expected.items()]
    assert len(results) == 6
    for front, result in results.items():
        assert described(result) == wanted, f"{front}: {text!r} of {records.dtype}"
