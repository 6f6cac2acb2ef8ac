"""--header reads CUDA code as nvcc does, with or without a toolkit on the machine."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from program import PROGRAM, attempt, info, refusal, run, skip_without_libclang, write

NVCC = shutil.which("nvcc")
needs_nvcc = pytest.mark.skipif(NVCC is None, reason="nvcc is not installed")

NUMBERS = [
    sign + name for sign in ("", "u") for name in ("char", "short", "int", "long", "longlong")
]
NUMBERS += ["float", "double"]
VECTORS = "".join(f"char before_{t}{n}; {t}{n} {t}_{n};\n" for t in NUMBERS for n in (1, 2, 3, 4))
PARTICLES = f"""
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#ifdef __CUDACC__
#define ALIGNED(n) __align__(n)
#else
#define ALIGNED(n)
#endif
struct ALIGNED(16) Position {{ float x, y, z; }};
struct Particle {{
  char tag;
  Position pos;
  half h; half2 hh; __nv_bfloat16 b; __nv_bfloat162 bb;
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ >= 11
  dim3 cell;
#endif
  float3 velocity = make_float3(0, 0, 0);
  {VECTORS}
  size_t id;
  __device__ __noinline__ float mass() const {{ return __half2float(h); }}
}};
__constant__ float gravity[3];
__managed__ int steps;
extern __shared__ float tile[];
__global__ void __launch_bounds__(128, 2) step(Particle* __restrict__ all) {{ __syncthreads(); }}
#define LAUNCH(kernel, all) kernel<<<1, 32>>>(all)
void launch(Particle* all) {{ step<<<1, 32>>>(all); }}
auto launch_twice(Particle* all) {{ if (all) step<<<1, 32>>>(all); LAUNCH(step, all); return 2; }}
const auto launcher = [](Particle* all) {{ step << <1, 32 >> >(all); }};
__device__ auto root(float x) {{ asm("" : "+f"(x)); return x; }}
template <class T> constexpr auto twice = [] __device__ (T x) {{ return 2 * x; }};
// This clashes with C++20's.
inline __host__ __device__ float lerp(float a, float b, float t) {{ return a + t * (b - a); }}
"""


@pytest.fixture(scope="module", autouse=True)
def libclang(tmp_path_factory):
    empty = write(tmp_path_factory.mktemp("probe") / "empty.h", b"")
    probe = attempt("explain", "--header", empty, "--host", "--type", "int")
    skip_without_libclang(probe.stderr)


def asking(tmp_path, text, name="P"):
    source = write(tmp_path / "source.cu", text.encode())
    return ["--header", source, "--type", name]


def record_of(*arguments):
    return json.loads(run("explain", "--json", *arguments).stdout)["record"]


def record_without(paths, *arguments, **variables):
    """The record on a machine that lacks these files and folders."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode != 0:
        pytest.skip("this machine gives no private mounts, with which to hide files")
    hide = [
        f"mount {'-t tmpfs none' if path.is_dir() else '--bind /dev/null'} {shlex.quote(str(path))}"
        for path in paths
    ]
    script = " && ".join([*hide, 'exec "$@"'])
    command = ["unshare", "-rm", "sh", "-c", script, "sh", PROGRAM, "explain", "--json", *arguments]
    output = subprocess.check_output(command, env=os.environ | variables)
    return json.loads(output)["record"]


def toolkit_folders():
    return {folder.resolve() for folder in Path("/usr/local").glob("cuda*/include")}


def check_with_nvcc(tmp_path, name, record):
    table = info(write(tmp_path / "empty.bin", b""), "--record", record)["tables"][0]
    checks = [f"offsetof({name}, {f['name']}) == {f['offset']}" for f in table["fields"]]
    checks.append(f"sizeof({name}) == {table['record_bytes']}")
    source = tmp_path / "source.cu"
    source.write_text(source.read_text() + "".join(f"static_assert({c});\n" for c in checks))
    subprocess.run([NVCC, "-w", "--extended-lambda", "--ptx", source], cwd=tmp_path, check=True)


def test_a_cuda_file_has_nvccs_offsets(tmp_path):
    record = record_of(*asking(tmp_path, PARTICLES, "Particle"))
    assert (
        " pos:{x:f32 y:f32 z:f32 align=16} h:f16 hh:bytes4(align=4) b:bf16 bb:bytes4(align=4)"
        " cell:bytes12(align=4) velocity:bytes12(align=4) "
    ) in record
    if NVCC is None:
        pytest.skip("nvcc is not installed")
    check_with_nvcc(tmp_path, "Particle", record)


def test_a_machine_without_a_toolkit_reads_the_same(tmp_path):
    if not toolkit_folders():
        pytest.skip("there is no toolkit under /usr/local to compare with")
    arguments = asking(tmp_path, PARTICLES, "Particle")
    assert record_without(toolkit_folders(), *arguments) == record_of(*arguments)


@pytest.mark.parametrize("header", ["interlane/cuda.hpp", "interlane/kernels.hpp"])
def test_interlanes_own_headers_need_no_toolkit(tmp_path, header):
    text = f"#include <{header}>\nstruct P {{ float4 a; int b; }};\nINTERLANE_RECORD(P, a, b);"
    record = record_without(toolkit_folders(), *asking(tmp_path, text))
    assert record == "a:bytes16(align=16) b:i32"


def test_narrow_floats_are_numbers(tmp_path):
    text = "#include <interlane/core.hpp>\nstruct P { interlane::f16 a[2]; interlane::bf16 b; };"
    assert record_of(*asking(tmp_path, text)) == "a:f16[2] b:bf16"


@needs_nvcc
def test_thrust_and_libcudacxx(tmp_path):
    text = """
#include <cuda/std/array>
#include <thrust/complex.h>
#include <thrust/device_ptr.h>
struct P { cuda::std::array<short, 3> a; thrust::complex<float> z; thrust::device_ptr<P> p; };
"""
    record = record_of(*asking(tmp_path, text))
    assert record == "a:bytes6(align=2) z:bytes8(align=8) p:bytes8(align=8)"


def test_libclang_needs_neither_its_headers_nor_the_name_that_the_build_saw(tmp_path):
    sonames = sorted(Path("/usr/lib").glob("*/libclang-14.so.13"))
    if not sonames:
        pytest.skip("Debian's libclang 14 is not installed")
    (tmp_path / "lib").mkdir()
    shutil.copy(sonames[0], tmp_path / "lib")
    hidden = {path.resolve() for path in sonames[0].parent.glob("libclang-[0-9]*")}
    hidden |= set(Path("/usr/lib").glob("llvm-*/lib/clang"))
    arguments = asking(
        tmp_path, "#include <stddef.h>\n#include <omp.h>\nstruct P { float2 a; ptrdiff_t b; };"
    )
    record = record_without(hidden, *arguments, LD_LIBRARY_PATH=str(tmp_path / "lib"))
    assert record == "a:bytes8(align=8) b:i64"


def test_host_reads_as_a_host_compiler_does(tmp_path):
    arguments = asking(tmp_path, "struct\n#ifdef __CUDACC__\n__align__(8)\n#endif\nP { float x; };")
    assert record_of(*arguments) == "x:f32 align=8"
    assert record_of(*arguments, "--host") == "x:f32"


def test_a_header_may_have_a_float3_of_its_own(tmp_path):
    text = "struct float3 { double x, y, z; };\nstruct P { float3 at; };"
    assert record_of(*asking(tmp_path, text)) == "at:{x:f64 y:f64 z:f64}"


def test_a_struct_that_differs_on_the_device_is_refused(tmp_path):
    text = "struct P {\n#ifdef __CUDA_ARCH__\nREAL x;\n#else\nint x;\n#endif\n};"
    arguments = asking(tmp_path, text)
    assert record_of(*arguments, "-DREAL=float") == "x:i32"
    message = refusal("explain", *arguments, "-DREAL=double")
    assert "P is 'x:i32' on the host but 'x:f64' on the device" in message
    assert record_of(*arguments, "-DREAL=double", "-D__CUDA_ARCH__=900") == "x:f64"


@pytest.mark.parametrize(
    ("on_host", "on_device"),
    [
        ("double last;", "float last;"),
        ("char last[3];", "char last[2];"),
        ("struct { float x, y; } last;", "struct { float y, x; } last;"),
    ],
)
def test_a_difference_on_the_device_that_moves_no_member_is_refused(tmp_path, on_host, on_device):
    last = f"#ifdef __CUDA_ARCH__\n{on_device}\n#else\n{on_host}\n#endif"
    text = f"struct P {{ double first;\n{last}\n}};"
    assert "on the host but" in refusal("explain", *asking(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "typedef reel real;\nstruct P { real x; };",
        "constexpr int count() { int n = 1; n += ; return n; }\nstruct P { float x[count()]; };",
    ],
)
def test_an_error_that_clang_would_paper_over_is_refused(tmp_path, text):
    arguments = asking(tmp_path, text)
    assert "source.cu:1: error" in refusal("explain", *arguments)


def test_the_advice_gives_the_lines_that_a_container_needs(tmp_path):
    text = """
namespace sim { template <class T, int N> struct Vec { T at[N]; }; }
struct P { sim::Vec<float, 2> a, b; struct { int i; } cell; union { int n; double d; }; };
"""
    arguments = asking(tmp_path, text)
    advice = run("advise", "--json", *arguments, "--count=1000", "--gpu=h100", "--kernel", "read=a")
    assert json.loads(advice.stdout)["notes"][-1].endswith(
        ": INTERLANE_RECORD((sim::Vec<float, 2>), at);"
        " INTERLANE_RECORD(std::remove_all_extents_t<decltype(P::cell)>, i);"
        " INTERLANE_UNCHECKED_RECORD(P, a, b, cell, d);"
    )
