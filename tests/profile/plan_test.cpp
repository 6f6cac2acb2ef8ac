#include "profile/plan.hpp"

#include <gmock/gmock.h>

namespace interlane::detail {
namespace {

/// Call i takes `first_ns >> i * shrinking`.
timed_kernel kernel_of(const char* name, std::uint64_t calls, std::uint64_t first_ns,
                       int shrinking) {
  timed_kernel made{name, {calls}};
  for (std::uint64_t i = 0; i < calls; ++i)
    made.totals.ns += made.calls.emplace_back(timed_call{i, first_ns >> i * shrinking}).ns;
  return made;
}

TEST(plan, like_calls_are_sampled_once_for_each_parity) {
  const auto plan = plan_of(choose_calls(
      {kernel_of("tiny", 1, 1000, 0), kernel_of("_Z4stepiPf", 100, 50'000, 0)}, 1'000'000'000));
  ASSERT_EQ(plan.size(), 1);
  EXPECT_THAT(plan[0].calls, testing::ElementsAre(0, 1));
  EXPECT_THAT(plan[0].pointers, testing::ElementsAre(1));
}

TEST(plan, shrinking_calls_are_sampled_in_each_size_and_stand_for_all) {
  const auto choices = choose_calls({kernel_of("bounce", 10, 1 << 20, 1)}, 1'000'000'000);
  EXPECT_GE(choices.at(0).chosen.size(), 3);
  std::uint64_t ns = 0;
  for (const chosen_call& each : choices[0].chosen) ns += each.stands_for_ns;
  EXPECT_LE(ns, choices[0].timed.totals.ns);
  EXPECT_GT(ns + 20, choices[0].timed.totals.ns);
}

TEST(plan, a_slow_kernel_is_sampled_only_once) {
  const auto choices = choose_calls({kernel_of("slow", 4, 1'000'000'000, 0)}, 4'000'000'000);
  EXPECT_EQ(choices.at(0).chosen.size(), 1);
}

}  // namespace
}  // namespace interlane::detail
