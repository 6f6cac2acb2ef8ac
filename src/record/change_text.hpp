#pragma once

// The part of a selection's text that follows a colon: `f16`, `(scale=2)` or `u8(bits=(6,5))`.

#include <string>

#include "base/scanner.hpp"
#include "interlane/record/field_change.hpp"

namespace interlane::detail {

/// Whether a colon stands next, with a change after it. Any other colon is part of a name.
bool is_at_change(scanner in);

/// These two start at the colon.
field_change read_change(scanner& in);
selection_defaults read_defaults(scanner& in);

/// With the colon, or empty if nothing changes. Options are parted by `separator`.
std::string print_change(const field_change& change, const char* separator);
std::string print_defaults(const selection_defaults& defaults);

}  // namespace interlane::detail
