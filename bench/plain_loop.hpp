#pragma once

#include <string_view>

#include "measure.hpp"

namespace interlane::bench {

/// The loop that a programmer would write for one of the suite's conversions: the record is known
/// at compile time, the arrays are known to be apart, and it is compiled for the SIMD target named.
action plain_loop(const dynamic_view& from, const dynamic_view& to, std::string_view simd,
                  unsigned threads);

}  // namespace interlane::bench
