"""Records from C++ headers, compared with what the C++ compiler makes of the same structs."""

import json
import os
import re
import subprocess

import pytest
from program import ROOT, attempt, refusal, run, skip_without_libclang, write

COMPILER = os.environ.get("CXX", "c++")
HEADER = """
#pragma once
#include <array>
#include <complex>
#include <cstdint>
#include "vec.hpp"
#ifndef REAL
#define REAL float
#endif
namespace sim {
enum class Kind : std::uint16_t { dust };
struct Particle {
  char tag;
  Vec<REAL> pos;
  Kind kind;
  std::array<std::int64_t, 2> ids[2];
  std::complex<float> phase;
  bool alive;
  static int count;
  __host__ __device__ float speed() const { return 0; }
};
#pragma pack(push, 1)
struct Packed { std::uint8_t a; double b; };
#pragma pack(pop)
struct Empty {};
struct Base { double t; };
struct Middle : Empty, Base { short s; };
struct alignas(32) Derived : Middle { char c; union { char small; int large; }; void* p; };
struct Flags { unsigned on : 1; };
struct Holder { Flags flags; union { int i; double d; } u; };
struct Virtual { virtual ~Virtual(); int x; };
struct Referring { int& x; };
struct Unknown;
template <class T> struct Lean { [[no_unique_address]] Empty a, b; T x; Empty c; };
struct LeanDerived : Base { [[no_unique_address]] Empty e; Lean<short> in; };
template <class T> struct FromTemplate : Vec<T> { T w; };
struct Second : Base, FromTemplate<int> { int last; };
struct Built { Built(); float x; };
struct __attribute__((packed)) Disputed { char c; Built b; };
struct Hiding : Vec<int> { int x; };
}
"""


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    (folder / "lib").mkdir()
    (folder / "lib" / "vec.hpp").write_text("template <class T> struct Vec { T x, y, z; };")
    (folder / "sim.hpp").write_text(HEADER)
    arguments = ["--header", folder / "sim.hpp", "-I", folder / "lib"]
    probe = attempt("explain", *arguments, "--type", "sim::Base")
    skip_without_libclang(probe.stderr)
    return arguments


def record_of(*arguments):
    return json.loads(run("explain", "--json", *arguments).stdout)["record"]


@pytest.mark.parametrize(
    "name, text",
    [
        ("sim::Packed", "packed a:u8 b:f64"),
        ("Vec<double>", "x:f64 y:f64 z:f64"),
        ("sim::Derived", "t:f64 s:i16 c:i8 large:i32 p:bytes8(align=8) align=32"),
        ("sim::LeanDerived", "t:f64 in:{x:i16 c:bytes1}"),
        ("sim::Holder", "flags:bytes4(align=4) u:bytes8(align=8)"),
    ],
)
def test_reads_a_struct(header, name, text):
    assert record_of(*header, "--type", name).replace("c:u8", "c:i8") == text


def test_offsets_are_the_compilers(header, tmp_path):
    text = record_of(*header, "--type", "sim::Particle", "-D", "REAL=double")
    assert text.endswith(
        "pos:{x:f64 y:f64 z:f64} kind:u16 ids:i64[2][2] phase:bytes8(align=4) alive:bool"
    )
    (tmp_path / "a.bin").write_bytes(b"")
    table = json.loads(run("info", tmp_path / "a.bin", "--record", text, "--json").stdout)[
        "tables"
    ][0]
    checks = [f"offsetof(sim::Particle, {f['name']}) == {f['offset']}" for f in table["fields"]]
    checks.append(f"sizeof(sim::Particle) == {table['record_bytes']}")
    compiler = [
        COMPILER,
        "-fsyntax-only",
        "-xc++",
        "-",
        "-include",
        *header[1:],
    ]
    macros = ["-DREAL=double", "-D__host__=", "-D__device__="]
    source = f"static_assert({' && '.join(checks)});"
    subprocess.run([*compiler, *macros], input=source, text=True, check=True)


def test_the_types_to_paste_compile_with_the_header(header, tmp_path):
    own = tmp_path / "own.cuh"
    own.write_text(
        "#include <interlane/record/record.hpp>\n"
        "struct P { float a, b; double c[9]; };\nINTERLANE_RECORD(P, a, b, c);\n"
    )
    kernels = ["--kernel", "read=a,b order=random", "--kernel", "read=c"]
    text = run("advise", "--header", own, "--type", "P", "--count", "1e8", "--gpu=h100", *kernels)
    types = re.findall("il::device_vector.*", text.stdout)
    assert "il::group<&P::a, &P::b>" in types[0]
    source = "#include <interlane/interlane.hpp>\nnamespace il = interlane;\n"
    source += "".join(f"{name} records_{i};" for i, name in enumerate(types))
    options = ["-std=c++20", "-fsyntax-only", f"-I{ROOT / 'include'}", "-include", own]
    subprocess.run([COMPILER, *options, "-xc++", "-"], input=source, text=True, check=True)


@pytest.mark.parametrize(
    "name, cause",
    [
        ("Particle", "did you mean 'sim::Particle'"),
        ("sim::Unknown", "incomplete"),
        ("sim::Kind", "no struct"),
        ("sim::Empty", "no data members"),
        ("sim::Flags", '"on" is a bit-field'),
        ("sim::Virtual", "virtual functions"),
        ("sim::FromTemplate<int>", "template's base"),
        ("sim::Second", "template's base"),
        ("sim::Hiding", '"x" hides one of a base'),
        ("sim::Disputed", 'packed attribute applies to member "b"'),
        ("sim::Referring", "a reference"),
    ],
)
def test_what_is_no_record_is_refused(header, name, cause):
    assert cause in refusal("explain", *header, "--host", "--type", name)


def test_a_header_as_windows_saves_it(header, tmp_path):
    text = "#define REAL \\\r\n\tfloat \r\n\r\nstruct Größe { REAL höhe; }; // no final newline"
    path = write(tmp_path / "my größe.HPP", text.encode("utf-8-sig"))
    assert record_of("--header", path, "--type", "Größe") == "höhe:f32"
    write(path, text.encode("utf-16"))
    assert "UTF-16" in refusal("explain", "--header", path, "--type", "Größe")


def test_faults_in_the_header_are_named(header):
    message = refusal("explain", *header[:2], "--type", "sim::Base")
    assert "sim.hpp:6" in message and "'vec.hpp' file not found; name its folder with -I" in message
    assert "No such file" in refusal("explain", "--header", "missing.hpp", "--type", "P")
