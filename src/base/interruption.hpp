#pragma once

// A poll stops the call by throwing, so poll_interruption() belongs only where abandoning the work
// leaves the caller's data as it was. Polls do nothing on the pool's threads.

#include "interlane/base/interruption.hpp"

namespace interlane::detail {

/// For a step that may be writing the destination. It polls only if the caller would discard that.
void poll_while_writing();

}  // namespace interlane::detail
