#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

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

  /// The size of one block of memory that holds `count` records in this layout.
  std::size_t size_bytes(const schema& record, std::size_t count) const;

  friend bool operator==(const layout&, const layout&) = default;

 private:
  static std::string canonical(std::string_view text);

  std::string text_;
};

}  // namespace interlane
