#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/record/schema.hpp"

namespace interlane {

/// A rule for where the leaves of many records lie. It holds no schema: one layout serves many.
class layout {
 public:
  /// Parses `aos`, `soa`, `columns`, `aosoa`, `aosoa:K`, `groups:x,y/z` or `groups:x,y/z@K`.
  template <std::convertible_to<std::string_view> Text>
  layout(const Text& text) : text_(canonical(text)) {}

  /// Layout text that parses back to an equal layout.
  const std::string& text() const noexcept { return text_; }

  /// The records in a tile.
  std::size_t width() const;

  /// The fields that `groups` lists, for each group. Other layouts list none.
  std::vector<std::vector<std::string>> groups() const;

  /// The same layout without the listed fields that this record lacks, as after a selection.
  layout restricted_to(const std::optional<schema>& record) const;

  /// The size of one block of memory that holds `count` records in this layout.
  std::size_t size_bytes(const schema& record, std::size_t count) const;

  friend bool operator==(const layout&, const layout&) = default;

 private:
  static std::string canonical(std::string_view text);

  std::string text_;
};

/// The layout for a caller who names none: `soa`, or `columns` for a record of more than max_leaves
/// leaves, or `aos` if `columns` would have to pad each struct of such a long array.
layout default_layout(const schema& record);

}  // namespace interlane
