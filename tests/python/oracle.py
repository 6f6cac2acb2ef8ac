"""Random structured arrays, and NumPy's own view of their leaves."""

import os
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import interlane
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("INTERLANE_DATA", ROOT.parent / "shared" / "data"))
LAYOUTS = ["aos", "soa", "columns", "aosoa", "aosoa:7"]
PARTICLE = np.dtype([("pos", "f4", 3), ("vel", [("x", "f8"), ("y", "f8")]), ("id", "u2")])
XYZRGB = np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4"), ("rgb", "u1", 3)])

DEVICES = [
    "cpu",
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not interlane.cuda_available(), reason="there is no GPU")
    ),
]

NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
OPAQUE = ["c8", "c16", "S5", "U2", "V3", "M8[ns]", "m8[s]"]

seeded = settings(
    max_examples=int(os.environ.get("INTERLANE_TEST_ROUNDS", 100)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@st.composite
def dtypes(draw, kinds=(*NUMBERS, "?", *OPAQUE), depth=2, reordered=True):
    """Packed, aligned or with holes; nested; with sub-arrays; in either byte order."""
    formats = []
    for _ in range(draw(st.integers(1, 5))):
        if depth > 0 and draw(st.integers(0, 4)) == 0:
            element = draw(dtypes(kinds, depth - 1, reordered))
        else:
            element = np.dtype(draw(st.sampled_from(kinds)))
            element = element.newbyteorder(draw(st.sampled_from("<<<>")))
        formats.append(np.dtype((element, draw(st.sampled_from([(), (), (), (1,), (3,), (2, 2)])))))
    names = ["x", "größe", "two words", "id", "w"][: len(formats)]
    style = draw(st.sampled_from(["packed", "aligned", "holes"]))
    if style != "holes":
        return np.dtype({"names": names, "formats": formats}, align=style == "aligned")
    order = range(len(formats))
    offsets, end = {}, 0
    for i in draw(st.permutations(order)) if reordered else order:
        offsets[i] = end + draw(st.integers(0, 5))
        end = offsets[i] + formats[i].itemsize
    size = end + draw(st.integers(0, 5))
    return np.dtype(
        {
            "names": names,
            "formats": formats,
            "offsets": [offsets[i] for i in order],
            "itemsize": size,
        }
    )


def random_array(dtype, *shape, seed=7):
    """Random bits, so that floats include NaNs with payloads and the padding is not zero."""
    size = np.dtype(dtype).itemsize * int(np.prod(shape))
    array = np.frombuffer(bytearray(np.random.default_rng(seed).bytes(size + 1)), dtype, -1, 1)
    array = array.reshape(shape)
    for values in leaves(array).values():
        if values.dtype.kind == "b":
            values[...] = values.view("u1") % 2 == 1
    return array


@st.composite
def arrays(draw, types=None):
    """Contiguous, strided or reversed, and sometimes read-only."""
    count = draw(st.sampled_from([0, 1, 2, 31, 32, 33, 100, 1000]))
    step = draw(st.sampled_from([1, 1, 2, -1, -3]))
    array = random_array(draw(dtypes() if types is None else types), count * abs(step))[::step]
    array.flags.writeable = draw(st.booleans())
    return array


def leaves(array, name=""):
    """A view of each leaf's values, by the leaf's name."""
    if array.ndim > 1:
        parts = [leaves(array[:, i], f"{name}[{i}]") for i in range(array.shape[1])]
    elif array.dtype.names:
        parts = [leaves(array[f], f"{name}.{f}" if name else f) for f in array.dtype.names]
    else:
        return {name: array}
    return {key: values for part in parts for key, values in part.items()}


def bits(array):
    """Each leaf's type and bytes, little-endian."""
    found = {}
    for name, values in leaves(np.asarray(array)).items():
        copy = np.ascontiguousarray(values.view(f"V{values.itemsize}")).view(values.dtype)
        little = values.dtype.newbyteorder("<")
        found[name] = little.str, (copy if little == values.dtype else copy.byteswap()).tobytes()
    return found


def shared_file(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in {DATA}")
    return DATA / name


def on_device(data, device):
    """Host data as it is, or as Records on the GPU."""
    return data if device == "cpu" else interlane.convert(data, device=device)


def on_host(records, name):
    return np.ascontiguousarray(records.to_numpy()[name])


def numbered(count, dtype=PARTICLE):
    """Every leaf of record `i` is a small whole number, so that `==` and any cast are exact."""
    array = np.zeros(count, dtype)
    for k, values in enumerate(leaves(array).values()):
        values[...] = (np.arange(count) + 7 * k) % 2000
    return array


def ragged(rows, dtype="i4", offsets="i8"):
    starts = np.cumsum([0, *map(len, rows)]).astype(offsets)
    return interlane.Ragged(starts, np.array([value for row in rows for value in row], dtype))


def rows_of(lists):
    """A Ragged on either device as Python's lists."""
    starts, values = np.asarray(lists.offsets).tolist(), np.asarray(lists.values).tolist()
    return [values[first:last] for first, last in pairwise(starts)]


def contents(records):
    """Every field and list on either device as Python's lists."""
    return {
        name: rows_of(held) if isinstance(held, interlane.Ragged) else np.asarray(held).tolist()
        for name, held in records.to_dict().items()
    }


ROWS = [[1, 2], [], [3], [4, 5, 6], [], [7, 8, 9, 10], [11]]


def with_lists(chosen=None):
    """What `contents` gives for these rows of `listed_records`."""
    chosen = range(len(ROWS)) if chosen is None else chosen
    return {"id": list(chosen), "tokens": [ROWS[i] for i in chosen]}


def listed_records(device="cpu"):
    columns = {"id": np.arange(len(ROWS), dtype="i4"), "tokens": ragged(ROWS)}
    return interlane.convert(columns, device=device)


@contextmanager
def shortcuts(allowed=True):
    """Gives a list that says of each call within whether the extension repeated it."""
    taken, repeat = [], interlane._core.repeat

    def watched(*arguments):
        taken.append(True)  # Only a call that it knows can raise.
        made = repeat(*arguments) if allowed else None
        taken[-1] = made is not None
        return made

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(interlane._core, "repeat", watched)
        yield taken
