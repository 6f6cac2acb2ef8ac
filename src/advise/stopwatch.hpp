#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "interlane/advise/timing.hpp"

namespace interlane::detail {

/// Returns the microseconds that some work takes.
using stopwatch = std::function<double(const std::function<void()>& work)>;

double wall_microseconds(const std::function<void()>& work);

struct contender {
  std::function<void()> call;
  std::function<void()> prepare = {};  ///< Runs before each sample, off the clock.
};

/// Each contender gives one sample in each round, so that a slow moment hits all alike. A sample is
/// the mean of enough calls for the clock to resolve, after one that warms the caches.
std::vector<timing> time_in_turns(const std::vector<contender>& contenders, unsigned rounds,
                                  const stopwatch& clock);

timing summarise_samples(std::vector<double> samples);

}  // namespace interlane::detail
