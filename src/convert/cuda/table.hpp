#pragma once

// Everything a conversion kernel knows. It travels as the kernel's parameter, so a launch needs no
// allocation and no copy, and a captured graph keeps its own.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "interlane/base/annotations.hpp"
#include "interlane/device/cuda.hpp"

namespace interlane::detail::cuda {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

/// The widest access before sm_100.
inline constexpr u32 quad_bytes = 16;
/// One word from each shared-memory bank.
inline constexpr u32 line_bytes = 128;
/// A warp takes four records a lane.
inline constexpr u32 slice_records = 4 * warp_lanes;
inline constexpr u32 most_threads = 512;
/// The kernel that changes values needs more registers, and so has smaller blocks.
inline constexpr u32 most_changing_threads = 256;

/// How many global loads of this size a thread has in flight before it waits for the first.
INTERLANE_HOST_DEVICE constexpr u32 load_depth(u32 bytes) { return bytes < quad_bytes ? 8 : 4; }

/// The most quads in the sectors that lie wholly within a run of `bytes`.
INTERLANE_HOST_DEVICE constexpr u32 whole_sector_quads(u32 bytes) {
  return bytes / sector_bytes * (sector_bytes / quad_bytes);
}

INTERLANE_HOST_DEVICE inline u32 multiply_high(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return static_cast<u32>(u64{a} * b >> 32);
#endif
}

/// Divides numbers below 2^31 by a constant, with one multiplication.
struct divisor {
  u32 value;
  u32 magic;
  u32 shift;

  static divisor of(u32 value) {
    const u32 shift = std::bit_width(value - 1);
    return {value, static_cast<u32>(((u64{1} << (32 + shift)) + value - 1) / value), shift};
  }

  INTERLANE_HOST_DEVICE u32 divide(u32 x) const { return (multiply_high(x, magic) + x) >> shift; }
};

/// Reorders the words within each line of shared memory, so that 32 rows fall into 32 banks.
///
/// Rows of `g * p` words, where g = gcd(row, 32), return to the same bank every `p` lines. XORing
/// the word's index with a key that changes every `p` lines spreads those rows over g banks.
struct swizzle {
  u32 rate;  ///< 2^27 / p, rounded up.
  u32 mask;  ///< (g - 1) * 4.

  /// What to XOR a byte address with.
  INTERLANE_HOST_DEVICE u32 key(u32 address) const { return multiply_high(address, rate) & mask; }
};

struct side {
  divisor width;
  u32 first_lane;  ///< The lane of the launch's first record.
};

/// Where the first record has one atom in the source and in the destination. Each is a global
/// address, or an offset in shared memory if that side is staged. A constant is its own source.
struct move {
  u64 from;
  u64 to;
};

/// How many neighbouring records a lane takes at once, if their atoms lie in columns.
INTERLANE_HOST_DEVICE constexpr u32 vector_records(u32 atom_bytes) {
  return atom_bytes == 8 ? 2 : 4;
}

/// How a job reaches one end of its moves. `global_by_word` reads a column of words that starts
/// inside a quad, as most rows of an F x n array do: the first-level cache joins the four loads.
/// Only jobs that change values have `global_spread`, `merged` and `none`.
enum class access : u8 {
  global,
  global_by_word,
  global_misaligned,
  /// A lane's records lie a warp apart, so that a column which starts inside a vector is still
  /// written in whole runs. It is the job's `to`, and unless staged also its `from`.
  global_spread,
  merged,  ///< Into some bits of a number in global memory.
  none,    ///< The source of a constant, or the destination of a check.
  staged,
  staged_misaligned,
  staged_by_word,  ///< In a tile, where the small atoms of four records are whole words.
};

/// What the moves of a batch have in common at one end.
struct batch_end {
  i64 stride;     ///< From tile to tile.
  swizzle order;  ///< In a stage.
};

/// What the moves of several jobs have in common.
struct batch {
  batch_end from;
  batch_end to;
};

/// The most moves in a job that changes values. A lane takes them through each step together.
inline constexpr u32 moves_at_once = 4;

/// Which code of numbers.hpp runs, as the bits of one register. A word has 4 or 8 bytes,
/// and a real is the float of that size.
struct number_steps {
  // NOLINTNEXTLINE(performance-enum-size)
  enum step : u32 {
    reverses_source = 1U << 8,
    // At most one of these widens the source.
    from_f16 = 1U << 9,
    from_bf16 = 1U << 10,
    from_f32 = 1U << 11,
    from_bool = 1U << 12,
    from_signed_bits = 1U << 13,
    from_unsigned_bits = 1U << 14,
    widens = (1U << 15) - from_f16,
    // With neither of these, the wide number is a real.
    is_signed_word = 1U << 15,
    is_unsigned_word = 1U << 16,
    scales = 1U << 17,
    unscales = 1U << 18,
    // At most one of these converts it.
    to_f16 = 1U << 19,
    to_f32 = 1U << 20,
    to_bf16 = 1U << 21,
    to_f64 = 1U << 22,
    to_signed_word = 1U << 23,
    to_unsigned_word = 1U << 24,
    to_bool = 1U << 25,
    converts = (1U << 26) - to_f16,
    clamps = 1U << 26,
    reverses_result = 1U << 27,
    checks = 1U << 28,
  };

  u32 bits;  ///< The lowest 8 hold the two sizes.

  INTERLANE_HOST_DEVICE bool has(u32 any_of) const { return (bits & any_of) != 0; }
  INTERLANE_HOST_DEVICE u32 from_size() const { return bits & 0xF; }
  INTERLANE_HOST_DEVICE u32 to_size() const { return bits >> 4 & 0xF; }
};

/// The batch of moves that change values.
struct changing_batch : batch {
  number_steps steps;
  u16 source_lane_step;
  u16 operands_after;  ///< The bytes from a move to its move_operands.
  i64 least;
  i64 greatest;
  u64 bits_put;
  u8 bits_above;  ///< Of a source integer's word, those that are not part of the number.
  u8 bits_below;
  u8 first_bit_put;
};

/// The bits of two f64.
struct move_operands {
  u64 scale;
  u64 offset;
};
static_assert(sizeof(move_operands) == sizeof(move));

INTERLANE_HOST_DEVICE inline const move_operands* operands_of(const move* moves,
                                                              const changing_batch& common) {
  return reinterpret_cast<const move_operands*>(reinterpret_cast<const char*>(moves) +
                                                common.operands_after);
}

/// Moves of one batch, which run the same code, for the records that one warp takes at once.
struct alignas(4) job {
  static constexpr u8 changes_values = 16;

  u16 batch_at;  ///< Like `moves_at`, an offset from the start of the table.
  u16 moves_at;
  u16 lane_step;  ///< From lane to lane in a tile.
  u8 moves;
  /// If the block's vectors are too few for a warp, 2^team_shift teams of lanes share the moves.
  u8 team_shift;
  u8 first_warpful;  ///< Its first record in a slice, over 32.
  u8 size;           ///< Of an atom, or else that of a word plus `changes_values`.
  u8 lane_records;   ///< Above 1, a lane takes neighbouring records in one global access.
  access from : 4;
  access to : 4;
};

/// A block's copy in shared memory of a group's tiles, or of an excerpt of each of its records.
/// Every byte has the same offset within a quad in both memories.
struct stage {
  u64 address;
  i64 stride;
  u64 readable_begin;  ///< With `readable_end`, how far a load may round a quad up.
  u64 readable_end;
  u32 offset;         ///< In shared memory.
  u32 excerpt_bytes;  ///< 0 if whole tiles are staged.
  u32 pitch;
  /// For a store, only the quads of whole sectors count. Without excerpts it is so large that every
  /// quad's index divides to run 0.
  divisor quads_per_excerpt;
  swizzle order;
  u32 plain_quads;    ///< Not 0 if an inner block can copy this many whole quads in one run.
  u32 cleared_bytes;  ///< Not 0 if a destination has padding, which no move fills.

  INTERLANE_HOST_DEVICE bool may_read(u64 begin, u64 end) const {
    return begin >= readable_begin && end <= readable_end;
  }
};

/// The bytes of a source group that the first block prefetches for a later one. Each further block
/// takes as many, from where those end.
struct prefetch {
  u64 address;
  u32 bytes;
};

/// The part of each record that one block converts. A record too wide for shared memory has
/// several.
struct pass {
  u32 stages_at;  ///< Like `jobs_at`, an offset from the start of the table.
  u32 loads;
  u32 stores;
  u32 clears;  ///< `stores` if any of them has padding, or else 0.
  u32 jobs_at;
  u32 jobs;  ///< Each runs on every slice.
  u16 prefetches_at;
  u16 prefetches;
};

/// Followed by the passes, stages, prefetches, batches, moves and jobs.
struct alignas(16) table {
  u32 count;
  u32 block_records;
  u32 prefetching_records;  ///< The blocks of later records have nothing left to prefetch.
  u16 slice_shift;          ///< A block has at most 2^slice_shift slices.
  u16 slice_size;           ///< slice_records, unless the table is packed (table_builder.hpp).
  divisor passes;
  side from;
  side to;
  /// In a block; a power of two. nvcc would spill blockDim, but reads a parameter again.
  u32 warps;
  u64 misfit;  ///< Unless 0, the address of a u32 that becomes 1 if a value does not fit.

  template <class T>
  INTERLANE_HOST_DEVICE const T* array_at(u32 offset) const {
    return reinterpret_cast<const T*>(reinterpret_cast<const char*>(this) + offset);
  }
  INTERLANE_HOST_DEVICE const pass* pass_array() const { return array_at<pass>(sizeof(table)); }
};

/// CUDA allows 32,764 bytes of parameters.
inline constexpr std::size_t largest_table_bytes = 32752;

/// Where the first record has a value in global memory.
struct endpoint {
  u64 address;
  i64 stride;  ///< From tile to tile.
};

/// The work of the kernel for routes too long to cut into atoms.
struct span_copy {
  endpoint source;
  endpoint target;
  side from;
  side to;
  divisor words;  ///< In each record.
  u32 word_bytes;
  u32 total_words;
};

inline constexpr u32 span_threads = 256;
inline constexpr u32 span_words_per_thread = 4;

/// What a table's jobs may do beyond moving bytes. Each takes registers, and so has its own kernel.
enum class extra : u8 { none, teams, changes };

struct launch_shape {
  u32 blocks;
  u32 threads;
  u32 shared_bytes;
  extra jobs = extra::none;
};

/// Runs kernels: on a stream, or in the tests' emulator.
class launcher {
 public:
  /// `work` is followed by `bytes - sizeof(table)` bytes of arrays, in a buffer of the largest
  /// size.
  virtual void launch(const table& work, std::size_t bytes, const launch_shape& shape) = 0;
  virtual void launch(const span_copy& work, u32 blocks) = 0;
  virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes) = 0;

 protected:
  ~launcher() = default;
};

}  // namespace interlane::detail::cuda
