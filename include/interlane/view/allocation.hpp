#pragma once

#include <cstddef>

namespace interlane::detail {

/// Hands a container's memory to one of another layout.
struct block_exchange;

/// What convert_in_place() may borrow, however few the records.
inline constexpr std::size_t least_scratch_bytes = 16'000'000;

/// What a container allocates for a block of `bytes`. A block too large to be converted by way of
/// another gets room for a different layout's stagger and last tile.
constexpr std::size_t allocation_bytes(std::size_t bytes) {
  constexpr std::size_t spare_bytes = std::size_t{1} << 20;
  return bytes > least_scratch_bytes ? bytes + spare_bytes : bytes;
}

}  // namespace interlane::detail
