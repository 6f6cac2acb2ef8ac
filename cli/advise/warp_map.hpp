#pragma once

#include <string>

#include "advise/picture.hpp"

namespace interlane::cli {

/// Whole lines: the bytes that each lane loads, then the banks.
std::string warp_map(const detail::warp_picture& picture, bool coloured);

}  // namespace interlane::cli
