"""--dtype, --overflow, --matrix, and --fields that change values."""

import resource

import numpy as np
import pytest
import safetensors.numpy
from program import attempt, convert, info, refusal, run, save_npy, write

MESH = (
    b"ply\nformat ascii 1.0\nelement vertex 2\nproperty double x\nproperty uchar red\n"
    b"element face 1\nproperty list uchar int corners\nend_header\n0.5 0\n-2 255\n3 0 1 300\n"
)


def test_a_type_is_for_its_own_kind_in_every_table(tmp_path):
    source = write(tmp_path / "a.ply", MESH)
    for dtype, expected in ("F16", ["f2", "u1", "i4"]), ("i16", ["f8", "i2", "i2"]):
        written = convert(source, tmp_path / "b.safetensors", "--dtype", dtype)
        tensors = safetensors.numpy.load_file(written)
        arrays = [tensors[name] for name in ("vertex.x", "vertex.red", "face.corners.values")]
        assert [array.dtype for array in arrays] == expected
        assert [array.tolist() for array in arrays] == [[0.5, -2], [0, 255], [0, 1, 300]]
    assert info(source, "--dtype", "f32", "--table", "vertex")["tables"][0]["fields"][0] == {
        "name": "x",
        "type": "f32",
        "offset": 0,
        "bytes": 4,
    }
    run("pack", source, tmp_path / "c.safetensors", "--dtype", "u16")
    assert info(tmp_path / "c.safetensors")["tables"][1]["lists"][0]["type"] == "u16"


def test_a_value_that_does_not_fit_is_a_failure_unless_it_is_clamped(tmp_path):
    source, target = write(tmp_path / "a.ply", MESH), write(tmp_path / "b.ply", b"old")
    message = refusal("convert", source, target, "--fields", "x:u8")
    assert message.startswith(f'interlane: {source}: table "vertex": record 1')
    assert '"x"' in message
    assert 'table "face": record 0' in refusal("convert", source, target, "--dtype", "u8")
    assert target.read_bytes() == b"old"
    convert(source, target, "--fields", "x:u8, corners", "--dtype", "u8", "--overflow", "clamp")
    assert target.read_bytes().endswith(b"end_header\n0\n0\n3 0 1 255\n")


@pytest.mark.parametrize("order", "<>")
def test_a_matrix_is_a_plain_array(tmp_path, order):
    records = np.zeros(2, [("id", order + "i2"), ("ok", "?"), ("v", order + "f8", 2)])
    records[1] = 7, True, (0.5, 1e-9)
    source, target = save_npy(tmp_path / "a.npy", records), tmp_path / "b.npy"
    expected = np.array([[0, 0, 0, 0], [7, 1, 0.5, 1e-9]])
    for options, result in [
        (["--matrix"], expected.astype("f4")),
        (["--matrix", "--dtype", "f64", "--fields", "v, id"], expected[:, [2, 3, 0]]),
        (["--fields", ":f16(matrix=features)"], expected.astype("f2")),
    ]:
        written = np.load(convert(source, target, *options))
        assert written.dtype == result.dtype
        assert np.array_equal(written, result)
    between = convert(source, tmp_path / "c.safetensors", "--matrix")
    assert safetensors.numpy.load_file(between)["value"].shape == (2, 4)
    assert np.load(convert(between, target)).shape == (2, 4)


def test_a_matrix_is_of_one_table_without_lists(tmp_path):
    files = write(tmp_path / "a.ply", MESH), tmp_path / "b.npy"
    assert "with --table" in refusal("convert", *files, "--matrix")
    assert '"corners" is a list' in refusal("convert", *files, "--matrix", "--table", "face")
    assert np.load(convert(*files, "--matrix", "--table", "vertex")).tolist() == [
        [0.5, 0],
        [-2, 255],
    ]


def test_the_fields_that_read_a_file_write_it_back(tmp_path):
    source = write(tmp_path / "a.ply", MESH)
    fields = ["--fields", "x:f32, colour=red:f32(scale=0.5), corners"]
    between = convert(source, tmp_path / "b.safetensors", *fields)
    assert info(between)["metadata"] == {}
    assert "applied backwards" in run("convert", between, tmp_path / "c.ply", *fields).stderr
    assert (tmp_path / "c.ply").read_bytes() == MESH

    # Other programs' tensors say nothing of their origin.
    safetensors.numpy.save_file({"colour": np.array([0, 127.5], "f4")}, between)
    for fields in "colour=red:(scale=0.5 stored=u8)", "red=colour:(scale=0.5 stored=u8 undo)":
        written = np.load(convert(between, tmp_path / "d.npy", "--fields", fields))
        assert (written.dtype, written.tolist()) == ([("red", "u1")], [(0,), (255,)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dtype", "f4"], "NumPy's is f32"),
        (["--dtype", "half"], "give f16"),
        (["--dtype", "bytes"], "one of numbers"),
        (["--dtype", "bool"], "give bool to each field"),
        (["--dtype", "f16", "--fields", ":f32"], "--dtype contradicts --fields"),
        (["--fields", ":f16", "--fields", ":f32"], "only one entry"),
        (["--fields", "x:(scale=inf)"], "finite"),
        (["--overflow", "wrap"], "--overflow"),
        (["--table", "vertex:f16"], "a table has no type"),
    ],
)
def test_wrong_usage_is_told_before_the_file_is_read(tmp_path, options, message):
    assert message in refusal("convert", "absent.npy", tmp_path / "b.npy", *options, status=2)


def test_a_cast_streams_through_bounded_memory(tmp_path):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    source = save_npy(tmp_path / "a.npy", np.arange(12_000_000, dtype="u4").astype("u1"))
    target = tmp_path / "b.npy"
    options = ["--fields", "value:f64(scale=0.5)", "--threads", "1"]
    result = attempt("convert", source, target, *options, preexec_fn=capped)
    assert result.returncode == 0, result.stderr
    assert np.array_equal(np.load(target, "r")[::997], np.load(source)[::997] / 2)
    target.unlink()
