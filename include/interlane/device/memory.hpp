#pragma once

namespace interlane {

/// Frees what the library keeps for later calls: scratch memory, the buffers of transfers and its
/// pool on each GPU. It waits for the GPUs on which it keeps any, and starts no other.
void release_memory();

}  // namespace interlane
