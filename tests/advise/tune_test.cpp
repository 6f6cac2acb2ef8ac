#include "interlane/advise/tune.hpp"

#include <set>
#include <sstream>

#include "interlane/record/record.hpp"
#include "support/errors.hpp"

namespace interlane {
namespace {

struct tuned_pair {
  float x = 7;
  int calls = 0;
};
INTERLANE_RECORD(tuned_pair, x, calls);

TEST(tune, runs_the_function_in_each_layout_and_ranks_them) {
  // The distance between a record's leaves tells the layouts apart.
  std::set<std::ptrdiff_t> distances;
  bool saw_defaults = true;
  const tuning ranking = tune<tuned_pair>(
      100,
      [&](auto r) {
        distances.insert(reinterpret_cast<char*>(&r.calls) - reinterpret_cast<char*>(&r.x));
        saw_defaults &= r.x == 7;
      },
      {.rounds = 3});
  EXPECT_THAT(distances, testing::ElementsAre(4, 32, 128, testing::Ge(400)));
  EXPECT_TRUE(saw_defaults);
  ASSERT_EQ(ranking.layouts.size(), 4);
  EXPECT_TRUE(std::ranges::is_sorted(ranking.layouts, {},
                                     [](auto& each) { return each.measured.median_us; }));
  EXPECT_GT(ranking.best().measured.median_us, 0);
  EXPECT_TRUE(ranking.best().ties_with_best);
}

TEST(tune, runs_a_function_of_a_struct_through_update) {
  int most_calls = 0;
  const auto count = [&](tuned_pair& p) { most_calls = std::max(most_calls, ++p.calls); };
  EXPECT_EQ((tune<tuned_pair, soa>(10, count, {.rounds = 3}).layouts.size()), 1);
  EXPECT_GT(most_calls, 1);  // Each call saw what the one before had stored.
}

TEST(tune, every_sample_starts_from_a_copy_of_the_given_records) {
  const std::vector<tuned_pair> given = {{1, 0}, {2, 0}};
  std::set<float> seen;
  int fresh = 0;
  const auto count_calls = [&](auto r) {
    seen.insert(r.x);
    fresh += r.calls++ == 0 ? 1 : 0;
  };
  using split = groups<group<&tuned_pair::calls>>;
  const tuning ranking = tune<tuned_pair, split>(given, count_calls, {.rounds = 5});
  EXPECT_EQ(ranking.best().layout, "groups:calls");
  EXPECT_THAT(seen, testing::ElementsAre(1, 2));
  EXPECT_EQ(fresh, 2 * (5 + 2));  // Two more samples warm up.
  EXPECT_EQ(given[0].calls, 0);

  EXPECT_THAT(test::message_of([&] { tune<tuned_pair, split>(0, count_calls); }),
              testing::HasSubstr("at least one record"));
  EXPECT_THAT(test::message_of([&] { tune<tuned_pair, split>(9, count_calls, {.rounds = 2}); }),
              testing::HasSubstr("3 rounds"));
}

TEST(tune, prints_a_table) {
  std::ostringstream out;
  out << tuning{
      {{"soa", {12.34, 0.011}, true}, {"aosoa:32", {12.5, 0.02}, true}, {"aos", {2468, 0}}}};
  EXPECT_EQ(out.str(),
            "layout       median   noise  relative\n"
            "soa         12.3 us    1.1%     1.00x\n"
            "aosoa:32    12.5 us    2.0%     1.01x  a tie\n"
            "aos         2.47 ms    0.0%   200.00x\n");
}

}  // namespace
}  // namespace interlane
