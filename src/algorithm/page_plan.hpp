#pragma once

// Conversion in place between any two layouts, in two passes. The block is cut into pages.
//
// 1. A step converts some records into the bounce buffer. That frees pages of the source, and the
//    buffer's bytes go there: each page of the result is built in whichever page is free.
// 2. The pages move to where they belong, along the chains and cycles of that permutation.
//
//   source   | r0 r1 | r2 r3 | r4 r5 | r6 r7 |
//   pass 1   | x0..3 | y0..3 | x4..7 | y4..7 |
//   pass 2   | x0..3 | x4..7 | y0..3 | y4..7 |
//
// A page that is partly read is not yet free, and one that is partly written is already taken.
// Pass 1 therefore runs a few pages short, and scratch memory supplies those as spare pages.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "layout/geometry.hpp"

namespace interlane::detail {

inline constexpr std::uint32_t no_page = UINT32_MAX;

/// The records in a block, before or after.
struct block_side {
  const geometry& shape;
  std::vector<std::size_t> offsets;  ///< As block_offsets() gives them.
};

/// Where each group starts. `offsets` are as block_offsets() gives them.
inline std::vector<std::byte*> bases_in(std::byte* block, const std::vector<std::size_t>& offsets) {
  std::vector<std::byte*> bases(offsets.size() - 1);
  for (std::size_t i = 0; i < bases.size(); ++i) bases[i] = block + offsets[i];
  return bases;
}

struct page_sizes {
  std::size_t page_bytes;    ///< A power of two.
  std::size_t step_records;  ///< Whole tiles of the destination.
  std::size_t bounce_bytes;

  std::size_t bounce_pages() const { return bounce_bytes / page_bytes; }
};

/// Pass 1. Pages are numbered through the block, then through the spare ones and the bounce buffer.
/// The first spare page stands in for the block's last bytes, which are less than a page.
struct page_plan {
  page_plan(const block_side& from, const block_side& to, std::size_t count,
            const page_sizes& sizes);

  /// For each page, the one whose bytes pass 2 gives it, or no_page.
  std::vector<std::uint32_t> sources() const {
    std::vector<std::uint32_t> all(block_pages + spare_pages, no_page);
    std::ranges::copy(built_in, all.begin());
    return all;
  }

  std::size_t block_pages;
  std::size_t spare_pages = 1;
  std::vector<std::uint32_t> built_in;  ///< Where pass 1 puts each page of the result.
};

}  // namespace interlane::detail
