"""What the advice on each of our traced programs must say, by their sources.

The same checks run on the traces in tests/fixtures, and on new ones where there is a GPU.
"""

MANY = 3_000_017


def shapes(advice):
    return sorted((a["type_name"] or "", a["record_bytes"], a["count"]) for a in advice["arrays"])


def uses(advice):
    return {
        use["kernel"]: (use["read"], use["written"], use["order"], use["stride"], use["visits"])
        for array in advice["arrays"]
        for use in array["uses"]
    }


def calls(advice):
    return {kernel["name"]: kernel["calls"] for kernel in advice["kernels"]}


def check_example(advice):
    assert shapes(advice) == [("particle", 48, 4_000_000)]
    assert calls(advice) == {"drift": 100, "find_cells": 100, "sum_neighbours": 100}
    assert uses(advice) == {
        "drift": (["pos", "vel"], ["pos"], "linear", 1, 1),
        "find_cells": (["pos[0]", "pos[1]"], ["cell"], "linear", 1, 1),
        "sum_neighbours": (["charge"], [], "clustered", 1, 4),
    }
    assert advice["arrays"][0]["code"] == [
        "INTERLANE_SPLIT(float3);",
        "INTERLANE_RECORD(particle, pos, vel, mass, charge, cell, id, birth);",
        "il::device_vector<particle, il::soa>",
    ]
    for use in advice["arrays"][0]["uses"]:
        assert use["lines"][0].startswith("9_a_program_to_profile.cu:")


def check_orders(advice):
    assert shapes(advice) == [("body", 28, 1000), ("body", 28, MANY)]
    assert uses(advice) == {
        "move": (["x", "vx"], ["x"], "linear", 1, 1),
        "every_third": (["y"], ["mass"], "strided", 3, 1),
        "pick": (["x", "y", "z", "vx", "vy", "vz", "mass"], [], "random", 1, 1),
        "attract": (["x", "mass"], [], "uniform", 1, 1000),
    }


def check_left_alone(advice):
    assert advice["verdict"].startswith("Leave it") and advice["predicted_speedup"] == 1
    assert all(array["best"] == "aos" and not array["code"] for array in advice["arrays"])
    assert all(kernel["predicted_us"] == kernel["measured_us"] for kernel in advice["kernels"])


def check_gathers(advice):
    check_left_alone(advice)
    times = {each["layout"]: each["predicted_us"] for each in advice["arrays"][0]["layouts"]}
    assert times["soa"] > 2 * times["aos"]


def check_arithmetic(advice):
    check_left_alone(advice)
    assert shapes(advice) == [("body", 28, MANY)]
    assert advice["kernels"][0]["limit"] == "arithmetic"


def check_numbers(advice):
    check_left_alone(advice)
    assert advice["arrays"] == [] and "no array of structs" in advice["verdict"]


def check_shrinking(advice):
    assert shapes(advice) == [("ray", 48, MANY)] * 2
    assert calls(advice) == {"bounce": 8}
    assert len({(array["family"], array["best"]) for array in advice["arrays"]}) == 1
    assert [field["bytes"] for field in advice["arrays"][0]["fields"]] == [16, 16, 4, 4, 4, 4]


def check_arena(advice):
    assert shapes(advice) == [("body", 28, 1_000_003), ("sample", 24, 2_000_001)]


def check_thrust(advice):
    assert shapes(advice) == [("body", 28, MANY)]
    found = [use[:3] for use in uses(advice).values()]
    assert (["vy", "mass"], ["vy"], "linear") in found and (["mass"], [], "linear") in found
    assert advice["predicted_speedup"] > 1.5


def check_symbol(advice):
    assert [shape[1:] for shape in shapes(advice)] == [(28, 200_003)]
    assert calls(advice) == {"move_table": 3}


def check_moves(advice, count, times, partial=False):
    assert shapes(advice) == [("body", 28, count)]
    assert calls(advice)["move"] == times
    assert uses(advice)["move"] == (["x", "vx"], ["x"], "linear", 1, 1)
    assert advice["arrays"][0]["best"] == "soa" and advice["partial"] == partial


CHECKS = {
    "example": check_example,
    "orders": check_orders,
    "gathers": check_gathers,
    "arithmetic": check_arithmetic,
    "numbers": check_numbers,
    "shrinking": check_shrinking,
    "arena": check_arena,
    "thrust": check_thrust,
    "symbol": check_symbol,
    "streams": lambda advice: check_moves(advice, 4_000_000, 40),
    "graph": lambda advice: check_moves(advice, MANY, 1000),
    "managed": lambda advice: check_moves(advice, MANY, 20),
    "crash": lambda advice: check_moves(advice, MANY, 5, partial=True),
}
