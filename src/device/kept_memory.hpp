#pragma once

// What release_memory() frees. Each part of the library that keeps memory between calls names
// itself here, since the folders below cannot be called from this one.

namespace interlane::detail {

/// Frees what is kept on a GPU or pinned for it; with any_gpu, all that is kept anywhere.
using memory_releaser = void (*)(int gpu);

/// Naming one again does nothing. It takes no lock and does not allocate.
void add_releaser(memory_releaser release) noexcept;

void run_releasers(int gpu);

}  // namespace interlane::detail
