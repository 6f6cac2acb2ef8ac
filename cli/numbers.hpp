#pragma once

#include "interlane/io/text.hpp"

namespace interlane::cli {

/// For text that whole_number() refuses.
inline constexpr const char* whole_number_hint =
    "it must be a whole number below 2^53 without separators, like 4096 or 1e7";

}  // namespace interlane::cli
