"""What nvcc makes of the algorithms on structs. No GPU is needed to see it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")

INCLUDE = Path(__file__).resolve().parents[2] / "include"
PRELUDE = """
#include <interlane/algorithm/struct_kernels.cuh>
#include <interlane/record/record.hpp>
namespace il = interlane;
template <class T, class Function>
auto kernel = il::detail::update_kernel<il::detail::plain_form, Function,
                                        il::detail::operand<T, il::aos, true>>;
struct P { float x[10]; };
INTERLANE_RECORD(P, x);
"""


def compile_kernels(source: str, folder: Path) -> subprocess.CompletedProcess[str]:
    (folder / "kernels.cu").write_text(PRELUDE + source)
    flags = ["-std=c++20", f"-I{INCLUDE}", "--expt-relaxed-constexpr", "-DNDEBUG"]
    command = ["nvcc", *flags, "-ptx", "kernels.cu", "-o", "-"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_function_for_the_host_does_not_compile(tmp_path: Path) -> None:
    source = """
    struct numbers { float next; void operator()(P& p) { p.x[0] = ++next; } };
    auto* used = kernel<P, numbers>;
    """
    result = compile_kernels(source, tmp_path)
    assert result.returncode != 0
    assert "calling a __host__ function" in result.stderr


def test_kernels_keep_their_structs_in_registers(tmp_path: Path) -> None:
    source = """
    struct __attribute__((packed)) Q { char kind; float x[5]; };
    INTERLANE_RECORD(Q, kind, x);
    struct three { __device__ void operator()(P& p) const { p.x[6]++, p.x[7]++, p.x[8]++; } };
    struct looks_up {
      float table[64];
      __device__ void operator()(Q& q) const { q.x[2] += table[q.kind]; }
    };
    auto* few = kernel<P, three>;
    auto* misaligned = kernel<Q, looks_up>;
    """
    result = compile_kernels(source, tmp_path)
    assert result.returncode == 0, result.stderr
    assert ".local" not in result.stdout
    assert not re.search(r"ld\.param\.u8", result.stdout)
    # So few stores never go through shared memory, which would take a part of the cache.
    [few] = [text for text in result.stdout.split(".entry ")[1:] if "5three" in text.split("(")[0]]
    assert ".shared" not in few
