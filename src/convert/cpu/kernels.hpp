#pragma once

// The CPU's inner loops, compiled once for each SIMD target.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/cache.hpp"

namespace interlane::detail::cpu {

inline constexpr std::size_t segment_bytes = 16;
inline constexpr std::size_t segment_words = 4;

/// In a shuffle, the index that gives zero.
inline constexpr std::uint8_t zero_byte = 0x80;
using shuffle_mask = std::array<std::uint8_t, segment_bytes>;

/// Whole cache lines from `from` to `end`, to copy with non-temporal stores to the address
/// `distance` further on.
struct line_span {
  std::uintptr_t from = 0;
  std::uintptr_t end = 0;
  std::uintptr_t distance = 0;
};

inline constexpr line_span no_lines{};

/// A list of spans that is consumed a line at a time. It ends with an empty span.
struct write_queue {
  const line_span* next = &no_lines;
  line_span current = {};
};

/// The most turns (see below) that a kernel takes at once.
inline constexpr std::size_t most_turns = 8;
/// Between the steps of a block, the queues are taken in *batches* of so many lines.
inline constexpr std::size_t batch_lines = 4;

/// A line to prefetch, whose address moves on in each round.
struct moving_line {
  std::uintptr_t address;
  std::uintptr_t step;

  [[gnu::always_inline]] std::uintptr_t in_round(std::size_t round) const {
    return address + round * step;
  }
};

/// Lines to prefetch: a range of addresses, or a list that prefetch_plan.hpp makes.
struct prefetch_queue {
  std::uintptr_t from = 0;
  std::uintptr_t end = 0;
  std::size_t stride = line_bytes;
  const moving_line* next = nullptr;
  const moving_line* list_end = nullptr;  ///< `most_turns` spare lines follow.
  std::size_t round = 0;
};

/// Prefetches and streamed writes for other blocks, which a kernel issues while it converts this
/// one. A core can have only a few misses in flight, so the kernel takes a *turn* for each line's
/// worth of rows that it converts: one prefetch and one write. Issued in bursts, they would leave
/// the memory idle in between.
struct memory_work {
  bool streams = false;
  prefetch_queue prefetches = {};
  write_queue writes = {};
  std::size_t idle_turns = 0;  ///< How many found no line to prefetch.
  /// Without streaming there are no queues, and the lines from here on are prefetched.
  std::uintptr_t lookahead = 0;
  std::size_t lookahead_step = line_bytes;  ///< For each turn. With 0, the prefetches stand still.
};

/// The address of one of a step's operands.
struct cursor {
  std::byte* data;
  std::ptrdiff_t run_step;
  std::ptrdiff_t advance;  ///< `run_step`, or 0 for memory that every block reuses.
};

/// Runs of records, in each of which every operand is a plain strided array.
struct block {
  std::ptrdiff_t first_run;
  std::size_t runs;
  std::size_t length;

  std::size_t size() const { return runs * length; }
  std::byte* start_of(const cursor& at) const { return at.data + first_run * at.advance; }
};

/// One transposition between rows, of one segment each, and columns: up to four columns of 8- or
/// 4-byte slots, or the up to 16 of a square (simd/squares.hpp).
struct segment_shape {
  shuffle_mask mask;
  std::ptrdiff_t record_stride;
  unsigned fold;  ///< A row holds `1 << fold` records.
  bool shuffles;  ///< False if the slots already lie in order.
  unsigned slots;
};

/// The first cursor is the records', and one for each column follows. A run must have at least four
/// rows, four scratch words, or as many rows as a square has.
using segment_kernel = void (*)(const segment_shape&, const cursor*, const block&, memory_work&);

/// Exact copies of some bytes of each record.
struct copy_shape {
  std::ptrdiff_t bytes;
  std::ptrdiff_t from_step;  ///< From record to record in a run.
  std::ptrdiff_t to_step;
};

/// A vector of the destination, or one of the source's segments that it is merged from.
struct merge_part {
  std::uint16_t operand;
  std::uint16_t segments = 0;  ///< For a vector: how many segments follow its own parts.
  std::uint32_t offset;        ///< In a run.
  std::uint32_t mask = 0;      ///< For a segment: the offset of its shuffle in `masks`.
};

struct merge_table {
  std::vector<merge_part> parts;
  std::vector<std::uint8_t> masks;
  /// Whether each 16-byte half of a vector is stored to its own place, and so has its own part.
  bool by_blocks = false;
};

/// How many runs a kernel merges in one pass over a merge_table, and so the fewest in a block.
inline constexpr std::size_t merged_runs = 8;

/// Indexed by the number of wide slots, then of narrow ones.
using segment_kernels = std::array<std::array<segment_kernel, segment_words + 1>, 3>;

/// The kernels of one direction.
struct transpositions {
  segment_kernels segments;  ///< Their slots have 8 or 4 bytes.
  segment_kernels words;     ///< For scratch words, whose slots have 2 bytes or 1.
  segment_kernel triples;    ///< For records of just three 4-byte slots, which need no segments.
  std::array<segment_kernel, 2> squares;  ///< For only 1-byte leaves, and for only 2-byte ones.
};

struct kernel_set {
  const char* name;
  bool has_segments;         ///< False for the scalar target, which only copies.
  std::size_t merged_bytes;  ///< The size of the vectors in a merge_table.
  transpositions gather;
  transpositions scatter;
  void (*merge)(const merge_table&, const cursor*, const block&, memory_work&);
  /// Each copy has two cursors, its source's and its destination's.
  void (*copy)(std::span<const copy_shape>, const cursor*, const block&, memory_work&);
  /// Reverses the bytes of each number of `size` bytes. `to` may be `from`.
  void (*reverse)(const std::byte* from, std::byte* to, std::size_t bytes, std::size_t size);
  /// Takes so many batches from each queue.
  void (*advance)(memory_work&, std::size_t prefetches, std::size_t writes);
  /// Empties the queue of writes, and on request that of prefetches.
  void (*drain)(memory_work&, bool prefetches_too);
  /// Makes streamed lines visible to other threads.
  void (*finish_streaming)();
};

/// The kernels that conversions use: the widest that the processor runs, unless chosen below.
const kernel_set& active_kernels();

/// For tests and benchmarks: every set that the processor runs, widest first, and a way to choose.
std::vector<const kernel_set*> supported_kernels();
void choose_kernels(const kernel_set& kernels);

}  // namespace interlane::detail::cpu
