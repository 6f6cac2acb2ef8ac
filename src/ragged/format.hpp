#pragma once

// The sizes in a tile, for the host and the device. docs/ragged.md specifies them, and files keep
// them for good.

#include <cstddef>
#include <cstdint>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {

inline constexpr std::size_t word_bytes = 4;
inline constexpr std::size_t tile_alignment = 128;

/// A list's length is one word, and so is the number of its words.
inline constexpr std::size_t max_list_length = UINT32_MAX;

INTERLANE_HOST_DEVICE constexpr std::size_t list_words(std::size_t length, std::size_t item_size) {
  return (length * item_size + word_bytes - 1) / word_bytes;
}

INTERLANE_HOST_DEVICE constexpr bool list_fits(std::size_t length, std::size_t item_size) {
  return length <= max_list_length && list_words(length, item_size) <= max_list_length;
}

struct tile_shape {
  std::uint32_t lanes;
  std::uint32_t field_bytes;  ///< Of the fields of fixed size, in one lane.
  std::uint32_t lists;

  INTERLANE_HOST_DEVICE std::size_t row_bytes() const { return word_bytes * lanes; }
  INTERLANE_HOST_DEVICE std::size_t field_rows() const { return list_words(field_bytes, 1); }
  /// Of the first section: the fields, then each list's length.
  INTERLANE_HOST_DEVICE std::size_t head_rows() const { return field_rows() + lists; }
  INTERLANE_HOST_DEVICE std::size_t sections() const { return std::size_t{1} + lists; }
  INTERLANE_HOST_DEVICE std::size_t tiles_for(std::size_t count) const {
    return (count + lanes - 1) / lanes;
  }
  /// What the last section of a tile gains, so that the next tile is aligned.
  INTERLANE_HOST_DEVICE static std::size_t filler_after(std::size_t tile_bytes) {
    return (tile_alignment - tile_bytes % tile_alignment) % tile_alignment;
  }
};

}  // namespace interlane::detail
