#pragma once

// A selection is for one table, and a file may have thousands. This deals out its entries.

#include <cstddef>
#include <map>
#include <vector>

#include "interlane/record/selection.hpp"
#include "io/contents.hpp"

namespace interlane::detail {

/// The entries that are for each table, by the table's index, with `vertex.x` turned into `x`.
/// Throws unknown_field_error for a name that no table has.
std::map<std::size_t, std::vector<selection_entry>> entries_by_table(const contents& data,
                                                                     const selection& fields);

}  // namespace interlane::detail
