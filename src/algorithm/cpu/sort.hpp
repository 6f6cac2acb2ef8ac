#pragma once

#include "algorithm/numbers.hpp"

namespace interlane::detail::cpu {

/// A stable radix sort over just the bits that the range needs. It always gives the digits.
ordering sort_keys(const number_list& keys, const key_range& range, unsigned thread_limit);

}  // namespace interlane::detail::cpu
