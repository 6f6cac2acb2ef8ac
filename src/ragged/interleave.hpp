#pragma once

#include <cstddef>

#include "interlane/ragged/members.hpp"

namespace interlane::detail {

/// One section of a tile, before it is interleaved.
struct section_source {
  const list_items* lanes;  ///< One for each lane, in use or not.
  const list_items* next;   ///< Those of a later section, which are prefetched.
  std::size_t item_size;
};

/// Writes `rows` rows of `lanes` words, with zeros past the end of each lane's items. `to` is
/// aligned to 32 bytes. With `streaming` it bypasses the cache, until finish_streaming().
void interleave(const section_source& from, std::size_t lanes, std::size_t rows, std::byte* to,
                bool streaming);

void finish_streaming();

}  // namespace interlane::detail
