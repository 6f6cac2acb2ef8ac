"""Programs that must fail to compile, and the core under hipcc."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FLAGS = ["-std=c++20", f"-I{ROOT / 'include'}"]
PRELUDE = """
#include <algorithm>
#include <interlane/core.hpp>
namespace il = interlane;
struct P { int id, twice; };
INTERLANE_RECORD(P, id, twice);
using V = il::vector<P, il::soa>;
"""

PACK = (
    "struct Q {{ {members} }}; INTERLANE_RECORD(Q, {names});"
    "void f(std::vector<Q>& v) {{ il::pack(v); }}"
)

# A program, what in it to replace to mend it, and what the compiler says.
MISTAKES = {
    "a forgotten member": (
        "struct Q { int a, b, c; }; INTERLANE_RECORD(Q, a, b);",
        ("a, b)", "a, b, c)"),
        "decomposes into 3",
    ),
    "a forgotten member of a template": (
        "template <class T> struct Q { T a, b; }; INTERLANE_TEMPLATE_RECORD((class T), Q<T>, a);"
        "static_assert(il::record<Q<int>>);",
        ("<T>, a)", "<T>, a, b)"),
        "decomposes into 2",
    ),
    "members out of order": (
        "struct Q { int a, b; }; INTERLANE_RECORD(Q, b, a);",
        ("b, a", "a, b"),
        "order of their declaration",
    ),
    "no macro": ("struct Q { int a; }; il::vector<Q, il::soa> v;", ("<Q", "<P"), "is no record"),
    "a string": (
        "struct Q { std::string s; }; INTERLANE_RECORD(Q, s); il::vector<Q, il::soa> v;",
        ("std::string", "int"),
        "cannot be copied as bytes",
    ),
    "a member in two groups": (
        "il::vector<P, il::groups<il::group<&P::id>, il::group<&P::id>>> v;",
        ("id>>>", "twice>>>"),
        "lists a member twice",
    ),
    "a swap through auto": (
        "void f(V& v) { auto t = v[0]; v[0] = v[1]; v[1] = t; }",
        ("auto t", "P t"),
        "write `Type t = v[i]`",
    ),
    "a swap of elements through auto": (
        "struct Q { P c[2]; }; INTERLANE_RECORD(Q, c);"
        "void f(il::view<Q, il::soa> v) { auto t = v[0].c[0]; v[0].c[1] = t; }",
        ("auto t", "P t"),
        "write `Type t = v[i]`",
    ),
    "a packed element through auto": (
        "struct [[gnu::packed]] Q { char c; int a[2]; }; INTERLANE_RECORD(Q, c, a);"
        "int f(il::view<Q, il::soa> v) { auto t = v[0].a[0]; return t; }",
        ("auto t", "int t"),
        "unaligned_element",
    ),
    "std::swap of named references": (
        "void f(V& v) { auto a = v[0]; auto b = v[1]; std::swap(a, b); }",
        ("std::swap", "swap"),
        "swap",
    ),
    "ranges::rotate": (
        "void f(V& v) { std::ranges::rotate(v.begin(), v.begin() + 1, v.end()); }",
        ("ranges::rotate", "rotate"),
        "deleted",
    ),
    "ranges::max": (
        "void f(V& v) { (void)std::ranges::max(v, {}, [](const auto& r) { return r.id; }); }",
        ("max(", "max_element("),
        "is a reference, and no copy",
    ),
    "a write to const records": (
        "void f(const V& v) { v[0].id = 1; }",
        ("const V", "V"),
        "read-only",
    ),
    "a column that is none": (
        "auto f(il::view<P, il::aos> v) { return v.column<&P::id>(); }",
        ("il::aos", "il::columns"),
        "no plain array",
    ),
    "a raw pointer given to pack": (
        PACK.format(members="short n; char* items;", names="n, items"),
        ("char*", "std::span<char>"),
        "a raw pointer has no length",
    ),
    "a list inside a member": (
        "struct R { std::span<int> s; }; INTERLANE_RECORD(R, s);"
        + PACK.format(members="R inner;", names="inner"),
        ("std::span<int>", "int"),
        "a member of the outermost record",
    ),
}


def diagnostics(program: str) -> str:
    command = ["g++", *FLAGS, "-fsyntax-only", "-fno-diagnostics-show-caret", "-xc++", "-"]
    packing = "#include <interlane/ragged/packed_vector.hpp>" if "il::pack" in program else ""
    text = packing + PRELUDE + program
    return subprocess.run(command, input=text, capture_output=True, text=True).stderr


def test_every_mistake_can_be_mended() -> None:
    mended = [program.replace(*mend) for program, mend, _ in MISTAKES.values()]
    assert diagnostics("".join(f"namespace n{i} {{ {p} }}\n" for i, p in enumerate(mended))) == ""


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_gets_one_error_that_says_why(name: str) -> None:
    program, _, cause = MISTAKES[name]
    output = diagnostics(program)
    errors = re.findall(r": error: (.*)", output)
    assert cause in output
    assert errors
    # The standard library's own errors are as long as it makes them.
    if "std::" not in name and "ranges::" not in name:
        assert len(errors) == 1, output
        assert len(output.splitlines()) <= 18, output


@pytest.mark.skipif(not shutil.which("hipcc"), reason="hipcc is not installed")
@pytest.mark.parametrize(("target", "lanes"), [("gfx90a", 64), ("gfx1030", 32)])
def test_the_core_compiles_for_amd(target: str, lanes: int, tmp_path: Path) -> None:
    options = [f"--offload-arch={target}", "-O2", "-Wall", "-Werror", "--cuda-device-only"]
    options += ["-S", "-Wno-unused-command-line-argument"]
    command = ["hipcc", *FLAGS, *options, HERE / "hip_kernels.hip", "-o", tmp_path / "kernels.s"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assembly = (tmp_path / "kernels.s").read_text()
    assert re.findall(r"\.wavefront_size: +(\d+)", assembly) == [str(lanes)] * 5
