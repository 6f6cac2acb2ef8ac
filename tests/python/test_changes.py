"""`field`, and what `convert` and `gather` do with it."""

import copy
import pickle

import interlane
import ml_dtypes
import numpy as np
import pytest
from interlane import field
from oracle import DEVICES, LAYOUTS, PARTICLE, on_device, on_host

SURVEY = np.dtype([("X", "i4"), ("Y", "i4"), ("flags", "u1"), ("gain", "u2")])
READ = {
    "xy": field("X", "Y", scale=[0.01, 0.5], offset=np.array([1000, -3])),
    "kind": field("flags", bits=(2, 3)),
}
WRITE = {old: new for new, old in READ.items()}


def survey():
    rows = np.zeros(300, SURVEY)
    rows["X"], rows["Y"], rows["gain"] = np.arange(300) * 7919 - 10**6, np.arange(300), 9
    rows["flags"] = np.arange(300) % 256
    return rows


def test_a_field_is_a_value():
    made = [
        field("x"),
        field(["x"]),
        field("x", "y"),
        *(field("x", missing=n) for n in (0, 0.0, -0.0, np.nan, 2**64 - 1)),
        *(field("x", dtype=t) for t in ("f2", "bf16", ml_dtypes.bfloat16)),
        field("x", scale=np.float32(0.1), offset=[1, 2], bits=(1, 2), overflow="clamp"),
        field("x*", shape=(3, -1), axes=(-1, 0), codes=True, stored="i4"),
    ]
    assert len(set(made)) == len(made)
    words = {"interlane": interlane, "nan": np.nan, "dtype": np.dtype, "bfloat16": "bfloat16"}
    for one in made:
        again = [pickle.loads(pickle.dumps(one, protocol)) for protocol in (0, 5)]
        assert {one, copy.deepcopy(one), *again, eval(repr(one), words)} == {one}
    assert repr(field("a", "b", dtype=np.float16, scale=2)) == (
        "interlane.field('a', 'b', dtype='f2', scale=2.0)"
    )
    with pytest.raises(AttributeError):
        made[0]._sources = ("y",)


def test_a_field_keeps_the_numbers_that_it_was_given():
    scale = np.array([2.0, 3.0])
    doubled = field("v", scale=scale)
    scale[:] = 0
    assert interlane.convert({"v": np.ones((1, 2))}, fields=doubled)["v"].tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"dtype": "f16"}, TypeError, "'f2' or 'float16'"),
        ({"dtype": "i32"}, TypeError, "'i4' or 'int32'"),
        *(({"dtype": t}, TypeError, "dtype must be") for t in ("c8", "U3", ">f4", "M8[s]", "x", 3)),
        ({"scale": "2"}, TypeError, "scale must be a number"),
        ({"offset": []}, TypeError, "offset must be a number"),
        ({"scale": np.ones((3, 1))}, ValueError, "give the field's shape="),
        ({"scale": np.ones((3, 2)), "shape": (3, 2), "axes": (1, 0)}, ValueError, r"have \(2, 3\)"),
        ({"bits": 3}, ValueError, "first bit and their count"),
        ({"bits": (-1, 2)}, ValueError, "bits must be from 0"),
        ({"axes": (0, -3)}, ValueError, "axes must be from -2"),
        ({"missing": "none"}, TypeError, "missing must be one number"),
        ({"missing": 2**64}, ValueError, "missing must be from"),
        ({"overflow": "wrap"}, ValueError, "'error', 'clamp'"),
        ({"codes": ["a"]}, TypeError, "True or False"),
    ],
)
def test_a_bad_argument_is_named(options, error, cause):
    with pytest.raises(error, match=cause):
        field("x", **options)


def test_caches_tell_equal_numbers_apart():
    data = {"x": np.array([-0.0]), "m": np.ma.masked_all(1)}
    for number in [0.0, -0.0, np.nan, 1, 1.0, 2**53 + 1, float(2**53)] * 2:
        made = interlane.convert(data, fields=["x", field("t", missing=number)])["t"]
        assert made.tobytes() == np.array([number]).tobytes()
        filled = interlane.convert(data, missing=number)["m"]
        assert filled.tobytes() == np.array([number], "f8").tobytes()
    for offset in [0.0, -0.0] * 2:
        made = interlane.convert(data, fields=field("x", offset=offset))["x"]
        assert made.tobytes() == (data["x"] + offset).tobytes()


def test_a_calls_dtype_applies_to_its_own_kind_at_any_depth():
    rows = np.ones(5, [*PARTICLE.descr, ("ok", "?"), ("at", "M8[s]"), ("name", "S3")])
    halves = interlane.convert(rows, dtype="f2")
    assert [halves[name].dtype for name in ("pos", "vel.y", "id")] == ["f2", "f2", "u2"]
    wide = interlane.convert(rows, dtype=int, fields=["id", "ok", "at", field("pos", dtype="u1")])
    assert [wide[name].dtype for name in wide] == ["i8", "?", "M8[s]", "u1"]
    assert halves["name"].tolist() == [b"1"] * 5 and (wide["pos"] == 1).all()


def test_text_and_a_calls_dtype_work_together():
    data = {"x": np.ones(2), "n": np.arange(2)}
    assert interlane.convert(data, fields="x, m=n:u8", dtype="f4").schema == "packed x:f32 m:u8"
    assert interlane.convert(data, fields=":f16").keys() == ["x", "n"]
    with pytest.raises(ValueError, match="different types"):
        interlane.convert(data, fields=":f16", dtype="f4")


def test_a_plain_array_stays_plain_and_is_never_shared():
    rows = np.arange(6.0).reshape(2, 3)
    for dtype in "f2", "f8":
        made = interlane.convert(rows, "aos", dtype=dtype)
        assert made.to_numpy().dtype == dtype and made.to_numpy().tolist() == rows.tolist()
        assert not np.shares_memory(made["value"], rows)


def test_bfloat16_has_the_type_that_it_was_asked_for_with():
    data = {"x": np.array([1.5, -2])}
    for word in "bf16", "bfloat16":
        made = interlane.convert(data, dtype=word)["x"]
        assert isinstance(made, interlane.Array) and np.asarray(made, "f4").tolist() == [1.5, -2]
    for how in {"dtype": ml_dtypes.bfloat16}, {"fields": field("x", dtype=ml_dtypes.bfloat16)}:
        assert interlane.convert(data, **how)["x"].astype("f4").tolist() == [1.5, -2]


def test_nothing_is_cast_unless_it_is_named():
    out = np.zeros(3, "f4")
    with pytest.raises(ValueError, match="f64.*f32"):
        interlane.convert(np.ones(3), out=out)
    with pytest.raises(ValueError, match="never cast"):
        interlane.convert({"a": np.ones(3), "b": out}, fields={"v": field("a", "b")})
    assert interlane.convert(np.ones(3), dtype="f4", out=out).tolist() == [1, 1, 1]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_shape_and_axes_transpose_each_record_and_back(layout, device):
    flat = np.arange(70 * 45, dtype="f4").reshape(70, 45) % 2048
    splats = on_device({f"f_rest_{i}": flat[:, i] for i in range(45)}, device)
    rest = field("f_rest_*", shape=(3, 15), axes=(1, 0), dtype="f2")
    read = interlane.convert(splats, layout, fields={"rest": rest})
    assert np.array_equal(on_host(read, "rest"), flat.reshape(-1, 3, 15).transpose(0, 2, 1))
    back = interlane.convert(read, "aos", fields={rest: "rest"})
    assert back.to_numpy().tobytes() == flat.tobytes()


def test_a_scale_is_broadcast_over_a_given_shape():
    images, mean = np.arange(24, dtype="u1").reshape(2, 2, 2, 3), np.array([1, 2, 3])[:, None, None]
    planes = field("value", shape=(2, 2, 3), axes=(2, 0, 1), offset=-mean, dtype="f4")
    made = interlane.convert(images, fields=planes)["value"]
    assert np.array_equal(made, images.transpose(0, 3, 1, 2) - mean)


@pytest.mark.parametrize("device", DEVICES)
def test_the_inverse_writes_into_out_and_leaves_other_fields_and_bits(device):
    rows = survey()
    points = interlane.convert(rows, fields=READ, device=device)
    assert np.array_equal(on_host(points, "xy")[:, 0], rows["X"] * 0.01 + 1000)
    assert np.array_equal(on_host(points, "kind"), rows["flags"] >> 2 & 7)
    blank = np.zeros(300, SURVEY)
    blank["flags"], blank["gain"] = 0b1000_0101, 4
    for place in {"cpu", device}:
        out = interlane.convert(blank, "aos", device=place)
        written = interlane.convert(points, fields=WRITE, out=out).to_numpy()
        assert written[["X", "Y"]].tolist() == rows[["X", "Y"]].tolist()
        assert np.array_equal(written["flags"], rows["flags"] & 0b11100 | 0b1000_0001)
        assert (written["gain"] == 4).all()


def test_the_inverse_takes_data_of_any_type_beside_plain_entries():
    data = {"xy": np.array([[1000.25, 2]], "f4"), "kind": np.array([5]), "g": np.array([300])}
    out = np.zeros(1, SURVEY)
    interlane.convert(data, fields=WRITE | {"gain": field("g", dtype="u2")}, out=out)
    assert out.tolist() == [(25, 10, 20, 300)]
    data["kind"][0] = 8
    with pytest.raises(interlane.RangeError, match="record 0: "):
        interlane.convert(data | {"xy": data["xy"] + 1}, fields=WRITE, out=out)
    assert out.tolist() == [(25, 10, 20, 300)]
    interlane.convert(data, fields=WRITE, out=out, overflow="clamp")
    assert out["flags"] == 28


def test_out_may_lack_only_what_was_missing_when_it_was_read():
    rows, time = survey(), field("t", missing=0.0, dtype="f4")
    points = interlane.convert(rows, fields=READ | {"time": time})
    assert np.array_equal(
        interlane.convert(points, fields=WRITE | {time: "time"}, out=survey()), rows
    )
    assert interlane.convert(points, fields={time: "time"}, out={"t": np.ones(300)})["t"].max() == 0
    for typo in {"gian": "kind"}, {field("gian", dtype="u1"): "kind"}:
        with pytest.raises(interlane.UnknownFieldError, match="gian"):
            interlane.convert(points, fields=WRITE | typo, out=rows)
    with pytest.raises(ValueError, match="out has none of the fields"):
        interlane.convert(points, fields={time: "time"}, out=rows)


def test_one_field_may_be_written_to_several():
    fields = {"X": "n", field("Y", scale=0.5): "n", field("flags", bits=(1, 2)): "n"}
    out = interlane.convert({"n": np.array([3], "i4")}, fields=fields, out=np.zeros(1, SURVEY))
    assert out.tolist() == [(3, 6, 6, 0)]


def test_without_out_the_inverse_makes_the_stored_type():
    x = field("X", scale=0.5, stored="i2")
    assert interlane.convert({"x": [1.5]}, fields={x: "x"}).to_numpy().tolist() == [(3,)]
    with pytest.raises(TypeError, match="one of the two must be a name"):
        interlane.convert({"x": [1.5]}, fields={x: x})


@pytest.mark.parametrize("device", DEVICES)
def test_an_absent_field_becomes_a_constant(device):
    time = field("t", missing=0.5, dtype="f4")
    data = on_device({"x": np.arange(3)}, device)
    for fields in {"x": "x", "time": time}, {"time": time}:
        assert on_host(interlane.convert(data, fields=fields), "time").tolist() == [0.5] * 3
    assert interlane.convert({"t": [2, 3]}, fields=time)["t"].tolist() == [2, 3]


def test_gather_checks_only_the_rows_that_it_takes():
    data = {"n": np.array([1, 999, 3]), "next": np.array([2, 0, 0])}
    narrow = field("n", dtype="u1")
    assert interlane.gather(data, [2, 0], fields=narrow)["n"].tolist() == [3, 1]
    assert interlane.gather(data, "next", fields=narrow)["n"].tolist() == [3, 1, 1]
    with pytest.raises(interlane.RangeError):
        interlane.gather(data, [0, 1], fields=narrow)


def test_gather_can_leave_a_list_out():
    data = {"x": np.arange(2), "hits": interlane.Ragged(np.array([0, 1, 3]), np.ones(3))}
    assert interlane.gather(interlane.convert(data), [1], fields=["x"])["x"].tolist() == [1]
    with pytest.raises(ValueError, match="the list 'hits' cannot move"):
        interlane.copy_if(data, [0, 1])


def test_a_calls_dtype_reaches_the_values_of_lists():
    hits = interlane.Ragged(np.array([1, 1, 3, 4]), np.array([-5, 1, 2, 300, -7]))
    assert interlane.convert({"hits": hits}, dtype="u2")["hits"].values.tolist() == [1, 2, 300]
    assert interlane.convert({"hits": hits}, dtype="f4")["hits"].values.dtype == "i8"
    with pytest.raises(interlane.RangeError, match='record 2: .*"hits"'):
        interlane.convert({"hits": hits}, dtype="u1")


def test_a_range_error_is_pickled_whole():
    with pytest.raises(OverflowError) as caught:
        interlane.convert([1, -1], dtype="u1")
    again = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(again, ValueError) and (again.record, str(again)) == (1, str(caught.value))


def test_points_that_were_scaled_do_not_ask_to_be_scaled_again():
    laspy = pytest.importorskip("laspy")
    header = laspy.LasHeader(point_format=0)
    points = laspy.ScaleAwarePointRecord.zeros(3, header=header)
    points.X = [1, 2, 3]
    xyz = field("X", "Y", "Z", scale=points.scales, offset=points.offsets)
    scaled = interlane.convert(points, fields={"xyz": xyz})
    assert np.array_equal(scaled["xyz"][:, 0], points.x) and not scaled.metadata
    assert "scales" in interlane.convert(points, fields=field("X", dtype="i8")).metadata


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("side", [32, 224])
def test_frames_become_normalised_planes(device, side):
    frames = np.zeros(3, [("label", "i4"), ("frame", "u1", (side, side, 3))])
    frames["frame"] = np.random.default_rng(1).integers(0, 256, frames["frame"].shape)
    scale, offset = np.array([[0.017, 0.018, 0.019], [-2.1, -2.0, -1.8]])[:, :, None, None]
    planes = field(
        "frame", shape=(side, side, 3), axes=(2, 0, 1), scale=scale, offset=offset, dtype="f4"
    )
    fields = {"label": "label", "planes": planes}
    read = interlane.convert(frames, "columns", fields=fields, device=device)
    expected = frames["frame"].transpose(0, 3, 1, 2) * scale + offset
    assert np.array_equal(on_host(read, "planes"), expected.astype("f4"))
    back = {old: new for new, old in fields.items()}
    assert np.array_equal(interlane.convert(read, fields=back, out=np.zeros_like(frames)), frames)


def test_all_bits_of_a_signed_field_are_an_unsigned_number():
    taken = interlane.convert({"a": np.array([-2], "i2")}, fields="a:(bits=(0,16))")["a"]
    assert (taken.dtype, taken.tolist()) == ("u2", [65534])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: field("m", axes=(1, 0), scale=np.ones((2, 3))), "give the field's shape="),
        (lambda data: interlane.matrix(data, fields="m:bool"), "cannot be bool in a matrix"),
        (lambda data: interlane.convert(data, fields="m:float32"), "a type is written like f32"),
        (lambda data: interlane.convert(data, fields="r=f_*:(missing=0 shape=(3,-1))"), "no field"),
    ],
)
def test_a_change_that_cannot_hold_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call({"m": np.ones((1, 2, 3))})
