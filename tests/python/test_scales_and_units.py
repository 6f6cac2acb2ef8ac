"""Tables that show other values than they store, and numbers with units."""

import pickle

import interlane
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("error::interlane.DataWarning")


@pytest.fixture
def units():
    return pytest.importorskip("astropy.units")


def test_a_fits_table_gives_the_values_that_it_shows(tmp_path):
    fits = pytest.importorskip("astropy.io.fits")
    shown = {"n": [0, 5, 60000], "ok": [True, False, False], "name": ["a", "bc", ""]}
    columns = [
        fits.Column("n", "I", bzero=32768, array=np.array(shown["n"], "u2")),
        fits.Column("ok", "L", array=shown["ok"]),
        fits.Column("name", "4A", array=["a  ", "bc", ""]),
    ]
    fits.BinTableHDU.from_columns(columns).writeto(tmp_path / "a.fits")
    table = fits.getdata(tmp_path / "a.fits", memmap=False)
    for layout in "soa", None:
        records = interlane.convert(table, layout)
        assert {name: records[name].tolist() for name in records} == shown
    assert interlane.gather(table, [2])["n"].tolist() == [60000]
    interlane.sort_by_key([2, 1, 0], table)
    assert (table["n"].tolist(), table["ok"].tolist()) == ([60000, 5, 0], [False, False, True])


def test_astropys_masks_are_refused_by_name(units):
    from astropy.table import MaskedColumn, Table
    from astropy.utils.masked import Masked

    values, mask = [1, -999, 3], [False, True, False]
    table = Table({"x": values, "bad": MaskedColumn(values, mask=mask)})
    structs = Masked(table.as_array())
    for data in table, structs, {"x": values, "bad": Masked(values * units.m, mask)}:
        with pytest.raises(ValueError, match="'bad' has nulls"):
            interlane.convert(data)
        assert interlane.convert(data, fields=["x"])["x"].tolist() == values


def test_a_unit_stays_with_its_field(units):
    from astropy.table import QTable, Table

    columns = {"d": [2.0, 1.0] * units.km, "n": np.arange(2)}
    for data in (
        columns,
        Table(columns),
        QTable(columns),
        columns | {"d": np.ma.array(columns["d"])},
    ):
        records = interlane.gather(interlane.convert(data, "aosoa"), [1, 0])
        records = pickle.loads(pickle.dumps(records))
        assert records.to_numpy().tolist() == [(1, 1), (2, 0)]
        assert [records.dtype[name].metadata for name in "dn"] == [{"unit": "km"}, None]


def test_a_unit_goes_through_arrow(units):
    pa = pytest.importorskip("pyarrow")
    table = pa.table(interlane.convert({"d": [2.0] * units.km}))
    assert table.schema.field("d").metadata == {b"unit": b"km"}
    assert interlane.convert(table).dtype["d"].metadata == {"unit": "km"}


def test_different_units_never_meet(units):
    km, m = [1.0] * units.km, [5.0] * units.m
    with pytest.raises(ValueError, match='"km" in the source, but in "m"'):
        interlane.convert({"d": km}, out={"d": m})
    with pytest.raises(ValueError, match='"km" in the source, but in "m"'):
        interlane.scatter(km, [0], m)
    with pytest.raises(ValueError, match=r"f64\(unit=km\) and f64\(unit=m\)"):
        interlane.convert({"x": km, "y": m}, fields={"xy": ("x", "y")})
    with pytest.raises(ValueError, match="exactly"):
        interlane.convert({"d": [km[0], m[0]]})
    with pytest.raises(TypeError, match="a list keeps no unit"):
        interlane.pack([km, m])
    assert m.value.tolist() == [5]


def test_a_unit_that_the_destination_lacks_is_told_each_time(units):
    for _ in range(2):
        with pytest.warns(interlane.DataWarning, match='"km", and the destination has no unit'):
            assert interlane.convert([1.0] * units.km, out=np.zeros(1)).tolist() == [1]


def test_arithmetic_on_a_field_claims_no_unit(units):
    records = interlane.convert({"d": [2.0] * units.km})
    assert interlane.convert({"area": records["d"] * records["d"]}).dtype["area"].metadata is None


def test_pints_units_are_kept_too():
    metres = pytest.importorskip("pint").Quantity(np.array([2**60 + 1]), "m")
    records = interlane.convert({"d": metres})
    assert (records["d"].tolist(), records.dtype["d"].metadata) == ([2**60 + 1], {"unit": "meter"})


def test_laspys_scales_may_be_a_list():
    cloud = pytest.importorskip("laspy").create(point_format=3)
    cloud.header.scales = [0.5] * 3
    cloud.x = [1.5]
    assert interlane.convert(cloud.points).metadata["scales"] == "0.5 0.5 0.5"


def test_laspys_points_give_their_stored_fields_and_on_request_the_others():
    laspy = pytest.importorskip("laspy")
    points = laspy.ScaleAwarePointRecord.zeros(
        2, point_format=laspy.PointFormat(3), scales=[0.5] * 3, offsets=[100, 0, 0]
    )
    points.x, points.classification = np.array([101.5, 99.0]), np.array([2, 9])
    records = interlane.convert(points)
    assert np.array_equal(records.to_numpy(), points.array)
    assert records.metadata == {"scales": "0.5 0.5 0.5", "offsets": "100 0 0"}
    chosen = interlane.convert(points, fields={"xyz": ("x", "y", "z"), "kind": "classification"})
    assert (chosen["xyz"][:, 0].tolist(), chosen["kind"].tolist()) == ([101.5, 99], [2, 9])
