#pragma once

// The rules of the layouts. Each family is one row of the table in rule.cpp, from which its text,
// its geometry, its tensors in a file and the name of its C++ type all follow.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace interlane::detail {

/// GPU kernels count lanes in 32 bits.
inline constexpr std::size_t max_width = std::size_t{1} << 30;

/// Which leaves share a group.
enum class grouping {
  as_struct,  ///< All, at the record's own offsets.
  together,   ///< All, each at the next multiple of its alignment, as in the cases below.
  by_field,
  by_leaf,
  listed,  ///< The fields that the layout lists together, and then the rest.
};

struct layout_family {
  std::string_view name;
  detail::grouping grouping;
  /// The tile width if the text gives none. With 1, only a family with lists can give one.
  std::size_t usual_width = 1;
};

/// Layout text, taken apart.
struct layout_rule {
  layout_family family;
  std::size_t width = 1;
  std::vector<std::vector<std::string>> groups = {};  ///< The listed ones.

  /// Whether the elements of an array lie apart, so that the limit on leaves binds.
  bool splits_arrays() const { return width > 1 || family.grouping == grouping::by_leaf; }
};

layout_rule parse_layout(std::string_view text);
std::string print_layout(const layout_rule& rule);

/// These groups in tiles of `width` records. Without any, all fields share one.
layout_rule rule_of_groups(std::vector<std::vector<std::string>> groups, std::size_t width);

}  // namespace interlane::detail
