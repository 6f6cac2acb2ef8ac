#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace interlane::detail {

/// GPU kernels count lanes in 32 bits.
inline constexpr std::size_t max_width = std::size_t{1} << 30;

/// Layout text, taken apart.
struct layout_rule {
  enum class family { aos, soa, columns, aosoa, groups };

  family kind = family::aos;
  std::size_t width = 1;
  std::vector<std::vector<std::string>> groups;  ///< The listed ones, for `groups`.
};

layout_rule parse_layout(std::string_view text);
std::string print_layout(const layout_rule& rule);

}  // namespace interlane::detail
