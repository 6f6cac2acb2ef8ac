"""A misuse of INTERLANE_RECORD gets a short report that starts with the member and the way out."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "include"
MOST_LINES = 59
MANY = ", ".join(f"m{i}" for i in range(256))

# What follows the mistake in a program, and must not multiply its errors.
PROGRAM = """
#include <atomic>
#include <interlane/core.hpp>
%s
void use(Q& value) {
  interlane::vector<Q, interlane::soa> v(3);
  v[0].a = 1;
  v[1] = v[0];
  v.push_back(value);
  interlane::for_each(v, [](auto r) { r.a += 1; });
}
"""

# The definitions, the macro's arguments, and a pattern for the first error.
MISUSES = {
    "too many": (f"struct Q {{ int a, {MANY}; }};", f"Q, a, {MANY}", "1 to 256 .* nested records"),
    "private": (
        "class Q { public: int a; private: int secret, more; };",
        "Q, a, secret, more",
        "'secret' is no public member.*make it public",
    ),
    "misspelt": ("struct Q { int a, mass; };", "Q, a, mas", "'mas' is no public.*spelling"),
    "bit-field": (
        "struct Q { int a, flags : 3, rest : 2; };",
        "Q, a, flags, rest",
        "'flags' is a bit-field; make it",
    ),
    "reference": ("struct Q { int a; int& r = a; };", "Q, a, r", "'r' is a reference; make it"),
    "static": ("struct Q { int a; static int n; };", "Q, a, n", "'n' is static.*list only"),
    "virtual base": (
        "struct B { int b; }; struct Q : virtual B { int a; };",
        "Q, b, a",
        "'b' is .* virtual or private base",
    ),
    "virtual function": ("struct Q { int a; virtual void f(); };", "Q, a", "'Q' has virtual"),
    "twice": ("struct Q { int a, b; };", "Q, a, b, b", "'b' is listed twice"),
    "with its extent": ("struct Q { int a, m[3]; };", "Q, a, m[3]", r"'m\[3\]' .* name alone"),
    "macro twice": (
        "struct Q { int a; }; INTERLANE_RECORD(Q, a);",
        "Q, a",
        "'Q' has the macro twice",
    ),
    "out of order": ("struct Q { int a, b; };", "Q, b, a", "'a' is out of place.*order"),
    "left out": ("struct Q { int a, b, c; };", "Q, a, b", "after 'b' is left out; list every"),
    "base left out": (
        "struct B { int b; }; struct Q : B { int a; };",
        "Q, a",
        "before 'a' is left out.*bases",
    ),
    "string in a nested record": (
        "struct N { std::string name; }; INTERLANE_RECORD(N, name); struct Q { int a; N n[2]; };",
        "Q, a, n",
        "'name' cannot be copied as bytes; use",
    ),
    "atomic": (
        "struct Q { int a; std::atomic<int> hits; };",
        "Q, a, hits",
        "'hits' cannot be copied as bytes",
    ),
    "own assignment": (
        "struct Q { int a; Q(); Q(const Q&) = default; Q& operator=(const Q&); };",
        "Q, a",
        "'Q' has its own operator=.*copies_as_bytes",
    ),
    "own assignment beside a pair": (
        "struct Q { int a; std::pair<int, int> p; Q& operator=(const Q&); };",
        "Q, a, p",
        "'Q' has its own operator=.*copies_as_bytes",
    ),
    "wrong namespace": (
        "namespace n { struct Q { int a; }; } using n::Q;",
        "Q, a",
        "'Q' in the struct's namespace",
    ),
}

# Members that are left out where padding could be, for the macro with the fewest checks.
HIDDEN = [
    ("struct B { int a, hidden; double b; }; struct Q : B { int c; };", "a, b, c"),
    ("struct B { void* a; int b, hidden; }; struct Q : B { Q(); void* c; };", "a, b, c"),
    ("struct B { B(); double a; int b, hidden; }; struct Q : B { double c; };", "a, b, c"),
    ("struct B { constexpr B() {} int a, hidden; double b; }; struct Q : B {};", "a, b"),
    ("struct Q { int a; union { char low; int whole; }; };", "a, low"),
]

CASES = [(compiler, name) for compiler in ("g++", "clang++") for name in MISUSES]
CASES += [("nvcc", "private"), ("nvcc", "string in a nested record")]


def report(compiler: str, program: str, folder: Path) -> str:
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    cuda = compiler == "nvcc"
    source = folder / ("program.cu" if cuda else "program.cpp")
    source.write_text(program)
    mode = ["--expt-relaxed-constexpr", "-ptx"] if cuda else ["-Wall", "-Wextra", "-fsyntax-only"]
    command = [compiler, "-std=c++20", f"-I{INCLUDE}", *mode, source.name]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr


@pytest.mark.parametrize(("compiler", "name"), CASES)
def test_the_first_error_says_what_to_do(compiler: str, name: str, tmp_path: Path) -> None:
    definitions, arguments, pattern = MISUSES[name]
    output = report(compiler, PROGRAM % f"{definitions}\nINTERLANE_RECORD({arguments});", tmp_path)
    first = re.findall(r": error: (.*)", output)[0].replace("\\'", "'")
    assert re.search(f"interlane: .*{pattern}", first), output
    assert len(output.splitlines()) <= MOST_LINES, output


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_an_undeclared_type_is_reported_once(compiler: str, tmp_path: Path) -> None:
    program = "namespace n { struct Q { int a; }; }\nINTERLANE_RECORD(Q, a);\nusing n::Q;"
    output = report(compiler, PROGRAM % program, tmp_path)
    assert len(re.findall("error: .*(not name a type|unknown type name)", output)) == 1, output
    assert len(output.splitlines()) <= MOST_LINES, output


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_member_that_hides_in_padding_is_found(compiler: str, tmp_path: Path) -> None:
    lines = [
        f"namespace n{i} {{ {definitions} INTERLANE_UNCHECKED_RECORD(Q, {names}); }}"
        for i, (definitions, names) in enumerate(HIDDEN)
    ]
    output = report(compiler, "\n".join(["#include <interlane/core.hpp>", *lines]), tmp_path)
    refused = re.findall(r"program.cpp:(\d+):\d+: error: .* is left out", output)
    assert refused == [str(2 + i) for i in range(len(HIDDEN))], output
