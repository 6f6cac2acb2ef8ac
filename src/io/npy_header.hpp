#pragma once

// The dictionary at the head of a .npy file, to and from a schema. Failures are argument_error.

#include <cstddef>
#include <string>
#include <string_view>

#include "interlane/io/numpy_form.hpp"

namespace interlane::detail {

/// The one field of a plain array's record, and of a list's values.
inline constexpr const char* plain_field = "value";

struct npy_header {
  numpy_form form;
  std::size_t count;
  bool transposed;  ///< Fortran order, where that makes a difference.
};

npy_header parse_npy_header(std::string_view dictionary);

/// `record`, or the same fields without gaps if they are out of order, which .npy cannot say.
schema npy_record(const schema& record);

/// The form's record must come from npy_record().
std::string print_npy_header(const numpy_form& form, std::size_t count);

}  // namespace interlane::detail
