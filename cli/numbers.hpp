#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "io/text.hpp"

namespace interlane::cli {

inline constexpr const char* whole_number_hint =
    "it must be a whole number below 2^53 without separators, like 4096 or 1e7";

inline std::optional<std::size_t> whole_number(std::string_view text) {
  const std::optional<std::size_t> number = detail::parse_count(text);
  return number < std::size_t{1} << 53 ? number : std::nullopt;
}

}  // namespace interlane::cli
