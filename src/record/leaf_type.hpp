#pragma once

#include <string>

#include "base/scanner.hpp"
#include "interlane/record/leaf_type.hpp"

namespace interlane::detail {

leaf_type read_leaf_type(scanner& in);

/// Throws argument_error, which names the field, unless a record can have a leaf of this type.
void check_leaf_type(const leaf_type& type, const std::string& name);

/// Whether the label `unit` is part of the type, and not a remark on its values.
inline bool is_time(const leaf_type& type) {
  return type.meaning == meaning::datetime || type.meaning == meaning::duration;
}

}  // namespace interlane::detail
