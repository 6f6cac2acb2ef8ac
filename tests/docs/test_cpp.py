"""A C++ block is quoted from an example, which the build compiles, or else is compiled here."""

import re
import shutil
import subprocess

import pytest
from manual import ROOT, blocks, is_quoted

PRELUDE = """
#include <atomic>
#include <iostream>
#include <interlane/cuda.hpp>
namespace il = interlane;
struct vec3 { float x, y, z; };
INTERLANE_RECORD(vec3, x, y, z);
struct particle { vec3 pos, vel; float mass; };
INTERLANE_RECORD(particle, pos, vel, mass);
extern il::cuda_stream stream;
extern unsigned blocks;
"""

# What the blocks of each page take as given.
GIVEN = {
    "advice": "struct segment { double from[3], to[3]; }; INTERLANE_RECORD(segment, from, to);",
    "algorithms": """
        extern std::vector<int> cells;
        extern std::size_t cell_count, most;
        #ifdef __CUDACC__
        extern il::device_vector<particle, il::soa> particles;
        __device__ bool decays() { return true; }
        #else
        extern il::vector<particle, il::aos> particles;
        #endif""",
    "containers": """
        struct body { float pos, vel; }; INTERLANE_RECORD(body, pos, vel);
        extern il::vector<body, il::soa> bodies;
        const auto function = [](auto) {};
        constexpr float dt = 1;""",
    "conversion": """
        extern std::vector<particle> points;
        extern il::dynamic_view vertices, splats, structs, columns;
        extern il::schema record;""",
    "embedding": "extern il::dynamic_view from, to;",
    "gpu": """
        template <class Layout> void run();
        extern il::device device;
        extern std::vector<double> row_major;""",
    "layouts": "struct point { float x; }; extern std::vector<point> points;",
    "mpi": """
        extern il::vector<particle, il::soa> particles;
        extern std::vector<int> indices, ranks;
        extern MPI_Comm comm;""",
    "ragged": """
        struct sample { std::span<const char> features; std::span<const unsigned> values; };
        INTERLANE_RECORD(sample, features, values);
        using row = sample;
        extern il::packed_view<sample> v;
        extern unsigned* sums;
        extern il::dynamic_view labels;
        extern std::span<const int> offsets, columns;
        extern std::span<const float> values;
        #ifdef __CUDACC__
        __global__ void kernel(il::packed_view<row>) {}
        #endif""",
    "tutorial": """
        struct spark { float heat; __device__ void fly() {} }; INTERLANE_RECORD(spark, heat);
        extern spark* pointer;
        extern std::size_t count;
        extern il::vector<spark, il::soa> sparks;""",
}

DECLARATION = re.compile(r"#include|namespace |struct |void |__global__ ")


def compiler_for(block):
    if re.search(r"<<<|__device__|__global__", block.text):
        return "nvcc"
    return "mpicxx" if "il::mpi" in block.text else "g++"


def as_code(block, number):
    """Declarations stay where they are, and the statements after them go into a function."""
    paragraphs = block.text.split("\n\n")
    declared = ""
    while paragraphs and DECLARATION.match(paragraphs[0]):
        declared += paragraphs.pop(0) + "\n\n"
    statements = "\n\n".join(paragraphs)
    return f"""
        namespace given_{number} {{ {GIVEN.get(block.page.stem, "")}
        namespace block {{
        #line {block.line} "{block.page}"
        {declared}void statements() {{ {statements}
        }} }} }}"""


@pytest.mark.parametrize("compiler", ["g++", "mpicxx", "nvcc"])
def test_the_blocks_compile(compiler, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    chosen = [b for b in blocks("cpp") if compiler_for(b) == compiler and not is_quoted(b)]
    assert chosen
    source = tmp_path / ("blocks.cu" if compiler == "nvcc" else "blocks.cpp")
    header = "#include <interlane/mpi.hpp>" if compiler == "mpicxx" else ""
    source.write_text(header + PRELUDE + "".join(map(as_code, chosen, range(len(chosen)))))
    options = ["-fsyntax-only"]
    if compiler == "nvcc":
        options = ["--ptx", "--extended-lambda", "--expt-relaxed-constexpr"]
    command = [compiler, "-std=c++20", f"-I{ROOT / 'include'}", *options, source]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("block", blocks("cmake"), ids=str)
def test_the_outside_project_has_the_same_cmake(block):
    project = (ROOT / "tests" / "consumer" / "CMakeLists.txt").read_text()
    for line in block.text.splitlines():
        assert line.replace("(app ", " ") in re.sub(r"\(\w*consumer ", " ", project)
