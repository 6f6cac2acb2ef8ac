"""--fields and --table. tests/fronts compares many more selections with NumPy's."""

import numpy as np
import safetensors.numpy
from program import convert, info, refusal, run, save_npy, write

MESH = (
    b"ply\nformat ascii 1.0\nelement face 2\nproperty short a\nproperty short b\n"
    b"property list uchar int corners\nend_header\n1 2 3 0 1 2\n3 4 1 7\n"
)


def test_a_selection_renames_stacks_and_splits(tmp_path):
    dtype = [("id", "u2"), *((name, "f4") for name in ["x", "y", "z", "f_rest_10", "f_rest_9"])]
    records = np.zeros(3, [*dtype, ("m", "i2", (2, 3)), ("v", "u1", 2)])
    records[1] = 1, 2, 3, 4, 5, 6, [[7, 8, 9], [10, 11, 12]], [13, 14]
    options = ["--fields", "id, xyz=(x,y,z), rest=f_rest_*", "--fields", "m[1], (a,b)=v"]
    written = convert(save_npy(tmp_path / "a.npy", records), tmp_path / "b.safetensors", *options)
    rows = {name: held[1].tolist() for name, held in safetensors.numpy.load_file(written).items()}
    assert rows == {
        "id": 1,
        "xyz": [2, 3, 4],
        "rest": [6, 5],
        "m[1]": [10, 11, 12],
        "a": 13,
        "b": 14,
    }


def test_pack_and_unpack_take_selections(tmp_path):
    source, packed = write(tmp_path / "a.ply", MESH), tmp_path / "b.safetensors"
    run("pack", source, packed, "--fields", "ab=(a,b), ring=face.corners")
    table = info(packed)["tables"][0]
    assert (table["record"], table["lists"][0]["name"]) == ("ab:i16[2]", "ring")
    run("unpack", packed, tmp_path / "c.ply", "--fields", "(a,b)=ab, corners=ring")
    assert (tmp_path / "c.ply").read_bytes() == MESH


def test_bad_text_is_wrong_usage_and_a_missing_field_is_a_failure(tmp_path):
    files = write(tmp_path / "a.ply", MESH), tmp_path / "b.ply"
    assert "expected ')'" in refusal("convert", *files, "--fields", "v=(a,b", status=2)
    assert "cannot be renamed" in refusal("convert", *files, "--table", "f=face", status=2)
    assert 'did you mean "corners"' in refusal("convert", *files, "--fields", "v=corner")
    assert "neither stacked" in refusal(
        "pack", files[0], "--fields", "v=(a,corners)", tmp_path / "c.safetensors"
    )


def test_a_table_without_a_name_can_be_named(tmp_path):
    source = save_npy(tmp_path / "a.npy", np.arange(3))
    assert np.load(convert(source, tmp_path / "b.npy", "--table", '""')).tolist() == [0, 1, 2]


def test_frames_are_selected_and_described_whole(tmp_path):
    records = np.zeros(2, [("t", "f8"), ("frame", "u1", (720, 1280, 3))])
    records["frame"][1, 719, 1279] = 1, 2, 3
    source = save_npy(tmp_path / "a.npy", records)
    written = convert(source, tmp_path / "b.safetensors", "--fields", "image=frame, row=frame[719]")
    table = info(written)["tables"][0]
    assert (table["record"], table["layout"]) == (
        "image:u8[720][1280][3] row:u8[1280][3]",
        "columns",
    )
    tensors = safetensors.numpy.load_file(written)
    assert np.array_equal(tensors["image"], records["frame"])
    assert np.array_equal(tensors["row"], records["frame"][:, 719])
