#pragma once

// Which calls to sample. A kernel's calls are sorted by their times into up to three classes, as
// where a count shrinks. An even and an odd call stand for each class, since programs often swap
// two arrays between calls.

#include <cstdint>
#include <vector>

#include "profile/collector/protocol.hpp"

namespace interlane::detail {

struct chosen_call {
  timed_call call;
  std::uint64_t stands_for_ns;
};

struct kernel_choice {
  timed_kernel timed;
  std::vector<chosen_call> chosen = {};
};

/// All the kernels, the longest first. `run_ns` is how long the program ran, which limits the time
/// that sampling may add.
std::vector<kernel_choice> choose_calls(std::vector<timed_kernel> kernels, std::uint64_t run_ns);

/// The same as the collector takes it.
std::vector<planned_kernel> plan_of(const std::vector<kernel_choice>& kernels);

}  // namespace interlane::detail
