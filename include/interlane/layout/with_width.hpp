#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include "interlane/base/error.hpp"

namespace interlane {
namespace detail {

template <std::size_t Width, std::size_t... Others, class Function>
decltype(auto) call_with_width(std::size_t width, Function& function) {
  if constexpr (sizeof...(Others) > 0) {
    if (width != Width) return call_with_width<Others...>(width, function);
  }
  return function(std::integral_constant<std::size_t, Width>());
}

}  // namespace detail

/// Calls `function(std::integral_constant<std::size_t, width>())`, so that a width found at run
/// time can name an `aosoa<K>`. The function is compiled for each of `Widths`, by default the
/// powers of two from 4 to 64. Throws argument_error if `width` is none of them.
template <std::size_t... Widths, class Function>
decltype(auto) with_lane_width(std::size_t width, Function&& function) {
  if constexpr (sizeof...(Widths) == 0) {
    return with_lane_width<4, 8, 16, 32, 64>(width, function);
  } else {
    if (((width != Widths) && ...)) {
      throw argument_error("the lane width is " + std::to_string(width) +
                           ", but with_lane_width was compiled for" +
                           (... + (" " + std::to_string(Widths))));
    }
    return detail::call_with_width<Widths...>(width, function);
  }
}

}  // namespace interlane
