"""What `fields=` selects, gathers and scatters."""

import interlane
import numpy as np
import pytest
from oracle import LAYOUTS, PARTICLE, bits, random_array

REST = [f"f_rest_{i}" for i in range(45)]
SPLAT = np.dtype([(name, "f4") for name in ["x", "y", "z", *sorted(REST), "opacity"]])
TENSORS = {"xyz": ("x", "y", "z"), "rest": "f_rest_*", "opacity": "opacity"}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_fields_gather_into_arrays_in_the_order_of_their_numbers_and_scatter_back(layout):
    splats = random_array(SPLAT, 333)
    tensors = interlane.convert(interlane.convert(splats, layout), "columns", fields=TENSORS)
    assert tensors["rest"].flags.c_contiguous
    assert bits(tensors["rest"]) == bits(np.stack([splats[name] for name in REST], 1))
    back = np.zeros_like(splats)
    interlane.convert(tensors, fields={old: new for new, old in TENSORS.items()}, out=back)
    assert bits(back) == bits(splats)


def test_a_list_selects_fields_and_their_parts_in_its_order():
    array = random_array(PARTICLE, 50)
    records = interlane.convert(array, fields=["id", "vel.y", "pos[2]"])
    assert records.keys() == ["id", "vel.y", "pos[2]"]
    assert bits(records["vel.y"]) == bits(array["vel"]["y"])
    assert bits(records["pos[2]"]) == bits(array["pos"][:, 2])
    assert interlane.convert(array, fields="id").keys() == ["id"]
    assert interlane.convert(random_array(SPLAT, 2), fields=["f_rest_*"]).keys() == REST


def test_text_selects_as_a_dict_does_unless_it_is_a_name():
    splats = random_array(SPLAT, 9)
    by_text = interlane.convert(splats, fields="xyz=(x,y,z), rest=f_rest_*, opacity")
    assert bits(by_text.to_numpy()) == bits(interlane.convert(splats, fields=TENSORS).to_numpy())
    columns = {"a, b": np.zeros(2), "a": np.ones(2), "b": np.ones(2), "c": None}
    assert interlane.convert(columns, fields="a, b").keys() == ["a, b"]
    assert interlane.convert(columns, fields="a,b").keys() == ["a", "b"]
    with pytest.raises(interlane.UnknownFieldError, match="given as one name"):
        interlane.convert(columns, fields=["a,b"])


def test_a_field_may_be_taken_twice_and_unequal_shapes_line_up():
    array = random_array([("pos", "f4", 3), ("mass", "f4")], 70)
    records = interlane.convert(array, fields={"all": ["pos", "mass"], "twice": ["pos", "pos"]})
    assert bits(records["all"]) == bits(array.view("f4").reshape(70, 4))
    assert bits(records["twice"]) == bits(np.stack([array["pos"]] * 2, 1))


def test_the_columns_of_a_plain_array_get_names():
    array = random_array("i2", 20, 3)
    assert bits(interlane.convert(array, fields={("a", "b", "c"): "value"})["c"]) == bits(
        array[:, 2]
    )


def test_fields_that_are_left_out_may_be_objects():
    array = np.array([(1.5, None), (2.5, "text")], [("x", "f8"), ("note", "O")])
    assert interlane.convert(array, fields=["x"])["x"].tolist() == [1.5, 2.5]
    assert interlane.convert({"x": array["x"], "note": None}, fields=["x"]).keys() == ["x"]


def test_a_selection_drops_the_groups_that_it_may_break():
    grouped = interlane.convert(random_array(PARTICLE, 5), "groups:id/vel")
    assert interlane.convert(grouped, fields=["pos"]).layout == "columns"


@pytest.mark.parametrize(
    ("fields", "error", "cause"),
    [
        (["mass"], ValueError, 'no field "mass"; the fields are "pos", "vel", "id"'),
        (["pos[3]"], ValueError, "no field"),
        (["q*"], ValueError, "no field"),
        ([], ValueError, "names no field"),
        (["id", "id"], ValueError, '"id" twice'),
        ([3], TypeError, "names"),
        (7, TypeError, "fields must be"),
        ({"both": ["id", "pos[0]"]}, ValueError, "never cast"),
        ({("a", "b"): "pos"}, ValueError, '2 names to "pos", which has 3'),
    ],
)
def test_a_wrong_choice_is_refused_with_its_cause(fields, error, cause):
    array = random_array(PARTICLE, 4)
    for data in array, {name: array[name] for name in PARTICLE.names}:
        with pytest.raises(error, match=cause):
            interlane.convert(data, fields=fields)
