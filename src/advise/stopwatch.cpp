#include "advise/stopwatch.hpp"

#include <algorithm>
#include <chrono>

#include "base/interruption.hpp"

namespace interlane::detail {
namespace {

constexpr double least_sample_us = 1000;
/// Fewer than fill a GPU's queue of launches.
constexpr double most_repeats = 200;

double take_sample(const contender& each, std::size_t repeats, const stopwatch& clock) {
  poll_interruption();
  if (each.prepare) each.prepare();
  // What a long call finds in the caches makes no difference to it.
  if (repeats > 1) each.call();
  const double total = clock([&] {
    for (std::size_t i = 0; i < repeats; ++i) each.call();
  });
  return total / static_cast<double>(repeats);
}

}  // namespace

double wall_microseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

timing summarise_samples(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(samples.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    const double above = samples[std::min(below + 1, samples.size() - 1)];
    return samples[below] + (place - static_cast<double>(below)) * (above - samples[below]);
  };
  const double median = quantile(0.5);
  return {median, median > 0 ? (quantile(0.75) - quantile(0.25)) / 2 / median : 0};
}

std::vector<timing> time_in_turns(const std::vector<contender>& contenders, unsigned rounds,
                                  const stopwatch& clock) {
  std::vector<std::size_t> repeats;
  repeats.reserve(contenders.size());
  for (const contender& each : contenders) {
    // The first call also loads code and touches pages.
    take_sample(each, 1, clock);
    const double once = take_sample(each, 1, clock);
    repeats.push_back(static_cast<std::size_t>(std::min(most_repeats, least_sample_us / once)) + 1);
  }
  std::vector<std::vector<double>> samples(contenders.size());
  for (unsigned round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      samples[i].push_back(take_sample(contenders[i], repeats[i], clock));
    }
  }
  std::vector<timing> timings;
  timings.reserve(samples.size());
  for (std::vector<double>& each : samples) timings.push_back(summarise_samples(std::move(each)));
  return timings;
}

}  // namespace interlane::detail
