"""A field that is a long array, such as a 720p frame, costs as one field."""

import pickle
import tracemalloc

import interlane
import numpy as np
import pytest

SHAPE = (720, 1280, 3)
FRAMES = np.random.default_rng(1).integers(0, 256, (3, *SHAPE), "u1")
IDS = np.array([2, 0, 1], "u2")
FRAMES.flags.writeable = IDS.flags.writeable = False


def as_structs():
    structs = np.empty(3, [("id", "u2"), ("img", "u1", SHAPE)])
    structs["id"], structs["img"] = IDS, FRAMES
    return structs


def as_dict():
    return {"id": IDS.copy(), "img": FRAMES.copy()}


def cropped():
    larger = np.zeros((3, 730, 1300, 3), "u1")
    larger[:, 5:725, 10:1290] = FRAMES
    return {"id": IDS.copy(), "img": larger[:, 5:725, 10:1290]}


def channel_first():
    return np.ascontiguousarray(FRAMES.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)


@pytest.mark.parametrize("make", [as_structs, as_dict, cropped])
def test_frames_convert_and_reorder(make):
    data = make()
    records = interlane.convert(data)
    assert records.layout == "columns"
    assert np.array_equal(records["img"], FRAMES)
    assert np.array_equal(interlane.convert(data, "aos").to_numpy()["img"], FRAMES)
    assert np.array_equal(interlane.gather(data, [2, 2])["img"], FRAMES[[2, 2]])
    assert np.array_equal(interlane.copy_if(data, "id")["img"], FRAMES[[0, 2]])
    interlane.sort_by_key("id", data)
    assert np.array_equal(data["img"], FRAMES[[1, 2, 0]])
    interlane.scatter(records, [2, 1, 0], data)
    assert np.array_equal(data["img"], FRAMES[::-1])
    interlane.convert(records, out=data)
    assert np.array_equal(data["img"], FRAMES)


@pytest.mark.parametrize(
    "make",
    [
        lambda: FRAMES,
        lambda: FRAMES[::-1, ::-1],
        lambda: FRAMES[..., ::-1],
        lambda: FRAMES[0][None, :, :1000],
        lambda: FRAMES[:2, ::2, ::3].astype(">u2").transpose(0, 3, 1, 2),
        lambda: np.broadcast_to(FRAMES[1], (2, *SHAPE)),
        lambda: np.asfortranarray(FRAMES[:, :200, :200]),
        channel_first,
    ],
)
def test_a_view_with_any_strides_is_read(make):
    view = make()
    assert np.array_equal(interlane.convert(view).to_numpy(), view)
    assert np.array_equal(interlane.gather({"img": view}, [0])["img"], view[:1])


@pytest.mark.parametrize("indices", [[2, 0, 2, 2], [1], [], "id"])
def test_rows_are_gathered_from_channel_first_frames(indices):
    rows = IDS if indices == "id" else np.array(indices, int)
    picked = interlane.gather({"id": IDS, "img": channel_first()}, indices)
    assert np.array_equal(picked["id"], IDS[rows])
    assert np.array_equal(picked["img"], FRAMES[rows])
    with pytest.raises(ValueError, match="3"):
        interlane.gather(channel_first(), [0, 3])


def test_a_gather_copies_only_the_frames_that_it_takes():
    endless = np.broadcast_to(channel_first()[1], (1_000_000, *SHAPE))  # 2.8 TB, if it were copied
    assert np.array_equal(interlane.gather(endless, [999_999])["value"], FRAMES[1:2])


def test_channel_first_frames_may_be_none_or_big_endian():
    assert interlane.convert(channel_first()[:0])["value"].shape == (0, *SHAPE)
    frames = channel_first()[:1, :200, :200].astype(">u2")
    again = interlane.convert(frames).to_numpy()
    assert again.dtype == frames.dtype
    assert np.array_equal(again, frames)


def test_fields_that_pass_the_limit_on_pieces_only_together_are_read():
    views = {"before": channel_first()[:, :128, :128], "after": channel_first()[:, 1:129, :128]}
    for rows, made in ([0, 1, 2], interlane.convert(views)), ([2], interlane.gather(views, [2])):
        assert all(np.array_equal(made[name], view[rows]) for name, view in views.items())


def test_a_destination_in_too_many_places_is_refused():
    out = channel_first()
    with pytest.raises(ValueError, match="a longer array must be contiguous"):
        interlane.convert(FRAMES[::-1], out=out)
    assert np.array_equal(out, FRAMES)


def test_a_layout_that_splits_arrays_names_the_way_out():
    with pytest.raises(ValueError, match="columns keeps each array whole"):
        interlane.convert(FRAMES, "soa")


def test_the_default_layout_changes_only_past_the_limit_on_leaves():
    assert interlane.zeros("v:u8[65536]", 1).layout == "soa"
    assert interlane.zeros("v:u8[65537]", 1).layout == "columns"
    points = np.ones((2, 70_000), [("flag", "u1"), ("x", "f4")])
    for records in interlane.convert(points), interlane.gather({"value": points}, [0, 1]):
        assert records.layout == "aos"
        assert np.array_equal(records["value"], points)


@pytest.mark.parametrize("layout", ["aos", "columns", "groups:img"])
def test_frames_are_shared_assigned_and_pickled(layout):
    records = interlane.zeros(as_structs().dtype, 3, layout)
    records["img"] = FRAMES
    records["img[5][7]"] = [1, 2, 3]
    records["img"][0, 0, 0] = 9
    expected = FRAMES.copy()
    expected[:, 5, 7], expected[0, 0, 0] = [1, 2, 3], 9
    again = pickle.loads(pickle.dumps(records))
    assert again.layout == layout
    assert np.array_equal(again["img"], expected)
    rows = interlane.convert(records, fields="top=img[0], both=(img[1], img[719])")
    assert np.array_equal(rows["both"], expected[:, [1, 719]])


def test_no_call_lists_the_leaves():
    records = interlane.convert(as_dict())
    tracemalloc.start()
    try:
        assert records["img"].shape == FRAMES.shape
        assert records.tile_strides == {"id": 2, "img[0][0][0]": FRAMES[0].size}
        assert records.pointer + records.offsets["img[0][0][0]"] == records["img"].ctypes.data
        interlane.gather(interlane.convert(records, fields={"frame": "img"}), [1])
        assert tracemalloc.get_traced_memory()[1] < 200_000
    finally:
        tracemalloc.stop()
