#pragma once

// Tiles that are narrow, or that do not line up, cut a leaf into runs too short for a vector. But
// after a period of whole tiles on both sides the same bytes move in the same way again, so a table
// can say for each vector of a period which segments of the source it is merged from.

#include <cstddef>

#include "convert/cpu/program.hpp"

namespace interlane::detail::cpu {

/// Whether merges are likely to be faster than the other steps.
bool merges_pay(const routing& routes, const step_list& others);

/// The records in a period, or 0 if merges cannot convert between these geometries.
std::size_t merge_period(const routing& routes);

/// The steps for runs of `period` records that start with a tile on both sides. They touch no byte
/// outside a run.
step_list plan_merges(const routing& routes, std::size_t period, std::size_t vector_bytes);

}  // namespace interlane::detail::cpu
