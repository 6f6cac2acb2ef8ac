#pragma once

#include <cstdint>
#include <span>

#include "ragged/state.hpp"

namespace interlane::detail {

/// Takes over tiles and sections from a file, in a state on the host that is described and has its
/// window. `order` has each slot's index. Throws argument_error unless every read of every record
/// stays within its tile.
dynamic_packed adopt(packed_state state, std::span<const std::int64_t> order);

}  // namespace interlane::detail
