#pragma once

// Times pieces of work against each other, as tune(), advise() and the benchmarks do.

#include <cstddef>
#include <functional>
#include <vector>

#include "interlane/device/cuda.hpp"

namespace interlane {

/// The time of one call, from several samples.
struct timing {
  double median_us = 0;
  /// Half the distance between the samples' quartiles, as a share of the median.
  double noise = 0;
};

/// Makes `repeats` calls, and returns the microseconds that they took together.
using stopwatch = std::function<double(const std::function<void()>& call, std::size_t repeats)>;

/// The stopwatch for work that is done when its call returns.
double wall_stopwatch(const std::function<void()>& call, std::size_t repeats);

/// The stopwatch for work that is put on a stream of the current GPU. Calls follow each other
/// there, so a short one counts at the slower of the host's and the GPU's pace. Throws device_error
/// if CUDA cannot be used.
stopwatch gpu_stopwatch(cuda_stream stream = nullptr);

/// One piece of work for time_in_turns().
struct contender {
  std::function<void()> call;
  std::function<void()> prepare = {};  ///< Runs before each sample, off the clock.
};

/// Options of time_in_turns().
struct timing_options {
  stopwatch clock = wall_stopwatch;
  /// How many samples each contender gives.
  unsigned rounds = 9;
  /// A shorter call is repeated until its sample takes this long.
  double least_sample_us = 1000;
  /// The most calls that are added to a sample. These are fewer than fill a GPU's queue.
  std::size_t most_repeats = 200;
  /// Whether one untimed call warms the caches before a sample of several.
  bool warms_caches = true;
};

/// The time of each contender. They take turns, so that a slow moment hits all alike, and their
/// first calls do not count. Throws argument_error for no rounds, no clock or an empty call.
std::vector<timing> time_in_turns(const std::vector<contender>& contenders,
                                  const timing_options& options = {});

}  // namespace interlane
