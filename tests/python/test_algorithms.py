"""Reordering, compaction and conversion in place against NumPy, on the CPU and on any GPU."""

import interlane
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import LAYOUTS, PARTICLE, XYZRGB, arrays, bits, leaves, random_array, seeded

layouts = st.sampled_from(LAYOUTS)
seeds = st.integers(0, 1000).map(np.random.default_rng)


@pytest.fixture(params=["cpu", "cuda"], scope="module")
def device(request):
    if request.param == "cuda" and not interlane.cuda_available():
        pytest.skip("there is no GPU")
    return request.param


def bits_at(array, chosen):
    """NumPy's indexing of whole structs may pass floats through registers, so take bytes."""
    raw = {
        name: v.view(f"V{v.itemsize}")[chosen].view(v.dtype) for name, v in leaves(array).items()
    }
    return {name: bits(values)[""] for name, values in raw.items()}


@seeded
@given(arrays(), layouts, layouts, seeds)
def test_gather_and_scatter(device, array, first, second, random):
    records = interlane.convert(array, first, device=device)
    indices = random.integers(0, len(array), 2 * len(array)) if len(array) else np.zeros(0, int)
    gathered = interlane.gather(records, indices, second)
    assert (gathered.device, bits(gathered.to_numpy())) == (device, bits_at(array, indices))
    order = random.permutation(len(array)).astype(">u4")
    out = interlane.scatter(
        records, order, interlane.zeros(array.dtype, len(array), second, device=device)
    )
    assert bits(out.to_numpy()) == bits_at(array, np.argsort(order))


@seeded
@given(arrays(), layouts, st.sampled_from(["u1", "i2", "i8", "f4", "f8"]), seeds)
def test_sort_by_key_is_stable_and_leaves_the_keys(device, array, layout, kind, random):
    keys = random.integers(-5, 5, len(array)).astype(kind)
    before = keys.copy()
    records = interlane.convert(array, layout, device=device)
    interlane.sort_by_key(keys, records)
    assert bits(records.to_numpy()) == bits_at(array, np.argsort(keys, kind="stable"))
    assert np.array_equal(keys, before)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_bin_by_a_field(device, layout):
    array = random_array(PARTICLE, 5000)
    array["id"] %= 40
    records = interlane.convert(array, layout, device=device)
    offsets = np.asarray(interlane.bin_by_key("id", records, 50))
    assert bits(records.to_numpy()) == bits_at(array, np.argsort(array["id"], kind="stable"))
    assert np.array_equal(offsets, np.searchsorted(np.sort(array["id"]), np.arange(51)))


@seeded
@given(arrays(), layouts, st.sampled_from([0, 0.5, 1]), seeds)
def test_copy_if_and_erase_if(device, array, layout, share, random):
    mask = random.random(len(array)) < share
    records = interlane.convert(array, layout, device=device)
    marks = interlane.convert(mask, device=device)["value"]
    assert bits(interlane.copy_if(records, marks, "aosoa:4").to_numpy()) == bits_at(array, mask)
    assert interlane.erase_if(records, mask) == mask.sum()
    assert bits(records.to_numpy()) == bits_at(array, ~mask)
    assert bits(records["x"]) == bits(records.to_numpy()["x"])


@seeded
@given(arrays(), layouts, layouts)
def test_convert_in_place(device, array, first, second):
    records = interlane.convert(array, first, device=device)
    interlane.convert_in_place(records, second)
    assert records.offsets == interlane.convert(array, second).offsets
    assert bits(records.to_numpy()) == bits(array)


def test_many_records_keep_their_memory_or_are_refused_whole(device):
    array = random_array(XYZRGB, 1_200_001)
    records = interlane.convert(array, "aos", device=device)
    pointer = records.pointer
    for layout in "soa", "aosoa", "aos":
        interlane.convert_in_place(records, layout)
        assert (records.pointer, bits(records["z"])) == (pointer, bits(array["z"]))
    padded = interlane.zeros("a:u8 b:f64", 2_000_000, "soa", device=device)
    with pytest.raises(ValueError, match="bytes"):
        interlane.convert_in_place(padded, "aos")
    assert padded.layout == "soa"


def test_conversion_in_place_waits_until_no_array_shares_the_memory(device):
    records = interlane.zeros(PARTICLE, 10, device=device)
    capsule = records["id"].__dlpack__()
    with pytest.raises(ValueError, match="shares the memory"):
        interlane.convert_in_place(records, "aos")
    del capsule
    with pytest.raises(ValueError, match="no field") as kept:
        interlane.convert(records, fields=["nothing"])
    assert kept.traceback
    interlane.convert_in_place(records, "aos")
    assert records.layout == "aos"


def test_arrays_and_dicts_are_sorted_where_they_are():
    array = np.array([(3, 0.5), (256, 1.5), (1, 2.5)], [("k", ">i4"), ("x", "f4")])
    interlane.sort_by_key("k", array)
    assert array.tolist() == [(1, 2.5), (3, 0.5), (256, 1.5)]
    columns = {"a": np.arange(3), "b": np.arange(6).reshape(3, 2)}
    interlane.sort_by_key(-columns["a"], columns)
    assert (columns["a"].tolist(), columns["b"][0].tolist()) == ([2, 1, 0], [4, 5])
    assert interlane.gather(array, [2])["k"].tolist() == [256]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda r: interlane.gather(r, [0, 4]), ValueError, "4"),
        (lambda r: interlane.gather(r, [-1]), ValueError, "-1"),
        (lambda r: interlane.gather(r, [0.5]), ValueError, "f64"),
        (lambda r: interlane.gather(r, [[0]]), ValueError, "one axis"),
        (lambda r: interlane.gather(r, 0), TypeError, "indices"),
        (lambda r: interlane.scatter(r, [0, 1, 1, 2], r), ValueError, "twice"),
        (lambda r: interlane.sort_by_key([1, 0], r), ValueError, "2 keys"),
        (lambda r: interlane.sort_by_key("pos", r), ValueError, "one axis"),
        (lambda r: interlane.sort_by_key("cell", r), ValueError, 'no field "cell"'),
        (lambda r: interlane.bin_by_key([0, 1, 2, 3], r, 3), ValueError, "bins"),
        (lambda r: interlane.erase_if(r, [True]), ValueError, "mark"),
        (lambda r: interlane.erase_if(r.to_numpy(), [True]), TypeError, "changes Records"),
        (lambda r: interlane.copy_if({"n": interlane.Ragged([0, 1], [5])}, [1]), ValueError, "'n'"),
    ],
)
def test_wrong_input_is_refused_and_changes_nothing(device, call, error, cause):
    array = random_array(PARTICLE, 4)
    records = interlane.convert(array, device=device)
    with pytest.raises(error, match=cause):
        call(records)
    assert bits(records.to_numpy()) == bits(array)


@pytest.mark.parametrize("mask", [[3, 2, 1, 0], [0, 1, -1, 0], np.array([0, 1, 256, 1], ">u2")])
def test_indices_are_not_taken_for_a_mask(device, mask):
    records = interlane.convert({"x": np.arange(4)}, device=device)
    for marks in mask, interlane.convert(np.array(mask), device=device)["value"]:
        for call in interlane.copy_if, interlane.erase_if:
            with pytest.raises(ValueError, match=r"gather\(\) takes indices"):
                call(records, marks)
    assert len(records) == 4


def test_a_mask_is_not_taken_for_indices(device):
    records = interlane.convert({"x": np.arange(2)}, device=device)
    with pytest.raises(ValueError, match=r"copy_if\(\) takes a mask"):
        interlane.gather(records, [True, False])
    with pytest.raises(ValueError, match="not bools"):
        interlane.scatter(records, np.array([True, False]), records)


def test_zeros_and_ones_mark_and_so_does_any_field_of_integers(device):
    records = interlane.convert({"hits": np.array([0, 7, -1, 0])}, device=device)
    for mask in "hits", [0, 1, 1, 0], np.array([0, 1, 1, 0], "i1"):
        assert interlane.copy_if(records, mask).to_numpy()["hits"].tolist() == [7, -1]


@pytest.mark.parametrize("threads", [1, 2])
def test_passes_that_come_in_several_pieces(threads):
    keys = np.random.default_rng(0).integers(0, 5000, 700_001)
    order = np.arange(len(keys))
    assert np.array_equal(
        interlane.copy_if(order, keys < 99, threads=threads)["value"], order[keys < 99]
    )
    interlane.sort_by_key(keys, order, threads=threads)
    assert np.array_equal(order, np.argsort(keys, kind="stable"))
    order[-1] = order[0]
    with pytest.raises(ValueError, match="twice"):
        interlane.scatter(keys, order, np.empty_like(keys), threads=threads)


@pytest.mark.parametrize("layout", ["aosoa:4", "aosoa:32"])
def test_the_unused_lanes_of_every_result_are_zero(device, layout):
    array = np.full(3 * 1001, -1, "i4").view([("x", "i4"), ("pair", "i4", 2)])
    changed, erased = (interlane.convert(array, each, device=device) for each in ("aos", layout))
    interlane.convert_in_place(changed, layout)
    interlane.erase_if(erased, np.arange(1001) < 2)
    for records in changed, erased, interlane.gather(changed, [5, 6, 7]):
        for name, width in ("x", 1), ("pair", 2):
            assert np.count_nonzero(np.asarray(records.tiles(name))) == width * len(records)


def test_tensors_stay_whole_through_a_selection_and_a_file(tmp_path):
    tensors = {"means": np.ones((4, 3), "f4"), "opacity": np.ones(4, "f4")}
    for chosen in interlane.copy_if(tensors, [1, 0, 0, 1]), interlane.gather(tensors, [3, 0]):
        assert chosen.layout == "columns"
        interlane.save(tmp_path / "a.safetensors", chosen)
        saved = pytest.importorskip("safetensors.numpy").load_file(tmp_path / "a.safetensors")
        assert {name: t.shape for name, t in saved.items()} == {"means": (2, 3), "opacity": (2,)}


def test_a_series_with_another_index_is_refused_where_it_pairs_with_the_rows():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"x": [5, 6]})
    shuffled = pandas.Series([1, 0], index=[1, 0])
    with pytest.raises(ValueError, match="index"):
        interlane.copy_if(frame, shuffled == 1)
    with pytest.raises(ValueError, match="index"):
        interlane.scatter(frame, shuffled, {"x": np.zeros(2, int)})
    assert interlane.gather(frame, shuffled)["x"].tolist() == [6, 5]
