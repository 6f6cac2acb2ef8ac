"""Slices, indices and masks of Records, and joining and gathering any data."""

import gc
import pickle

import interlane
import numpy as np
import pytest
from oracle import (
    DEVICES,
    LAYOUTS,
    PARTICLE,
    ROWS,
    bits,
    contents,
    listed_records,
    numbered,
    on_device,
    ragged,
    random_array,
    rows_of,
    with_lists,
)

pytestmark = pytest.mark.parametrize("device", DEVICES)

ARRAY = random_array(PARTICLE, 70)
SLICES = [np.s_[:], np.s_[3:40], np.s_[32:], np.s_[-1:], np.s_[9:2], np.s_[60:999], np.s_[70:]]
STEPS = [np.s_[::2], np.s_[::-1], np.s_[50:3:-7], np.s_[3:3:2], np.s_[:: 10**30]]
KEYS = [*SLICES, *STEPS, [], [69, 0, 5], range(4), np.array([4, 2], ">u2"), np.arange(70) % 3 == 0]


@pytest.mark.parametrize("layout", [*LAYOUTS, "groups:pos,id/vel"])
def test_rows_are_those_that_numpy_takes(layout, device):
    records = interlane.convert(ARRAY, layout, device=device)
    for key in KEYS * 2:
        taken, wanted = records[key], ARRAY[key]
        assert (len(taken), taken.layout, taken.device) == (len(wanted), records.layout, device)
        assert bits(taken.to_numpy()) == bits(wanted)
        assert bits(taken[1:][:5].to_numpy()) == bits(wanted[1:][:5])
        for name, field in taken.to_dict().items():
            assert bits(field) == bits(wanted[name])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_assignment_changes_the_rows_that_numpy_changes(layout, device):
    for seed, key in enumerate(KEYS * 2):
        records, wanted = interlane.convert(ARRAY, layout, device=device), ARRAY.copy()
        wanted[key] = new = random_array(PARTICLE, len(ARRAY[key]), seed=seed + 8)
        records[key] = on_device(new, device)
        assert bits(records.to_numpy()) == bits(wanted)


@pytest.mark.parametrize("key", [np.s_[:2], np.s_[:4:2], [5, 1]], ids=str)
def test_rows_on_either_device_are_assigned_from_the_host(key, device):
    records, wanted = interlane.convert(ARRAY, device=device), ARRAY.copy()
    records[key] = wanted[key] = ARRAY[-2:]
    assert bits(records.to_numpy()) == bits(wanted)


def test_rows_move_within_their_records_unless_plain_slices_overlap(device):
    records, wanted = interlane.convert(ARRAY, device=device), ARRAY.copy()
    for data in records, wanted:
        data[:5] = data[5:10]
        data[::-1] = data
        data[[1, 0]] = data[[0, 1]]
    assert bits(records.to_numpy()) == bits(wanted)
    with pytest.raises(ValueError, match="overlap"):
        records[1:] = records[:-1]
    assert bits(records.to_numpy()) == bits(wanted)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_slice_writes_only_its_own_rows_and_outlives_the_records(layout, device):
    records, wanted = interlane.convert(ARRAY, layout, device=device), ARRAY.copy()
    part = records[3:40]
    part["id"] = wanted["id"][3:40] = 9
    interlane.sort_by_key(-np.arange(37), part)
    wanted[3:40] = wanted[3:40][::-1].copy()
    assert bits(records.to_numpy()) == bits(wanted)
    del records
    gc.collect()
    interlane.zeros(PARTICLE, 70, layout, device=device)
    assert bits(part.to_numpy()) == bits(wanted[3:40])


def test_a_slice_with_a_step_refuses_writes_that_would_be_lost(device):
    part = interlane.convert(ARRAY, device=device)[::2]
    for write in (
        lambda: part.__setitem__("id", 1),
        lambda: part.__setitem__(np.s_[:1], part[1:2]),
        lambda: interlane.sort_by_key("id", part),
    ):
        with pytest.raises(ValueError, match="read-only"):
            write()


def test_no_layout_changes_under_a_slice(device):
    records = interlane.convert(ARRAY, "soa", device=device)
    part = records[2:5]
    for data in records, part:
        with pytest.raises(ValueError, match="slice"):
            interlane.convert_in_place(data, "aos")
    assert bits(part.to_numpy()) == bits(ARRAY[2:5])


def test_a_kernel_finds_a_slice_unless_it_starts_inside_a_tile(device):
    records = interlane.convert(ARRAY, "aosoa:8", device=device)
    part, start = records[16:30], records.pointer + records.offsets["id"]
    assert part.pointer + part.offsets["id"] == start + 2 * records.tile_strides["id"]
    with pytest.raises(ValueError, match="inside a tile"):
        _ = records[3:].pointer


def test_tiles_says_that_a_slice_starts_inside_one(device):
    with pytest.raises(ValueError, match="inside a tile"):
        interlane.convert(ARRAY, "aosoa:8", device=device)[3:].tiles("id")


@pytest.mark.parametrize(
    ("key", "error", "words"),
    [
        (3, TypeError, r"records\[i:i \+ 1\]"),
        ((1, 2), TypeError, "not by tuple"),
        (["id"], TypeError, "one name at a time"),
        ([70], ValueError, "index 70"),
        ([-1], ValueError, "index -1"),
        ([1.0], ValueError, "integers"),
        ([[1, 2]], ValueError, "one axis"),
        ([True, False], ValueError, "2 marks for 70"),
    ],
)
def test_a_wrong_key_is_refused_and_nothing_is_written(key, error, words, device):
    records = interlane.convert(ARRAY, device=device)
    with pytest.raises(error, match=words):
        records[key]
    with pytest.raises(error, match=words):
        records[key] = records[:1]
    assert bits(records.to_numpy()) == bits(ARRAY)


LIST_KEYS = [np.s_[2:6], np.s_[4:2], np.s_[::-2], [5, 5, 1], [], np.arange(7) % 2 == 1]


@pytest.mark.parametrize("key", LIST_KEYS, ids=str)
def test_lists_go_with_their_rows(key, device, tmp_path):
    pa = pytest.importorskip("pyarrow")
    taken, wanted = listed_records(device)[key], with_lists(np.arange(7)[key].tolist())
    gc.collect()
    assert contents(taken) == wanted
    assert rows_of(listed_records(device)["tokens"][key]) == wanted["tokens"]
    assert contents(pickle.loads(pickle.dumps(taken))) == wanted
    assert contents(interlane.unpack(interlane.pack(taken))) == wanted
    assert pa.table(taken).to_pydict() == wanted
    taken.name = "vertex"
    for name in "a.ply", "a.safetensors":
        interlane.save(tmp_path / name, taken)
        assert contents(interlane.load(tmp_path / name)) == wanted


def test_the_pickle_of_a_slice_holds_only_its_rows(device):
    lists = ragged([[i] * 100 for i in range(1000)])
    records = interlane.convert({"id": np.arange(1000), "tokens": lists}, device=device)
    assert len(pickle.dumps(records[5:7])) < 5000


@pytest.mark.parametrize("sliced_first", [False, True])
def test_a_write_through_a_slice_reaches_its_records_but_no_arrow_table(sliced_first, device):
    pa = pytest.importorskip("pyarrow")
    records = interlane.convert({"x": np.arange(4)}, device=device)
    part = records[1:3] if sliced_first else None
    table = pa.table(records)
    part = records[1:3] if part is None else part
    of_part = pa.table(part)
    part["x"] = 9
    assert contents(records) == {"x": [0, 9, 9, 3]}
    assert (table["x"].to_pylist(), of_part["x"].to_pylist()) == ([0, 1, 2, 3], [1, 2])


def test_concat_joins_any_layouts_devices_and_orders_of_fields(device):
    parts = [
        interlane.convert(ARRAY, "aosoa:7", device=device)[3:20],
        ARRAY[20:30].astype(PARTICLE.newbyteorder()),
        ARRAY[:0],
        {name: ARRAY[name][30:] for name in reversed(PARTICLE.names)},
    ]
    for given in parts, iter(parts):
        joined = interlane.concat(given)
        assert (joined.layout, joined.device) == ("aosoa:7", device)
        assert bits(joined.to_numpy()) == bits(ARRAY[3:])


def test_concat_joins_lists(device):
    records = listed_records(device)
    joined = interlane.concat([records[5:], listed_records()[:3]], dtype="i2")
    assert contents(joined) == with_lists([5, 6, 0, 1, 2])
    assert joined["tokens"].values.dtype == "i2"
    assert rows_of(interlane.concat([records["tokens"][3:], ragged([[1]])])) == [*ROWS[3:], [1]]


def test_concat_names_what_differs_between_its_parts(device):
    one = {"x": [1], "y": [2]}
    with pytest.raises(ValueError, match="parts 0 and 2 differ in the fields 'y'"):
        interlane.concat([one, one, {"x": [1]}], device=device)
    with pytest.raises(ValueError, match=r"parts? (0 and )?2"):
        interlane.concat([one, one, {"x": [1], "y": [0.5]}], device=device)


def test_concat_refuses_what_is_no_list_of_parts(device):
    with pytest.raises(ValueError, match="at least one"):
        interlane.concat([], device=device)
    with pytest.raises(TypeError, match="a list of parts"):
        interlane.concat(ARRAY, device=device)


def test_concat_refuses_codes_of_other_vocabularies(device):
    pa = pytest.importorskip("pyarrow")
    fields = [interlane.field("city", codes=True)]
    tables = [pa.table({"city": pa.array([city]).dictionary_encode()}) for city in ("Oslo", "Lima")]
    oslo, lima = (interlane.convert(table, fields=fields, device=device) for table in tables)
    assert interlane.concat([oslo, oslo]).vocabularies["city"].tolist() == ["Oslo"]
    with pytest.raises(ValueError, match="other values in part 1"):
        interlane.concat([oslo, lima])


def test_concat_refuses_stored_points_of_other_scales(device):
    laspy = pytest.importorskip("laspy")
    parts = []
    for offset in 0, 1000:
        header = laspy.LasHeader(point_format=0)
        header.offsets = np.full(3, float(offset))
        parts.append(laspy.ScaleAwarePointRecord.zeros(1, header=header))
    assert contents(interlane.concat(parts, fields=["x"], device=device)) == {"x": [0, 1000]}
    with pytest.raises(ValueError, match="offsets"):
        interlane.concat(parts, device=device)


def test_joined_matrices_are_as_wide_as_the_widest(device):
    sparse = pytest.importorskip("scipy.sparse")
    parts = [sparse.csr_array(np.eye(1, width)) for width in (2, 5)]
    assert interlane.concat(parts, device=device).to_scipy().shape == (2, 5)


@pytest.mark.parametrize("as_list", [False, True])
def test_a_value_that_does_not_fit_is_named_by_its_row_in_the_joined_records(as_list, device):
    columns = [ragged([[1], [2]]), ragged([[3], [300]])] if as_list else [[1, 2], [3, 300]]
    with pytest.raises(interlane.RangeError) as caught:
        interlane.concat([{"x": column} for column in columns], dtype="i1", device=device)
    assert caught.value.record == 3


def test_gather_reads_an_arrow_table_in_its_chunks(device):
    pa = pytest.importorskip("pyarrow")
    whole = pa.table(with_lists())
    table = pa.concat_tables([whole[:2], whole[:0], whole[2:3], whole[3:]])
    taken = interlane.gather(table, [6, 0, 2, 3, 2], dtype="i2", device=device)
    assert contents(interlane.gather(table[1:], [0, 5], device=device)) == with_lists([1, 6])
    del whole, table
    gc.collect()
    assert (taken.device, contents(taken)) == (device, with_lists([6, 0, 2, 3, 2]))


@pytest.mark.parametrize("as_list", [False, True])
def test_only_gathered_values_must_fit(as_list, device):
    data = on_device({"x": ragged([[1], [300], [2]]) if as_list else [1, 300, 2]}, device)
    assert np.ravel(contents(interlane.gather(data, [2, 0], dtype="i1"))["x"]).tolist() == [2, 1]
    with pytest.raises(interlane.RangeError) as caught:
        interlane.gather(data, [0, 2, 1], dtype="i1")
    assert caught.value.record == 1


@pytest.mark.parametrize("target", DEVICES)
def test_gather_crosses_devices_with_indices_on_either(target, device):
    array, chosen = numbered(50), np.array([6, 0, 6])
    for indices in chosen, interlane.convert(chosen, device=device)["value"], chosen:
        taken = interlane.gather(on_device(array, device), indices, dtype="f2", device=target)
        assert (taken.device, taken.dtype["pos"].base) == (target, "f2")
        assert contents(taken)["pos"] == array["pos"][chosen].tolist()
        taken = interlane.gather(listed_records(device), indices, device=target)
        assert (taken.device, contents(taken)) == (target, with_lists([6, 0, 6]))
