#include <algorithm>
#include <chrono>

#include "base/fail.hpp"
#include "base/interruption.hpp"
#include "interlane/advise/timing.hpp"

namespace interlane {
namespace detail {
namespace {

/// The mean of `repeats` calls.
double take_sample(const contender& each, std::size_t repeats, const timing_options& options) {
  poll_interruption();
  if (each.prepare) each.prepare();
  // What a long call finds in the caches makes no difference to it.
  if (options.warms_caches && repeats > 1) each.call();
  return options.clock(each.call, repeats) / static_cast<double>(repeats);
}

std::size_t calls_in_a_sample(const contender& each, const timing_options& options) {
  // The first call also loads code and touches pages, so it only tells whether calls are short.
  const bool is_short = take_sample(each, 1, options) < options.least_sample_us;
  const double once = take_sample(each, is_short ? 4 : 1, options);
  const double wanted = options.least_sample_us / once;
  const bool fits = wanted < static_cast<double>(options.most_repeats);
  return 1 + (fits ? static_cast<std::size_t>(std::max(0.0, wanted)) : options.most_repeats);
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

}  // namespace
}  // namespace detail

double wall_stopwatch(const std::function<void()>& call, std::size_t repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < repeats; ++i) call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

std::vector<timing> time_in_turns(const std::vector<contender>& contenders,
                                  const timing_options& options) {
  using namespace detail;
  if (options.rounds == 0 || !options.clock) fail("timing needs a clock and at least one round");
  if (std::ranges::any_of(contenders, [](const contender& each) { return !each.call; }))
    fail("a contender has no call to time");
  std::vector<std::size_t> repeats;
  repeats.reserve(contenders.size());
  for (const contender& each : contenders) repeats.push_back(calls_in_a_sample(each, options));
  std::vector<std::vector<double>> samples(contenders.size());
  for (unsigned round = 0; round < options.rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      samples[i].push_back(take_sample(contenders[i], repeats[i], options));
    }
  }
  std::vector<timing> timings;
  timings.reserve(samples.size());
  for (std::vector<double>& each : samples) timings.push_back(summarise_samples(std::move(each)));
  return timings;
}

}  // namespace interlane
