#pragma once

// Asks the compiler what INTERLANE_RECORD makes of a type, so that the answer is the container's by
// construction. libclang shows types but runs no code, so an answer is a type with numbers in it.

#include <optional>
#include <string_view>
#include <vector>

#include "advise/libclang.hpp"
#include "interlane/record/schema.hpp"

namespace interlane::detail {

/// Source text to follow a user's header. It declares three templates:
///
///     interlane_numbers<1, 2>    holds numbers
///     interlane_element<T>       is T without its array extents; a split type stays
///     interlane_shape<T>         is the numbers that describe T
///
/// Where the header does not include INTERLANE_RECORD, every shape has no numbers.
extern const std::string_view shape_templates;

/// Those of an `interlane_numbers` type.
std::vector<std::size_t> numbers_in(CXType type);

/// An unnamed field of the type with this shape, if the type has INTERLANE_RECORD or
/// INTERLANE_SPLIT.
std::optional<field> field_of_shape(const std::vector<std::size_t>& shape);

/// What `schema_of` gives for the type of this shape, or nothing if it has no INTERLANE_RECORD.
std::optional<schema> record_of_shape(const std::vector<std::size_t>& shape);

}  // namespace interlane::detail
