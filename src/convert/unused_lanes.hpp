#pragma once

#include "interlane/device/cuda.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane::detail {

/// Call this after filling `records`. If they are the last in a buffer whose unused lanes must be
/// zero, as PyFR's must, it clears those lanes. It allocates nothing.
void clear_unused_lanes(const dynamic_view& records, cuda_stream stream);

}  // namespace interlane::detail
