#pragma once

// The dictionary at the head of a .npy file, to and from a schema. Failures are argument_error.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/record/schema.hpp"

namespace interlane::detail {

/// What NumPy says of a record and a schema does not. The keys are paths such as `pos.x`, without
/// indices.
struct npy_details {
  std::map<std::string, std::string> types;  ///< Like `>f4` or `<M8[ns]`.
  std::map<std::string, std::string> titles;
  bool rows = false;           ///< The record is one field, `value`: a row of the array.
  bool dimensionless = false;  ///< The shape is `()`.
};

struct npy_header {
  schema record;
  std::size_t count;
  bool transposed;  ///< Fortran order, where that makes a difference.
  npy_details details;
};

/// The path of a leaf: `m[1].t` is `m.t`.
std::string without_indices(std::string path);

npy_header parse_npy_header(std::string_view dictionary);

/// `record`, or the same fields without gaps if they are out of order, which .npy cannot say.
schema npy_record(const schema& record);

/// Uses whatever in `details` fits the record, which comes from npy_record().
std::string print_npy_header(const schema& record, std::size_t count, const npy_details& details);

/// For each leaf, its type in `details` if that fits it, and else nothing.
std::vector<std::string_view> kept_leaf_types(const schema& record, const npy_details& details);

/// As file_block wants them.
std::vector<std::size_t> npy_swaps(const schema& record, const npy_details& details);

}  // namespace interlane::detail
