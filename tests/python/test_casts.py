"""Every pair of types gives NumPy's bits, on the CPU and on a GPU."""

import functools

import interlane
import ml_dtypes
import numpy as np
import pytest
from oracle import DEVICES, NUMBERS, on_device, on_host

BF16 = np.dtype(ml_dtypes.bfloat16)
TYPES = [np.dtype(bool), *map(np.dtype, NUMBERS), BF16]
INTEGERS = [dtype for dtype in TYPES if dtype.kind in "iu"]

pytestmark = [
    pytest.mark.parametrize("device", DEVICES),
    pytest.mark.filterwarnings("ignore:.*encountered in:RuntimeWarning"),
]


def every_half(dtype):
    return np.arange(1 << 16, dtype="u2").view(dtype)


def around(values):
    return np.concatenate([np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)])


def ties(dtype):
    """Halfway between all neighbours of a 16-bit float, and between its largest and infinity."""
    steps = every_half(dtype)[: 1 << 15].astype("f8")
    steps = steps[np.isfinite(steps)]
    steps = np.append(steps, 2 * steps[-1] - steps[-2])
    halfway = (steps[1:] + steps[:-1]) / 2
    return np.concatenate([halfway, -halfway])


@functools.cache
def hard_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True] * 40)
    if dtype.itemsize <= 2:
        return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    noise = np.frombuffer(np.random.default_rng(5).bytes(4096 * dtype.itemsize), dtype)
    if dtype.kind in "iu":
        # The limits, and the ties of floats with 8, 11, 24 and 53 bits.
        marks = [
            (1 << top) + odd * (1 << top >> digits)
            for top in range(65)
            for digits in (8, 11, 24, 53)
            for odd in (0, 1, 3)
        ]
        near = {sign * mark + step for mark in marks for sign in (1, -1) for step in (-1, 0, 1)}
        limits = np.iinfo(dtype)
        held = sorted(n for n in near | {65519, 65520} if limits.min <= n <= limits.max)
        return np.concatenate([np.array(held, dtype), noise])
    powers = 2.0 ** np.arange(-160, 130)
    singles = noise.view("f4").astype("f8")
    marks = np.concatenate(
        [
            *(ties(half) for half in (np.dtype("f2"), BF16)),
            *(sign * (powers + step) for sign in (1, -1) for step in (-1, -0.5, 0, 0.5)),
            (singles + np.nextafter(noise.view("f4"), np.inf)) / 2,
            1.5 * powers,
            np.arange(-300, 300) / 2,
            [-0.0, np.inf, -np.inf, np.nan, 5e-324, 2.0**128 - 2.0**103],
        ]
    )
    return np.concatenate([around(marks.astype(dtype)), noise])


def exactly(values):
    """A long double holds every value of every type."""
    if np.finfo(np.longdouble).nmant < 63:
        pytest.skip("this machine's long double cannot hold every int64")
    return (values.astype("f4") if values.dtype == BF16 else values).astype(np.longdouble)


def rounded_to_bfloat16(values):
    """ml_dtypes goes through float32, which rounds twice unless that step rounds to odd."""
    exact = exactly(values)
    single = exact.astype("f4")
    is_inexact = (single != exact) & ~np.isnan(exact)
    words = single.view("u4") - (is_inexact & (abs(single) > abs(exact))).astype("u4")
    return (words | is_inexact).view("f4").astype(BF16)


def expected(values, dtype):
    """The clamped result, and where the values fit."""
    if dtype.kind in "iu":
        whole, limits = np.rint(exactly(values)), np.iinfo(dtype)
        least, most = (
            np.array(limit, dtype).astype(np.longdouble) for limit in (limits.min, limits.max)
        )
        clamped = np.where(np.isnan(whole), 0, np.clip(whole, least, most))
        return clamped.astype(dtype), clamped == whole
    fits = np.ones(len(values), bool)
    if dtype == BF16:
        return rounded_to_bfloat16(values), fits
    return (values.astype("f4") if values.dtype == BF16 else values).astype(dtype), fits


def assert_same_bits(made, wanted, values):
    assert made.dtype == wanted.dtype
    unsigned = f"u{wanted.itemsize}"
    same = made.view(unsigned) == wanted.view(unsigned)
    if wanted.dtype.kind not in "biu":
        same |= np.isnan(made) & np.isnan(wanted)
    assert same.all(), f"{values[~same][:5]} gave {made[~same][:5]}, not {wanted[~same][:5]}"


def changed(values, device, **change):
    fields = [interlane.field("x", **change)]
    return on_host(interlane.convert(on_device({"x": values}, device), fields=fields), "x")


@pytest.mark.parametrize("source", TYPES, ids=str)
def test_every_pair_of_types_gives_numpys_bits(source, device):
    values = hard_values(source)
    for dtype in TYPES:
        wanted, fits = expected(values, dtype)
        assert_same_bits(changed(values, device, dtype=dtype, overflow="clamp"), wanted, values)
        assert_same_bits(changed(values[fits], device, dtype=dtype), wanted[fits], values[fits])


@pytest.mark.parametrize("source", ["u2", "i2", "f2", "f4"])
def test_bfloat16_is_ml_dtypes_own_where_float32_holds_the_value(source, device):
    values = hard_values(np.dtype(source))
    assert_same_bits(changed(values, device, dtype=BF16), values.astype(BF16), values)


@pytest.mark.parametrize("source", TYPES[1:], ids=str)
def test_the_nearest_values_that_do_not_fit_are_refused_with_their_row(source, device):
    values = hard_values(source)
    exact = exactly(values)
    for dtype in INTEGERS:
        fits = expected(values, dtype)[1]
        for side in exact > 0, exact < 0, np.isnan(exact):
            if len(outside := np.flatnonzero(side & ~fits)):
                column = np.ones(100, source)
                column[[67, 90]] = values[outside[np.argmin(abs(exact[outside]))]]
                with pytest.raises(interlane.RangeError, match='record 67: .*"x"') as caught:
                    changed(column, device, dtype=dtype)
                assert caught.value.record == 67


@pytest.mark.parametrize("source", TYPES[1:], ids=str)
def test_a_scale_is_computed_in_float64_with_each_step_rounded(source, device):
    values = hard_values(source)[::7]
    scaled = values.astype("f8") * 0.001 + 637291.13
    for dtype in np.dtype("f8"), np.dtype("f4"), BF16, np.dtype("i4"):
        made = changed(values, device, dtype=dtype, scale=0.001, offset=637291.13, overflow="clamp")
        assert_same_bits(made, expected(scaled, dtype)[0], values)


@pytest.mark.parametrize("layout", ["aos", "soa", "columns", "aosoa:7"])
def test_every_way_across_the_bus_and_byte_order_gives_the_same(layout, device):
    rows = np.zeros(5000, [("wide", ">f8", 3), ("id", ">u2"), ("half", "f2"), ("n", "i8")])
    rows["wide"] = hard_values(np.dtype("f8"))[:45000:3].reshape(-1, 3)
    rows["id"], rows["half"], rows["n"] = np.arange(5000), every_half("f2")[:5000], -np.arange(5000)
    types = {"wide": "f2", "id": "f4", "half": "f8", "n": "i2"}
    fields = [interlane.field(name, dtype=dtype) for name, dtype in types.items()]
    order = np.random.default_rng(1).integers(0, 5000, 777)
    for data, target in (rows, device), *((on_device(rows, device), to) for to in {"cpu", device}):
        whole = interlane.convert(data, layout, fields=fields, device=target)
        some = interlane.gather(data, order, layout, fields=fields, device=target)
        assert whole.device == some.device == target
        for name, dtype in types.items():
            assert_same_bits(on_host(whole, name), rows[name].astype(dtype), rows[name])
            assert on_host(some, name).tobytes() == rows[name][order].astype(dtype).tobytes()


def test_out_stays_as_it_was_if_the_last_value_does_not_fit(device):
    values = {"n": np.append(np.zeros(300_000, "i4"), 256)}
    for data in values, on_device(values, device):
        for place in {"cpu", device}:
            out = interlane.convert({"n": np.full(300_001, 7, "u1")}, device=place)
            with pytest.raises(interlane.RangeError, match="record 300000: "):
                interlane.convert(data, dtype="u1", out=out)
            with pytest.raises(interlane.RangeError):
                interlane.gather(data, np.arange(300_001), dtype="u1", out=out)
            assert (on_host(out, "n") == 7).all()
