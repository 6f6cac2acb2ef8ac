import json
import os
import random
from pathlib import Path

import numpy as np
import pytest
from program import ROOT, info, metadata, refusal, run, save_npy, write
from safetensors.numpy import load_file, save_file
from sparse import libsvm_rows, mtx_rows, packed_lists, round_trip

DATA = Path(os.environ.get("INTERLANE_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture
def rows(tmp_path):
    source = random.Random(1)
    lengths = [int(source.lognormvariate(2, 1)) for _ in range(500)]
    lines = (" ".join(["1", *(f"{j}:{i}.5" for j in range(n))]) for i, n in enumerate(lengths))
    return write(tmp_path / "rows.libsvm", "\n".join(lines).encode()), lengths


def pack(source, *options):
    target = source.with_name("packed.safetensors")
    return target, json.loads(run("pack", source, target, "--json", *options).stdout)


@pytest.mark.parametrize("lanes", [8, 16, 32, 64])
@pytest.mark.parametrize("window", [1, 100, "all"])
def test_the_file_is_as_documented(rows, lanes, window):
    source, lengths = rows
    target, report = pack(source, "--lanes", lanes, "--sort-window", window)
    assert packed_lists(target, field_rows=2) == {
        "indices": [list(range(n)) for n in lengths],
        "values": [[i + 0.5] * n for i, n in enumerate(lengths)],
    }
    assert (report["records"], report["entries"]) == (500, sum(lengths))
    useful = 500 * (8 + 2 * 4) + 12 * sum(lengths)
    assert report["padding_ratio"] == pytest.approx(load_file(target)["tiles"].nbytes / useful)
    assert info(target)["padding_ratio"] == report["padding_ratio"]
    assert info(target)["tables"][0]["packed"]["sort_window"] == {"all": 500}.get(window, window)


def test_it_prints_the_padding_with_and_without_sorting(rows):
    source, _ = rows
    unsorted = pack(source, "--sort-window", 1)[1]["padding_ratio"]
    target, report = pack(source)
    assert report["unsorted_padding_ratio"] == unsorted > 2 * report["padding_ratio"]
    printed = run("pack", source, target).stdout
    assert f"{report['padding_ratio']:.2f}x the data; {unsorted:.2f}x without sorting" in printed


@pytest.mark.parametrize("fields", ["indices,values", "values,indices"])
def test_sliced_ell_multiplies_like_the_rows(rows, fields):
    source, lengths = rows
    assert "--fields" in refusal("pack", source, source.with_name("e.safetensors"), "--sliced-ell")
    target, report = pack(source, "--sliced-ell", "--fields", fields)
    arrays = {name.split(".")[0]: array for name, array in load_file(target).items()}
    sums = np.zeros(500)
    for slot, index in enumerate(arrays["order"]):
        part = slice(
            arrays["offsets"][slot // 32] + slot % 32, arrays["offsets"][slot // 32 + 1], 32
        )
        assert (arrays["indices"][part] >= 0).sum() == lengths[index]
        sums[index] = arrays["values"][part] @ arrays["indices"][part]
    assert sums.tolist() == [(i + 0.5) * sum(range(n)) for i, n in enumerate(lengths)]
    assert metadata(target)["entries"] == str(sum(lengths))
    assert report["padding_ratio"] == pytest.approx(len(arrays["values"]) / sum(lengths))


def test_a_declared_record_size_does_not_multiply_the_memory(rows):
    target, _ = pack(rows[0])
    changed = {
        k: v.replace("label:f64", "label:f64 size=16777216") for k, v in metadata(target).items()
    }
    save_file(load_file(target), target, changed)
    assert info(target)["tables"][0]["record_bytes"] == 8


def test_a_mesh_keeps_its_other_tables(tmp_path):
    text = (
        "ply\nformat ascii 1.0\ncomment kept\nelement vertex 2\nproperty float x\nelement face 2\n"
        "property uchar red\nproperty list uchar int corners\nend_header\n1\n2\n7 1 0\n8 3 1 0 1\n"
    )
    assert round_trip(tmp_path, "mesh.ply", text) == text
    packed = tmp_path / "packed.safetensors"
    assert packed_lists(packed, field_rows=1) == {"corners": [[0], [1, 0, 1]]}
    assert load_file(packed)["vertex.x"].tolist() == [1, 2]


def test_wrong_usage_is_named(rows, tmp_path):
    source, _ = rows
    target = tmp_path / "out.safetensors"
    assert "--lanes" in refusal("pack", source, target, "--lanes", 24, status=2)
    for window in ("0", "-1", "some", "1.5"):
        assert "from 1 up" in refusal("pack", source, target, f"--sort-window={window}", status=2)
    assert ".safetensors" in refusal("pack", source, tmp_path / "out.npy", status=2)
    assert "no lists" in refusal("pack", save_npy(tmp_path / "a.npy", np.ones(3)), target)


@pytest.mark.parametrize(
    ("tensor", "place", "value", "cause"),
    [
        ("sections", 4, 1 << 40, "section 1 of tile 1"),
        ("sections", 0, -128, "section 0 of tile 0"),
        ("sections", -1, 0, "their sections at 0"),
        ("tiles", (2, 5), 0xFFFFFFFF, "runs past"),
        ("tiles", (3, 5), 1000, "tile"),
        ("order", 3, 500, "slot 3 claims record 500"),
        ("order", 3, -1, "slot 3 claims record -1"),
        ("order", slice(0, 2), 7, "in another slot too"),
    ],
)
def test_a_damaged_offset_is_refused(rows, tensor, place, value, cause):
    target, _ = pack(rows[0], "--sort-window", "all")
    tensors = load_file(target)
    tensors[tensor][place] = value
    save_file(tensors, target, metadata(target))
    assert cause in refusal("unpack", target, target.with_name("out.libsvm"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":2', "version 2"),
        ('"lanes":32', '"lanes":0', "not in 0"),
        ('"count":500', f'"count":{10**18}', '"order" has 4000 bytes'),
        ('"sort_window":500', '"sort_window":0', "the sort window is 0"),
        ('"sort_window":500', '"sort_window":1', "outside its sort window"),
    ],
)
def test_damaged_metadata_is_refused(rows, old, new, cause):
    target, _ = pack(rows[0], "--sort-window", "all")
    changed = {key: value.replace(old, new) for key, value in metadata(target).items()}
    save_file(load_file(target), target, changed)
    assert cause in refusal("info", target)


def test_real_files_unpack_to_the_same_rows(tmp_path):
    files = [*DATA.glob("*.libsvm"), *DATA.glob("*.mtx")]
    if not files:
        pytest.skip("the real files are not here")
    for path in files:
        read = libsvm_rows if path.suffix == ".libsvm" else mtx_rows
        assert read(round_trip(tmp_path, path.name, path.read_bytes())) == read(path.read_text())
    assert info(tmp_path / "again zenios.mtx")["entries"] == 27_191
