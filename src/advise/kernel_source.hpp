#pragma once

// CUDA source for the kernels that patterns describe. It holds numbers only, and no user's text.
//
// A thread adds its record's index and the leaves that it reads, as 32-bit words, and repeats that
// sum through each leaf that it writes. So the result is the same in every layout.

#include <cstddef>
#include <span>
#include <string>

#include "advise/workload.hpp"

namespace interlane::detail {

/// The kernels have no loops, and NVRTC takes seconds over this many instructions.
inline constexpr std::size_t most_measured_pieces = 4096;

/// Defines `trial_0`, `trial_1` and so on, and `fill`. Each takes a block of memory and a number:
/// `fill` the 8-byte words to make random, and the others a sum that no thread is likely to reach.
std::string kernel_source(std::span<const trial> trials);

}  // namespace interlane::detail
