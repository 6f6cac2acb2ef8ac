#pragma once

// parallel_for on the calling thread.

#include <cstddef>
#include <utility>

#include "interlane/view/operand_loop.hpp"

namespace interlane {
namespace detail {

/// Whether a range has any. A bound such as `n - 1` may be negative, which arrives as a huge one.
inline bool has_indices(std::size_t first, std::size_t last) {
  const auto start = static_cast<std::ptrdiff_t>(first);
  if (start >= static_cast<std::ptrdiff_t>(last)) return false;
  require(start >= 0, "the first index of parallel_for is negative; add an offset in the function");
  return true;
}

}  // namespace detail

// clang warns if it cannot vectorise a loop that has its pragma.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

/// Calls `function(i)` for each `i` from `first` up to `last`. No call may depend on another, or
/// write what another uses, so the compiler can vectorise the loop without testing for overlap.
template <class Function>
INTERLANE_DETAIL_HOT_LOOP void parallel_for(std::size_t first, std::size_t last,
                                            Function function) {
  if (!detail::has_indices(first, last)) return;
  Function local = std::move(function);  // No store can change what it has captured.
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#elif defined(__GNUC__)
#pragma GCC ivdep
#endif
  for (std::size_t i = first; i < last; ++i) local(std::size_t{i});
}

#ifdef __clang__
#pragma clang diagnostic pop
#endif

}  // namespace interlane
