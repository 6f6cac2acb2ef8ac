#pragma once

#include <charconv>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string_view>

namespace interlane::cli {

inline constexpr const char* whole_number_hint =
    "it must be a whole number below 2^53, like 4096 or 1e7";

inline std::optional<std::size_t> whole_number(std::string_view text) {
  const char* end = text.data() + text.size();
  double value = 0;
  const auto read = std::from_chars(text.data(), end, value);
  // Up to here a double holds every whole number.
  constexpr double largest = 0x1p53 - 1;
  if (read.ec != std::errc() || read.ptr != end || value < 0 || value > largest ||
      value != std::floor(value)) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(value);
}

}  // namespace interlane::cli
