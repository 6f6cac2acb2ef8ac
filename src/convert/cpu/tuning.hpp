#pragma once

// The sizes of blocks, which follow from those of the caches.

#include <cstddef>

#include "base/cache.hpp"

namespace interlane::detail::cpu {

/// A longer block would save no more calls, and its images are memory that each thread allocates.
inline constexpr std::size_t largest_block_bytes = std::size_t{256} << 10;

/// The bytes of a block are those of its larger side.
struct block_sizes {
  explicit block_sizes(const cache_sizes& caches = processor_caches())
      : first_level_bytes(caches.first),
        cached_bytes(caches.first * 3 / 16),
        streamed_bytes(caches.first / 8),
        tile_bytes(caches.first / 2),
        column_bytes(caches.second < 4 * largest_block_bytes ? 2 * largest_block_bytes
                                                             : largest_block_bytes),
        stretch_bytes(caches.second / 8) {}

  std::size_t first_level_bytes;
  /// Both sides of such a block, and the records of the next, fit the first-level cache with ease.
  std::size_t cached_bytes;
  /// So do the two images of a streamed one.
  std::size_t streamed_bytes;
  /// The limits on a streamed block that is lengthened for leaves of 1 or 2 bytes: the first for a
  /// transposition with one group on each side, the second for any other conversion. Its images
  /// outgrow a small second-level cache in any case, and longer runs are then worth more.
  std::size_t tile_bytes;
  std::size_t column_bytes;
  /// The most bytes that are prefetched at a time from a source with many columns.
  std::size_t stretch_bytes;
};

}  // namespace interlane::detail::cpu
