"""What Records give out, and how long it lasts."""

import copy
import gc
import json
import pickle

import interlane
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import LAYOUTS, PARTICLE, XYZRGB, arrays, bits, leaves, random_array, seeded


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        ("aos", "vel"),
        ("aos", "pos"),
        ("soa", "pos"),
        ("soa", "vel.y"),
        ("columns", "vel"),
        ("groups:id,pos", "id"),
    ],
)
def test_a_field_shares_the_memory_where_strides_describe_it(layout, name):
    records = interlane.zeros(PARTICLE, 40, layout)
    records[name][7] = 1
    changed = {leaf for leaf, values in leaves(records.to_numpy()).items() if values[7] == 1}
    assert changed == {leaf for leaf in records.offsets if leaf.startswith(name)}


@pytest.mark.parametrize(("layout", "name"), [("aosoa", "id"), ("soa", "vel")])
def test_elsewhere_it_is_a_copy_that_refuses_to_be_written(layout, name):
    with pytest.raises(ValueError, match="read-only"):
        interlane.zeros(PARTICLE, 40, layout)[name][7] = 1


@seeded
@given(arrays(), st.sampled_from(LAYOUTS), st.data())
def test_assigning_a_field_changes_it_alone(array, layout, data):
    records = interlane.convert(array, layout)
    name = data.draw(st.sampled_from(array.dtype.names))
    new = interlane.convert(random_array(array.dtype, len(array), seed=1), "columns")
    records[name] = new[name]
    for other in array.dtype.names:
        assert bits(records[other]) == bits(new[name] if other == name else array[other])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_assigning_broadcasts_and_casts_as_numpy_does(layout):
    records = interlane.zeros(PARTICLE, 9, layout)
    records["pos"] = [1, 2, 3]
    records["id"] = np.arange(9)
    assert records.to_numpy()[8]["pos"].tolist() == [1, 2, 3]
    assert records["id"].tolist() == list(range(9))


def test_tiles_share_the_memory_and_end_in_zeros():
    array = random_array(PARTICLE, 10)
    records = interlane.convert(array, "aosoa:4")
    tiles = records.tiles("pos")
    assert tiles.shape == (3, 4, 3)
    assert bits(tiles.reshape(12, 3)[:10]) == bits(array["pos"])
    assert not tiles[2, 2:].any()
    tiles[1, 2, 0] = 5
    assert records["pos"][6, 0] == 5
    with pytest.raises(ValueError, match="leaves one by one"):
        records.tiles("vel")


def test_a_field_keeps_its_memory_alive():
    array = random_array(XYZRGB, 1_000_000)
    column = np.from_dlpack(interlane.convert(array, "soa")["y"])
    gc.collect()
    interlane.zeros(XYZRGB, 1_000_000)
    assert bits(column) == bits(array["y"])


def test_dlpack_refuses_a_float_at_an_odd_stride():
    with pytest.raises(BufferError, match="multiple"):
        interlane.zeros(XYZRGB, 5, "aos")["x"].__dlpack__()


def test_a_selection_from_27_byte_records_has_just_its_fields():
    whole = random_array(
        [("p", "f4", 3), ("x", "f4"), ("rgb", "u1", 3), ("n", "u4"), ("y", "f4")], 50
    )
    part = whole[["x", "rgb", "y"]]
    assert part.itemsize == 27
    assert bits(interlane.convert(part, "soa").to_numpy()) == bits(part)
    with pytest.raises(BufferError, match="multiple"):
        interlane.convert(whole, "aos")["x"].__dlpack__()


def test_bfloat16_goes_through_dlpack_and_through_numpy_as_bits():
    records = interlane.zeros("w:bf16[2] x:f32", 3, "columns")
    records["w"] = np.arange(6, dtype="u2").reshape(3, 2).view([("bfloat16", "u2")])
    assert isinstance(records["w"], interlane.Array)

    class OnlyDlpack:
        __dlpack__ = records["w"].__dlpack__
        __dlpack_device__ = records["w"].__dlpack_device__

    again = interlane.convert({"w": OnlyDlpack()})
    assert again.schema == "w:bf16[2]"
    assert again.to_numpy()["w"]["bfloat16"].tolist() == [[0, 1], [2, 3], [4, 5]]
    assert interlane.convert(records.to_numpy()).schema == records.schema


@pytest.mark.parametrize("layout", ["soa", "aosoa"])
def test_bfloat16_is_assigned_and_read_by_value(layout):
    records = interlane.zeros("w:bf16 x:f32", 5, layout)
    records["w"] = [1.5, 1 + 2**-8, 1 + 3 * 2**-8, -np.inf, np.nan]
    records["x"] = records["w"]
    for values in records["x"], np.asarray(records["w"], "f4"):
        np.testing.assert_array_equal(values, [1.5, 1, 1 + 2**-6, -np.inf, np.nan])
    records["w"] = 2
    assert np.asarray(records["w"], "f8").tolist() == [2] * 5


def test_the_types_of_ml_dtypes_stay_apart(tmp_path):
    types = pytest.importorskip("ml_dtypes")
    halves = np.array([1.5, 2], types.bfloat16)
    records = interlane.zeros("w:bf16", 2)
    records["w"] = halves
    assert np.asarray(records["w"], "f4").tolist() == [1.5, 2]
    assert interlane.unpack(interlane.pack([halves]))[0].tolist() == [1.5, 2]
    eighths = np.ones(2, types.float8_e5m2)
    with pytest.raises(ValueError, match="never changes a type"):
        interlane.convert(eighths, out=np.zeros(2, types.float8_e4m3fn))
    interlane.save(tmp_path / "a.safetensors", {"e": eighths, "w": halves})
    assert interlane.load(tmp_path / "a.safetensors")["e"].tobytes() == eighths.tobytes()


def test_records_describe_themselves():
    records = interlane.convert(np.zeros(1000, XYZRGB), "aosoa")
    assert repr(records) == (
        "<interlane.Records: 1,000 in aosoa:32 on cpu, 15,360 bytes: "
        "packed x:f32 y:f32 z:f32 rgb:u8[3]>"
    )
    assert (records.device, records.device_index, records.dtype) == ("cpu", None, XYZRGB)
    assert list(records) == list(dict(records)) == ["x", "y", "z", "rgb"]
    assert "rgb[2]" in records
    assert "rgb[3]" not in records
    assert np.asarray(records).dtype == XYZRGB
    assert len(repr(interlane.zeros([(f"f{i}", "f4") for i in range(500)], 1))) < 200


def test_a_wrong_index_names_the_way_out():
    records = interlane.zeros(XYZRGB, 3)
    with pytest.raises(KeyError, match='no field "w"; .* fields are "x"'):
        records["w"]
    with pytest.raises(TypeError, match="to_numpy"):
        records[0]
    with pytest.raises(ValueError, match="too large"):
        records["rgb"] = 2**70
    with pytest.raises(TypeError, match="convert"):
        interlane.Records()


@seeded
@given(arrays(), st.sampled_from(LAYOUTS))
def test_records_pickle(array, layout):
    records = interlane.convert(array, layout)
    again = pickle.loads(pickle.dumps(records))
    assert (again.layout, again.schema, again.dtype) == (
        records.layout,
        records.schema,
        array.dtype,
    )
    assert bits(again.to_numpy()) == bits(array)


def test_a_copy_has_its_own_lists_and_metadata():
    records = interlane.convert({"n": interlane.Ragged([2, 3, 5], np.arange(6)), "x": [1.5, 2.5]})
    records.name, records.metadata["unit"] = "face", "m"
    again = copy.copy(records)
    records["n"].values[:] = 0
    records.metadata.clear()
    assert [row.tolist() for row in again["n"]] == [[2], [3, 4]]
    assert (again.name, again.metadata) == ("face", {"unit": "m"})


def test_the_state_that_the_first_release_pickled_still_opens():
    state = {
        "structs": np.array([(1.5, 7)], [("x", "f4"), ("id", "u2")]),
        "plain": False,
        "schema": "packed x:f32 id:u16",
        "layout": "aosoa:8",
        "device": "cpu",
        "count": 1,
        "lists": {"n": (np.array([0, 2]), np.array([4, 5], "u1"))},
        "name": "vertex",
        "metadata": {},
    }
    records = pickle.loads(b"cinterlane._records\nunpickle_records\n.")(state)
    assert (records.layout, records["id"][0], records["n"][0].tolist()) == ("aosoa:8", 7, [4, 5])
    state = {"records": records, "kind": "records", "lanes": 8, "sort_window": 1, "device": "cpu"}
    packed = pickle.loads(b"cinterlane._packing\nunpickle_packed\n.")(state)
    assert interlane.unpack(packed)["n"][0].tolist() == [4, 5]


def test_offsets_and_tile_strides_are_dicts_of_the_callers_own():
    records = interlane.zeros("x:f32 v:u8[2]", 3, "aos")
    records.offsets.clear()
    assert json.dumps(records.offsets) == '{"x": 0, "v[0]": 4, "v[1]": 5}'
    assert json.dumps(records.tile_strides) == '{"x": 8, "v[0]": 8, "v[1]": 8}'
