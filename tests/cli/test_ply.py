import gzip
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from plyfile import PlyData, PlyElement
from program import LAYOUTS, convert, info, metadata, random_records, refusal, run, save_npy, write
from safetensors.numpy import load_file
from sparse import notes

pytestmark = pytest.mark.filterwarnings("ignore:loadtxt")  # plyfile, on an empty list

ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]
TRIANGLE = b"""ply
format ascii 1.0
element vertex 2
property float x
property uchar red
element face 1
property list uchar int corners
end_header
1.5 7
-2 255
3 0 1 0
"""


def write_mesh(path: Path, encoding: str = "binary_little_endian") -> Path:
    """Faces first, with lists between other properties, then an empty table, then every type."""
    rng = np.random.default_rng(3)
    faces = np.empty(40, [("flag", "u1"), ("corners", "O"), ("area", "f8"), ("uv", "O")])
    for i in range(len(faces)):
        faces[i] = i, rng.integers(-9, 9, i % 5, "i4"), i / 3, rng.random(i * 7 % 300, "f4")
    types = ["f4", "i1", "u1", "i2", "u2", "i4", "u4", "f8"]
    vertices = np.empty(33, [(f"p{i}", kind) for i, kind in enumerate(types)])
    for i in range(len(types)):
        vertices[f"p{i}"] = rng.random(33) * 127
    elements = [
        PlyElement.describe(faces, "face", {"uv": "u2"}, {"uv": "f4"}, comments=["of the faces"]),
        PlyElement.describe(np.empty(0, [("a", "i4"), ("b", "O")]), "edge"),
        PlyElement.describe(vertices, "vertex"),
    ]
    order = ">" if "big" in encoding else "<"
    PlyData(elements, encoding == "ascii", order, ["100% end_header"], ["by a test"]).write(path)
    return path


def values(path: Path) -> Any:
    return [
        (element.name, p.name, [np.asarray(value).tolist() for value in element[p.name]])
        for element in PlyData.read(path).elements
        for p in element.properties
    ]


@pytest.mark.parametrize("layout", [*LAYOUTS, "groups:p3,area/p0@4"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_mesh_survives_safetensors(encoding: str, layout: str, tmp_path: Path) -> None:
    source = write_mesh(tmp_path / "in.ply", encoding)
    middle = convert(source, tmp_path / "m.safetensors", "--layout", layout)
    back = convert(middle, tmp_path / "out.ply")
    assert values(back) == values(source)
    assert PlyData.read(back).header == PlyData.read(source).header
    if encoding != "ascii":
        assert back.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_columns_and_lists_are_ordinary_tensors(encoding: str, tmp_path: Path) -> None:
    source = write_mesh(tmp_path / "in.ply", encoding)
    tensors = load_file(convert(source, tmp_path / "m.safetensors", "--layout", "soa"))
    for element in PlyData.read(source).elements:
        for p in element.properties:
            name, column = f"{element.name}.{p.name}", element[p.name]
            if column.dtype != object:
                assert tensors.pop(name).tolist() == column.tolist()
                continue
            offsets, items = tensors.pop(f"{name}.offsets"), tensors.pop(f"{name}.values")
            assert (offsets.dtype, items.dtype) == (np.dtype("i8"), np.dtype(p.val_dtype))
            assert offsets.tolist() == [0, *np.cumsum([len(row) for row in column], dtype=int)]
            assert items.tolist() == [item for row in column for item in row]
    assert not tensors


@pytest.mark.parametrize("to", ENCODINGS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_to_every_other(encoding: str, to: str, tmp_path: Path) -> None:
    source = write_mesh(tmp_path / "in.ply", encoding)
    target = convert(source, tmp_path / "out.ply", "--ply-encoding", to)
    assert values(target) == values(source)
    assert info(target)["ply_encoding"] == to
    assert info(target)["comments"] == info(source)["comments"]


@pytest.mark.parametrize("trailer", [b"", b"\n"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_a_first_byte_like_a_newline_is_data(
    newline: bytes, trailer: bytes, tmp_path: Path
) -> None:
    lines = [b"ply", b"comment caf\xe9 %41", b"format binary_little_endian 1.0", b"element none 9"]
    lines += [b"element v 2", b"property  uint8\tn\xe9", b"end_header", b"\n "]
    source = write(tmp_path / "in.ply", newline.join(lines) + trailer)
    middle = convert(source, tmp_path / "m.safetensors")
    assert load_file(middle)["v.n%E9"].tolist() == [10, 32]
    assert "caf%E9 %2541" in metadata(middle)["interlane.ply_header"]
    assert convert(middle, tmp_path / "out.ply").read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        TRIANGLE.replace(b"\n", b"\r\n"),
        TRIANGLE.replace(b"\n", b"\r"),
        TRIANGLE.replace(b"\n", b"\r\r\n"),
        TRIANGLE.replace(b"\n", b" \n\n"),
        TRIANGLE.replace(b" ", b"\t "),
        b"\xef\xbb\xbf" + TRIANGLE.rstrip(),
        b"\n" + TRIANGLE.replace(b"ply", b"PLY").replace(b"property float", b"Property FLOAT32"),
        TRIANGLE.replace(b"1.5 7", b"+15E-1 +7").replace(b"255", b"255.0"),
        TRIANGLE.replace(b"vertex 2", b"vertex +2").replace(b"face 1", b"face 1e+00"),
    ],
)
def test_text_as_people_save_it(content: bytes, tmp_path: Path) -> None:
    source = write(tmp_path / "Ünï code.PLY", content)
    tensors = load_file(convert(source, tmp_path / "m.safetensors"))
    assert {name: tensor.tolist() for name, tensor in tensors.items()} == {
        "vertex.x": [1.5, -2],
        "vertex.red": [7, 255],
        "face.corners.offsets": [0, 3],
        "face.corners.values": [0, 1, 0],
    }


def test_nan_and_infinity_in_any_spelling(tmp_path: Path) -> None:
    nans = ["nan", "NaN", "+NAN", "-nan(ind)", "-1.#IND", "1.#QNAN0", "1.#SNAN", "-1.#IND00e+000"]
    words = [*nans, "inf", "+Inf", "1.#INF", "1e39", "1e5000", "-Infinity", "-1.#INF00", "1e-5000"]
    header = f"ply\nformat ascii 1.0\nelement v {len(words)}\nproperty float x\nend_header\n"
    source = write(tmp_path / "a.ply", (header + "\n".join(words)).encode())
    (note,) = notes(run("convert", source, tmp_path / "a.npy"))
    expected = [np.nan] * 8 + [np.inf] * 5 + [-np.inf, -np.inf, 0]
    assert np.array_equal(np.load(tmp_path / "a.npy")["x"], expected, equal_nan=True)
    assert 'line 17: "1e39" is too large' in note and "2 such" in note


@pytest.mark.parametrize(("encoding", "body"), [("ascii", b"1\nFalse\n"), (ENCODINGS[1], b"\1\0")])
def test_a_bool_is_a_byte(encoding: str, body: bytes, tmp_path: Path) -> None:
    header = f"ply\nformat {encoding} 1.0\nelement v 2\nproperty bool on\nend_header\n".encode()
    source = write(tmp_path / "a.ply", header + body)
    read = np.load(convert(source, tmp_path / "a.npy"))["on"]
    assert (read.dtype, read.tolist()) == ("uint8", [1, 0])
    assert convert(source, tmp_path / "b.ply").read_bytes().startswith(header)


@pytest.mark.parametrize("before", [b"format", b"element vertex", b"element face", b"end_header"])
@pytest.mark.parametrize(
    "line", ["Created by Blender3D 249 - www.blender.org", "# property float y", "Exporter 2"]
)
def test_a_header_line_without_a_keyword_is_a_comment(
    line: str, before: bytes, tmp_path: Path
) -> None:
    source = write(tmp_path / "a.ply", TRIANGLE.replace(before, f"{line}\n".encode() + before))
    result = run("convert", source, tmp_path / "b.ply", "--ply-encoding", ENCODINGS[1])
    (note,) = notes(result)
    assert "read as a comment" in note
    assert info(tmp_path / "b.ply")["comments"] == [f"comment {line}"]
    assert values(tmp_path / "b.ply") == values(write(tmp_path / "clean.ply", TRIANGLE))


@pytest.mark.parametrize(
    "line",
    [
        *["propert float y", "porperty list uchar int y", "propertyfloat y", "propert flaot y"],
        *["float y", "\ufeffproperty float y", "property\u00a0float\u00a0y"],
        *["elment edge 0", "edge 0", "end header"],
    ],
)
def test_a_mistyped_declaration_is_no_comment(line: str, tmp_path: Path) -> None:
    content = TRIANGLE.replace(b"property uchar", f"{line}\nproperty uchar".encode())
    message = refusal("info", write(tmp_path / "a.ply", content))
    assert "line 5 of the header" in message and "expected format, comment" in message


@pytest.mark.parametrize("trailer", [b"\0" * 100, b"\n" * 17, b"\x1a", b"Saved by me\r\n\0\0"])
@pytest.mark.parametrize("encoding", ENCODINGS[:2])
def test_text_or_padding_after_the_records_is_left_out(
    encoding: str, trailer: bytes, tmp_path: Path
) -> None:
    clean = convert(
        write(tmp_path / "a.ply", TRIANGLE), tmp_path / "b.ply", "--ply-encoding", encoding
    )
    source = write(tmp_path / "c.ply", clean.read_bytes() + trailer)
    told = notes(run("convert", source, tmp_path / "d.ply"))
    assert (tmp_path / "d.ply").read_bytes() == clean.read_bytes()
    assert len(told) == (0 if encoding == "ascii" and trailer.isspace() else 1)
    assert all("is left out" in note for note in told)


def test_other_bytes_after_the_records_are_left_out_only_if_nothing_shifted(tmp_path: Path) -> None:
    header = b"ply\nformat binary_little_endian 1.0\nelement v 3\nproperty float x\nend_header\n"
    one_more = write(tmp_path / "a.ply", header + np.array([1, 2, 3, 4.1], "f4").tobytes())
    assert "4 bytes" in run("convert", one_more, tmp_path / "a.npy").stderr
    assert np.load(tmp_path / "a.npy")["x"].tolist() == [1, 2, 3]
    doubles = write(tmp_path / "b.ply", header + np.array([1, 2, 3], "f8").tobytes())
    assert "check the header's counts, properties and types" in refusal("info", doubles)


def test_more_lines_are_left_out_only_if_no_table_can_have_shifted(tmp_path: Path) -> None:
    source = write(tmp_path / "a.ply", TRIANGLE + b"3 1 0 1\n")
    assert "line 12: the text after the last declared record" in run("info", source).stderr
    # The second vertex would pass for a face with one corner.
    write(source, TRIANGLE.replace(b"vertex 2", b"vertex 1").replace(b"-2 255", b"1 255"))
    assert 'table "vertex" may be the one that has more' in refusal("info", source)


def test_a_made_up_name_is_told_unless_the_records_may_be_points(tmp_path: Path) -> None:
    points = save_npy(tmp_path / "a.npy", np.zeros(2, [("x", "f4")]))
    assert not notes(run("convert", points, tmp_path / "a.ply"))
    rows = write(tmp_path / "a.libsvm", b"1 1:1")
    assert 'written as "vertex"' in run("convert", rows, tmp_path / "a.ply").stderr


def test_other_encodings_are_named(tmp_path: Path) -> None:
    assert "UTF-16" in refusal(
        "info", write(tmp_path / "a.ply", TRIANGLE.decode().encode("utf-16"))
    )
    assert "compressed" in refusal("info", write(tmp_path / "a.ply", gzip.compress(TRIANGLE)))


def test_binary_data_that_went_through_text_mode_is_named(tmp_path: Path) -> None:
    content = write_mesh(tmp_path / "a.ply").read_bytes()
    assert "text mode" in refusal(
        "info", write(tmp_path / "a.ply", content.replace(b"\n", b"\r\n"))
    )
    header, end, body = content.partition(b"\nend_header\n")
    cut_short = (header + end).replace(b"\n", b"\r\n") + body[:-1]
    assert "text mode" not in refusal("info", write(tmp_path / "a.ply", cut_short))


def test_text_keeps_every_bit_of_a_number(tmp_path: Path) -> None:
    records = random_records([("a", "f4"), ("b", "f8"), ("c", "i4")], 200_000).copy()
    for name in "ab":
        records[name][np.isnan(records[name])] = np.nan
        records[name][:5] = [-0.0, np.inf, -np.inf, -np.nan, 0.1]
    source = save_npy(tmp_path / "in.npy", records)
    text = convert(source, tmp_path / "t.ply", "--ply-encoding", "ascii")
    assert b"\n0.1 0.1 " in text.read_bytes()
    assert convert(text, tmp_path / "out.npy").read_bytes() == source.read_bytes()


def test_text_refuses_a_nan_with_a_payload(tmp_path: Path) -> None:
    source = save_npy(tmp_path / "in.npy", np.array([0xFF902030], "u4").view([("x", "f4")]))
    assert "NaN" in refusal("convert", source, tmp_path / "t.ply", "--ply-encoding", "ascii")


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_lists_longer_than_the_buffers(encoding: str, tmp_path: Path) -> None:
    header = b"ply\nformat binary_little_endian 1.0\nelement strip 3\n"
    header += b"property list int double a\nproperty uchar b\nproperty list int int c\nend_header\n"
    body = b""
    for a, c in [(2, 0), (1_100_000, 2_200_000), (0, 3)]:
        body += np.int32(a).tobytes() + np.arange(a, dtype="f8").tobytes() + b"\x05"
        body += np.int32(c).tobytes() + np.arange(c, dtype="i4").tobytes()
    source = write(tmp_path / "in.ply", header + body)
    other = convert(source, tmp_path / "other.ply", "--ply-encoding", encoding)
    middle = convert(other, tmp_path / "m.safetensors")
    back = convert(middle, tmp_path / "out.ply", "--ply-encoding", "binary_little_endian")
    assert back.read_bytes() == source.read_bytes()


def test_hundreds_of_lists_over_several_batches(tmp_path: Path) -> None:
    lists, count = 600, 5000
    header = f"ply\nformat binary_little_endian 1.0\nelement row {count}\n"
    header += "".join(f"property list uchar uchar l{i}\n" for i in range(lists))
    # Each list is its length and as many bytes of the same value.
    lengths = np.random.default_rng(1).integers(0, 4, (count, lists), "u1")
    body = np.repeat(lengths.ravel(), lengths.ravel() + 1).tobytes()
    source = write(tmp_path / "in.ply", f"{header}end_header\n".encode() + body)
    middle = convert(source, tmp_path / "m.safetensors")
    tensors = load_file(middle)
    for i in range(lists):
        assert np.array_equal(np.diff(tensors[f"row.l{i}.offsets"]), lengths[:, i])
    assert convert(middle, tmp_path / "out.ply").read_bytes() == source.read_bytes()


def test_fields_and_tables_can_be_chosen(tmp_path: Path) -> None:
    source = write_mesh(tmp_path / "in.ply")
    whole = {(table, name): column for table, name, column in values(source)}
    part = convert(source, tmp_path / "a.ply", "--fields", "p2,vertex.p0,uv")
    chosen = [("face", "uv"), ("vertex", "p2"), ("vertex", "p0")]
    assert values(part) == [(*key, whole[key]) for key in chosen]
    assert PlyData.read(part).obj_info == ["by a test"]

    result = run("convert", "--table", "vertex,edge", source, tmp_path / "b.npy")
    assert np.array_equal(np.load(tmp_path / "b.npy"), PlyData.read(source)["vertex"].data)
    assert "3 comments" in result.stderr
    assert 'empty table "edge"' in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "choose one with --table"),
        (["--table", "face"], 'cannot hold the list "corners"'),
        (["--table", "cell"], 'no table "cell"; the tables are "face", "edge", "vertex"'),
        (["--fields", "p0,q"], 'no field "q"'),
        (["--fields", "p0,p0"], "twice"),
    ],
)
def test_no_records_are_dropped_unasked(options: list[str], cause: str, tmp_path: Path) -> None:
    source = write_mesh(tmp_path / "in.ply")
    assert cause in refusal("convert", source, tmp_path / "out.npy", *options)
    assert list(tmp_path.iterdir()) == [source]


def test_nested_fields_become_properties(tmp_path: Path) -> None:
    records = random_records(np.dtype([("n", "u1"), ("p", [("x", ">i4", 2)])], align=True), 5)
    target = convert(save_npy(tmp_path / "in.npy", records), tmp_path / "out.ply")
    assert values(target) == [
        ("vertex", "n", records["n"].tolist()),
        ("vertex", "p.x[0]", records["p"]["x"][:, 0].tolist()),
        ("vertex", "p.x[1]", records["p"]["x"][:, 1].tolist()),
    ]


@pytest.mark.parametrize("field", [("id", "i8"), ("id", "f2"), ("id", "S3"), ("an id", "f4")])
def test_a_field_that_ply_cannot_hold(field: tuple[str, str], tmp_path: Path) -> None:
    source = save_npy(tmp_path / "in.npy", np.zeros(2, [field]))
    assert f'"{field[0]}"' in refusal("convert", source, tmp_path / "out.ply")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"ply", b"obj", "not a PLY file"),
        (b"ascii", b"binary", "line 2 of the header"),
        (b"vertex 2", b"vertex -2", "line 3 of the header"),
        (b"vertex 2", b"vertex 2.000", "a whole number"),
        (b"float x", b"float x in m", "a name in a PLY cannot have white space"),
        (b"float x", b"real x", '"real" is not a type'),
        (b"red", b"x", "already has a property"),
        (b"face", b"vertex", 'two tables are named "vertex"'),
        (b"list uchar", b"list float", "integer type"),
        (b"end_header\n", b"", "line 8 of the header"),
        (b"1.5", b"1,5", 'line 9, in record 1 of 2 of table "vertex": property "x" is "1,5"'),
        (b"1.5 ", b"1.5\xc2\xa0", "plain spaces between values"),
        (b"1.5 ", b"1.5,", "plain spaces between values"),
        (b"1.5 ", b"1.5;", "plain spaces between values"),
        pytest.param(b"1.5", b"1" * 3000, "too long to be a number", id="long word"),
        (b"1.5", b"1.#J", "not a number"),
        (b"255", b"256", "line 10"),
        (b"255", b"2.5", "does not fit the type uchar"),
        (b"-2 255", b"-2", 'the line ends where a value of "red" should stand'),
        (b"-2 255", b"-2 255 9", '"9" follows the last value'),
        (b"3 0 1 0", b"4 0 1 0", "line 11"),
        (b"face 1", b"face 1000000000000000000", "the file ends before this record"),
    ],
)
def test_malformed_text(old: bytes, new: bytes, cause: str, tmp_path: Path) -> None:
    source = write(tmp_path / "bad.ply", TRIANGLE.replace(old, new))
    message = refusal("convert", source, tmp_path / "out.safetensors")
    assert message.startswith(f"interlane: {source}: ")
    assert cause in message


@pytest.mark.parametrize(
    ("declared", "body", "cause"),
    [
        (b"1000000000000000000\nproperty float x", b"1234", "of 4 bytes, but only 4 bytes follow"),
        (b"1\nproperty float x", b"1234\1\2", "but the file has"),
        (b"1\nproperty list char int x", b"\xff", "has the length -1"),
        (b"1\nproperty list uint int x", b"\xff" * 8, "the file ends inside this record"),
        pytest.param(b"0" + b"\ncomment " + b"x" * (17 << 20), b"", "16 MiB", id="long header"),
    ],
)
def test_malformed_binary(declared: bytes, body: bytes, cause: str, tmp_path: Path) -> None:
    header = b"ply\nformat binary_little_endian 1.0\nelement v " + declared + b"\nend_header\n"
    assert cause in refusal("info", write(tmp_path / "bad.ply", header + body))
