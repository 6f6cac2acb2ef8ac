"""The checks of the library's boundary pass on a small clean project, and fail on each fault."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

HEADER = """
namespace interlane {
namespace detail { int take_name(); }
struct error { virtual ~error(); int code() const; };
inline int twice() { return 2 * detail::take_name(); }
%s
}"""
SOURCE = """
#include "interlane/base/one.hpp"
namespace interlane {
namespace detail { int take_name() { return 1; } int hidden() { return 2; } }
error::~error() = default;
int error::code() const { return detail::hidden(); }
%s
}
namespace fmt { int format() { return 3; } }"""
OVERLOADS = [f"namespace detail {{ int take_name(char (&)[{i}])%s }}" for i in range(1, 100)]


def check(script, project, files, *arguments, before=()):
    """Runs a copy of the script in a project that holds these files."""
    files = {f"scripts/{script}": (ROOT / "scripts" / script).read_text(), **files}
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    if before:
        subprocess.run(before, cwd=project, check=True)
    command = [sys.executable, f"scripts/{script}", *arguments]
    return subprocess.run(command, cwd=project, capture_output=True, text=True)


def check_exports(project, declared="", defined="", for_nvcc="", hides=True):
    if not shutil.which("clang++"):
        pytest.skip("clang++ is not installed")
    files = {
        "include/interlane/base/one.hpp": HEADER % declared,
        "include/interlane/base/one.cuh": for_nvcc,
        "one.cpp": SOURCE % defined,
        "CMakeCache.txt": "",
    }
    build = ["c++", "-shared", "-fPIC", "-Iinclude", "one.cpp", "-o", "libinterlane.so"]
    build += [f"-Wl,--version-script={ROOT / 'src' / 'exports.map'}"] if hides else []
    return check("check_exports.py", project, files, ".", before=build)


def test_the_linker_script_exports_just_what_is_public(tmp_path):
    result = check_exports(tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert ", 1 of them detail" in result.stdout


EXPORT_FAULTS = {
    "not exported: interlane::forgotten()": {"declared": "int forgotten();"},
    "not exported: interlane::detail::hidden()": {"declared": "namespace detail { int hidden(); }"},
    "not exported: interlane::box::open()": {"declared": "class box { void open(); };"},
    "no public header: interlane::stray()": {"defined": "int stray() { return 0; }"},
    "no public header: fmt::format()": {"hides": False},
    "to a .hpp: void launch(": {"for_nvcc": "void launch(int blocks,\n            int threads);"},
    "100 symbols of detail": {
        "declared": "".join(each % ";" for each in OVERLOADS),
        "defined": "".join(each % "{ return 0; }" for each in OVERLOADS),
    },
}


@pytest.mark.parametrize("fault", EXPORT_FAULTS)
def test_a_wrong_export_fails(fault, tmp_path):
    result = check_exports(tmp_path, **EXPORT_FAULTS[fault])
    assert result.returncode == 1 and fault in result.stdout


CLEAN = {
    "src/io/stream.hpp": '#include "base/fail.hpp"',
    "cli/options.hpp": '#include "interlane/io/file.hpp"  // Says more in detail.',
    "python/core/module.cpp": "template <> struct nanobind::detail::type_caster<int>;",
    "cli/advise/advise.cpp": '#include "../options.hpp"\n#include <vector>',
}
FOLDER_FAULTS = [
    ("cli/main.cpp", '#include "io/stream.hpp"', "io/stream.hpp is private"),
    ("cli/main.cpp", "#include <io/stream.hpp>", "io/stream.hpp is private"),
    ("cli/main.cpp", '#include "../src/io/stream.hpp"', "stream.hpp is private"),
    ("python/core/files.cpp", "auto x = il::detail::any;", "names the namespace detail"),
    ("python/core/files.cpp", "using namespace detail;", "names the namespace detail"),
    ("cli/main.cpp", "namespace inner = interlane::detail;", "names the namespace detail"),
    ("src/base/fail.hpp", '#include "io/stream.hpp"', "is not in base/ or a folder before it"),
    ("include/interlane/io/file.hpp", '#include "io/stream.hpp"', "is not installed"),
]


def test_clean_folders_pass(tmp_path):
    result = check("check_folders.py", tmp_path, CLEAN)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(("file", "text", "fault"), FOLDER_FAULTS)
def test_a_wrong_include_or_name_fails(file, text, fault, tmp_path):
    result = check("check_folders.py", tmp_path, {**CLEAN, file: text})
    assert result.returncode == 1 and file in result.stdout and fault in result.stdout
