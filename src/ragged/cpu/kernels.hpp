#pragma once

// The packer's inner loops, compiled once for each SIMD target.

#include <cstddef>
#include <cstdint>
#include <span>

#include "interlane/base/function_ref.hpp"
#include "interlane/record/leaf_type.hpp"
#include "ragged/cpu/prefetch.hpp"
#include "ragged/format.hpp"
#include "ragged/window.hpp"

namespace interlane::detail {

inline constexpr std::size_t most_lanes = 64;

/// What a step of interleaving takes from each lane.
inline constexpr std::size_t step_rows = 4;
inline constexpr std::size_t step_bytes = step_rows * word_bytes;

/// One list of a tile, before it is interleaved. The arrays have a number for every lane.
struct section_source {
  std::size_t rows = 0;
  std::uint32_t item_size = 0;
  const std::uint32_t* lengths = nullptr;
  const std::uint64_t* starts = nullptr;
  std::uintptr_t base = 0;
  std::uint32_t scale = 1;
  /// Whether it is safe to read all the rows, rounded up to whole steps, from every lane, even past
  /// the end of that lane's list.
  bool roomy = false;
  /// The address from which one line is prefetched for each line written. If it is 0, the lines to
  /// prefetch come from the prefetch_queue.
  std::uintptr_t ahead = 0;

  std::uintptr_t address(std::size_t lane) const { return base + starts[lane] * scale; }
  std::size_t bytes(std::size_t lane) const { return std::size_t{lengths[lane]} * item_size; }
};

struct tile_source {
  std::size_t lanes;
  std::span<const std::uint32_t> fields;  ///< Their rows, as they will stand.
  std::span<const section_source> lists;
};

struct length_totals {
  std::size_t values = 0;
  std::uint32_t longest = 0;
};

struct pack_kernels {
  /// Takes the differences of `count + 1` offsets. Returns false unless all fit 32 bits unsigned.
  bool (*lengths_from)(const std::byte* offsets, scalar type, std::size_t count,
                       std::uint32_t* lengths);
  /// Also gives the longest of each run of `survey_lanes`.
  length_totals (*tally)(std::span<const std::uint32_t> lengths, std::uint32_t* longest_of_runs);
  /// Adds the words of each record's list to its key, which saturates at UINT32_MAX. Returns the
  /// total of the words.
  std::size_t (*add_words)(std::span<const std::uint32_t> lengths, std::uint32_t item_size,
                           std::uint32_t* keys);
  word_range (*range_of)(std::span<const std::uint32_t> keys);
  /// Writes zeros past the end of each lane's items. `to` is aligned as a tile is. With `streaming`
  /// it bypasses the cache, until finish_streaming().
  void (*interleave)(const tile_source& from, std::byte* to, prefetch_queue& queue, bool streaming);
  void (*finish_streaming)();
};

/// The widest that the processor runs.
const pack_kernels& active_pack_kernels();

/// For tests: calls `test` with each target that the processor runs made the active one.
void with_each_simd_target(function_ref<void()> test);

}  // namespace interlane::detail
