#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "interlane/record/selection.hpp"

namespace interlane {

/// Which record a thread takes: that of its own index, or one that no neighbour's is near.
enum class access_order { linear, random };

/// What a kernel with one thread a record does to memory.
struct kernel_pattern {
  kernel_pattern() = default;

  /// Parses text such as `read=pos,vel write=pos order=linear weight=10`.
  template <std::convertible_to<std::string_view> Text>
  kernel_pattern(const Text& text) : kernel_pattern(parse(text)) {}

  /// The leaves that each thread loads, and then stores, like `pos.x, f_*`. The name `all` stands
  /// for every field, unless one is called that. Here an empty selection takes nothing.
  selection read;
  selection write;
  access_order order = access_order::linear;
  /// How often it is called in one round of all the kernels.
  double weight = 1;

  /// Text that parses back to an equal pattern.
  std::string text() const;

  friend bool operator==(const kernel_pattern&, const kernel_pattern&) = default;

 private:
  static kernel_pattern parse(std::string_view text);
};

}  // namespace interlane
