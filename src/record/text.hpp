#pragma once

// Record text, in both directions:
//
//   record = ["packed" | "aligned"] field... ["size=" N] ["align=" N]
//   field  = name ":" type ["[" N "]"]... ["@" offset]
//   type   = a leaf's type (leaf_type.cpp) | "{" record "}"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "interlane/record/schema.hpp"

namespace interlane::detail {

schema parse_record(std::string_view text);

/// The shortest text for these fields. Equal records give equal text.
std::string print_record(std::span<const field> fields, std::size_t size, std::size_t alignment);

}  // namespace interlane::detail
