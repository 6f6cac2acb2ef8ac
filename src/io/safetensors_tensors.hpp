#pragma once

// The tensors that hold a table's groups and lists: their names, dtypes and shapes.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/safetensors_header.hpp"
#include "layout/geometry.hpp"

namespace interlane::detail {

/// The leaves that share a tensor. It points into their schema.
struct group_summary {
  const leaf_type* first_type = nullptr;
  std::string_view dtype;  ///< Empty unless all have the same.
  std::size_t leaves = 0;

  void add(const leaf_type& type, std::size_t count);
  /// The leaves of `count` such fields.
  void add(const field& member, std::size_t count = 1);
};

std::vector<group_summary> summarize_groups(const geometry& shape);

/// For each group of `count` records, a tensor of the leaves' own type where they share one and
/// have no padding, and else of bytes. The names lack the table's.
std::vector<tensor> group_tensors(const geometry& shape, std::size_t count);
tensor values_tensor(const list_info& list);

/// The type of a list's items, as record text spells it.
std::string item_text(const list_info& list);

}  // namespace interlane::detail
