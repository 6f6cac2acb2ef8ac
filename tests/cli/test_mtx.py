import random

import pytest
from program import convert, info, refusal, run, write
from safetensors.numpy import load_file
from sparse import mtx_rows, notes, round_trip


def mtx(kind, *lines):
    return "\n".join([f"%%MatrixMarket matrix {kind}", *lines, ""])


CLEAN = mtx("coordinate real general", "% note", "3 9 3", "1 2 150", "1 1 0", "3 4 -0.25")

HALVES = {
    "real symmetric": ["1 1 1.5", "2 1 2", "2 2 0"],
    "real skew-symmetric": ["2 1 2", "3 1 -0.5"],
    "integer symmetric": ["1 1 9223372036854775807", "3 2 -9007199254740993"],
    "integer skew-symmetric": ["3 2 -7"],
    "pattern symmetric": ["2 1", "3 3"],
    "complex symmetric": ["2 1 1 2"],
    "complex skew-symmetric": ["2 1 1 2"],
    "complex hermitian": ["1 1 4 0", "3 1 1 -2"],
}


def test_order_zeros_comments_and_empty_columns_are_kept(tmp_path):
    assert round_trip(tmp_path, "a.mtx", CLEAN) == CLEAN
    assert info(tmp_path / "packed.safetensors")["columns"] == 9
    empty = mtx("coordinate pattern general", "0 0 0")
    assert round_trip(tmp_path, "b.mtx", empty) == empty


@pytest.mark.parametrize("kind", HALVES)
def test_every_symmetry_is_mirrored_and_can_be_written_again(tmp_path, kind):
    text = mtx(f"coordinate {kind}", f"3 3 {len(HALVES[kind])}", *HALVES[kind])
    whole = round_trip(tmp_path, "a.mtx", text)
    assert whole.splitlines()[0].endswith(f"{kind.split()[0]} general")
    assert mtx_rows(whole) == mtx_rows(text)
    assert round_trip(tmp_path, "b.mtx", whole, "--symmetry", kind.split()[1]) == text


def test_the_unsigned_integers_of_scipy_are_read(tmp_path):
    text = mtx("coordinate unsigned-integer general", "1 1 1", "1 1 4294967295")
    assert round_trip(tmp_path, "a.mtx", text) == text.replace("unsigned-", "")


def test_unsigned_integers_are_declared_where_they_are_needed(tmp_path):
    text = mtx("coordinate unsigned-integer general", "1 2 2", "1 1 1", f"1 2 {2**63 + 1}")
    assert round_trip(tmp_path, "a.mtx", text) == text
    values = load_file(convert(tmp_path / "a.mtx", tmp_path / "a.safetensors"))["values.values"]
    assert (values.dtype, values.tolist()) == ("uint64", [1, 2**63 + 1])


@pytest.mark.parametrize(
    ("kind", "lines", "rows", "note"),
    [
        ("coordinate pattern general", "1 2 1|%|1 2 5.5", [[(1, 5.5)]], "read as real"),
        ("coordinate pattern general", "1 2 1|1 2 5 6", [[(1, 5 + 6j)]], "read as complex"),
        ("array integer general", "1 2|1|1.5", [[(0, 1), (1, 1.5)]], "read as real"),
        ("array integer general", f"1 1|{2**63 + 1}", [[(0, 2**63 + 1)]], "as unsigned-integer"),
        ("array unsigned-integer general", "1 1|-1", [[(0, -1)]], "read as integer"),
        ("array integer general", f"1 2|{2**63}|-1", [[(0, 2.0**63), (1, -1)]], "read as real"),
        ("array pattern general", "1 1|7", [[(0, 7)]], "the banner says pattern"),
        (
            "coordinate real skew-symmetric",
            "2 2 3|2 1 3|1 1 4|2 2 5",
            [[(1, -3), (0, 4)], [(0, 3), (1, 5)]],
            'line 4: "4" is on the diagonal',
        ),
        (
            "coordinate real general",
            "1 3 3|1 1 1e-400|1 2 1e310|1 3 -1D+99999",
            [[(0, 0), (1, float("inf")), (2, float("-inf"))]],
            'line 4: "1e310" is too large for its type, and is read as infinity (2 such',
        ),
    ],
)
def test_a_file_that_contradicts_itself_is_read_with_a_note(tmp_path, kind, lines, rows, note):
    source = write(tmp_path / "a.mtx", mtx(kind, *lines.split("|")).encode())
    (told,) = notes(run("convert", source, tmp_path / "b.mtx"))
    assert note in told
    assert mtx_rows((tmp_path / "b.mtx").read_text())[1] == rows


@pytest.mark.parametrize(
    "body", ["coordinate real general\n2 2\n1 5\n2 6", "array real general\n2\n5\n6"]
)
def test_a_vector_is_one_column(tmp_path, body):
    text = round_trip(tmp_path, "a.mtx", f"%%MatrixMarket vector {body}")
    assert mtx_rows(text) == ((2, 1), [[(0, 5)], [(0, 6)]])


def test_the_diagonal_is_not_doubled(tmp_path):
    text = mtx("coordinate real symmetric", "2 2 3", *HALVES["real symmetric"])
    assert info(write(tmp_path / "a.mtx", text.encode()))["entries"] == 4


@pytest.mark.parametrize(
    ("kind", "sizes", "values", "rows"),
    [
        ("general", "2 3", "123456", [[(0, 1), (1, 3), (2, 5)], [(0, 2), (1, 4), (2, 6)]]),
        ("symmetric", "2 2", "123", [[(0, 1), (1, 2)], [(0, 2), (1, 3)]]),
        ("skew-symmetric", "3 3", "123", [[(1, -1), (2, -2)], [(0, 1), (2, -3)], [(0, 2), (1, 3)]]),
    ],
)
def test_an_array_goes_column_by_column(tmp_path, kind, sizes, values, rows):
    text = mtx(f"array real {kind}", sizes, *values)
    assert mtx_rows(round_trip(tmp_path, "a.mtx", text))[1] == rows


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n1", " \n\n\t1").replace("3 4 ", "3\t4   "),
        "\ufeff" + CLEAN.rstrip(),
        CLEAN.replace("%%", "%").replace("matrix coordinate real", "MATRIX Coordinate double"),
        CLEAN.replace("150", "1.5D+02"),
        CLEAN.replace("150", "+1.5d2"),
        CLEAN.replace("150", "0.15+003"),
        CLEAN.replace("% note\n", "") + "% note\n\n",
    ],
)
def test_spelling_changes_nothing(tmp_path, text):
    assert round_trip(tmp_path, "A.MTX", text) == CLEAN


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_a_large_file_in_any_order_is_read_on_threads(tmp_path, symmetry):
    source = random.Random(2)
    places = (sorted(source.choices(range(1, 901), k=2), reverse=True) for _ in range(60_000))
    lines = [f"{row} {column} {source.random()!r}" for row, column in places]
    text = mtx(f"coordinate real {symmetry}", *["%" + "x" * 70] * 99, "900 900 60000", *lines)
    assert mtx_rows(round_trip(tmp_path, "a.mtx", text)) == mtx_rows(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 1 1\n", "line 1: the banner has"),
        (mtx("coordinate real"), "line 1: the banner has nothing where it needs general"),
        (mtx("array pattern general", "1 1"), "line 1: a pattern has no values"),
        (mtx("coordinate real general", "%"), "ends within its header"),
        (mtx("coordinate real general", "2 2"), "line 2: the number of entries is missing"),
        (mtx("coordinate real symmetric", "2 3 0"), "line 2: a symmetric matrix is square"),
        (mtx("coordinate real general", f"{10**18} 1 0"), "line 2: 1000000000000000000 rows"),
        (mtx("coordinate real general", f"1 1 {10**18}"), "line 2: the matrix should have"),
        (mtx("array real general", f"4 {2**63}"), "line 2: the matrix should have"),
        (mtx("coordinate real general", "2 2 1", "0 1 1"), "line 3: the row is 0"),
        (mtx("coordinate real general", "2 2 1", "1 3 1"), "line 3: the column is 3"),
        (mtx("coordinate real general", "2 2 1", "1 1"), "line 3: the value is missing"),
        (mtx("coordinate real general", "2 2 1", "1 1 1,5"), "decimals follow a point"),
        (mtx("coordinate pattern general", "2 2 2", "1 2", "1 1 5"), 'line 4: "5" follows'),
        (mtx("coordinate integer general", "2 2 1", "1 1 1.5x"), "not a number"),
        (mtx("coordinate real general", "2 2 2", "1 1 1"), "declare 2 entries, but the file has 1"),
        (mtx("array real general", "1 1", "1", "2"), "the file has 2"),
        (mtx("coordinate real symmetric", "2 2 2", "1 2 1", "2 1 1"), "both (2, 1) and (1, 2)"),
    ],
)
def test_a_malformed_file_names_its_fault(tmp_path, text, cause):
    assert cause in refusal("info", write(tmp_path / "bad.mtx", text.encode()))


@pytest.mark.parametrize("entries", [["2 1 1"], ["1 2 1"], ["2 1 1", "1 2 3"]])
def test_half_is_not_written_if_the_other_would_be_lost(tmp_path, entries):
    text = mtx("coordinate real general", f"2 2 {len(entries)}", *entries)
    source = write(tmp_path / "a.mtx", text.encode())
    message = refusal("convert", source, tmp_path / "b.mtx", "--symmetry", "symmetric")
    assert "not symmetric, by its entries at (2, 1) and (1, 2)" in message
    assert not (tmp_path / "b.mtx").exists()


def test_a_declared_shape_is_not_squared_to_fit_a_symmetry(tmp_path):
    source = write(tmp_path / "a.mtx", mtx("coordinate real general", "3 2 1", "1 1 1").encode())
    assert "is 3 x 2" in refusal("convert", source, tmp_path / "b.mtx", "--symmetry", "symmetric")
