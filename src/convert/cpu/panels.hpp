#pragma once

// Records whose size is a multiple of a large power of two share a few sets of the first-level
// cache, so every segment would fetch each of its lines anew. Neighbouring segments therefore work
// on a panel: a copy of their part of each record, in scratch memory.

#include "convert/cpu/program.hpp"

namespace interlane::detail::cpu {

/// Moves the segments that gain by it into panels. The steps have no copies yet.
void add_panels(program& steps);

}  // namespace interlane::detail::cpu
