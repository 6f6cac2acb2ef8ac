#pragma once

// for_each on the calling thread.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/view/view.hpp"

namespace interlane {
namespace detail {

template <std::size_t>
using restricted_pointer = std::byte* __restrict;

template <class T, class Layout, class Groups>
struct record_loop;

/// The groups arrive as restricted parameters, which tells the vectoriser that columns do not
/// overlap without the promise of `omp simd` that the function keeps no sum or histogram. Inlining
/// would drop that knowledge.
template <class T, class Layout, std::size_t... Groups>
struct record_loop<T, Layout, std::index_sequence<Groups...>> {
  using source = references<T, Layout>;
  static constexpr std::size_t width = source::map::width;

  template <class Function>
  [[gnu::noinline, gnu::flatten]] static void run(Function function,
                                                  const typename source::bases& given,
                                                  std::size_t first, std::size_t end,
                                                  restricted_pointer<Groups>... pointers) {
    typename source::bases all = given;
    [[maybe_unused]] const std::byte* in_order[] = {all.pointers[Groups] = pointers...};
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

  template <class Function>
  static void start(const view<T, Layout>& records, Function& function) {
    const auto& [all, first, count, where] = parts_of(records);
    require(where == device::cpu,
            "these records are on the GPU; give for_each a device_vector or a device_view");
    run<Function>(static_cast<Function&&>(function), all, first, first + count,
                  all.pointers[Groups]...);
  }
};

}  // namespace detail

/// Calls `function(reference)` once for each record, in no promised order, in loops that a compiler
/// can vectorise. What it writes in a record it must not reach in any other way meanwhile.
template <class T, class Layout, class Function>
void for_each(const view<T, Layout>& records, Function function) {
  constexpr std::size_t pointers =
      std::extent_v<decltype(detail::references<T, Layout>::bases::pointers)>;
  detail::record_loop<T, Layout, std::make_index_sequence<pointers>>::start(records, function);
}

}  // namespace interlane
