"""Programs that must fail to compile, and the core under each compiler."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FLAGS = ["-std=c++20", f"-I{ROOT / 'include'}"]
# As interlane::core gives them. More loops are then vectorised, which is when aliases would matter.
VECTORISE = {
    "g++": ["-ftree-loop-vectorize", "-fvect-cost-model=dynamic"],
    "clang++": [],
}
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
    "a forgotten member of a template": (
        "template <class T> struct Q { T a, b; }; INTERLANE_TEMPLATE_RECORD((class T), Q<T>, a);"
        "static_assert(il::record<Q<int>>);",
        ("<T>, a)", "<T>, a, b)"),
        "the member after 'a' is left out",
    ),
    "a forgotten member that only a structured binding finds": (
        "struct Q { Q(); int a, b; double c; }; INTERLANE_RECORD(Q, a, c);",
        ("a, c)", "a, b, c)"),
        "decomposes into 3",
    ),
    "no macro": ("struct Q { int a; }; il::vector<Q, il::soa> v;", ("<Q", "<P"), "is no record"),
    "a member in two groups": (
        "il::vector<P, il::groups<il::group<&P::id>, il::group<&P::id>>> v;",
        ("id>>>", "twice>>>"),
        "lists a member twice",
    ),
    "a swap through auto": (
        "void f(V& v) { auto t = v[0]; v[0] = v[1]; v[1] = t; }",
        ("auto t", "P t"),
        "write Type t = v[i]",
    ),
    "a swap of elements through auto": (
        "struct Q { P c[2]; }; INTERLANE_RECORD(Q, c);"
        "void f(il::view<Q, il::soa> v) { auto t = v[0].c[0]; v[0].c[1] = t; }",
        ("auto t", "P t"),
        "write Type t = v[i]",
    ),
    "a packed member given to printf": (
        "struct [[gnu::packed]] Q { char c; int a; }; INTERLANE_RECORD(Q, c, a);"
        'void print(const char*, ...); void f(il::view<Q, il::soa> v) { print("%d", v[0].a); }',
        ("v[0].a", "int(v[0].a)"),
        "convert it to its type first",
    ),
    "a function that takes a temporary": (
        "void f(V& v) { il::for_each(v, [](P&& p) { p.id = 1; }); }",
        ("P&&", "auto&&"),
        "take auto or auto&&",
    ),
    "a function that takes the struct": (
        "void f(V& v) { il::for_each(v, [](P& p) { p.id = 1; }); }",
        ("P&", "auto&"),
        "call il::update",
    ),
    "a swap through const auto": (
        "void f(V& v) { const auto t = v[0]; v[0] = v[1]; v[1] = t; }",
        ("auto t", "P t"),
        "write Type t = v[i]",
    ),
    "a swap through a pointer and auto": (
        "void f(il::pointer<P, il::soa> p) { auto t = *p; *p = p[1]; p[1] = t; }",
        ("auto t = *p", "auto t = il::value(*p)"),
        "write Type t = v[i]",
    ),
    "a copy in auto that is overwritten": (
        "void f(V& v) { auto t = v[0]; t = v[1]; }",
        ("auto t", "auto& t"),
        "is a reference, and no copy",
    ),
    "a loop over an array behind an arrow": (
        "struct Q { int a[2]; }; INTERLANE_RECORD(Q, a);"
        "void f(il::pointer<Q, il::soa> p) { for (int& x : p->a) x = 0; }",
        ("p->a", "(*p).a"),
        "write (*it).array",
    ),
    "an edit of const records": (
        "void f(const V& v) { il::edit(v[0])->id = 1; }",
        ("const V", "V"),
        "these records are read-only",
    ),
    "ranges::rotate of pointers": (
        "void f(il::pointer<P, il::soa> p) { std::ranges::rotate(p, p + 1, p + 3); }",
        ("ranges::rotate", "rotate"),
        "deleted",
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
    "a packed fraction as a bin": (
        "struct [[gnu::packed]] Q { char c; float a; }; INTERLANE_RECORD(Q, c, a);"
        "void f(il::view<Q, il::soa> v) { il::bin_by_key([](auto r) { return r.a; }, v, 4); }",
        ("float", "int"),
        "a bin must be an integer",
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
    binning = "#include <interlane/algorithm/typed.hpp>\n" if "il::bin" in program else ""
    text = binning + packing + PRELUDE + program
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


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_references_act_as_a_std_vectors(compiler: str, level: str, tmp_path: Path) -> None:
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    options = [level, "-Wall", "-Wextra", "-Werror", *VECTORISE[compiler]]
    program = tmp_path / "program"
    for command in (
        [compiler, *FLAGS, *options, str(HERE / "like_std_vector.cpp"), "-o", str(program)],
        [str(program)],
    ):
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.parametrize("debug", [True, False])
def test_only_a_debug_kernel_checks_for_host_memory(debug: bool, tmp_path: Path) -> None:
    source = tmp_path / "kernel.cu"
    source.write_text(
        PRELUDE + "__global__ void f(il::view<P, il::soa> v) { v.begin()[0].id = 1; }"
    )
    options = ["--expt-relaxed-constexpr", "-ptx", "-UNDEBUG" if debug else "-DNDEBUG"]
    subprocess.run(["nvcc", *FLAGS, *options, source], cwd=tmp_path, check=True)
    assert ("__assertfail" in (tmp_path / "kernel.ptx").read_text()) == debug


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_kernels_load_as_hand_written_ones_do(tmp_path: Path) -> None:
    options = ["--expt-relaxed-constexpr", "-ptx", "-DNDEBUG", "-Werror=all-warnings"]
    subprocess.run(["nvcc", *FLAGS, *options, HERE / "kernels.cu"], cwd=tmp_path, check=True)
    ptx = (tmp_path / "kernels.ptx").read_text()
    assert ".local" not in ptx

    def accesses(name: str) -> list[list[str]]:
        kernels = [text for text in ptx.split(".entry ") if re.match(rf"_Z\d+{name}", text)]
        assert len(kernels) == 3
        return [re.findall(r"\b(?:ld|st)\.(?:global\.nc|global|shared)", text) for text in kernels]

    for found in accesses("restricted"):
        assert set(found) == {"ld.global.nc", "st.global"}
    for found in accesses("shared"):
        assert found.count("st.shared") == 26
    for found in accesses("edited"):
        assert found == ["ld.global", "ld.global", "st.global"]


@pytest.mark.skipif(not shutil.which("hipcc"), reason="hipcc is not installed")
@pytest.mark.parametrize(("target", "lanes"), [("gfx90a", 64), ("gfx1030", 32)])
def test_the_core_compiles_for_amd(target: str, lanes: int, tmp_path: Path) -> None:
    options = [f"--offload-arch={target}", "-O2", "-Wall", "-Werror", "--cuda-device-only"]
    options += ["-S", "-Wno-unused-command-line-argument"]
    command = ["hipcc", *FLAGS, *options, HERE / "hip_kernels.hip", "-o", tmp_path / "kernels.s"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assembly = (tmp_path / "kernels.s").read_text()
    assert re.findall(r"\.wavefront_size: +(\d+)", assembly) == [str(lanes)] * 6
