#pragma once

// What the kernels that move records know of them. It travels as a kernel's parameter.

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

/// Words that lie together in a record's row of shared memory. In global memory they do too, or
/// else each is in a column of its own, and the columns are evenly spaced.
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
  std::uint32_t width_shift;  ///< Its logarithm, rounded down.
  std::uint32_t count;
  strip strips[most_strips];
};

/// A block's records in shared memory, a row each.
struct strip_rows {
  std::uint32_t count;  ///< A multiple of `warp_lanes`.
  std::uint32_t pitch;
  std::uint32_t sharing_shift;  ///< 2^this warps share each 32 rows, and take turns at the strips.
};

inline constexpr unsigned most_rows_per_thread = 4;

/// A block holds its records while it waits for the earlier ones, so larger blocks wait less in
/// all.
inline constexpr unsigned compaction_block_bytes = 36 << 10;
/// For wide records in columns, whose runs would otherwise be too short for the memory.
inline constexpr unsigned wide_block_bytes = 64 << 10;

/// A block's word of progress is a count, shifted left to make room for one of two flags.
inline constexpr unsigned progress_shift = 2;
inline constexpr std::uint64_t counts_own = 1;
inline constexpr std::uint64_t counts_all_so_far = 2;

/// The work of compact_kernel.
struct compaction {
  std::uint64_t count;
  std::uint64_t* progress;  ///< A word for each block, zero at the start.
  std::uint64_t* indices;   ///< If not null, it gets the index of each record that is kept.
  const char* dense;        ///< If not null, the records lie here just as their rows do.
  strip_rows rows;
  strip_side records;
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
