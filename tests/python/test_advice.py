"""explain() and advise() say what the command says."""

import dataclasses
import json
import subprocess
import sys

import interlane
import numpy as np
import pytest
from oracle import ROOT

PARTICLE = np.dtype([("pos", "f4", 3), ("vel", "f4", 3), ("the mass", "f4")])
TEXT = 'pos:f32[3] vel:f32[3] "the mass":f32'


def printed(*arguments):
    return subprocess.check_output([sys.executable, "-m", "interlane", *arguments], text=True)


def command(*arguments):
    return json.loads(printed(*arguments, "--json"))


@pytest.mark.parametrize("layout", ["aos", "soa", "aosoa:8"])
def test_explain(layout):
    expected = command("explain", "--record", TEXT, "--layout", layout, "--field", "vel")
    cost = interlane.explain(PARTICLE, layout, fields=["vel"])
    assert (cost.global_sectors, cost.shared_passes) == (
        expected["global_sectors"],
        expected["shared_passes"],
    )


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ("f_*, m[1]", ["f_0", "f_1", "m[1][0]", "m[1][1]"]),
        ("v=(x,f_1)", ["x", "f_1"]),
        ({"order": "x", ("p", "q"): "m[0]"}, ["x", "m[0]"]),
        ("a,b", ["a,b"]),
        ("all", ["x", "f_0", "f_1", "m", "a,b"]),
    ],
)
def test_fields_are_a_selection(fields, names):
    record = 'x:f32 f_0:f32 f_1:f32 m:u8[2][2] "a,b":>f64(unit=km)'
    assert interlane.explain(record, fields=fields) == interlane.explain(record, fields=names)
    chosen = interlane.advise(record, 10**7, {"read": [], "write": fields})
    assert chosen == interlane.advise(record, 10**7, {"write": names})


def test_no_names_explain_every_field():
    assert interlane.explain(TEXT, fields=[]) == interlane.explain(TEXT, fields="all")


def test_advise():
    first, second = "read=pos,vel write=pos weight=4", 'read=pos,"the mass" order=random'
    asked = ["advise", "--record", TEXT, "--count", "1e7", "--kernel", first, "--kernel", second]
    expected = command(*asked)
    kernels = [first, {"read": ["pos", "the mass"], "order": "random"}]
    for record in PARTICLE, TEXT, np.zeros(1, PARTICLE), interlane.zeros(PARTICLE, 1):
        advice = interlane.advise(record, count=1e7, kernels=kernels)
        assert advice.best == expected["best"]
        assert {ranked.layout: ranked.predicted_us for ranked in advice.layouts} == pytest.approx(
            {ranked["layout"]: ranked["predicted_us"] for ranked in expected["layouts"]}, rel=1e-3
        )
    assert str(advice) == printed(*asked).rstrip()
    assert interlane.zeros(PARTICLE, 1, advice.best).layout == advice.best


def test_staying_with_aos():
    kernels = ["read=all write=all", "read=all order=random"]
    expected = command(
        "advise", "--record", TEXT, "--count=1e7", *(f"--kernel={k}" for k in kernels)
    )
    through = interlane.advise(TEXT, 10**7, kernels).through_update
    assert through.calls == ("update", None)
    assert vars(through) | {"calls": list(through.calls)} == expected["through_update"]
    assert interlane.advise(TEXT, 10**7, kernels[1]).through_update is None


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"kernels": ["read=poss"]}, ValueError, "pos"),
        ({"kernels": []}, ValueError, "kernel"),
        ({"kernels": [{"reads": "pos"}]}, ValueError, "not 'reads'"),
        ({"kernels": [{"read": "pos", "weight": -1}]}, ValueError, "weight"),
        ({"kernels": [3]}, TypeError, "kernel"),
        ({"count": -1}, ValueError, "count"),
        ({"count": 1.5}, TypeError, "count"),
        ({"record": None}, TypeError, "dtype"),
        ({"record": "x:float"}, ValueError, "expected a type"),
        ({"record": "pos:u8[720][1280][3]"}, ValueError, "pos:bytes2764800"),
        ({"kernels": [{"read": 3}]}, TypeError, "list of names"),
        ({"gpu": "a100"}, ValueError, "'a100'"),
    ],
)
def test_wrong_input_is_refused_with_its_cause(options, error, cause):
    with pytest.raises(error, match=cause):
        interlane.advise(**{"record": PARTICLE, "count": 100, "kernels": "read=pos"} | options)


TRACE = ROOT / "tests" / "fixtures" / "traces" / "example.trace.json"


def test_advice_from_a_trace():
    advice = interlane.advise(trace=TRACE)
    arguments = ["advise", "--gpu", "h100", "--trace", TRACE]
    expected = command(*arguments)
    found = json.loads(json.dumps(dataclasses.asdict(advice)))
    assert {key: found[key] for key in expected} == expected
    assert str(advice) == printed(*arguments).rstrip()
    assert advice.arrays[0].uses[0].order == "clustered" and "<table>" in advice.html()


def test_a_header_names_the_fields_of_a_trace(tmp_path):
    header = tmp_path / "a.hpp"
    header.write_text("struct particle { float rest[7], q; double more[2]; };")
    try:
        advice = interlane.advise(trace=TRACE, struct=(header, "particle"))
    except RuntimeError as fault:
        assert "install libclang" in str(fault)
        pytest.skip("libclang is not installed")
    assert advice.arrays[0].uses[0].read == ("q",)


def test_mistakes_with_traces_are_named(tmp_path):
    with pytest.raises(TypeError, match="only gpu= and struct="):
        interlane.advise(PARTICLE, trace=TRACE)
    with pytest.raises(TypeError, match="a header and a name"):
        interlane.advise(trace=TRACE, struct="a.hpp")
    with pytest.raises(interlane.FileError, match="missing"):
        interlane.advise(trace=tmp_path / "missing.json")
    with pytest.raises(TypeError, match="must be a list"):
        interlane.profile("./simulate --steps 1")
    with pytest.raises(RuntimeError, match=r"needs an NVIDIA GPU|never started CUDA"):
        interlane.profile(["true"])
    with pytest.raises(ValueError, match=r"must end in \.json"):
        interlane.profile(["true"], save="simulate")
    with pytest.raises(FileNotFoundError, match="no such folder"):
        interlane.profile(["true"], save="no/such/run.trace.json")


def test_a_kernel_has_an_order_and_visits():
    kernel = {"read": "pos", "order": "strided:3", "visits": 4}
    assert interlane.advise(PARTICLE, 10**7, kernel) == interlane.advise(
        PARTICLE, 10**7, "read=pos order=strided:3 visits=4"
    )
