#pragma once

#include <cstddef>
#include <span>

#include "ragged/cpu/source.hpp"

namespace interlane::detail {

/// Writes these tiles in this order, once the state has its tables and its memory. `sweeping` is as
/// for pack_source::fetcher().
void write_tiles(const packed_state& packed, const pack_source& source,
                 std::span<const std::size_t> tiles, bool sweeping);

}  // namespace interlane::detail
