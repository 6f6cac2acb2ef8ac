#pragma once

#include <cstddef>
#include <string>

#include "interlane/ragged/packed_vector.hpp"

namespace interlane {

/// The arguments of cusparseCreateSlicedEll, with an index base of zero. Row `t` of the matrix is
/// the record in slot `t`, so element `t` of a product belongs to record `permutation()[t]`.
struct sliced_ell {
  std::size_t rows;
  std::size_t columns;     ///< One more than the largest index.
  std::size_t entries;     ///< Without the padding.
  std::size_t slice_size;  ///< The lanes.
  dynamic_vector offsets;  ///< Of each slice and of the end. `i32` if that holds them, else `i64`.
  dynamic_vector indices;  ///< Of the same type, with -1 for padding.
  dynamic_vector values;   ///< Of their own type if it is a float, and otherwise `f64`.
};

/// Which lists to_sliced_ell() takes as the matrix.
struct sliced_ell_options {
  std::string indices = "indices";  ///< The list of column indices.
  std::string values = "values";    ///< A list of the same lengths. If empty, every value is 1.
};

/// The arrays are on the device of `packed`.
sliced_ell to_sliced_ell(const dynamic_packed& packed, const sliced_ell_options& options = {});

template <class T>
sliced_ell to_sliced_ell(const packed_vector<T>& packed, const sliced_ell_options& options = {}) {
  return to_sliced_ell(packed.dynamic(), options);
}

}  // namespace interlane
