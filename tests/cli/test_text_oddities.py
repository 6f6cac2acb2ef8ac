"""Numbers in text are read exactly, and a file that may mean something else gets a note."""

import random
from pathlib import Path

import numpy as np
import pytest
from program import convert, refusal, run, write
from safetensors.numpy import load_file
from sparse import notes


def with_values(ending: str, words: list[str]) -> bytes:
    if ending == "libsvm":
        return "".join(f"0 1:{word}\n" for word in words).encode()
    head = f"%%MatrixMarket matrix coordinate real general\n1 1 {len(words)}\n"
    return (head + "".join(f"1 1 {word}\n" for word in words)).encode()


@pytest.mark.parametrize("ending", ["libsvm", "mtx"])
def test_reals_of_every_length_have_the_bits_that_python_gives(ending: str, tmp_path: Path) -> None:
    chance = random.Random(1)
    words = []
    for _ in range(20_000):
        digits = "".join(chance.choices("0123456789", k=chance.randint(1, 19)))
        point = chance.randint(0, min(len(digits), 15))
        sign = chance.choice(["", "", "-", "+"])
        exponent = chance.choice(["", "", "", "e5", "E-07", "e+100"])
        words += [f"{sign}{digits[:point]}.{digits[point:]}{exponent}", sign + digits[:3]]
    source = write(tmp_path / f"a.{ending}", with_values(ending, words))
    values = load_file(convert(source, tmp_path / "a.safetensors"))["values.values"]
    assert values.tobytes() == np.array([float(word) for word in words]).tobytes()


@pytest.mark.parametrize("ending", ["libsvm", "mtx"])
def test_info_refuses_what_is_nearly_a_number(ending: str, tmp_path: Path) -> None:
    for word in ["-", ".", "-.", "1e", "1e+", "e5", "1.2.3", "1e5.0", "+-1", "0.12345678:", "1./"]:
        source = write(tmp_path / f"a.{ending}", with_values(ending, ["1", word, "1", "1"]))
        assert f'the value is "{word}", which is not a number' in refusal("info", source)


def test_an_imaginary_diagonal_of_a_hermitian_matrix_gets_a_note(tmp_path: Path) -> None:
    head = b"%%MatrixMarket matrix coordinate complex hermitian\n2 2 3\n"
    source = write(tmp_path / "a.mtx", head + b"1 1 5 0\n2 1 3 2\n2 2 4 0.5\n")
    (told,) = notes(run("convert", source, tmp_path / "b.mtx"))
    assert 'line 5: "0.5" is an imaginary part on the diagonal' in told
    assert "in all" not in told
    assert (tmp_path / "b.mtx").read_bytes().endswith(b"2 2 4 0.5\n")


def test_a_weight_among_rows_of_several_labels_gets_a_note(tmp_path: Path) -> None:
    (told,) = notes(run("info", write(tmp_path / "a.libsvm", b"1,2 3:1\n5:1 7:1\n")))
    assert "start them with a space" in told
    assert not notes(run("info", write(tmp_path / "a.libsvm", b"1 3:1\n5:1 7:1\n")))


def ply(encoding: str, body: bytes) -> bytes:
    head = f"ply\nformat {encoding} 1.0\nelement vertex 2\nproperty float x\nend_header\n"
    return head.encode() + body


def test_zeros_that_may_have_cut_the_last_number_short_get_a_note(tmp_path: Path) -> None:
    (told,) = notes(run("info", write(tmp_path / "a.ply", ply("ascii", b"1\n2\0\0\0"))))
    assert "padding" in told


def test_padding_that_may_be_data_is_told_apart(tmp_path: Path) -> None:
    doubles = ply("binary_little_endian", np.array([1, 0], "<f8").tobytes())
    assert "header is wrong" in notes(run("info", write(tmp_path / "a.ply", doubles)))[0]
    padded = ply("binary_little_endian", np.array([1, 0], "<f4").tobytes() + b"\0")
    assert "header is wrong" not in notes(run("info", write(tmp_path / "a.ply", padded)))[0]
