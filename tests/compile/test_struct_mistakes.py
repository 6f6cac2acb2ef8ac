"""Misuses of the algorithms on structs, each of which must give one short error."""

import re
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "include"
PRELUDE = """
#include <interlane/core.hpp>
#include <interlane/view/device_view.hpp>
namespace il = interlane;
struct P { int id, twice; };
INTERLANE_RECORD(P, id, twice);
using V = il::view<P, il::soa>;
struct More { float id, mass, charge; };
INTERLANE_RECORD(More, id, mass, charge);
struct Longer { float id[2]; };
INTERLANE_RECORD(Longer, id);
template <class T> struct Holder { T inner[2]; };
INTERLANE_TEMPLATE_RECORD((class T), Holder<T>, inner);
struct Forward { float x, y; };
struct Backward { double y, x; };
"""

MISTAKES = {
    "il::update(gpu, [](P&) {})": "needs nvcc",
    "il::update(il::zip(host, gpu), [](P&, P&) {})": "some on the GPU",
    "il::transform(gpu, host, [](P p) { return p; })": "some on the GPU",
    "il::transform(host, fixed, [](P p) { return p; })": "read-only",
    "il::generate(host, [] { return 1; })": "must return what the destination holds",
    "il::update(il::as<More>(host), [](More&) {})": "'mass' is missing",
    "il::generate(il::as<Longer>(host), [] { return Longer{}; })": "'id' has another shape",
    "Holder<P> h[1]; (void)il::as<Holder<More>>(h)": "'mass' is missing",
    "Holder<Backward> h[1]; (void)il::as<Holder<Forward>>(h)": "'inner' has another shape",
    "il::update(il::as<float>(host), [](float&) {})": "needs two structs",
    "il::generate(il::as<const P>(host), [] { return P{}; })": "read-only",
}


@pytest.mark.parametrize("call", MISTAKES)
def test_a_mistake_gets_one_error_that_says_why(call: str) -> None:
    arguments = "V host, il::view<const P, il::soa> fixed, il::device_view<P, il::soa> gpu"
    program = f"{PRELUDE} void f({arguments}) {{ {call}; }}"
    command = ["g++", "-std=c++20", f"-I{INCLUDE}", "-fsyntax-only", "-xc++", "-"]
    output = subprocess.run(command, input=program, capture_output=True, text=True).stderr
    errors = re.findall(r": error: (.*)", output)
    assert len(errors) == 1, output
    assert MISTAKES[call] in errors[0]
