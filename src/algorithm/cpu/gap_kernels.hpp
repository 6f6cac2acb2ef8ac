#pragma once

// The loops of gaps.hpp that are compiled for each SIMD target.

#include <cstddef>
#include <cstdint>
#include <span>

namespace interlane::detail::cpu {

/// The indices of the records that leave, and then the count of all.
using gap_list = std::span<const std::uint32_t>;

/// Calls `move(from, to, count)` for each run.
template <class Move>
[[gnu::always_inline]] inline void for_each_run(gap_list gaps, const Move& move) {
  for (std::size_t k = 0; k + 1 < gaps.size(); ++k)
    move(gaps[k] + std::size_t{1}, gaps[k] - k, gaps[k + 1] - gaps[k] - std::size_t{1});
}

/// Lists the indices of the bytes that are not zero. It is fastest if they are few, and may
/// overwrite the entry after the last.
void list_gaps(std::span<const std::byte> marks, std::uint32_t* gaps);

/// Every target has vectors of this size.
inline constexpr std::size_t least_vector_bytes = 16;

/// Leaves of one size whose rows of lanes follow each other in a tile.
struct lane_band {
  std::byte* start;  ///< In the group's first tile.
  std::ptrdiff_t tile_stride;
  std::size_t leaf_bytes;
  std::size_t row_bytes;  ///< A multiple of `least_vector_bytes`.
  std::size_t bytes;

  std::byte* in_tile(std::size_t tile) const {
    return start + static_cast<std::ptrdiff_t>(tile) * tile_stride;
  }
};

/// The gaps count from record `first` of the bands.
void close_in_tiles(std::span<const lane_band> bands, std::size_t width, std::size_t first,
                    gap_list gaps);

}  // namespace interlane::detail::cpu
