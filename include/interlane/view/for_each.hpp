#pragma once

// for_each on the calling thread.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/view/view.hpp"

namespace interlane {
namespace detail {

/// clang would bind such a function's `T&&` to a copy of the record, and lose its writes.
template <class Function, class T>
concept takes_only_temporaries = requires {
  &Function::operator();
} && std::is_invocable_v<Function&, T> && !std::is_invocable_v<Function&, const T&>;

template <class T, class Layout, class Function>
concept takes_references =
    requires(Function& function, view<T, Layout> records) { function(records[0]); };

/// Gives a short error, and false, for a function that for_each cannot call. nvcc shows the
/// parameters of a `__device__` lambda only in device code, so there a kernel must ask.
template <class T, class Layout, class Function>
INTERLANE_HOST_DEVICE constexpr bool check_takes_references() {
  if constexpr (takes_only_temporaries<Function, T>) {
    static_assert(sizeof(T) == 0,
                  "interlane: a T&& would be a copy of the record; take auto or auto&&");
    return false;
  } else {
    static_assert(takes_references<T, Layout, Function>,
                  "interlane: for_each gives its function a proxy, which is no T&; call "
                  "il::update, which gives it a struct, or take auto&");
    return takes_references<T, Layout, Function>;
  }
}

/// The function may reach the records by other paths, so no pointer here is `__restrict`. The
/// compiler tests at run time that what a vectorised loop touches does not overlap, and
/// interlane::core raises its limit on such tests. `#pragma clang loop vectorize(enable)` would do
/// that too, but lets clang reorder the function's floating-point sums.
template <class T, class Layout, class Function>
[[gnu::noinline, gnu::flatten]] void visit_records(
    Function function, const typename references<T, Layout>::bases& given, std::size_t first,
    std::size_t end) {
  using source = references<T, Layout>;
  constexpr std::size_t width = source::map::width;
  const typename source::bases all = given;  // A copy, which the function's stores cannot change.
  if constexpr (width == 1) {
    for (std::size_t i = first; i < end; ++i) function(source::in_tile(all, i, 0));
  } else {
    // A flat loop over i / width and i % width would stay scalar.
    while (first < end) {
      std::size_t tile = first / width;
      if (first % width == 0 && end - first >= width) {
        for (; tile < end / width; ++tile) {
          for (std::size_t lane = 0; lane < width; ++lane)
            function(source::in_tile(all, tile, lane));
        }
        first = tile * width;
      } else {
        function(source::at(all, first++));
      }
    }
  }
}

}  // namespace detail

/// Calls `function(reference)` for each record in order, in loops that a compiler can vectorise.
/// The function may reach any record by any path.
template <class T, class Layout, class Function>
void for_each(const view<T, Layout>& records, Function function) {
  const auto& parts = detail::parts_of(records);
  detail::require(parts.where == device::cpu,
                  "these records are on the GPU; give for_each a device_vector or a device_view");
  if constexpr (detail::check_takes_references<T, Layout, Function>()) {
    detail::visit_records<T, Layout, Function>(std::move(function), parts.bases, parts.first,
                                               parts.first + parts.count);
  }
}

}  // namespace interlane
