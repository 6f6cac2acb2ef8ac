#pragma once

#include <cstddef>

#include "interlane/base/annotations.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {

/// The width of `aosoa` without a number: a CUDA warp, on every machine.
inline constexpr std::size_t default_width = 32;

/// Groups start on multiples of a GPU cache line, which is also two CPU cache lines.
inline constexpr std::size_t group_alignment = 128;

/// Where record `i`'s value of a leaf lies, from the leaf's place in the first tile.
INTERLANE_HOST_DEVICE constexpr std::ptrdiff_t lane_offset(std::size_t i, std::size_t width,
                                                           std::ptrdiff_t tile_stride,
                                                           std::size_t leaf_size) {
  return static_cast<std::ptrdiff_t>(i / width) * tile_stride +
         static_cast<std::ptrdiff_t>(i % width * leaf_size);
}

/// The distance from a group of `bytes` to the next one in the same allocation. It is an odd number
/// of lines: equal columns an even number apart crowd into a fraction of the cache's sets.
INTERLANE_HOST_DEVICE constexpr std::size_t staggered_size(std::size_t bytes) {
  return round_up(bytes, group_alignment) | group_alignment;
}

}  // namespace interlane::detail
