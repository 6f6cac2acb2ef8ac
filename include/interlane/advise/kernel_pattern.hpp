#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

#include "interlane/record/selection.hpp"

namespace interlane {

/// Which records the threads of a warp take at one time.
enum class access_order {
  linear,     ///< Neighbouring ones.
  random,     ///< Any, and none near another.
  strided,    ///< Every second, or every `stride`th.
  uniform,    ///< One record for the whole warp.
  clustered,  ///< Any among a few that lie together, as in a list of neighbours.
};

/// Its name, as kernel text has it.
std::string_view to_string(access_order order);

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
  /// How many records a thread reads. With several, or in `uniform` order, it writes only its own.
  std::size_t visits = 1;
  /// For `strided`: thread i takes record `stride * i`, so there are fewer threads than records.
  std::size_t stride = 2;

  /// Text that parses back to an equal pattern.
  std::string text() const;

  friend bool operator==(const kernel_pattern&, const kernel_pattern&) = default;

 private:
  static kernel_pattern parse(std::string_view text);
};

}  // namespace interlane
