#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>

#include "interlane/advise/advise.hpp"

namespace interlane {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::size_t ten_million = 10'000'000;

/// What advise() says of a round on records that stay in `aos`.
struct staying {
  double by_hand_us;
  double best_us;
};

staying staying_in_aos(const advice& ranked) {
  const double by_hand =
      std::ranges::find(ranked.layouts, layout("aos"), &layout_advice::layout)->predicted_us;
  return {by_hand, ranked.through_update ? ranked.through_update->predicted_us : by_hand};
}

TEST(update_advice, names_a_call_for_each_kernel_that_gains) {
  const advice ranked = advise("f:f32[16]", ten_million,
                               {"read=all write=all", "read=all write=all order=random weight=0.01",
                                "write=all", "read=f[0] write=all", "read=all"});
  const update_advice through = ranked.through_update.value_or(update_advice());
  EXPECT_THAT(through.calls, ElementsAre("update", "", "generate", "update", ""));
  EXPECT_THAT(ranked.notes,
              Contains(HasSubstr("il::update for kernels 1 and 4, and il::generate for kernel 3")));
}

TEST(update_advice, ties_with_soa_where_every_leaf_changes) {
  const advice ranked = advise("f:f32[16]", ten_million, {"read=all write=all"});
  EXPECT_TRUE(ranked.through_update.value_or(update_advice()).ties_with_best);
  EXPECT_THAT(ranked.notes, Contains(HasSubstr("so you can stay with it")));
}

TEST(update_advice, is_absent_where_nothing_is_gained) {
  for (const char* kernel : {"read=all", "read=f[0] write=f[0]", "read=all write=all order=random"})
    EXPECT_FALSE(advise("f:f32[16]", ten_million, {kernel}).through_update) << kernel;
  EXPECT_FALSE(advise("f:f32[16]", 100, {"read=all write=all"}).through_update);
  EXPECT_FALSE(advise("f:f32[1025]", 100'000, {"read=all write=all"}).through_update);
}

TEST(update_advice, pays_for_reading_what_it_writes) {
  const auto us = [](const char* kernel) {
    return staying_in_aos(advise("a:f32[15] b:f32", ten_million, {kernel})).best_us;
  };
  EXPECT_EQ(us("write=a"), us("read=a write=a"));
  EXPECT_GT(us("write=a"), 1.8 * us("write=all"));
}

TEST(update_advice, says_when_another_layout_is_still_faster) {
  const advice ranked = advise("a:f32[7] b:f32[9]", ten_million, {"read=b write=b"});
  EXPECT_FALSE(ranked.through_update.value_or(update_advice{0, true}).ties_with_best);
  EXPECT_THAT(ranked.notes, Contains(HasSubstr("as long as soa")));
  EXPECT_LT(ranked.text().find("x  soa\n"), ranked.text().find("x  aos, through update\n"));
  EXPECT_LT(ranked.text().find("x  aos, through update\n"), ranked.text().find("x  aos\n"));
}

/// The kernel of a function in bench/structs/gpu_cases.cuh.
kernel_pattern benchmarked_kernel(const schema& record, const std::string& function) {
  if (function == "generate") return "write=all";
  const std::size_t leaves = record.leaf_count();
  const std::size_t end = function == "first" ? 1 : function == "half" ? leaves / 2 : leaves;
  const std::size_t step = function == "three" ? (leaves + 2) / 3 : 1;
  kernel_pattern kernel;
  for (std::size_t i = function == "last" ? leaves - 1 : 0; i < end; i += step)
    kernel.read.push_back(record.leaves()[i].name);
  kernel.write = kernel.read;
  return kernel;
}

TEST(update_advice, agrees_with_times_recorded_on_an_h100) {
  std::ifstream file(INTERLANE_SOURCE_FOLDER "/bench/advise/h100_update_times.tsv");
  std::string text;
  std::getline(file, text);
  std::string function;
  std::size_t count = 0;
  double measured_us = 0;
  double speedup = 0;
  std::vector<double> errors;
  std::size_t gains_right = 0;
  while (std::getline(file >> std::ws, text, '\t') &&
         file >> count >> function >> measured_us >> speedup) {
    const schema record(text);
    const auto [by_hand_us, us] =
        staying_in_aos(advise(record, count, {benchmarked_kernel(record, function)}));
    EXPECT_TRUE(us == by_hand_us || speedup > 1.05) << text << ' ' << count << ' ' << function;
    if (count <= 10'000) continue;
    errors.push_back(std::max(us / measured_us, measured_us / us));
    const double gain_error = by_hand_us / us / speedup;
    gains_right += gain_error < 1.5 && gain_error > 1 / 1.5 ? 1 : 0;
  }
  ASSERT_EQ(errors.size(), 80);
  std::ranges::sort(errors);
  EXPECT_LT(errors[errors.size() / 2], 1.085);
  EXPECT_GE(gains_right, 72);
}

}  // namespace
}  // namespace interlane
