"""A selection that changes values gives NumPy's bits in every front, and writes them back.

Each entry is made as text, as Python's `field`, and as the array that NumPy computes.
"""

import random

import interlane
import numpy as np
import pytest
from test_selection import LAYOUTS, described, run

NAMES = {"u1": "u8", "i2": "i16", "i4": "i32", "i8": "i64", "f2": "f16", "f4": "f32", "f8": "f64"}


def random_records(rng):
    """Small whole numbers, which every change below can undo exactly."""
    orders = rng.choice(["<", ">", "<>"])
    fields = [(name, rng.choice(orders) + rng.choice(list(NAMES))) for name in ("a", "b")]
    fields += [("m", rng.choice(orders) + rng.choice(list(NAMES)), 6), ("flags", "u1")]
    fields += [(name, rng.choice(orders) + "i2") for name in "XYZ"]
    records = np.zeros(rng.choice([0, 1, 37, 1500]), np.dtype(fields, align=rng.random() < 0.5))
    numbers = np.random.default_rng(rng.getrandbits(32))
    for name in records.dtype.names:
        records[name] = numbers.integers(0, 100, records[name].shape)
    return records


def random_entries(rng, records):
    """By the result's name: its sources, its options, its type, and its values."""
    xyz = np.stack([records[name] for name in "XYZ"], 1)
    flags, shape = records["flags"], rng.choice([(2, 3), (3, 2)])
    transposed = records["m"].reshape(-1, *shape).transpose(0, 2, 1)
    scaling = {"scale": (0.1, 0.5, 3.0), "offset": rng.choice([-7.0, 0.3])}

    def any_type():
        return rng.choice(list(NAMES))

    return {
        "first": ("a", {}, any_type(), records["a"]),
        "second": ("b", {"scale": 2.0}, any_type(), records["b"].astype("f8") * 2),
        "grid": ("m", {"shape": shape, "axes": (1, 0)}, any_type(), transposed),
        "low": ("flags", {"bits": (0, 3)}, any_type(), flags & 7),
        "high": ("flags", {"bits": (3, 5)}, any_type(), flags >> 3),
        "xyz": (
            "XYZ",
            scaling,
            rng.choice(["f4", "f8"]),
            xyz * scaling["scale"] + scaling["offset"],
        ),
    }


@pytest.mark.parametrize("seed", range(30))
def test_every_front_changes_as_numpy_does_and_writes_back(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(seed)
    records = random_records(rng)
    texts, fields, wanted = [], {}, []
    for name, (source, options, dtype, values) in random_entries(rng, records).items():
        sources = tuple(source) if source == "XYZ" else (source,)
        spelled = " ".join(f"{key}={value}".replace(" ", "") for key, value in options.items())
        change = NAMES[dtype] + (f"({spelled})" if options else "")
        texts.append(f"{name}={'(X,Y,Z)' if source == 'XYZ' else source}:{change}")
        fields[name] = interlane.field(*sources, dtype=dtype, **options)
        wanted.append((name, described(values.astype(dtype))))
    text, stored, layout = ", ".join(texts), rng.choice([None, *LAYOUTS]), rng.choice(LAYOUTS)
    np.save(source := "in.npy", records)
    if stored:
        run("interlane", "convert", source, source := "in.safetensors", "--layout", stored)

    run("select_fields", source, text, layout, "cpp_load.npy", "cpp_view.npy", "cpp.back.npy")
    run("interlane", "convert", source, "command.npy", "--fields", text)
    interlane.save("python_save.npy", records, fields=fields)
    results = {name: np.load(f"{name}.npy") for name in ("cpp_load", "cpp_view", "command")}
    results["python_save"] = np.load("python_save.npy")
    results["python_text"] = interlane.load(source, layout, fields=text).to_numpy()
    results["python_load"] = (loaded := interlane.load(source, layout, fields=fields)).to_numpy()
    for front, result in results.items():
        assert described(result) == ((len(records),), wanted), f"{front}: {text} of {records.dtype}"

    run("interlane", "convert", source, "between.safetensors", "--fields", text)
    run("interlane", "convert", "between.safetensors", "command.back.npy", "--fields", text)
    interlane.save("python.back.npy", loaded, fields=fields)
    interlane.save("inverse.back.npy", loaded, fields={old: new for new, old in fields.items()})
    for front in "cpp", "command", "python", "inverse":
        assert described(np.load(f"{front}.back.npy")) == described(records), f"{front}: {text}"
