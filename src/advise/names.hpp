#pragma once

// Names for parts of a record: `pos`, `pos.x`, `m[1]`, `all`.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/scanner.hpp"
#include "interlane/record/schema.hpp"

namespace interlane::detail {

/// Reads names with commas between them. Any part of a name may be quoted.
std::vector<std::string> read_names(scanner& in);

/// A name as read_names() reads it.
std::string print_name(std::string_view name);

/// The indices of the leaves that the names cover, in order and each once. For an unknown name the
/// error has the nearest known one.
std::vector<std::size_t> leaves_named(const schema& record, const std::vector<std::string>& names);

}  // namespace interlane::detail
