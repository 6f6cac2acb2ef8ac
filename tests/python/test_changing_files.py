"""load(), save() and pack() with selections that change values."""

import interlane
import laspy
import ml_dtypes
import numpy as np
import plyfile
import pyarrow as pa
import pytest
import safetensors.numpy
import scipy.sparse
from interlane import field
from oracle import DEVICES, on_host, shared_file

SPLATS = {
    "xyz": ("x", "y", "z"),
    "normal": ("nx", "ny", "nz"),
    "dc": field("f_dc_*", shape=(1, 3)),
    "rest": field("f_rest_*", shape=(3, -1), axes=(1, 0)),
    "opacity": "opacity",
    "scaling": "scale_*",
    "rotation": "rot_*",
}


def inverted(fields):
    return {old: new for new, old in fields.items()}


def generated_splats(path, coefficients):
    def numbered(start, count):
        return [f"{start}_{i}" for i in range(count)]

    names = ["x", "y", "z", "nx", "ny", "nz", *numbered("f_dc", 3)]
    names += [*numbered("f_rest", 3 * coefficients), "opacity"]
    names += [*numbered("scale", 3), *numbered("rot", 4)]
    values = np.random.default_rng(1).normal(size=(70, len(names))).astype("f4")
    vertices = values.view([(name, "f4") for name in names])[:, 0]
    plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")]).write(path)
    return path


@pytest.mark.parametrize("coefficients", [3, 15, "trained"])
def test_splats_are_read_as_a_trainer_holds_them_and_written_back(tmp_path, coefficients):
    if coefficients == "trained":
        path, coefficients = shared_file("splat_train_1000.ply"), 15
    else:
        path = generated_splats(tmp_path / "a.ply", coefficients)
    stored = plyfile.PlyData.read(path)["vertex"]
    splats = interlane.load(path, "columns", fields=SPLATS)
    assert splats["dc"].shape[1:] == (1, 3)
    assert splats["rest"].shape[1:] == (coefficients, 3)
    # The file has all of red's coefficients, then green's, then blue's.
    for k, channel in np.ndindex(coefficients, 3):
        expected = stored[f"f_rest_{channel * coefficients + k}"]
        assert np.array_equal(splats["rest"][:, k, channel], expected)

    tensors = {name: np.array(splats[name]) for name in SPLATS}
    tensors["opacity"] = tensors["opacity"][:, None]
    for data in splats, tensors, interlane.convert(splats, "aosoa:8"):
        for fields in SPLATS, inverted(SPLATS):
            interlane.save(tmp_path / "b.ply", data, fields=fields)
            assert (tmp_path / "b.ply").read_bytes() == path.read_bytes()


def test_splats_that_were_read_as_halves_are_written_back_as_floats(tmp_path):
    path = generated_splats(tmp_path / "a.ply", 3)
    halves = interlane.load(path, fields=SPLATS, dtype="f2")
    expected = interlane.convert(interlane.load(path, dtype="f2"), dtype="f4").to_numpy()
    tensors = {name: np.array(halves[name]) for name in SPLATS}
    for data, dtype in (halves, None), (halves, "f2"), (halves, "f4"), (tensors, "f4"):
        interlane.save(tmp_path / "b.ply", data, fields=SPLATS, dtype=dtype)
        assert (
            plyfile.PlyData.read(tmp_path / "b.ply")["vertex"].data.tobytes() == expected.tobytes()
        )
    with pytest.raises(ValueError, match=r"is f16.*stored="):
        interlane.save(tmp_path / "b.ply", tensors, fields=SPLATS)


def test_a_matrix_is_saved_and_loaded_as_a_plain_array(tmp_path):
    columns = {"a": np.arange(2), "b": np.array([0.5, 1])}
    interlane.save(tmp_path / "a.npy", columns, fields=":f32(matrix=features)")
    assert np.load(tmp_path / "a.npy").tolist() == [[0, 0.5], [1, 1]]
    interlane.save(tmp_path / "b.npy", columns)
    loaded = interlane.load(tmp_path / "b.npy", fields="b, a, :f32(matrix=value)")
    assert loaded.to_numpy().tolist() == [[0.5, 0], [1, 1]]


def generated_survey(path, point_format):
    rng = np.random.default_rng(point_format)
    header = laspy.LasHeader(point_format=point_format, version="1.4")
    header.scales, header.offsets = [0.01, 0.001, 0.25], [637_000.5, -849_000.0, 0.1]
    points = laspy.ScaleAwarePointRecord.zeros(300, header=header)
    points.array.view("u1")[:] = rng.integers(0, 256, points.array.nbytes)
    points.array["X"][:2] = -(2**31), 2**31 - 1
    laspy.LasData(header, points).write(path)
    return path


@pytest.mark.parametrize("source", [3, 6, "las12_format3.las", "las14_evlr.las"])
def test_surveys_give_laspys_values_and_come_back(tmp_path, source):
    is_real = isinstance(source, str)
    las = laspy.read(
        shared_file(source) if is_real else generated_survey(tmp_path / "a.las", source)
    )
    raw, width = las.points.array, 3 if las.point_format.id < 6 else 4
    scaling = {"scale": las.header.scales, "offset": las.header.offsets}

    def fields_of(**stored):
        fields = {"xyz": field("X", "Y", "Z", dtype="f8", **scaling, **stored)}
        for name in raw.dtype.names[3:]:
            if name != "bit_fields":
                fields[name] = name
                continue
            fields["return_number"] = field(name, bits=(0, width), stored="u1")
            fields["number_of_returns"] = field(name, bits=(width, width), stored="u1")
            if width == 3:
                fields["scan_flags"] = field(name, bits=(6, 2), stored="u1")
        return fields

    np.save(tmp_path / "a.npy", raw)
    raw.tofile(tmp_path / "a.bin")
    loaded = interlane.load(tmp_path / "a.npy", "columns", fields=fields_of())
    for points in (
        loaded,
        interlane.load(tmp_path / "a.bin", fields=fields_of(), record=raw.dtype),
        interlane.convert(raw, fields=fields_of()),
    ):
        assert np.array(points["xyz"]).tobytes() == np.stack([las.x, las.y, las.z], 1).tobytes()
        assert np.array_equal(points["return_number"], las.return_number)
        assert np.array_equal(points["number_of_returns"], las.number_of_returns)

    # Records know the types that they were read from, and plain arrays need to be told.
    arrays = {name: np.array(loaded[name]) for name in fields_of()}
    for data, fields in (loaded, fields_of()), (arrays, fields_of(stored="i4")):
        for way in fields, inverted(fields):
            interlane.save(tmp_path / "b.npy", data, fields=way)
            interlane.save(tmp_path / "b.bin", data, fields=way)
            assert np.load(tmp_path / "b.npy").dtype == raw.dtype
            assert (tmp_path / "b.bin").read_bytes() == raw.tobytes()
    with pytest.raises(ValueError, match="stored="):
        interlane.save(tmp_path / "c.bin", arrays, fields=fields_of())


def test_a_selection_that_keeps_the_names_is_written_back(tmp_path):
    raw = np.array([(0,), (51,), (255,)], [("red", "u1")])
    interlane.save(tmp_path / "a.ply", raw)
    fields = {"red": field("red", dtype="f4", scale=1 / 255)}
    colours = interlane.load(tmp_path / "a.ply", fields=fields)
    assert colours["red"].tolist() == [0, np.float32(0.2), 1]
    told = {"red": field("red", dtype="f4", scale=1 / 255, stored="u1")}
    for data, way in (colours, fields), ({"red": np.array(colours["red"])}, told), (raw, None):
        interlane.save(tmp_path / "b.ply", data, fields=way)
        assert (tmp_path / "b.ply").read_bytes() == (tmp_path / "a.ply").read_bytes()


@pytest.mark.parametrize("kind", ["structured", "arrow", "pandas", "polars"])
def test_any_table_is_written_back(tmp_path, kind):
    table = pa.table({"time": [1.5, 2.5], "label": ["a", "bc"]})
    if kind == "polars":
        data = pytest.importorskip("polars").from_arrow(table)
    else:
        frame = table.to_pandas()
        data = {"arrow": table, "pandas": frame, "structured": frame.to_records()}[kind]
    fields = {"time": field("t", scale=0.5, missing=0, stored="u2")}
    interlane.save(tmp_path / "a.npy", data, fields=fields)
    written = np.load(tmp_path / "a.npy")
    assert (written.dtype, written.tolist()) == (np.dtype([("t", "u2")]), [(3,), (5,)])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["f2", "f8", ml_dtypes.bfloat16])
def test_a_plain_array_stays_plain(tmp_path, order, dtype):
    array = np.random.default_rng(2).normal(size=(9, 4)).astype(order + "f4")
    expected = array.astype("f4").astype(dtype)
    np.save(tmp_path / "a.npy", array)
    array.tofile(tmp_path / "a.bin")
    interlane.save(tmp_path / "a.safetensors", array, dtype=dtype)
    for loaded in (
        interlane.load(tmp_path / "a.npy", dtype=dtype),
        interlane.load(tmp_path / "a.bin", record=(array.dtype, 4), dtype=dtype),
        interlane.load(tmp_path / "a.safetensors", dtype=dtype),
    ):
        result = loaded.to_numpy()
        assert (result.dtype, result.shape) == (expected.dtype, (9, 4))
        assert result.tobytes() == expected.tobytes()


def test_a_value_that_does_not_fit_names_its_place_and_spares_the_file(tmp_path):
    counts = np.zeros(900_000, [("n", "i8")])
    counts["n"][[800_000, 800_001]] = 256, -1
    np.save(path := tmp_path / "a.npy", counts)
    before = path.read_bytes()
    for call in (
        lambda: interlane.load(path, dtype="u1"),
        lambda: interlane.save(path, counts, fields={"n": field("n", dtype="u1")}),
    ):
        with pytest.raises(interlane.RangeError, match=r'a\.npy: record 800000\b.*"n"') as refused:
            call()
        assert refused.value.record == 800_000
    assert path.read_bytes() == before
    interlane.save(path, counts, dtype="u1", overflow="clamp")
    assert np.load(path)["n"][799_999:800_002].tolist() == [0, 255, 0]


def test_a_calls_dtype_reaches_the_values_of_lists(tmp_path):
    matrix = scipy.sparse.csr_array([[0.1, 0, 0.2], [0, 0.3, 0]])
    data = {"label": np.array([0.1, 1]), "exact": np.array([0.1, 1]), "rows": matrix}
    fields = ["label", field("exact", dtype="f8"), "rows"]
    interlane.save(tmp_path / "a.safetensors", data, fields=fields, dtype="f2")
    tensors = safetensors.numpy.load_file(tmp_path / "a.safetensors")
    assert np.array_equal(tensors["values.values"], matrix.data.astype("f2"))
    assert (tensors["label"].dtype, tensors["exact"].tolist()) == ("f2", [0.1, 1])

    interlane.save(tmp_path / "a.mtx", matrix)
    for result in (
        interlane.load(tmp_path / "a.mtx", dtype="f4").to_scipy(),
        interlane.unpack(interlane.pack(matrix, dtype="f4")),
    ):
        assert result.dtype == "f4"
        assert np.array_equal(result.toarray(), matrix.toarray().astype("f4"))
    halves = interlane.load(tmp_path / "a.mtx", dtype=ml_dtypes.bfloat16)["values"].values
    assert halves.tolist() == matrix.data.astype(ml_dtypes.bfloat16).tolist()
    with pytest.raises(TypeError, match='"values" is a list'):
        interlane.load(tmp_path / "a.mtx", fields=[field("values", dtype="f4")])


def test_pack_changes_the_fields_of_fixed_size():
    data = {"n": np.array([3, 300]), "near": [[1, 2], [3]]}
    fields = {"half": field("n", scale=0.5, dtype="f4"), "near": "near"}
    assert interlane.unpack(interlane.pack(data, fields=fields))["half"].tolist() == [1.5, 150]
    clamped = interlane.unpack(interlane.pack(data, dtype="u1", overflow="clamp"))
    assert (clamped["n"].tolist(), clamped["near"][0].dtype) == ([3, 255], "u1")
    with pytest.raises(interlane.RangeError, match="record 1"):
        interlane.pack(data, dtype="u1")


def test_what_describes_a_field_follows_its_change(tmp_path):
    metres = np.dtype("f8", metadata={"unit": "m"})
    records = np.ones(2, [(("Height", "h"), ">f8"), ("a", metres), ("b", metres)])
    interlane.save(tmp_path / "a.safetensors", records)
    fields = [field("h", dtype="f4"), field("a", dtype="f4"), field("b", scale=1000)]
    loaded = interlane.load(tmp_path / "a.safetensors", fields=fields)
    assert loaded.schema.removeprefix("packed ") == "h:f32 a:f32(unit=m) b:f64"
    assert loaded.dtype["h"].isnative


def test_nulls_and_categories_are_saved(tmp_path):
    table = pa.table({"t": [1.0, None], "city": pa.array(["b", "a"]).dictionary_encode()})
    fields = [field("t", missing=-1), field("city", codes=True)]
    with pytest.warns(interlane.DataWarning, match="vocabulary of 'city'"):
        interlane.save(tmp_path / "a.npy", table, fields=fields)
    assert np.load(tmp_path / "a.npy").tolist() == [(1, 0), (-1, 1)]


@pytest.mark.parametrize("device", DEVICES)
def test_a_selection_reads_and_writes_back_on_any_device(tmp_path, device):
    path = generated_splats(tmp_path / "a.ply", 15)
    on_cpu = interlane.load(path, "columns", fields=SPLATS, dtype="f2")
    splats = interlane.load(path, "columns", fields=SPLATS, dtype="f2", device=device)
    assert np.array_equal(on_host(splats, "rest"), on_cpu["rest"])
    interlane.save(tmp_path / "b.ply", splats, fields=SPLATS)
    stored, again = (plyfile.PlyData.read(tmp_path / name)["vertex"] for name in ("a.ply", "b.ply"))
    assert np.array_equal(again["f_rest_17"], stored["f_rest_17"].astype("f2"))


SCALED_X = {"X": field("X", scale=0.01)}


@pytest.fixture
def stored(tmp_path):
    points = np.array([(150, -20, 97), (3, 4, 255)], [("X", "i4"), ("Y", "i2"), ("n", "u1")])
    np.save(tmp_path / "stored.npy", points)
    return tmp_path / "stored.npy"


def saved(data, fields, beside):
    interlane.save(beside.with_name("saved.npy"), data, fields=fields)
    return np.load(beside.with_name("saved.npy"))


def test_a_field_that_was_unscaled_in_memory_is_scaled_again(stored):
    unscaled = interlane.convert(interlane.load(stored, fields=SCALED_X), fields=inverted(SCALED_X))
    assert saved(unscaled, SCALED_X, stored)["X"].tolist() == [1.5, 0.03]


@pytest.mark.parametrize("pick", [["X"], "X:f32", "*"])
def test_picking_or_casting_a_field_keeps_the_way_back(stored, pick):
    middle = stored.with_name("middle.safetensors")
    loaded = interlane.load(stored, fields=SCALED_X)
    interlane.save(middle, loaded, fields=pick)
    for data in interlane.load(middle, fields=pick), interlane.convert(loaded, fields=pick):
        back = saved(data, SCALED_X, stored)["X"]
        assert (back.dtype, back.tolist()) == ("i4", [150, 3])


@pytest.mark.parametrize("read", ["*:(scale=0.5)", [field("X", "Y", "n", scale=0.5)]])
@pytest.mark.parametrize("write", ["*:(scale=0.5)", "X:(scale=0.5), Y:(scale=0.5), n:(scale=0.5)"])
def test_the_way_back_does_not_depend_on_spelling(stored, read, write):
    back = saved(interlane.load(stored, fields=read), write, stored)
    assert back.dtype == np.load(stored).dtype and np.array_equal(back, np.load(stored))


def test_a_field_beside_its_scaled_copy_is_not_taken_for_scaled(stored):
    loaded = interlane.load(stored, fields="x=X:(scale=0.01), X")
    assert saved(loaded, SCALED_X, stored)["X"].tolist() == [1.5, 0.03]


def test_a_selection_that_would_go_both_ways_is_refused(stored):
    loaded = interlane.load(stored, fields="X:(scale=0.01), Y")
    with pytest.raises(ValueError, match='change of "X", but not with that of "Y"'):
        saved(loaded, "X:(scale=0.01), Y:(scale=10)", stored)
