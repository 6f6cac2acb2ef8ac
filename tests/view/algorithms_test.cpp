// Each standard algorithm must do to our records what it does to a std::vector's.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <ranges>
#include <vector>

#include "support/records.hpp"

namespace interlane::test {
namespace {

template <class Layout>
class algorithms : public testing::Test {
 protected:
  /// `change` returns how many records it leaves.
  template <class Change>
  static void expect_as_on_std_vector(const char* name, const Change& change) {
    for (const int count : {5, 1000}) {
      std::vector<pair_record> expected;
      expected.reserve(count);
      for (int i = 0; i < count; ++i) expected.push_back({i * 37 % 101 / 2, i});
      vector<pair_record, Layout> ours(expected.begin(), expected.end());
      expected.resize(change(expected));
      ours.resize(change(ours));
      EXPECT_EQ(std::vector<pair_record>(ours.begin(), ours.end()), expected)
          << name << " of " << count;
    }
  }
};
using algorithm_layouts =
    testing::Types<aos, soa, columns, aosoa<8>, groups<group<&pair_record::twice>>>;
TYPED_TEST_SUITE(algorithms, algorithm_layouts);

constexpr auto by_id = [](const auto& a, const auto& b) { return a.id < b.id; };
constexpr auto by_both = [](const pair_record& a, const pair_record& b) {
  return a.id != b.id ? a.id > b.id : a.twice < b.twice;
};
constexpr auto is_odd = [](const auto& r) { return r.id % 2 == 1; };
constexpr auto same_third = [](const pair_record& a, const auto& b) {
  return a.id / 30 == b.id / 30;
};

#define EXPECT_REORDERS(...)                                \
  this->expect_as_on_std_vector(#__VA_ARGS__, [](auto& v) { \
    [[maybe_unused]] std::mt19937 random(1);                \
    __VA_ARGS__;                                            \
    return v.size();                                        \
  })
#define EXPECT_SHORTENS(...) \
  this->expect_as_on_std_vector(#__VA_ARGS__, [](auto& v) { return (__VA_ARGS__) - v.begin(); })

TYPED_TEST(algorithms, of_std) {
  EXPECT_REORDERS(std::reverse(v.begin(), v.end()));
  EXPECT_REORDERS(std::rotate(v.begin(), v.begin() + 1, v.end()),
                  std::rotate(v.begin(), v.begin() + 3, v.end()));
  EXPECT_REORDERS(std::sort(v.rbegin(), v.rend(), by_both));
  EXPECT_REORDERS(std::stable_sort(v.begin(), v.end(), by_id));
  EXPECT_REORDERS(std::partition(v.begin(), v.end(), is_odd));
  EXPECT_REORDERS(std::shuffle(v.begin(), v.end(), random));
  EXPECT_REORDERS(v[0] = *std::max_element(v.begin(), v.end()));
  EXPECT_SHORTENS(std::unique(v.begin(), v.end(), same_third));
  EXPECT_SHORTENS(std::remove_if(v.begin(), v.end(), is_odd));
}

// ranges::rotate and ranges::max are among the programs that must not compile.
TYPED_TEST(algorithms, of_ranges) {
  using records = vector<pair_record, TypeParam>;
  static_assert(std::ranges::random_access_range<records> &&
                std::ranges::sized_range<const records>);
  static_assert(std::ranges::borrowed_range<view<pair_record, TypeParam>> &&
                std::ranges::view<view<pair_record, TypeParam>>);
  EXPECT_REORDERS(std::ranges::reverse(v));
  EXPECT_REORDERS(std::ranges::sort(v, by_both));
  EXPECT_REORDERS(std::ranges::stable_sort(v, {}, [](const auto& r) { return r.id; }));
  EXPECT_REORDERS(std::ranges::shuffle(v, random));
  EXPECT_REORDERS(std::ranges::fill(v.begin() + 1, v.begin() + 3, pair_record{-1, -2}));
  EXPECT_REORDERS(std::ranges::copy(v.begin() + 3, v.end(), v.begin()));
#if !defined(__clang__) || __clang_major__ >= 16  // Earlier ones fail on libstdc++'s subrange.
  EXPECT_REORDERS(std::ranges::partition(v, is_odd));
  EXPECT_SHORTENS(std::ranges::unique(v, same_third).begin());
  EXPECT_SHORTENS(std::ranges::remove_if(v, is_odd).begin());
#endif
}

}  // namespace
}  // namespace interlane::test
