"""save() keeps what it is given, or tells of the loss, or refuses."""

import os
import pickle
import shutil

import interlane
import numpy as np
import plyfile
import pyarrow as pa
import pytest
import safetensors.numpy
from oracle import bits, shared_file

pytestmark = pytest.mark.filterwarnings("error")

MESH = {
    "vertex": {"x": np.array([3, 1, 2], "f4")},
    "face": {"corners": interlane.Ragged([0, 3], np.array([0, 1, 2], "i4"))},
}
DATES = np.array(["2020-01-01", "2021-02-03"], "M8[D]")


@pytest.fixture(params=["ply", "safetensors"])
def mesh(request, tmp_path):
    path = tmp_path / f"mesh.{request.param}"
    interlane.save_tables(path, MESH)
    return path


def check_refused(path, data, save=interlane.save, lost="face"):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f'would lose its tables? .*"{lost}"'):
        save(path, data)
    assert path.read_bytes() == before


def test_load_tells_of_the_tables_that_it_leaves_out(mesh):
    with pytest.warns(interlane.DataWarning, match='left out "face"') as caught:
        interlane.load(mesh)
    assert caught[0].filename == __file__
    assert len(interlane.load(mesh, table="vertex")) == len(interlane.load(mesh, fields="x")) == 3


def test_no_file_loses_a_table_to_its_own_records(mesh):
    vertices = interlane.load(mesh, table="vertex")
    interlane.sort_by_key("x", vertices)
    for made in [
        vertices,
        interlane.load(mesh, fields={"y": "x"}),
        interlane.load_tables(mesh)["vertex"],
        interlane.convert(vertices, "aosoa"),
        interlane.gather(vertices, [1, 0]),
        interlane.copy_if(vertices, np.array([True, False, True])),
        pickle.loads(pickle.dumps(vertices)),
        vertices.to_numpy(),
        {"x": vertices["x"] + 1, "more": vertices["x"]},
        pa.table(vertices),
    ]:
        check_refused(mesh, made)
    check_refused(mesh, {"vertex": vertices, "edge": MESH["vertex"]}, interlane.save_tables)
    check_refused(mesh, interlane.pack(interlane.load(mesh, table="face")), lost="vertex")


def test_a_file_is_known_under_its_other_names(mesh, monkeypatch):
    vertices = interlane.load(mesh, table="vertex")
    for stem, link in {"soft": os.symlink, "hard": os.link}.items():
        link(mesh, mesh.with_stem(stem))
        check_refused(mesh.with_stem(stem), vertices)
    monkeypatch.chdir(mesh.parent)
    check_refused(type(mesh)("..", mesh.parent.name, mesh.name), vertices)
    with pytest.warns(interlane.DataWarning, match="hard links"):
        interlane.save_tables(mesh, interlane.load_tables(mesh))
    check_refused(mesh, vertices)


def test_saves_that_lose_nothing_of_their_own_go_through(mesh):
    vertices, before = interlane.load(mesh, table="vertex"), mesh.read_bytes()
    interlane.save_tables(mesh, {"vertex": vertices, "face": MESH["face"]})
    assert mesh.read_bytes() == before
    other = shutil.copy(mesh, mesh.with_stem("other"))
    interlane.save(other, vertices)
    interlane.save(mesh, {"y": MESH["vertex"]["x"]})
    interlane.save(mesh, vertices)
    assert mesh.read_bytes() == other.read_bytes()


def test_a_file_that_was_never_read_is_replaced_like_any(mesh):
    interlane.save(mesh, MESH["vertex"])
    assert len(interlane.load_tables(mesh)) == 1


def test_tables_may_be_renamed_in_place(mesh):
    tables = interlane.load_tables(mesh)
    check_refused(mesh, {"point": tables["vertex"]}, interlane.save_tables)
    interlane.save_tables(mesh, {"point": tables["vertex"], "polygon": tables["face"]})
    assert list(interlane.load_tables(mesh)) == ["point", "polygon"]


def test_records_that_only_share_a_field_tell_of_the_tables_that_go(mesh):
    fewer = interlane.load(mesh, table="vertex").to_numpy()[:2]
    with pytest.warns(interlane.DataWarning, match='"face" (is|are) not kept'):
        interlane.save(mesh, fewer)


def test_records_bear_no_trace_of_their_file(mesh):
    twin = shutil.copy(mesh, mesh.with_stem("twin"))
    one, other = (interlane.load(path, table="vertex") for path in (mesh, twin))
    assert pickle.dumps(one) == pickle.dumps(other)
    assert one.metadata.keys() <= {"interlane.ply_header"}


def test_an_empty_table_stays_in_its_file(mesh):
    nothing = {"corners": interlane.Ragged([0], np.zeros(0, "i4"))}
    interlane.save_tables(mesh, {"edge": nothing, "vertex": MESH["vertex"], "face": nothing})
    before = mesh.read_bytes()
    interlane.save(mesh, interlane.load(mesh))
    assert mesh.read_bytes() == before


def test_compressed_splats_keep_their_three_tables(tmp_path):
    path = shutil.copyfile(shared_file("splat_compressed_sh.ply"), tmp_path / "a.ply")
    with pytest.warns(interlane.DataWarning, match='"chunk", "sh"'):
        check_refused(path, interlane.load(path), lost="chunk")


def with_metadata(**metadata):
    records = interlane.convert(MESH["vertex"])
    records.metadata |= metadata
    return records


def test_each_table_keeps_its_own_metadata(tmp_path):
    tables = {
        "a": with_metadata(unit="m", author="me"),
        "b/%41 é\udcff": with_metadata(unit="mm", author="me"),
        "": with_metadata(author="me"),
    }
    interlane.save_tables(tmp_path / "a.safetensors", tables)
    for name, loaded in interlane.load_tables(tmp_path / "a.safetensors").items():
        assert loaded.metadata == tables[name].metadata
    with safetensors.safe_open(tmp_path / "a.safetensors", "numpy") as file:
        assert file.metadata()["author"] == "me"


def test_each_matrix_keeps_its_width(tmp_path):
    sparse = pytest.importorskip("scipy.sparse")
    matrices = {"a": sparse.csr_array(np.eye(2, 9)), "b": sparse.csr_array(np.eye(2, 5))}
    interlane.save_tables(tmp_path / "a.safetensors", matrices)
    loaded = interlane.load_tables(tmp_path / "a.safetensors")
    assert [held.to_scipy().shape for held in loaded.values()] == [(2, 9), (2, 5)]


@pytest.mark.parametrize("name", ["a.ply", "a.npy", "a.bin"])
def test_a_warning_that_is_an_error_leaves_the_old_file(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(b"old")
    with pytest.raises(interlane.DataWarning, match='no place for the metadata "unit"'):
        interlane.save(path, with_metadata(unit="m"))
    assert [held.read_bytes() for held in tmp_path.iterdir()] == [b"old"]
    with pytest.warns(interlane.DataWarning) as caught:
        interlane.save(path, with_metadata(unit="m"))
    assert [warning.filename for warning in caught] == [__file__]
    assert path.read_bytes().endswith(MESH["vertex"]["x"].tobytes())


def test_a_ply_tells_of_each_tables_metadata_and_a_second_plys_comments(tmp_path):
    tables = {"c": with_metadata(unit="m")}
    for name in "ab":
        header = f"ply\nformat ascii 1.0\ncomment {name}\nelement {name} 1\nproperty int i\n"
        (tmp_path / "in.ply").write_text(header + "end_header\n7\n")
        tables[name] = interlane.load(tmp_path / "in.ply")
    with pytest.warns(interlane.DataWarning) as caught:
        interlane.save_tables(tmp_path / "out.ply", tables)
    assert [str(warning.message).partition("no place for ")[2] for warning in caught] == [
        'a second PLY\'s 1 comment (of table "b")',
        'the metadata "unit" (of table "c")',
    ]
    assert plyfile.PlyData.read(tmp_path / "out.ply").comments == ["a"]


def test_time_zones_are_kept_or_told(tmp_path):
    zoned = pa.timestamp("s", "Asia/Tokyo")
    table = pa.table(
        {"at": pa.array([1, 2], zoned), "all": pa.array([[3], []], pa.list_(zoned)), "n": [1, 2]}
    )
    interlane.save_tables(tmp_path / "a.safetensors", {"a": table, "b": {"at": DATES}})
    loaded = interlane.load_tables(tmp_path / "a.safetensors")
    again = pa.table(loaded["a"]).schema
    assert again.field("at").type == again.field("all").type.value_type == zoned
    assert loaded["b"].dtype["at"].metadata is None
    with pytest.warns(interlane.DataWarning, match='time zone "Asia/Tokyo" of field "at"'):
        interlane.save(tmp_path / "a.npy", loaded["a"], fields=["at"])
    interlane.save(tmp_path / "a.npy", loaded["a"], fields=["n"])


def test_other_metadata_of_a_dtype_is_told(tmp_path):
    colours = np.zeros(2, np.dtype("u1", metadata={"enum": {"red": 0}}))
    with pytest.warns(interlane.DataWarning, match="'c' is saved without .* 'enum'"):
        interlane.save(tmp_path / "a.safetensors", {"c": colours})


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_a_type_of_another_package_is_kept_or_told(tmp_path, name):
    small = np.zeros(2, getattr(pytest.importorskip("ml_dtypes"), name))
    interlane.save(tmp_path / "a.safetensors", {"w": small})
    assert interlane.load(tmp_path / "a.safetensors").dtype["w"] == small.dtype
    with pytest.warns(interlane.DataWarning, match=f'no place for the type "{name}"'):
        interlane.save(tmp_path / "a.npy", {"w": small})


def test_complex64_is_a_tensor_of_its_own_type(tmp_path):
    numbers = (np.arange(6) * (1 + 2j)).astype("c8")
    data = {"z": numbers.reshape(2, 3), "list": interlane.Ragged([0, 1, 6], numbers), "at": DATES}
    interlane.save_tables(
        tmp_path / "a.safetensors", {"a": data, "b": {"z": numbers.astype(">c8")}}
    )
    tensors = safetensors.numpy.load_file(tmp_path / "a.safetensors")
    for name, expected in {"a.z": data["z"], "a.list.values": numbers, "b.z": numbers}.items():
        assert tensors[name].dtype == "c8"
        assert np.array_equal(tensors[name], expected)
    loaded = interlane.load(tmp_path / "a.safetensors", table="a")
    assert (bits(loaded["z"]), bits(loaded["list"].values)) == (bits(data["z"]), bits(numbers))


def test_fields_choose_among_tensors_that_make_no_table(tmp_path):
    path = tmp_path / "a.safetensors"
    tensors = {
        "w1": np.ones(3, "c8"),
        "w2": np.zeros(3, "c8"),
        "step": np.array(7),
        "b": np.ones(2),
    }
    safetensors.numpy.save_file(tensors, path)
    assert interlane.load(path, fields={"w": "w*"})["w"].tolist() == [[1, 0]] * 3
    assert interlane.load(path, fields=["b"])["b"].tolist() == [1, 1]
    for load in interlane.load, interlane.load_tables:
        with pytest.raises(interlane.FileError, match="choose the tensors to read with fields="):
            load(path)
    with pytest.raises(interlane.UnknownFieldError, match='"step"'):
        interlane.load(path, fields=["c"])
    with pytest.raises(interlane.FileError, match="no dimensions.*choose other tensors"):
        interlane.load(path, fields=["step"])
    for fields in ["w1", "w2"], {"w": "w*"}:
        with pytest.raises(ValueError, match='would lose its tensors .*"step"'):
            interlane.save(path, interlane.load(path, fields=fields))


def test_fields_leave_out_a_tensor_that_was_added_to_our_file(tmp_path):
    path = tmp_path / "a.safetensors"
    interlane.save(path, MESH["vertex"], "aos")
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    tensors = safetensors.numpy.load_file(path) | {"step": np.array(7)}
    safetensors.numpy.save_file(tensors, tmp_path / "b.safetensors", metadata)
    assert interlane.load(tmp_path / "b.safetensors", fields="x")["x"].tolist() == [3, 1, 2]
    with pytest.raises(interlane.FileError, match="belongs to no table.*fields="):
        interlane.load(tmp_path / "b.safetensors")


@pytest.mark.parametrize(("key", "fields"), [("alpha", {"opacity": "alpha"}), ("opacity", None)])
def test_a_column_of_one_is_a_plain_property(tmp_path, key, fields):
    interlane.save(tmp_path / "a.ply", {key: np.ones((2, 1), "f4")}, fields=fields)
    assert plyfile.PlyData.read(tmp_path / "a.ply")["vertex"].data.dtype.names == ("opacity",)


def test_a_name_that_looks_like_an_option_stays_as_it_is(tmp_path):
    name = "x --fields load_options::fields"
    rows = {name: interlane.Ragged(np.array([0, 1]), np.ones(1))}
    with pytest.raises(ValueError) as refused:
        interlane.save(tmp_path / "a --format raw.npy", rows)
    assert f'a --format raw.npy: npy files cannot hold the list "{name}"' in str(refused.value)
    assert "leave it out with fields=, or" in str(refused.value)


def test_libsvm_takes_a_column_of_labels_and_tells_what_a_dense_matrix_needs(tmp_path):
    labels, dense = np.array([[1.0], [-1.0]]), np.eye(2)
    matrix = pytest.importorskip("scipy.sparse").csr_array(dense)
    interlane.save(tmp_path / "a.libsvm", {"label": labels, "X": matrix})
    assert (tmp_path / "a.libsvm").read_text() == "1 0:1\n-1 1:1\n"
    with pytest.raises(ValueError, match="sparse first, as with scipy"):
        interlane.save(tmp_path / "a.libsvm", {"label": labels, "X": dense})


def test_the_duplicates_of_a_matrix_are_summed_wherever_it_is_given(tmp_path):
    matrix = pytest.importorskip("scipy.sparse").csr_array(([8.0, 1.0, 2.0], [1, 0, 1], [0, 3]))
    path = tmp_path / "a.mtx"
    for data in matrix, {"X": matrix}, interlane.pack(matrix):
        interlane.save(path, data)
        assert path.read_text().endswith("1 2 2\n1 1 1\n1 2 10\n")
    interlane.save_tables(path, {"": matrix})
    assert path.read_text().endswith("1 2 2\n1 1 1\n1 2 10\n")
    assert matrix.nnz == 3


def test_a_matrix_is_written_in_rising_order_from_the_chosen_base(tmp_path):
    matrix = pytest.importorskip("scipy.sparse").csr_array(([8.0, 1.0], [1, 0], [0, 2]))
    interlane.save(tmp_path / "a.mtx", matrix)
    assert (tmp_path / "a.mtx").read_text().endswith("1 1 1\n1 2 8\n")
    with pytest.warns(interlane.DataWarning, match="label 0"):
        interlane.save(tmp_path / "a.libsvm", matrix, index_base=1)
    assert (tmp_path / "a.libsvm").read_text() == "0 1:1 2:8\n"
    with pytest.raises(ValueError, match="only a LIBSVM file"):
        interlane.save(tmp_path / "a.mtx", matrix, index_base=1)
