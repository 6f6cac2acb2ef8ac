"""load() and save(), against NumPy, plyfile, safetensors and SciPy."""

import signal
import subprocess
import sys

import interlane
import numpy as np
import plyfile
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from oracle import (
    LAYOUTS,
    PARTICLE,
    XYZRGB,
    arrays,
    bits,
    dtypes,
    random_array,
    seeded,
    shared_file,
)


@seeded
@given(arrays(), st.sampled_from(LAYOUTS))
def test_safetensors_keep_the_dtype_and_the_layout(tmp_path, array, layout):
    interlane.save(tmp_path / "a.safetensors", array, layout)
    records = interlane.load(tmp_path / "a.safetensors")
    assert (records.dtype, records.layout) == (array.dtype, interlane.convert(array, layout).layout)
    assert bits(records.to_numpy()) == bits(array)


@seeded
@given(arrays(dtypes(reordered=False)), st.sampled_from(LAYOUTS))
def test_npy_files_are_numpys(tmp_path, array, layout):
    np.save(tmp_path / "theirs.npy", array)
    records = interlane.load(tmp_path / "theirs.npy", layout)
    assert records.dtype == array.dtype
    interlane.save(tmp_path / "ours.npy", records)
    saved = np.load(tmp_path / "ours.npy", max_header_size=1 << 20)
    assert saved.dtype == array.dtype
    assert bits(saved) == bits(array)


@pytest.mark.parametrize("order", "CF")
def test_a_plain_array_stays_plain(tmp_path, order):
    array = random_array("f4", 50, 3, 2).copy(order)
    np.save(tmp_path / "a.npy", array)
    interlane.save(tmp_path / "b.safetensors", interlane.load(tmp_path / "a.npy", "aosoa"))
    interlane.save(tmp_path / "c.npy", interlane.load(tmp_path / "b.safetensors").to_numpy())
    assert bits(np.load(tmp_path / "c.npy")) == bits(array)


def test_arrays_are_saved_as_ordinary_tensors(tmp_path):
    array = random_array(XYZRGB, 30)
    interlane.save(tmp_path / "a.safetensors", array)
    tensors = safetensors.numpy.load_file(tmp_path / "a.safetensors")
    assert {name: bits(tensors[name]) for name in tensors} == {
        n: bits(array[n]) for n in XYZRGB.names
    }


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_splats_scatter_into_a_ply_and_gather_from_it(tmp_path, encoding):
    random = np.random.default_rng(1).random
    tensors = {
        "xyz": random((30_000, 3), "f4"),
        "rest": random((30_000, 15, 3), "f4").transpose(0, 2, 1),
    }
    if encoding == "ascii":
        tensors = {name: values[:100] for name, values in tensors.items()}
    names = {"xyz": ("x", "y", "z"), "rest": "f_rest_*"}
    interlane.save(
        tmp_path / "s.ply", tensors, fields={v: k for k, v in names.items()}, ply_encoding=encoding
    )
    vertices = plyfile.PlyData.read(tmp_path / "s.ply")["vertex"]
    assert np.array_equal(vertices["f_rest_16"], tensors["rest"][:, 1, 1])
    records = interlane.load(tmp_path / "s.ply", "columns", fields=names)
    assert np.array_equal(records["rest"], tensors["rest"].reshape(-1, 45))
    assert np.array_equal(records["xyz"], tensors["xyz"])


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("a.ply", None),
        ("a.safetensors", "soa"),
        ("a.safetensors", "aosoa"),
        ("a.safetensors", "aosoa:7"),
    ],
)
def test_several_threads_read_a_large_file(tmp_path, name, stored):
    array = random_array("f4,u1,f8", 1_000_003)
    interlane.save(tmp_path / name, array, stored)
    assert bits(interlane.load(tmp_path / name, "aosoa:5", threads=3).to_numpy()) == bits(array)


def test_parts_of_fields_are_loaded_from_columns(tmp_path):
    array = random_array(PARTICLE, 100)
    interlane.save(tmp_path / "a.safetensors", array, "groups:id/vel")
    records = interlane.load(tmp_path / "a.safetensors", fields={"v": ["vel.y", "vel.x", "vel.y"]})
    assert bits(records["v"]) == bits(np.stack([array["vel"][n] for n in "yxy"], 1))


def test_raw_bytes_take_a_dtype_or_text(tmp_path):
    array = random_array(XYZRGB, 30)
    interlane.save(tmp_path / "a.bin", interlane.convert(array, "aosoa"))
    assert (tmp_path / "a.bin").read_bytes() == array.tobytes()
    for record in XYZRGB, "packed x:f32 y:f32 z:f32 rgb:u8[3]":
        assert bits(interlane.load(tmp_path / "a.bin", "soa", record=record).to_numpy()) == bits(
            array
        )
    with pytest.raises(ValueError, match="such as record='x:f32"):
        interlane.load(tmp_path / "a.bin")


@seeded
@given(arrays(dtypes(reordered=False)))
def test_several_tables_and_their_lists_keep_their_dtypes(tmp_path, array):
    points = interlane.Ragged([0, 1, 4], random_array("c8", 4, 3))
    lists = {"structs": interlane.Ragged([0, 0, len(array)], array), "points": points}
    interlane.save_tables(tmp_path / "a.safetensors", {"a": array, "b": lists})
    interlane.save(tmp_path / "b.safetensors", interlane.pack(lists))
    tables = interlane.load_tables(tmp_path / "a.safetensors")
    assert tables["a"].dtype == array.dtype
    for again in tables["b"], interlane.unpack(interlane.load_packed(tmp_path / "b.safetensors")):
        assert {n: bits(again[n].values) for n in lists} == {
            n: bits(lists[n].values) for n in lists
        }


def test_a_number_that_could_not_be_read_back_is_not_written(tmp_path):
    value = np.int64(2**53 + 1)
    rows = {
        "indices": interlane.Ragged([0, 1], [3]),
        "values": interlane.Ragged([0, 1], np.array([value])),
    }
    with pytest.raises(ValueError, match=str(value)):
        interlane.save(tmp_path / "a.libsvm", rows)


def test_a_mesh_keeps_its_faces_comments_and_odd_names(tmp_path):
    header = (
        b"ply\nformat ascii 1.0\ncomment caf\xe9\nelement face 2\nproperty list uchar int corners\n"
        b"element vertex 1\nproperty float h\xf6he\nend_header\n"
    )
    (tmp_path / "a.ply").write_bytes(header + b"1 7\n2 8 9\n1.5\n")
    with pytest.warns(interlane.DataWarning, match='left out "face"'):
        assert interlane.load(tmp_path / "a.ply")["h\udcf6he"].tolist() == [1.5]
    faces = interlane.load(tmp_path / "a.ply", table="face", fields={"c": "corners"})
    assert [row.tolist() for row in faces["c"]] == [[7], [8, 9]]
    interlane.save_tables(
        tmp_path / "b.safetensors", interlane.load_tables(tmp_path / "a.ply", "soa")
    )
    interlane.save_tables(tmp_path / "c.ply", interlane.load_tables(tmp_path / "b.safetensors"))
    assert (tmp_path / "c.ply").read_bytes() == (tmp_path / "a.ply").read_bytes()


@pytest.mark.parametrize("dtype", ["f8", "i8", "c16"])
def test_matrices_go_through_matrix_market(tmp_path, dtype):
    io, sparse = pytest.importorskip("scipy.io"), pytest.importorskip("scipy.sparse")
    dense = np.random.default_rng(2).integers(-1, 2, (30, 20)).astype(dtype) * (
        1 + 2j if dtype == "c16" else 3
    )
    dense[:, -1] = 0
    interlane.save(tmp_path / "a.mtx", sparse.coo_array(dense))
    assert np.array_equal(io.mmread(tmp_path / "a.mtx").toarray(), dense)
    assert np.array_equal(interlane.load(tmp_path / "a.mtx").to_scipy().toarray(), dense)


def test_libsvm_has_labels_and_lists(tmp_path):
    (tmp_path / "a.libsvm").write_text("1 5:1.5 2:1\n-1\n")
    rows = interlane.load(tmp_path / "a.libsvm")
    assert (rows["label"].tolist(), rows["indices"][0].tolist(), len(rows["values"][1])) == (
        [1, -1],
        [5, 2],
        0,
    )
    interlane.save(tmp_path / "b.libsvm", rows)
    assert (tmp_path / "b.libsvm").read_text() == "1 5:1.5 2:1\n-1\n"


def test_a_failure_names_its_cause_and_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.ply"
    with pytest.raises(FileNotFoundError):
        interlane.load(path)
    path.write_bytes(b"ply\n\xff\n")
    with pytest.raises(interlane.FileError, match="a.ply"):
        interlane.load(path)
    with pytest.raises(ValueError, match="wide"):
        interlane.save(path, {"wide": np.zeros(2, "c8")})
    with pytest.raises(ValueError, match="never fall"):
        interlane.save(path, {"n": interlane.Ragged([0, 9], np.zeros(2, "u1"))})
    with pytest.raises(TypeError, match="save_tables"):
        interlane.save(path, {"vertex": interlane.zeros("x:f32", 1)})
    with pytest.raises(ValueError, match="null byte"):
        interlane.save(f"{path}\0.ply", np.zeros(1))
    assert path.read_bytes() == b"ply\n\xff\n"
    with pytest.raises(FileNotFoundError, match="missing"):
        interlane.save(tmp_path / "missing" / "a.npy", np.zeros(1))
    interlane.save_tables(path, {"a": {"x": np.zeros(1)}, "b": {"x": np.zeros(1)}})
    with pytest.raises(ValueError, match='"a", "b", with table='):
        interlane.load(path)


@pytest.mark.parametrize(
    "name",
    [
        "fuze_mesh",
        "ripple_ascii",
        "shelf_big_endian",
        "splat_train_1000",
        "splat_compressed_sh",
        "voxelgrid_crlf",
    ],
)
def test_real_ply_files_equal_plyfiles(name):
    path = shared_file(f"{name}.ply")
    tables = interlane.load_tables(path, "columns")
    for element in plyfile.PlyData.read(path):
        for column in element.properties:
            ours, theirs = tables[element.name][column.name], element[column.name]
            if isinstance(column, plyfile.PlyListProperty):
                assert [row.tolist() for row in ours] == [row.tolist() for row in theirs]
            else:
                assert bits(ours) == bits(theirs)


@pytest.mark.parametrize("name", ["chesapeake", "ginkgo_integer", "netscience", "zenios"])
def test_real_matrices_equal_scipys(name):
    path = shared_file(f"{name}.mtx")
    theirs = pytest.importorskip("scipy.io").mmread(path)
    ours = interlane.load(path).to_scipy()
    assert ours.nnz == theirs.nnz
    assert np.array_equal(ours.toarray(), theirs.toarray())


def test_ctrl_c_stops_a_save_and_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.ply"
    path.write_bytes(b"old")
    # Half a minute's work, in no memory.
    records = {"x": np.broadcast_to(np.pi, 2**28)}
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            interlane.save(path, records, ply_encoding="ascii")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert [held.stat().st_size for held in tmp_path.iterdir()] == [3]


def test_a_selection_finds_its_table_and_may_be_a_name_that_is_no_text(tmp_path):
    corners = interlane.Ragged(np.array([0, 3]), np.array([0, 1, 2], "i4"))
    vertex = {"x": np.arange(3, dtype="f4"), "a=b": np.ones(3, "f4")}
    interlane.save_tables(path := tmp_path / "a.ply", {"vertex": vertex, "face": {"c": corners}})
    assert interlane.load(path, fields="a=b").keys() == ["a=b"]
    assert interlane.load(path, fields='v=(vertex.x,"a=b")')["v"].tolist()[2] == [2, 1]
    faces = interlane.load(path, fields="one=c, two=c")
    assert (faces.name, list(faces["one"][0]), list(faces["two"][0])) == ("face", *[[0, 1, 2]] * 2)
    with pytest.raises(KeyError, match='no field "c"'):
        interlane.load(path, fields="x, c")


def test_raw_bytes_may_be_big_endian(tmp_path):
    records = np.array([(1, 2.5), (3, 4.5)], [("n", ">i4"), ("x", ">f8")])
    records.tofile(path := tmp_path / "a.bin")
    assert interlane.load(path, record=records.dtype)["x"].tolist() == [2.5, 4.5]
    assert interlane.load(path, record=records.dtype, fields="m=n")["m"].tolist() == [1, 3]


def test_big_endian_records_are_saved_without_a_whole_copy(tmp_path):
    script = """if True:
        import interlane, numpy as np, sys
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        records = np.ones(6_000_000, [("x", ">f8"), ("n", ">i4")])
        before = peak()
        interlane.save(sys.argv[1], records)
        print((peak() - before) / records.nbytes)
    """
    path = tmp_path / "a.safetensors"
    assert float(subprocess.check_output([sys.executable, "-c", script, path])) < 0.5
    assert np.all(interlane.load(path, fields="n")["n"] == 1)


@pytest.mark.parametrize("kind", ["u1", ">i2", ">i4", "u4", "u8"])
def test_a_list_is_saved_from_offsets_of_any_type_and_start(kind, tmp_path):
    rows = interlane.Ragged(np.array([1, 2, 4], kind), np.arange(10, dtype=">f4")[::2])
    interlane.save(path := tmp_path / "a.safetensors", {"l": rows})
    assert [row.tolist() for row in interlane.load(path)["l"]] == [[2], [4, 6]]


def test_a_selection_from_a_plain_array_has_fields_as_in_convert(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((2, 3)))
    chosen = interlane.load(tmp_path / "a.npy", fields=["value"])
    assert chosen.to_numpy().dtype.names == ("value",)
