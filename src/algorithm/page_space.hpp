#pragma once

// A page_plan in the memory of the processor that carries it out.

#include <cstddef>
#include <cstdint>

#include "interlane/base/annotations.hpp"

namespace interlane::detail {

/// This many tiles of any size are whole 16-byte words, the widest that a GPU moves.
inline constexpr std::size_t aligning_tiles = 16;
/// What a block of GPU threads copies from the bounce buffer.
inline constexpr std::size_t page_piece_bytes = std::size_t{16} << 10;

/// A group of the destination. On the GPU there is an entry for each piece of `page_piece_bytes`
/// that the group has in the bounce buffer.
struct paged_group {
  std::size_t bounce_offset;
  std::size_t block_offset;
  std::size_t tile_stride;
  std::size_t skipped;  ///< The bytes before this piece.
};

struct page_space {
  std::byte* block;
  std::byte* spare;
  const std::byte* bounce = nullptr;
  const std::uint32_t* built_in = nullptr;
  const paged_group* groups = nullptr;
  std::size_t group_count = 0;
  std::size_t block_pages;
  std::size_t page_bytes;
  unsigned page_shift;  ///< From a page's number to its offset. Slots are longer than that step.
  bool aligned;  ///< Whether every page, and every step's part of a group, starts on 16 bytes.

  INTERLANE_HOST_DEVICE std::byte* page(std::size_t number) const {
    return number < block_pages ? block + (number << page_shift)
                                : spare + ((number - block_pages) << page_shift);
  }

  /// Where pass 1 puts a byte of the result.
  INTERLANE_HOST_DEVICE std::byte* place_of(std::size_t offset) const {
    return page(built_in[offset >> page_shift]) + (offset & (page_bytes - 1));
  }
};

struct chain_list {
  const std::uint32_t* pages;
  const std::uint32_t* starts;
  std::size_t count;
};

}  // namespace interlane::detail
