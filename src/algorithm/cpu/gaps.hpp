#pragma once

// Compaction in place where few records leave. The records between two gaps are a run, which moves
// down as a whole: in a column, as plain bytes. In tiles a run also changes its lanes, so each row
// of lanes is the end of one source row and then the start of the next tile's:
//
//   source tiles   | . . a b c d e f |   | g h . . . . . . |
//   target tile    | a b c d e f g h |
//
// Each vector of the target blends a load from both.

#include <cstddef>
#include <optional>

#include "algorithm/numbers.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane::detail::cpu {

/// Moves the records whose number is 0 to the front, and returns their count. It does nothing if
/// too many leave, or if the layout has neither columns nor rows of whole vectors.
std::optional<std::size_t> close_gaps(const dynamic_view& all, const number_list& mask);

}  // namespace interlane::detail::cpu
