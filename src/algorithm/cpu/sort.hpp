#pragma once

#include <optional>

#include "algorithm/numbers.hpp"

namespace interlane::detail::cpu {

/// As processor::obvious_order(). Keys in no order end it at once.
std::optional<ordering> order_of_trend(const number_list& keys);

/// A stable radix sort over just the bits that the range needs. It always gives the digits.
ordering sort_keys(const number_list& keys, const key_range& range, unsigned thread_limit);

}  // namespace interlane::detail::cpu
