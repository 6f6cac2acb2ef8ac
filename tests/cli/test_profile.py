"""`advise --trace` on the traces in tests/fixtures, and what `profile` does without a GPU."""

import json
import re
import subprocess

import pytest
from program import ROOT, attempt, refusal, run, skip_without_libclang
from test_page import NAME, TAGS, Page
from traced import CHECKS, shapes, uses

TRACES = ROOT / "tests" / "fixtures" / "traces"


def stored(name):
    return json.loads((TRACES / f"{name}.trace.json").read_text())


@pytest.fixture
def saved(tmp_path):
    def save(trace):
        path = tmp_path / "changed.trace.json"
        path.write_text(json.dumps(trace))
        return path

    return save


def advice_on(path, *options):
    return json.loads(run("advise", "--gpu", "h100", "--json", "--trace", path, *options).stdout)


def compiles(source):
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'include'}", "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def test_every_fixture_has_a_check():
    assert {path.name for path in TRACES.iterdir()} == {f"{name}.trace.json" for name in CHECKS}


@pytest.mark.parametrize("name", CHECKS)
def test_what_is_found(name):
    advice = advice_on(TRACES / f"{name}.trace.json")
    CHECKS[name](advice)
    measured, predicted = (
        sum(kernel[key] for kernel in advice["kernels"]) for key in ("measured_us", "predicted_us")
    )
    assert measured == pytest.approx(sum(kernel["ns"] for kernel in stored(name)["kernels"]) / 1000)
    assert advice["predicted_speedup"] == pytest.approx(measured / predicted, rel=0.01)


@pytest.mark.parametrize("name", [name for name in CHECKS if name != "numbers"])
def test_sizes_and_counts_need_no_debug_information(name, saved):
    named = advice_on(TRACES / f"{name}.trace.json")
    bare = advice_on(saved(stored(name) | {"types": []}))
    assert sorted(shape[1:] for shape in shapes(bare)) == sorted(s[1:] for s in shapes(named))
    assert re.fullmatch(r"at_\d+", bare["arrays"][0]["uses"][0]["read"][0])
    assert any("build with -g" in note for note in bare["notes"])


def test_a_header_names_the_fields(tmp_path, saved):
    header = tmp_path / "body.hpp"
    header.write_text("struct body { float at[3], speed[3], mass; }; struct other { char c[5]; };")
    path = saved(stored("managed") | {"types": []})
    options = ["--host", "--header", header, "--type"]
    skip_without_libclang(attempt("advise", "--trace", path, *options, "body").stderr)
    advice = advice_on(path, *options, "body")
    assert uses(advice)["move"][:2] == (["at[0]", "speed[0]"], ["at[0]"])
    assert advice["arrays"][0]["code"][0] == "INTERLANE_RECORD(body, at, speed, mass);"
    assert "No array has the records of other." in advice_on(path, *options, "other")["notes"]
    header.write_text("struct body { double at[3], speed[3], mass; };")
    message = refusal("advise", "--trace", TRACES / "managed.trace.json", *options, "body")
    assert "body has 56 bytes in the header, but 28 in the traced program" in message


@pytest.mark.parametrize("has_type_names", [True, False])
def test_the_code_to_paste_compiles(has_type_names, saved):
    trace = stored("example")
    if not has_type_names:
        trace["types"][0]["record"] = trace["types"][0]["record"].replace(" type=float3", "")
    *lines, container = advice_on(saved(trace))["arrays"][0]["code"]
    source = f"""
        #include <interlane/core.hpp>
        namespace il = interlane;
        struct float3 {{ float x, y, z; }};
        struct particle {{ float3 pos, vel; float mass, charge; int cell, id; double birth; }};
        {"".join(lines)}
        {container.replace("device_vector", "vector")} particles(1);
        float& first = particles[0].vel[0];"""
    compiles(source)


def with_structs(names):
    """The kernel of "managed" once for each name, on arrays of its own."""
    trace = stored("managed")
    types, kernel = json.dumps(trace["types"][0]), json.dumps(trace["kernels"][0])
    trace["types"] = [json.loads(types.replace("body", name)) for name in dict.fromkeys(names)]
    trace["kernels"] = [json.loads(kernel.replace("body", name)) for name in names]
    for i, each in enumerate(trace["kernels"]):
        for launch in each["launches"]:
            for allocation in launch["allocations"]:
                allocation["serial"] += 100 * i
    return trace


def test_the_code_for_several_structs_compiles_together(saved):
    trace = with_structs(["sim::body", "other"])
    for each in trace["types"]:
        each["record"] = "x:f32 y:f32 z:f32 vx:f32 vy:f32 vz:f32 mass:{kg:f32}"
        each["lines"].insert(0, "INTERLANE_RECORD(weight, kg);")
    arrays = advice_on(saved(trace))["arrays"]
    assert len(arrays) == 2
    source = """
        #include <interlane/core.hpp>
        namespace il = interlane;
        struct weight { float kg; };
        namespace sim { struct body { float x, y, z, vx, vy, vz; weight mass; }; }
        struct other { float x, y, z, vx, vy, vz; weight mass; };"""
    for i, array in enumerate(arrays):
        *lines, container = array["code"]
        source += "\n".join([*lines, container.replace("device_vector", "vector") + f" v{i}(1);"])
    compiles(source)


@pytest.mark.parametrize(
    "line", ['#include "x"', "INTERLANE_RECORD(a); f(b);", "INTERLANE_RECORD(body, x)(y);"]
)
def test_only_our_macros_reach_the_code(line, saved):
    trace = stored("managed")
    trace["types"][0]["lines"] = [line]
    comment, container = advice_on(saved(trace))["arrays"][0]["code"]
    assert comment.startswith("// First list the members of body")
    assert container == "il::device_vector<body, il::soa>"


def test_only_the_busiest_structs_are_ranked(saved):
    advice = advice_on(saved(with_structs([f"kind{i}" for i in range(20)])))
    assert sum(len(array["layouts"]) > 1 for array in advice["arrays"]) == 16
    assert "Of 20 structs, only the 16 with the most traffic were ranked." in advice["notes"]


def test_a_struct_has_one_size_without_debug_information(saved):
    trace = with_structs(["body", "body"]) | {"types": []}
    for launch in trace["kernels"][1]["launches"]:
        start = launch["pointers"][0]["address"]
        launch["allocations"][0]["bytes"] *= 2

        def doubled(address, start=start):
            return address + (address - start) // 28 * 28

        for each in launch["instructions"]:
            each["low"], each["high"] = doubled(each["low"]), doubled(each["high"])
        for warp in launch["warps"]:
            for i, request in enumerate(warp["requests"]):
                words = request.replace("+28", "+56").split()
                words[2] = f"{doubled(int(words[2], 16)):x}"
                warp["requests"][i] = " ".join(words)
    assert [shape[1] for shape in shapes(advice_on(saved(trace)))] == [28, 28]


def test_a_kernel_that_takes_far_longer_than_its_accesses_gains_little(saved):
    trace = stored("managed")
    assert advice_on(saved(trace))["predicted_speedup"] > 2
    for timed in (trace["kernels"][0], *trace["kernels"][0]["launches"]):
        timed.update({key: 100 * timed[key] for key in ("ns", "stands_for_ns") if key in timed})
    advice = advice_on(saved(trace))
    assert advice["verdict"].startswith("Leave it") and advice["kernels"][0]["limit"] == "other"


def test_update_is_named_where_it_gains():
    path = TRACES / "shrinking.trace.json"
    (kernel,) = advice_on(path)["kernels"]
    assert kernel["predicted_us"] <= kernel["measured_us"] > kernel["through_update_us"]
    assert "il::update would speed up bounce" in run("advise", "--trace", path).stdout
    assert advice_on(TRACES / "gathers.trace.json")["kernels"][0]["through_update_us"] is None


def test_the_page_maps_fields_by_kernels(tmp_path):
    advice_on(TRACES / "example.trace.json", "--html", tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    assert [page.count(kind) for kind in ("both", "read", "written", "idle")] == [1, 3, 1, 16]
    assert "il::device_vector<particle, il::soa>" in page.text


def test_names_stay_text(tmp_path, saved):
    trace = stored("managed") | {"program": NAME, "gpu": NAME, "notes": [NAME + "\x1b[2J"]}
    trace["kernels"][0]["name"] = f"{NAME}%ff\x1b(body*, int)"
    trace["types"][0] |= {"record": f'"{NAME}":f32 rest:f32[6]', "lines": [NAME]}
    for instruction in trace["kernels"][0]["launches"][0]["instructions"]:
        instruction["source"] = NAME
    path = saved(trace)
    assert advice_on(path, "--html", tmp_path / "a.html")["arrays"][0]["fields"][0]["name"] == NAME
    page = Page(tmp_path / "a.html")
    assert {tag for tag, _ in page.elements} <= TAGS | {"table", "tr", "th", "td", "br"}
    assert not any(re.match("on|src|href", key) for _, found in page.elements for key in found)
    assert page.text.count(NAME) >= 6
    assert "\x1b" not in run("advise", "--trace", path).stdout


LAUNCH = ("kernels", 0, "launches", 0)


@pytest.mark.parametrize(
    "place, value, cause",
    [
        (("format",), "other", "this is no trace"),
        (("version",), 2, "version 2"),
        (("kernels",), [], "no kernels"),
        (("kernels",), 3, "kernels"),
        (("types", 0, "record"), "x:", "record text"),
        (("kernels", 0, "calls"), 0, '"calls" is 0'),
        (("kernels", 0, "ns"), 1, "more time than it took"),
        (("kernels", 0, "repeats"), 10**6, '"repeats"'),
        ((*LAUNCH, "blocks"), -1, "blocks"),
        ((*LAUNCH, "warps"), [], 'no "warps"'),
        ((*LAUNCH, "allocations", 0, "bytes"), 2**63, '"bytes"'),
        ((*LAUNCH, "instructions", 0, "bytes"), 3, "moves 3 bytes"),
        ((*LAUNCH, "instructions", 0, "high"), 0, '"high"'),
        ((*LAUNCH, "warps", 0, "executions"), [1], "for each instruction"),
        ((*LAUNCH, "warps", 0, "executions"), [0, 0, 0], "more requests"),
        ((*LAUNCH, "warps", 0, "requests", 0), "9 1 0", "malformed"),
        ((*LAUNCH, "warps", 0, "requests", 0), "0 3 0", "malformed"),
        ((*LAUNCH, "warps", 0, "requests", 0), "0 3 0 -1", "malformed"),
    ],
)
def test_a_damaged_trace_is_refused_with_its_cause(place, value, cause, saved):
    owner = trace = stored("managed")
    for key in place[:-1]:
        owner = owner[key]
    owner[place[-1]] = value
    message = refusal("advise", "--trace", saved(trace))
    assert "changed.trace.json" in message and cause in message


@pytest.mark.parametrize("size", [0, 1, 3000])
def test_a_trace_that_is_cut_short_is_refused(size, tmp_path):
    path = tmp_path / "cut.json"
    path.write_bytes((TRACES / "managed.trace.json").read_bytes()[:size])
    assert "cut.json" in refusal("advise", "--trace", path)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["profile"], "after --"),
        (["profile", "./simulate"], "after --"),
        (["profile", "--save", "simulate", "--", "true"], "must end in .json"),
        (["profile", "--html", "simulate", "--", "true"], "must end in .html"),
        (["profile", "--type", "body", "--", "true"], "--header"),
        (["advise", "--trace", "a.json", "--kernel", "read=x"], "--kernel"),
        (["advise", "run.trace.json"], "--trace"),
    ],
)
def test_wrong_usage_is_named(arguments, cause):
    assert cause in refusal(*arguments, status=2)


def test_the_program_does_not_run_in_vain(tmp_path):
    touch = ["--", "touch", tmp_path / "ran", "--json"]
    assert "no such folder" in refusal("profile", "--save", tmp_path / "no/a.json", *touch)
    message = refusal("profile", *touch, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "needs an NVIDIA GPU" in message and "advise --trace" in message
    assert not (tmp_path / "ran").exists()
    assert "runs twice" in run("profile", "--help").stdout
