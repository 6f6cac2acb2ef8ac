#pragma once

// What the advisor asks of a real GPU. In a build without CUDA these throw device_error.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "advise/workload.hpp"
#include "interlane/advise/timing.hpp"

namespace interlane::detail {

/// What the driver says of the current device.
struct gpu_facts {
  std::string name;
  std::size_t multiprocessors = 0;
  std::size_t resident_threads = 0;
  std::size_t l2_bytes = 0;
  std::size_t free_bytes = 0;
};

gpu_facts describe_gpu();

/// The name alone. It makes no context, and so leaves the whole GPU to another process.
std::string gpu_name();

/// Compiles each trial's kernel, and times launches that follow each other on random data.
std::vector<timing> measure_trials(std::span<const trial> trials, unsigned rounds = 5);

/// Runs a trial's kernel once, to the end, on a block of the caller's.
void run_trial(const trial& each, std::byte* block);

}  // namespace interlane::detail
