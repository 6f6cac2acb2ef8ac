#pragma once

// Which bytes of one record fill which of another, and whether they may. Every conversion and
// algorithm goes through these checks, from every front.

#include <string>
#include <vector>

#include "interlane/record/selection.hpp"
#include "record/pieces.hpp"

namespace interlane::detail {

struct matching {
  std::vector<piece> pieces;
  std::vector<std::string> notes = {};  ///< A sentence for each unit that `to` has no place for.
};

/// Fills every leaf of `to`: as `map` says, and otherwise from the part of `from` with its name.
/// Throws argument_error if that is missing, or has another shape, type, meaning or unit.
matching match_records(const schema& from, const schema& to, const field_map& map = {});

}  // namespace interlane::detail
