#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "interlane/base/checks.hpp"

namespace interlane {

/// A view with `Rank` indices, from `view.reshape(rows, columns)`. Records that differ by one in
/// the last index are neighbours. It goes to a kernel by value, and each index is checked unless
/// NDEBUG is defined.
template <class View, std::size_t Rank>
class grid {
 public:
  grid() = default;

  INTERLANE_HOST_DEVICE grid(const View& records, const std::size_t (&extents)[Rank])
      : records_(records) {
    // Dividing cannot overflow, as the product of negative or huge extents could.
    std::size_t left = records.size();
    bool divides = true;
    bool has_none = false;
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      const std::size_t extent = extents_[axis] = extents[axis];
      has_none = has_none || extent == 0;
      divides = divides && extent != 0 && left % extent == 0;
      if (divides) left /= extent;
    }
    detail::require(records.empty() ? has_none : divides && left == 1,
                    "the extents of a grid must multiply to the number of records");
  }

  /// From a grid whose view converts, such as to const records.
  template <std::convertible_to<View> Other>
  INTERLANE_DETAIL_INLINE grid(const grid<Other, Rank>& other) : records_(other.flat()) {
    for (std::size_t axis = 0; axis < Rank; ++axis) extents_[axis] = other.extent(axis);
  }

  template <std::integral... Indices>
    requires(sizeof...(Indices) == Rank)
  INTERLANE_DETAIL_INLINE decltype(auto) operator()(Indices... indices) const {
    return records_[position<0>(0, static_cast<std::size_t>(indices)...)];
  }

  INTERLANE_DETAIL_INLINE std::size_t extent(std::size_t axis) const {
    INTERLANE_DETAIL_ASSERT(axis < Rank, "a grid has no such axis");
    return extents_[axis];
  }
  INTERLANE_DETAIL_INLINE std::size_t size() const noexcept { return records_.size(); }

  /// The view that was reshaped.
  INTERLANE_DETAIL_INLINE View flat() const noexcept { return records_; }

 private:
  template <std::size_t Axis, class... Later>
  INTERLANE_DETAIL_INLINE std::size_t position(std::size_t outer, std::size_t index,
                                               Later... later) const {
    INTERLANE_DETAIL_ASSERT(index < extents_[Axis], "an index into a grid is out of range");
    if constexpr (sizeof...(Later) == 0) {
      return outer * extents_[Axis] + index;
    } else {
      return position<Axis + 1>(outer * extents_[Axis] + index, later...);
    }
  }

  View records_;
  std::size_t extents_[Rank] = {};
};

}  // namespace interlane
