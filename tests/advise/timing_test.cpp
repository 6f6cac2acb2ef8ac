#include "interlane/advise/timing.hpp"

#include <utility>

#include "interlane/convert/simd.hpp"
#include "support/errors.hpp"

namespace interlane {
namespace {

using test::message_of;
using testing::HasSubstr;

/// A stopwatch that reads `now`, which the timed calls advance.
stopwatch clock_of(const double& now) {
  return [&now](const std::function<void()>& call, std::size_t repeats) {
    const double start = now;
    for (std::size_t i = 0; i < repeats; ++i) call();
    return now - start;
  };
}

TEST(stopwatch, gives_the_median_and_the_spread_of_the_quartiles) {
  const auto timing_of = [](const std::vector<double>& samples) {
    double now = 0;
    std::size_t calls = 0;
    // The first two calls are no samples.
    const auto call = [&] { now += ++calls <= 2 ? 1e6 : samples.at(calls - 3); };
    const auto rounds = static_cast<unsigned>(samples.size());
    return time_in_turns({{call}}, {.clock = clock_of(now), .rounds = rounds}).at(0);
  };
  const timing odd = timing_of({12, 900, 8, 10, 9});
  EXPECT_DOUBLE_EQ(odd.median_us, 10);
  EXPECT_DOUBLE_EQ(odd.noise, 0.15);
  EXPECT_DOUBLE_EQ(timing_of({4, 2}).median_us, 3);
}

TEST(stopwatch, leaves_out_warm_up_and_preparation_and_takes_turns) {
  double now = 0;
  std::string order;
  const auto worker = [&](char name, double cost) {
    return contender{[&now, cost, cold = 1e6]() mutable { now += cost + std::exchange(cold, 0); },
                     [&, name] { now += 1e5, order += name; }};
  };
  const auto timings =
      time_in_turns({worker('a', 2), worker('b', 5000)}, {.clock = clock_of(now), .rounds = 3});
  EXPECT_DOUBLE_EQ(timings[0].median_us, 2);
  EXPECT_DOUBLE_EQ(timings[1].median_us, 5000);
  EXPECT_EQ(timings[0].noise, 0);
  EXPECT_THAT(order, testing::EndsWith("ababab"));
}

TEST(stopwatch, repeats_a_short_call_as_its_options_say) {
  const auto calls_in_last_sample = [](double cost, timing_options options) {
    double now = 0;
    int calls = 0;
    options.clock = clock_of(now);
    time_in_turns({{[&] { now += cost, ++calls; }, [&] { calls = 0; }}}, options);
    return calls;
  };
  EXPECT_EQ(calls_in_last_sample(5000, {}), 1);
  EXPECT_EQ(calls_in_last_sample(100, {}), 12);
  EXPECT_EQ(calls_in_last_sample(100, {.least_sample_us = 2000, .warms_caches = false}), 21);
  EXPECT_EQ(calls_in_last_sample(0, {.most_repeats = 7, .warms_caches = false}), 8);
}

TEST(stopwatch, refuses_what_it_cannot_time) {
  EXPECT_THAT(message_of([] { time_in_turns({{[] {}}}, {.rounds = 0}); }), HasSubstr("one round"));
  EXPECT_THAT(message_of([] { time_in_turns({contender()}); }), HasSubstr("no call"));
}

TEST(simd_targets, each_can_be_chosen_and_no_other) {
  const std::vector<std::string> targets = simd_targets();
  EXPECT_EQ(simd_target(), targets.at(0));
  for (const std::string& name : targets) {
    use_simd_target(name);
    EXPECT_EQ(simd_target(), name);
  }
  use_simd_target(targets[0]);
  EXPECT_THAT(message_of([] { use_simd_target("mmx"); }), HasSubstr("choose from " + targets[0]));
  EXPECT_EQ(simd_target(), targets[0]);
}

}  // namespace
}  // namespace interlane
