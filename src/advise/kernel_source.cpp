#include "advise/kernel_source.hpp"

#include <algorithm>
#include <bit>

#include "advise/warp.hpp"
#include "base/fail.hpp"

namespace interlane::detail {
namespace {

constexpr const char* preamble = R"(
typedef unsigned char b1;
typedef unsigned short b2;
typedef unsigned b4;
typedef unsigned long long b8;
typedef uint4 b16;

__device__ b4 unused;

// `shift` is where the piece starts in a 32-bit word of its leaf.
template <class T> __device__ b4 load(const T* at, int shift) { return b4(*at) << shift; }
__device__ b4 load(const b8* at, int) { const b8 v = *at; return b4(v) + b4(v >> 32); }
__device__ b4 load(const b16* at, int) { const b16 v = *at; return v.x + v.y + v.z + v.w; }
template <class T> __device__ void store(T* at, b4 sum, int shift) { *at = T(sum >> shift); }
__device__ void store(b8* at, b4 sum, int) { *at = b8(sum) << 32 | sum; }
__device__ void store(b16* at, b4 sum, int) { *at = make_uint4(sum, sum, sum, sum); }

// Each step permutes the numbers of `bits` bits, and repeating them leads back below `count`.
template <class T> __device__ T shuffled(T i, b8 count, int bits) {
  const T mask = T((1ull << bits) - 1);
  do {
    i = (i * T(0x9E3779B97F4A7C15) + 1) & mask;
    i ^= i >> (bits + 1) / 2;
    i = i * T(0xBF58476D1CE4E5B9) & mask;
    i ^= i >> (bits + 1) / 2;
  } while (i >= count);
  return i;
}

extern "C" __global__ void fill(b8* block, b8 words) {
  const b8 i = b8(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < words) block[i] = shuffled(i, ~0ull, 63);
}
)";

void append_accesses(std::string& source, const trial& each, bool stores) {
  const geometry& shape = *each.shape;
  const std::vector<std::size_t> starts = shape.block_offsets(each.count);
  for (const std::size_t leaf : stores ? each.kernel.written : each.kernel.read) {
    const auto [group, offset] = shape.place_of_leaf(leaf);
    const std::size_t size = shape.record.leaves()[leaf].type.size;
    const std::size_t piece = piece_bytes(shape, leaf);
    for (std::size_t byte = 0; byte < size; byte += piece) {
      const std::string address =
          fmt::format("(b{}*)(block + tile * {} + lane * {} + {}ull)", piece,
                      shape.groups[group].tile_stride, size, starts[group] + offset + byte);
      source += stores ? fmt::format("  store({}, sum, {});\n", address, byte % 4 * 8)
                       : fmt::format("  sum += load({}, {});\n", address, byte % 4 * 8);
    }
  }
}

/// The record of thread `i`'s visit `k`.
std::string visited_record(const trial& each) {
  const auto shuffled = [](const std::string& index, std::size_t count) {
    const auto bits = std::max<std::size_t>(1, std::bit_width(count - 1));
    return fmt::format("shuffled<b{}>({}, {}ull, {})", bits <= 32 ? 4 : 8, index, count, bits);
  };
  const auto wrapped = [&](const std::string& index) {
    return fmt::format("b{}({}) % {}u", each.count >> 30 == 0 ? 4 : 8, index, each.count);
  };
  const bool loops = each.kernel.visits > 1;
  switch (each.kernel.order) {
    case access_order::random:
      return shuffled(loops ? wrapped("i + k * 1000003") : "i", each.count);
    case access_order::uniform:
      return loops ? wrapped("blockIdx.x * " + std::to_string(block_threads) + " + k") : "i / 32";
    case access_order::clustered:
      return wrapped(fmt::format(
          "i / {0} * {0} + {1}", cluster_records,
          shuffled(fmt::format("(i + k * 331) % {}", cluster_records), cluster_records)));
    default: return loops ? wrapped("i + k") : "i";
  }
}

void append_kernel(std::string& source, const trial& each, std::size_t number) {
  const std::size_t pieces =
      count_pieces(*each.shape, each.kernel.read) + count_pieces(*each.shape, each.kernel.written);
  if (pieces > most_measured_pieces) {
    fail("cannot measure a kernel of {} loads and stores a thread; the most is {}", pieces,
         most_measured_pieces);
  }
  source += fmt::format(
      "\nextern \"C\" __global__ void __launch_bounds__({0}) trial_{1}(char* block, b8 rare) {{\n"
      "  b8 i = b8(blockIdx.x) * {0} + threadIdx.x;\n"
      "  i *= {2};\n  if (i >= {3}ull) return;\n",
      block_threads, number, each.kernel.stride, each.count);
  const auto take = [&](const std::string& record) {
    source += fmt::format("  const b8 j = {0}, tile = j / {1}, lane = j % {1};\n", record,
                          each.shape->width);
  };
  if (each.kernel.writes_apart()) {
    source +=
        fmt::format("  b4 sum = b4(i);\n  for (b8 k = 0; k < {}; ++k) {{\n", each.kernel.visits);
    take(visited_record(each));
    append_accesses(source, each, false);
    source += "  }\n";
    take("i");
  } else {
    source += "  constexpr b8 k = 0;\n";
    take(visited_record(each));
    source += "  b4 sum = b4(j);\n";
    append_accesses(source, each, false);
  }
  append_accesses(source, each, true);
  // Without a use for the sum, the compiler would drop the loads.
  if (each.kernel.written.empty()) source += "  if (sum == b4(rare)) unused = 1;\n";
  source += "}\n";
}

}  // namespace

std::string kernel_source(std::span<const trial> trials) {
  std::string source = preamble;
  for (std::size_t i = 0; i < trials.size(); ++i) append_kernel(source, trials[i], i);
  return source;
}

}  // namespace interlane::detail
