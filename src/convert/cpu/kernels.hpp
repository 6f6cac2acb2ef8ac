#pragma once

// The CPU's inner loops, compiled once for each SIMD target.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace interlane::detail::cpu {

inline constexpr std::size_t line_bytes = 64;
inline constexpr std::size_t window_bytes = 16;
inline constexpr std::size_t window_words = 4;

/// A byte shuffle, in which 0x80 gives zero.
using shuffle_mask = std::array<std::uint8_t, window_bytes>;

/// Whole cache lines to prefetch, or to stream to the address `distance` further on.
struct line_span {
  std::uintptr_t from = 0;
  std::uintptr_t end = 0;
  std::uintptr_t distance = 0;
};

/// Spans that are worked off a line at a time. The list ends with an empty one.
struct line_queue {
  const line_span* next;
  line_span current = {};
};

/// What the memory should be doing meanwhile. A core has few misses in flight, so a kernel takes
/// two lines from each queue for every two that it converts: in bursts, the memory would idle.
struct memory_work {
  line_queue prefetches;
  line_queue writes;
};

/// One transposition between rows, a window each, and up to four columns of 8- or 4-byte slots.
/// It covers `runs` runs of `length` records; a row holds `1 << fold` of them.
struct window_call {
  const shuffle_mask* mask;  ///< Null if the slots already lie in order.
  std::byte* records;
  std::ptrdiff_t record_stride;
  std::array<std::byte*, window_words> columns;
  std::array<std::ptrdiff_t, window_words> column_steps;  ///< From one run to the next.
  std::size_t runs;
  std::size_t length;  ///< At least four rows.
  unsigned fold;
};

/// Copies `count` pieces of exactly `bytes` bytes.
struct copy_call {
  std::byte* to;
  const std::byte* from;
  std::ptrdiff_t to_step;
  std::ptrdiff_t from_step;
  std::size_t count;
  std::size_t bytes;
};

/// The last argument is null for data that is in the cache.
using window_kernel = void (*)(const window_call&, memory_work*);

/// Indexed by the number of 8-byte slots, then of 4-byte slots.
using window_kernels = std::array<std::array<window_kernel, window_words + 1>, 3>;

struct kernel_set {
  const char* name;
  bool has_windows;  ///< False for the scalar target.
  window_kernels gather;
  window_kernels scatter;
  void (*copy)(const copy_call&, memory_work*);
  /// Empties both queues.
  void (*drain)(memory_work&);
  /// Makes streamed lines visible to other threads.
  void (*finish_streaming)();
};

/// The kernels that conversions use: the widest that the processor runs, unless chosen below.
const kernel_set& active_kernels();

/// For tests and benchmarks: every set that the processor runs, widest first, and a way to choose.
std::vector<const kernel_set*> supported_kernels();
void choose_kernels(const kernel_set& kernels);

}  // namespace interlane::detail::cpu
