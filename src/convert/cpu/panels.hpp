#pragma once

// Records whose size is a multiple of a large power of two share a few sets of the first-level
// cache, so every window would fetch each of its lines anew. Neighbouring windows therefore work on
// a panel: a copy of their part of each record, in scratch memory.

#include "convert/cpu/program.hpp"

namespace interlane::detail::cpu {

/// Moves the windows that gain by it into panels. The steps have no copies yet.
void add_panels(program& steps);

}  // namespace interlane::detail::cpu
