"""What is written as LIBSVM, Matrix Market or text PLY is read back the same."""

import interlane
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*(written (as|with)|no place for|column 0)")

SEEDS = range(25)
REALS = [0.0, -0.0, 5, -5, 0.05, 1e5, 1e15, 2.0**53, 2.0**63, 1.2345678901234567e19, 1e22, 1e23]
REALS += [5e-324, 2.2250738585072014e-308, 1.7976931348623157e308, np.inf, -np.inf, np.nan, -np.nan]
WORDS = [b"", b" ", b"#", b"%", b"INF", b"1:2", b"qid:3", b"\0", b"\xff", b"\xef\xbb\xbf", b"\t"]
NAMES = ["list", "comment", "end_header", "float", "1", "#", "a.b", '"', "\\", "é", "\ufeffx", "\1"]


def awkward(random, kind, count):
    if np.dtype(kind).kind == "f":
        with np.errstate(over="ignore"):
            return random.choice(REALS, count).astype(kind)
    limits = np.iinfo(kind)
    return random.choice(np.array([limits.min, limits.max, 0, 1, 5], kind), count)


def ragged(random, kind, lengths):
    return interlane.Ragged(np.r_[0, np.cumsum(lengths)], awkward(random, kind, sum(lengths)))


def bits(column):
    """Each record's bytes, whether a field or a list holds them."""
    return [np.asarray(column[i]).tobytes() for i in range(len(column))]


@pytest.mark.parametrize("seed", SEEDS)
def test_libsvm(seed, tmp_path):
    random = np.random.default_rng(seed)
    count = 12
    labels = np.r_[2, random.integers(0, 4, count - 1)]
    entries = random.integers(0, 4, count) + (labels == 0)
    comments = [b"#" + b"".join(WORDS[k] for k in random.integers(0, 11, 3)) for _ in range(count)]
    rows = {
        "indices": ragged(random, "u8", entries),
        "values": ragged(random, "f8", entries),
        "labels": ragged(random, "f8", labels),
        "weight": ragged(random, "f8", (labels > 0) * np.r_[1, random.integers(0, 2, count - 1)]),
        "qid": ragged(random, "i8", np.r_[1, random.integers(0, 2, count - 1)]),
        "comment": interlane.Ragged(
            np.r_[0, np.cumsum([len(text) for text in comments])],
            np.frombuffer(b"".join(comments), "u1"),
        ),
    }
    rows["indices"].values[0] = 2**32
    interlane.save(tmp_path / "a.libsvm", rows)
    again = interlane.load(tmp_path / "a.libsvm")
    assert {name: bits(again[name]) for name in rows} == {n: bits(c) for n, c in rows.items()}


@pytest.mark.parametrize("kinds", [["f8"], ["i8"], ["u8"], ["f8", "f8"], []])
def test_matrix_market(kinds, tmp_path):
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        lengths = random.integers(0, 4, 6)
        rows = {"indices": ragged(random, "u2", lengths)}
        for name, kind in zip(["values", "imaginary"], kinds, strict=False):
            rows[name] = ragged(random, kind, lengths)
        interlane.save(tmp_path / "a.mtx", rows)
        again = interlane.load(tmp_path / "a.mtx")
        assert np.array_equal(again["indices"].values, rows.pop("indices").values)
        assert {name: bits(again[name]) for name in rows} == {n: bits(c) for n, c in rows.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_ply(seed, tmp_path):
    random = np.random.default_rng(seed)
    kinds = ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]
    tables = {}
    for table in random.permutation(NAMES)[:3].tolist():
        first, *others = random.permutation(NAMES)[:4].tolist()
        tables[table] = {name: awkward(random, random.choice(kinds), 5) for name in others}
        tables[table][first] = ragged(random, random.choice(kinds), random.choice([0, 1, 256], 5))
    interlane.save_tables(tmp_path / "a.ply", tables, ply_encoding="ascii")
    again = interlane.load_tables(tmp_path / "a.ply")
    assert list(again) == list(tables)
    for table, columns in tables.items():
        assert all(bits(again[table][name]) == bits(column) for name, column in columns.items())


def test_a_weight_needs_a_label(tmp_path):
    one, none = (interlane.Ragged(np.array([0, n]), np.ones(n, "u4")) for n in (1, 0))
    with pytest.raises(ValueError, match="record 0 has a weight, but no label"):
        interlane.save(tmp_path / "a.libsvm", {"indices": one, "labels": none, "weight": one})


@pytest.mark.parametrize("kind", ["f8", "f4", "i8", "?"])
def test_a_product_of_matrices_has_rising_indices(kind, tmp_path):
    sparse = pytest.importorskip("scipy.sparse")
    factor = sparse.csr_array(np.array([[1, 2], [0, 3]], kind))
    interlane.save(tmp_path / "p.libsvm", factor @ factor)
    expected = "0 0:1 1:1\n0 1:1\n" if kind == "?" else "0 0:1 1:8\n0 1:9\n"
    assert (tmp_path / "p.libsvm").read_text() == expected


@pytest.mark.parametrize(
    "mark", ["\ufeff", "\u00a0", "\u200b", "\u200e", "\u202e", "\u2066", "\x9b"]
)
def test_a_message_shows_invisible_bytes(mark, tmp_path):
    (tmp_path / "a.libsvm").write_bytes(f"\ufeff1 1:1\n{mark}2 1:1\n".encode())
    with pytest.raises(interlane.FileError) as refused:
        interlane.load(tmp_path / "a.libsvm")
    escaped = "".join(f"\\x{byte:02x}" for byte in mark.encode())
    assert f'line 2: the label is "{escaped}2"' in str(refused.value)
