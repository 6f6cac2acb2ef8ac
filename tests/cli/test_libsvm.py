import random
import struct

import pytest
from program import convert, info, refusal, run, write
from safetensors.numpy import load_file
from sparse import libsvm_rows, notes, packed_lists, round_trip

CLEAN = "1 1:0.5 3:2\n-1 2:1e+20\n0\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "",
        "1 0:1 2:1\n",
        "100000,200000 1:9007199254740994\n",
        "1 5:1 2:1 2:3 7:0\n",
        "-1,0,10 1:1\n3,0.5 2:2\n",
        "1,2 1:1\n 4:2\n3 2:2\n",
        "2 qid:7 1:1\n0 qid:-8\n",
        "2 qid:7 1:1\n1 3:3\n",
        "1:0.5 4:1 9:2\n0:2\n",
        "1:0.5 qid:3 4:1\n0 qid:3 1:1\n 2:5\n qid:4 2:5\n1,2:3\n",
        "-0.0,5 1:1\n-0 2:1\n",
        "# top\n1 1:1 # docid = é:1\n#\n#between\n2 2:2\n# end\n",
        "1 18446744073709551615:1 4294967296:2\n",
        "nan 1:inf 2:-inf 3:-0 4:5e-324 5:1.7976931348623157e+308\n",
    ],
)
def test_rows_come_back_as_written(tmp_path, text):
    assert round_trip(tmp_path, "a.libsvm", text) == text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\n  "),
        CLEAN.replace(" ", "\t"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        "+1 +1:+.5 003:2.\n-1.0 2:1E20\n0#\n",
        CLEAN.replace("1e+20", "1" + "0" * 20),
    ],
)
def test_spelling_changes_nothing(tmp_path, text):
    assert round_trip(tmp_path, "A.SVM", text) == CLEAN


def test_sign_order_and_duplicates_are_read_as_written(tmp_path):
    source = write(tmp_path / "a.libsvm", b"+1 5:1 2:1 2:3\n-1 1:NaN 2:+INF")
    tensors = load_file(convert(source, tmp_path / "a.safetensors"))
    assert tensors["label"].tolist() == [1, -1]
    assert tensors["indices.values"].tolist() == [5, 2, 2, 1, 2]
    assert str(tensors["values.values"].tolist()) == "[1.0, 1.0, 3.0, nan, inf]"


def test_indices_that_do_not_rise_are_kept_and_told_unless_copied(tmp_path):
    text = b"1 1:1 2:1\n1 5:1 2:1\n0 2:1 2:3\n"
    source, target = write(tmp_path / "a.libsvm", text), tmp_path / "b.libsvm"
    assert run("convert", source, target).stderr == ""
    assert target.read_bytes() == text
    (note,) = notes(run("convert", convert(source, tmp_path / "a.safetensors"), target))
    assert "the indices of 2 records do not rise, first in record 1" in note
    assert target.read_bytes() == text


def test_the_base_is_never_guessed(tmp_path):
    for text, indices in (("1 0:1 2:1", [0, 2]), ("1 1:1 2:1", [1, 2])):
        round_trip(tmp_path, "shard.libsvm", text)
        assert packed_lists(tmp_path / "packed.safetensors", 2)["indices"] == [indices]


def test_labels_are_a_field_only_if_each_row_has_one(tmp_path):
    single = info(write(tmp_path / "a.libsvm", b"1 qid:1 1:1\n2 qid:1\n"))["tables"][0]
    assert single["record"] == "label:f64 qid:i64"
    several = info(write(tmp_path / "b.libsvm", b"1,2 1:1\n2\n"))["tables"][0]
    assert [item["name"] for item in several["lists"]] == ["indices", "values", "labels"]


def test_a_pair_that_starts_a_line_is_a_label_and_its_weight(tmp_path):
    source = write(tmp_path / "a.libsvm", "\ufeff1:0.5 4:1 9:2\r0:2 qid:1".encode())
    tensors = load_file(convert(source, tmp_path / "a.safetensors"))
    assert tensors["label"].tolist() == [1, 0]
    assert tensors["weight"].tolist() == [0.5, 2]
    assert tensors["indices.values"].tolist() == [4, 9]


def test_a_row_without_a_label_starts_with_a_blank_or_a_qid(tmp_path):
    source = write(tmp_path / "a.libsvm", b" 1:0.5\n\t2:1\nqid:1 3:1\n  7 4:1\n8:2 5:1\n")
    tensors = load_file(convert(source, tmp_path / "a.safetensors"))
    assert tensors["indices.values"].tolist() == [1, 2, 3, 4, 5]
    assert tensors["labels.offsets"].tolist() == [0, 0, 0, 0, 1, 2]
    assert tensors["weight.offsets"].tolist() == [0, 0, 0, 0, 0, 1]


def test_rounded_and_overflowing_numbers_get_one_note_for_each_kind(tmp_path):
    rows = ["1 1:1".ljust(600_000), "1 1:1700000000123456789", "9007199254740993 1:-1e999 2:1e-999"]
    source = write(tmp_path / "a.libsvm", "\n".join(rows * 2).encode())
    result = run("convert", source, tmp_path / "a.safetensors")
    values = load_file(tmp_path / "a.safetensors")["values.values"]
    assert values.tolist() == [1, float(1700000000123456789), float("-inf"), 0] * 2
    large, rounded = notes(result)
    assert 'line 3: "-1e999" is too large' in large and "2 such" in large
    assert 'line 2: "1700000000123456789" has more digits' in rounded and "4 such" in rounded
    assert notes(run("pack", source, tmp_path / "b.safetensors")) == [large, rounded]


def test_the_infinity_of_microsoft_starts_no_comment(tmp_path):
    text = "1 1:1.#INF 2:-1.#IND00 3:4#INF\n2 1:1.# note\n"
    assert round_trip(tmp_path, "a.libsvm", text) == "1 1:inf 2:-nan 3:4 #INF\n2 1:1 # note\n"


def matrix(folder, kind, *lines):
    text = "\n".join([f"%%MatrixMarket matrix coordinate {kind} general", *lines])
    return write(folder / "a.mtx", text.encode())


@pytest.mark.parametrize(
    ("kind", "values", "row"),
    [
        ("real", "0.5 7 0.25", "0 0:7 2:0.75"),
        ("integer", "5 7 -5", "0 0:7 2:0"),
        ("pattern", "  ", "0 0:1 2:2"),
    ],
)
def test_a_matrix_is_written_in_rising_order_with_repeats_summed(tmp_path, kind, values, row):
    entries = (f"2 {j} {v}" for j, v in zip((3, 1, 3), values.split(" "), strict=True))
    result = run("convert", matrix(tmp_path, kind, "2 3 3", *entries), tmp_path / "a.libsvm")
    assert (tmp_path / "a.libsvm").read_text() == f"0\n{row}\n"
    assert "the label 0" in notes(result)[0]
    assert ("the value 1" in result.stderr) == (kind == "pattern")
    assert "1 time, first in record 1" in notes(result)[-1]


def test_the_index_base_can_be_chosen_and_empty_columns_are_told(tmp_path):
    source, target = matrix(tmp_path, "real", "1 9 1", "1 2 5"), tmp_path / "a.libsvm"
    _, width, base = notes(run("convert", source, target))
    assert target.read_text() == "0 1:5\n"
    assert "number of columns, which is 9" in width and "column 0 is empty" in base
    assert notes(run("convert", source, target, "--index-base", 1))[1:] == [width]
    assert target.read_text() == "0 2:5\n"
    assert "none is 0" in run("convert", target, target, "--index-base", 1).stderr
    write(target, b"1 18446744073709551615:1")
    assert "cannot count from 1" in refusal("convert", target, target, "--index-base", 1)


def large_text():
    """Several of the reader's pieces, with one line that is longer than a piece."""
    source = random.Random(5)

    def line(length):
        values = (struct.unpack("d", source.randbytes(8))[0] for _ in range(length))
        pairs = (f"{source.randrange(10**6)}:{v!r}" for v in values if v == v)
        return " ".join([str(source.randrange(5)), *pairs])

    return [line(45_000 if i == 700 else source.randrange(60)) for i in range(2000)]


def test_a_large_file_keeps_every_bit_and_names_its_first_bad_line(tmp_path):
    lines = large_text()
    text = "\r\n".join(lines)
    assert libsvm_rows(round_trip(tmp_path, "large.libsvm", text)) == libsvm_rows(text)
    lines[1200] = lines[1999] = "1 x:1"
    path = write(tmp_path / "bad.libsvm", "\r\n".join(lines).encode())
    assert "line 1201:" in refusal("pack", path, tmp_path / "o.safetensors", "--threads", 4)


@pytest.mark.parametrize("shift", [-2, -1, 0, 1, 2])
def test_a_line_may_end_where_a_piece_does(tmp_path, shift):
    first = "1 1:1".ljust((512 << 10) + shift - 2) + "\r\n"
    assert round_trip(tmp_path, "a.libsvm", first + "2 2:2") == "1 1:1\n2 2:2\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cat 1:1", 'the label is "cat"'),
        ("1, 2 1:1", "the label is missing"),
        ("3,05 1:1", "seems to have a decimal comma"),
        ("-0,5 1:1", "seems to have a decimal comma"),
        ("1 2 3:1", "2 is no index:value pair"),
        ("1 -3:1", "negative"),
        ("1 1.5:1", "not a whole number"),
        ("1 18446744073709551616:1", "does not fit 64 bits"),
        ("1 3:", "the value is missing"),
        ("1 :3", "the index is missing"),
        ("1 3:1:2", "not a number"),
        ("1 3:0,5", "decimals follow a point"),
        ("1 3:1.#J 4:1", 'the value is "1.#J"'),
        (f"1 qid:{2**63}", "does not fit 64 bits with a sign"),
        ("1:x 3:1", 'the weight is "x"'),
        ("1:2:3", 'the weight is "2:3"'),
        ("1 3:1\0", "not a number"),
        ("\ufeff1 1:1", r'"\xef\xbb\xbf1", which is not a number; it has a byte-order mark'),
        ("1 qid:x", 'the qid is "x"'),
    ],
)
def test_a_malformed_line_is_reported_with_its_number(tmp_path, line, cause):
    path = write(tmp_path / "bad.libsvm", f"1 1:1\n\n# note\n{line}".encode())
    message = refusal("pack", path, tmp_path / "out.safetensors")
    assert "bad.libsvm: line 4: " in message
    assert cause in message
    assert not (tmp_path / "out.safetensors").exists()


def test_other_encodings_are_named(tmp_path):
    assert "UTF-16" in refusal("info", write(tmp_path / "a.libsvm", CLEAN.encode("utf-16")))
    assert "compressed" in refusal("info", write(tmp_path / "b.libsvm", b"BZh91AY"))


def test_labels_are_not_dropped_unasked(tmp_path):
    source = write(tmp_path / "a.libsvm", CLEAN.encode())
    assert 'no place for "label"' in refusal("convert", source, tmp_path / "a.mtx")
    matrix = convert(source, tmp_path / "a.mtx", "--fields", "indices,values")
    assert matrix.read_text().splitlines()[1:] == ["3 4 3", "1 2 0.5", "1 4 2", "2 3 1e+20"]
    assert convert(matrix, tmp_path / "b.libsvm").read_text() == "0 1:0.5 3:2\n0 2:1e+20\n0\n"
