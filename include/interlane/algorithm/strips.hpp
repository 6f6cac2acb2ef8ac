#pragma once

// Moving and compacting records on the GPU. A block loads its records into shared memory, waits at
// a barrier, and stores them at their new places. Each side is thus accessed in the order that
// coalesces best for its own layout (strips.cuh). The kernels know no record type: the host
// describes each side with the structs below, which travel as the kernel's parameter.
//
//   row    One record in shared memory. Rows are `pitch` bytes apart.
//   word   The unit of one access: 1, 2 or 4 bytes, as the alignment allows.
//   strip  Consecutive words of a row, and the rule that finds them in global memory.
//   pass   The part of each record that one launch moves. Wide records take several.

#include <cstdint>
#include <functional>

#include "interlane/device/cuda.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane::detail {

inline constexpr unsigned strip_warps = 8;
inline constexpr unsigned strip_threads = strip_warps * warp_lanes;
inline constexpr unsigned most_strips = 64;
/// Longer runs are cut, so that several warps can share a wide record.
inline constexpr unsigned most_strip_bytes = 128;
inline constexpr unsigned strip_reciprocal_shift = 20;

/// Consecutive words of a record's row. In global memory they are either consecutive too, or each
/// is in a column of its own, with `column_step` bytes from one column to the next.
struct strip {
  std::uint64_t address;  ///< In the first tile.
  std::int64_t tile_stride;
  std::int64_t column_step;
  std::uint32_t lane_step;
  std::uint16_t row_offset;
  std::uint8_t word_bytes;  ///< 1, 2 or 4, as the alignment allows.
  std::uint8_t words;
  std::uint32_t reciprocal;  ///< 2^strip_reciprocal_shift / words, rounded up; 0 for columns.
};

/// The records that a kernel reads, or those that it writes.
struct strip_side {
  std::uint64_t first;
  std::uint64_t width;
  std::uint32_t width_shift;  ///< The base-2 logarithm of `width`, rounded down.
  std::uint32_t count;
  strip strips[most_strips];
};

/// A block's records in shared memory, a row each.
struct strip_rows {
  std::uint32_t count;  ///< A multiple of `warp_lanes`.
  std::uint32_t pitch;
  /// Each 32 rows are shared by 2^sharing_shift warps, which divide the strips among them.
  std::uint32_t sharing_shift;
};

inline constexpr unsigned most_rows_per_thread = 4;

/// A block of a compaction holds its records while it waits for the earlier blocks' counts, so
/// fewer and larger blocks spend less time waiting in all.
inline constexpr unsigned compaction_block_bytes = 36 << 10;
/// For wide records in columns. A smaller block would access too few consecutive bytes of each
/// column to use the memory's bandwidth.
inline constexpr unsigned wide_block_bytes = 64 << 10;

/// Each block publishes a word of progress: a count of kept records, shifted left to make room for
/// a flag. The flag says whether it counts the block's own records, or also those of all before it.
inline constexpr unsigned progress_shift = 2;
inline constexpr std::uint64_t counts_own = 1;
inline constexpr std::uint64_t counts_all_so_far = 2;

/// The tiles of one group.
struct group_tiles {
  std::uint64_t address;  ///< Of the first tile.
  std::uint64_t tile_stride;
};

/// The work of compact_kernel.
struct compaction {
  std::uint64_t count;
  std::uint64_t* progress;  ///< A word for each block, zero at the start.
  std::uint64_t* indices;   ///< If not null, it gets the index of each record that is kept.
  const char* dense;        ///< If not null, the records are here, laid out as the rows are.
  strip_rows rows;
  strip_side records;
  std::uint64_t prefetch_records;  ///< How far ahead of its own a block asks for a block's worth.
  std::uint32_t group_count;       ///< Of those that are prefetched.
  group_tiles groups[most_strips];
};

struct strip_launch {
  unsigned blocks;
  unsigned shared_bytes;
  cuda_stream stream;
};

using compaction_launcher = std::function<void(const compaction&, const strip_launch&)>;

/// remove_if on the GPU, by a compact_kernel that `launch` starts with a predicate of its own.
std::size_t compact_on_gpu(const dynamic_view& records, const compaction_launcher& launch,
                           cuda_stream stream);

}  // namespace interlane::detail
