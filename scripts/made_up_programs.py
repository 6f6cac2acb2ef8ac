"""Makes up CUDA programs on arrays of structs, for profile_study.py. A seed gives one program.

Each kernel is a template over the pointer to the records, so the original, on a plain pointer, and
its ports, on an `il::pointer`, have the same source.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

SIZES = {"float": 4, "double": 8, "int": 4, "short": 2, "unsigned char": 1}
STEPS = 10

PREAMBLE = """\
#include <cstdio>
#include <cstdlib>
#include <vector>

__host__ __device__ inline unsigned mixed(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352dU;
  x = (x ^ x >> 15) * 0x846ca68bU;
  return x ^ x >> 16;
}

template <int Rounds> __device__ float worked(float x) {
  float y = x + 1;
#pragma unroll 8
  for (int i = 0; i < Rounds; ++i) x = x * 0.99f + y, y = y * 0.5f - x;
  return Rounds > 0 ? x + y : x;
}

// From one large allocation if `arena` is set.
inline char* arena = nullptr;
inline std::vector<void*> blocks;
inline void* allocated(size_t bytes) {
  void* block = arena;
  if (arena) arena += (bytes + 255) / 256 * 256;
  else cudaMalloc(&block, bytes), blocks.push_back(block);
  cudaMemset(block, 1, bytes);
  return block;
}

inline void free_all() {
  for (void* block : blocks) cudaFree(block);
  blocks.clear(), arena = nullptr;
}

template <class T> T* records(T*, size_t count) { return (T*)allocated(count * sizeof(T)); }
"""

PORTS = """\
#include <interlane/core.hpp>
namespace il = interlane;

template <class T, class L> il::pointer<T, L> records(il::pointer<T, L>, size_t count) {
  const size_t bytes = il::view<T, L>::size_bytes(count);
  return il::view<T, L>(std::span((std::byte*)allocated(bytes), bytes), count).data();
}
"""


@dataclass
class Program:
    seed: int
    count: int = 0
    members: list[tuple[str, str, int]] = field(default_factory=list)
    """The type, the name, and the extent or 0."""
    aligned: bool = False
    kernels: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    in_arena: bool = False

    @property
    def declaration(self) -> str:
        members = " ".join(f"{t} {name}{f'[{n}]' if n else ''};" for t, name, n in self.members)
        return f"struct {'alignas(16) ' if self.aligned else ''}record {{ {members} }};"

    @property
    def record_bytes(self) -> int:
        end, alignment = 0, 16 if self.aligned else 1
        for kind, _, extent in self.members:
            end += -end % SIZES[kind] + SIZES[kind] * max(extent, 1)
            alignment = max(alignment, SIZES[kind])
        return end + -end % alignment


def some_leaves(dice: random.Random, program: Program, share: float) -> list[str]:
    members = [each for each in program.members if dice.random() < share]
    return [
        f"{name}[{i}]" if extent else name
        for _, name, extent in members or [dice.choice(program.members)]
        for i in range(max(extent, 1))
    ]


def add_kernel(dice: random.Random, program: Program) -> None:
    kinds = ["linear"] * 5 + ["random", "clustered", "neighbours"] * 2
    kinds += ["grid_stride", "strided", "shrinking", "branch", "copy", "table", "scatter"]
    kinds += ["in_turn", "stencil", "histogram", "tiled"]
    kind = dice.choice(kinds + ["all_pairs"] * (6 if program.count < 50_000 else 0))
    reads = some_leaves(dice, program, dice.choice([0.25, 0.5, 1]))
    writes = some_leaves(dice, program, dice.choice([0.15, 0.4, 1]))
    if dice.random() < 0.4:
        writes = reads[: dice.randint(1, len(reads))]
    rounds = dice.choice([0, 0, 0, 0, 16, 64, 256, 1024])

    def total(record: str) -> str:
        return " + ".join(f"float({record}.{leaf})" for leaf in reads)

    def stores(record: str) -> str:
        return " ".join(f"{record}.{leaf} = sum + {i};" for i, leaf in enumerate(writes))

    ending = "out[i] = sum;" if dice.random() < 0.25 else stores("a[i]")
    own = f"const float sum = worked<{rounds}>({total('a[i]')});"
    near = f"min(n - 1, i / 64 * 64 + mixed(i * 64 + k) % {dice.choice([256, 2048, 16384])})"
    threads, count = "n", "n"
    if kind in ("linear", "shrinking"):
        body = f"{own} {ending}"
        if kind == "shrinking":
            threads = count = "(n >> step / 2)"
    elif kind == "grid_stride":
        threads = "min(n, 132 * 2048)"
        body = f"for (; i < n; i += gridDim.x * blockDim.x) {{ {own} {ending} }}"
    elif kind == "strided":
        step = dice.choice([2, 3, 8])
        threads = count = f"n / {step}"
        body = f"i *= {step}; {own} {ending}"
    elif kind == "branch":
        body = f"{own} if (mixed(i) % {dice.choice([2, 8])} == 0) {{ {stores('a[i]')} }}"
    elif kind == "copy":
        body = f"record r = a[i]; const float sum = worked<{rounds}>({total('r')});"
        body += f" {stores('r')} b[i] = r;"
    elif kind == "in_turn":
        body = " ".join(f"a[i].{leaf} += b[i].{dice.choice(reads)};" for leaf in writes)
    elif kind == "stencil":
        cells = " + ".join(total(f"a[min(n - 1, max(0, i + {d}))]") for d in (-512, -1, 0, 1, 512))
        body = f"const float sum = worked<{rounds}>({cells}); {stores('b[i]')}"
    elif kind == "histogram":
        body = f"{own} atomicAdd(&out[mixed(i) % {dice.choice([256, 8192])}], sum);"
    elif kind == "tiled":
        threads = count = "n / 512 * 512"
        body = (
            f"__shared__ float tile[512]; tile[threadIdx.x] = {total('a[i]')}; __syncthreads();"
            f" float sum = 0; for (int k = 0; k < {dice.choice([8, 128])} + zero; ++k)"
            f" sum += worked<{rounds // 64}>(tile[k] - i); {ending}"
        )
    elif kind in ("random", "clustered", "scatter"):
        index = near if kind == "clustered" else "mixed(i) % n"
        ending = stores("a[i]") if kind == "scatter" else "out[own] = sum;"
        body = f"const int own = i, k = 0; (void)own, (void)k; i = {index}; {own} {ending}"
    else:
        visits = {"all_pairs": 2048, "table": dice.choice([4, 16])}.get(kind, dice.choice([6, 27]))
        others = {"all_pairs": "k", "table": "(i / 256 * 16 + k) % n"}
        other = others.get(kind, near if dice.random() < 0.7 else "mixed(i * 64 + k) % n")
        body = (
            f"float sum = 0; for (int k = 0; k < {visits} + zero; ++k) {{ const int j = {other};"
            f" sum += worked<{rounds // 8}>({total('a[j]')}); }}"
            f" {'out[i] = sum;' if dice.random() < 0.5 else stores('b[i]')}"
        )
    name = f"{kind}_{len(program.kernels)}"
    block = dice.choice([128, 256, 256, 512])
    program.kinds.append(kind)
    program.kernels.append(
        f"template <class P> __global__ void {name}(P a, P b, float* out, int n, int zero) {{\n"
        f"  int i = blockIdx.x * blockDim.x + threadIdx.x;\n  if (i >= n) return;\n  {body}\n}}"
    )
    call = f"{name}<<<({threads} + {block - 1}) / {block}, {block}>>>(a, b, out, {count}, 0);"
    program.calls += [call] * dice.choice([1, 1, 2, 4])


def make_program(seed: int) -> Program:
    dice = random.Random(seed)
    program = Program(seed, aligned=dice.random() < 0.2, in_arena=dice.random() < 0.2)
    types = dice.choice([["float"], ["double"], ["float", "float", "int"], list(SIZES)])
    for i in range(dice.randint(3, 9)):
        program.members.append((dice.choice(types), f"f{i}", dice.choice([0, 0, 0, 0, 2, 3, 3, 4])))
    most = 600e6 / program.record_bytes
    program.count = int(min(most, 10 ** dice.uniform(*dice.choice([(4, 5.5), *[(5.5, 7)] * 3]))))
    for _ in range(dice.randint(1, 4)):
        add_kernel(dice, program)
    return program


def source(programs: Sequence[Program], layouts: Mapping[int, Sequence[str]]) -> str:
    """A file whose `main` runs the programs with the seeds that it is given, as they are and then
    in their layouts. Those are C++ types, in which the struct of seed 7 is `p7::record`."""
    lines = [PREAMBLE, PORTS if layouts else ""]
    cases = []
    for each in programs:
        room = (2 * each.record_bytes + 4) * (each.count + 1024) + 2**20
        lines += [
            f"namespace p{each.seed} {{",
            each.declaration,
            f"static_assert(sizeof(record) == {each.record_bytes});",
            *each.kernels,
            f"template <class P> void run() {{\n  const int n = {each.count};",
            f"  arena = (char*)allocated({room});" if each.in_arena else "",
            "  const P a = records(P(), n), b = records(P(), n);",
            "  float* const out = (float*)allocated(4 * n);",
            f"  for (int step = 0; step < {STEPS}; ++step) {{ {' '.join(each.calls)} }}",
            "  if (cudaDeviceSynchronize() != cudaSuccess) std::exit(1);",
            "  free_all();\n}",
            f"INTERLANE_RECORD(record, {', '.join(m[1] for m in each.members)});" * bool(layouts),
            "}",
        ]
        record = f"p{each.seed}::record"
        pointers = [f"il::pointer<{record}, {to}>" for to in layouts.get(each.seed, [])]
        runs = " ".join(f"p{each.seed}::run<{p}>();" for p in [f"{record}*", *pointers])
        cases.append(f"    if (std::atoi(argv[i]) == {each.seed}) {{ {runs} }}")
    main = ["int main(int argc, char** argv) {", "  for (int i = 1; i < argc; ++i) {"]
    return "\n".join([*lines, *main, *cases, "  }\n}\n"])
