#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "interlane/record/field_change.hpp"

namespace interlane::detail {

/// What a change's `shape` and `axes` do to an array, or undo.
class reshaping {
 public:
  /// Throws argument_error, with the field's name, if they do not fit these extents.
  reshaping(std::vector<std::size_t> source, const field_change& change, const std::string& name);

  /// Of the result.
  const std::vector<std::size_t>& extents() const { return extents_; }
  /// Of the array that `axes` makes, or that it made if the change is undone.
  std::size_t last_extent() const { return last_extent_; }

  bool moves_elements() const { return !walk_.empty(); }
  /// Which element of the source fills one of the result, both counted in row-major order.
  std::size_t source_of(std::size_t element) const;

 private:
  struct axis {
    std::size_t extent;
    std::size_t source_step;
  };

  std::vector<std::size_t> extents_;
  std::size_t last_extent_;
  std::vector<axis> walk_;  ///< The result's axes. Empty if the elements keep their order.
};

}  // namespace interlane::detail
