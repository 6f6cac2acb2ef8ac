#pragma once

// Stands between the program and CUDA, and shows one real GPU as several. It notes which of them
// each call would have worked on, and refuses what real ones would.

#include <string>

namespace interlane::test {

/// GPUs 0 and 1 are ordinary ones.
inline constexpr int gpu_without_pools = 2;
inline constexpr int gpu_too_old = 3;
inline constexpr int gpu_newer_than_its_driver = 4;

/// Sends the library's calls of the driver here too. The linker does that for the runtime's.
void pretend_in_the_driver();

/// The GPUs on which CUDA has worked or made a context since the last call, such as "01".
std::string take_touched_gpus();

}  // namespace interlane::test
