#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/records.hpp"

namespace interlane::test {
namespace {

template <class Layout>
class pointers : public testing::Test {};
using pointer_layouts = testing::Types<aos, soa, aosoa<3>, groups<group<&pair_record::twice>>>;
TYPED_TEST_SUITE(pointers, pointer_layouts);

TYPED_TEST(pointers, count_and_compare_records) {
  using writing = pointer<pair_record, TypeParam>;
  using reading = pointer<const pair_record, TypeParam>;
  static_assert(std::random_access_iterator<writing> && std::is_trivially_copyable_v<writing>);
  static_assert(std::is_convertible_v<writing, reading> &&
                !std::is_convertible_v<reading, writing>);
  vector<pair_record, TypeParam> v(8);
  static_assert(std::is_same_v<decltype(&v[0]), writing> &&
                std::is_same_v<decltype(&std::as_const(v)[0]), reading>);
  for (int i = 0; i < 8; ++i) {
    for (int j = 0; j < 8; ++j) {
      const writing a = &v[i];
      const reading b = &*(v.cbegin() + j);
      EXPECT_EQ(a - b, i - j);
      EXPECT_TRUE(a + (j - i) == b && (a == b) == (i == j) && (a < b) == (i < j));
      EXPECT_EQ(&a[j - i].twice, &v[j].twice);
    }
  }
  EXPECT_TRUE(v.view().slice(4, 2).data() == &v[4]);
  EXPECT_EQ(&view(&v[4], 3)[2].id, &v[6].id);
}

TYPED_TEST(pointers, tell_containers_apart_and_may_be_null) {
  vector<pair_record, TypeParam> even = {{1, 2}};
  vector<pair_record, TypeParam> odd = {{3, 6}};
  const vector<pair_record, columns> other(1);
  pointer<pair_record, TypeParam> from;
  EXPECT_TRUE(!from && from == nullptr && from - from == 0 && from != even.data());
  from = &even[0];
  auto to = &odd[0];
  EXPECT_TRUE(from && nullptr != from && from != to && from != &other[0]);
  std::swap(from, to);
  to->id = from->twice;
  EXPECT_EQ(even[0].id, 6);
}

TYPED_TEST(pointers, go_to_the_standard_algorithms) {
  vector<pair_record, TypeParam> v = {{9, 0}, {4, 8}, {2, 4}, {3, 6}, {0, 0}};
  std::sort(&v[1], &v[4]);
  std::ranges::reverse(v.data(), &v[2]);
  EXPECT_EQ(v, (vector<pair_record, TypeParam>{{2, 4}, {9, 0}, {3, 6}, {4, 8}, {0, 0}}));
}

TEST(plain_view, takes_values_that_are_no_records) {
  float numbers[3] = {3, 1, 2};
  const view all(numbers, 3);
  static_assert(std::is_same_v<decltype(all), const view<float, aos>>);
  all[0] += 1;
  std::ranges::sort(all);
  for_each(all.slice(0, 2), [](float& x) { x *= 10; });
  EXPECT_EQ(std::vector(numbers, numbers + 3), (std::vector<float>{10, 20, 4}));
}

}  // namespace
}  // namespace interlane::test
