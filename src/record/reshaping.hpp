#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "interlane/record/field_change.hpp"

namespace interlane::detail {

/// What a change's `shape` and `axes` do to an array, or undo.
class reshaping {
 public:
  struct axis {
    std::size_t extent;
    std::size_t source_step;
  };

  /// Throws argument_error, with the field's name, if they do not fit these extents.
  reshaping(std::vector<std::size_t> source, const field_change& change, const std::string& name);

  /// Of the result.
  const std::vector<std::size_t>& extents() const { return extents_; }
  /// Of the array that `axes` makes, or that it made if the change is undone.
  std::size_t last_extent() const { return last_extent_; }

  bool moves_elements() const { return moves_elements_; }
  /// The result's, with the elements that each goes forward in the source.
  std::span<const axis> axes() const { return walk_; }
  /// Which element of the source fills one of the result, both counted in row-major order.
  static std::size_t source_of(std::span<const axis> axes, std::size_t element);

 private:
  std::vector<std::size_t> extents_;
  std::size_t last_extent_ = 1;
  std::vector<axis> walk_;
  bool moves_elements_ = false;
};

}  // namespace interlane::detail
