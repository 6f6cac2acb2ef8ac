#pragma once

// Record text, in both directions:
//
//   record = ["packed" | "aligned"] field... ["size=" N] ["align=" N]
//   field  = name ":" type ["[" N "]"]... ["@" offset]
//   type   = scalar | "bytes" N ["(align=" N ")"] | "{" record "}"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "interlane/record/schema.hpp"

namespace interlane::detail {

schema parse_record(std::string_view text);

/// The shortest text for these fields. Equal records give equal text.
std::string print_record(std::span<const field> fields, std::size_t size, std::size_t alignment);

/// What follows a field's name and colon, such as `f32[3]`.
std::string type_text(const field& member);

}  // namespace interlane::detail
