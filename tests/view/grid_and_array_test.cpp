#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>

#include "interlane/convert/typed.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

TEST(grids, count_along_the_last_axis_first) {
  vector<pair_record, aosoa<8>> v(25);
  const auto records = v.view().slice(1, 24);
  const auto plane = records.reshape(4, 6);
  const grid<restricted_view<pair_record, aosoa<8>>, 3> box = records.reshape(2, 3U, 4L);
  plane(2, 5).id = 7;
  EXPECT_EQ(v[1 + 17].id, 7);
  EXPECT_EQ(box(1, 1, 1).id, 7);
  EXPECT_TRUE(box.extent(0) == 2 && box.extent(2) == 4 && box.flat().size() == 24);
}

TEST(grids, need_extents_that_multiply_to_the_size) {
  vector<pair_record, soa> v(6);
  EXPECT_THROW(v.view().reshape(2, 2), argument_error);
  EXPECT_THROW(v.view().reshape(6, 0), argument_error);
  EXPECT_THROW(v.view().reshape(-2, -3), argument_error);
  EXPECT_THROW(v.view().slice(0, 0).reshape(1, 1), argument_error);
  EXPECT_EQ(v.view().slice(0, 0).reshape(0, 5).extent(1), 5);
}

TEST(grid_death, checks_each_index) {
  vector<pair_record, soa> v(6);
  EXPECT_DEATH(static_cast<void>(v.view().reshape(2, 3)(0, 3).id), "out of range");
  EXPECT_DEATH(static_cast<void>(v.view().reshape(2, 3)(1, -1).id), "out of range");
}

template <class Layout>
class fixed_arrays : public testing::Test {};
using fixed_layouts = testing::Types<aos, soa, columns, aosoa<3>>;
TYPED_TEST_SUITE(fixed_arrays, fixed_layouts);

TYPED_TEST(fixed_arrays, give_each_leaf_its_own_aligned_bytes) {
  array<arrays, 5, TypeParam> all = {};
  static_assert(std::is_trivial_v<decltype(all)>);
  const auto* const start = reinterpret_cast<const std::byte*>(&all);
  std::vector<int> uses(sizeof all);
  for (const auto& r : all) {
    const auto use = [&]<class Leaf>(const Leaf& leaf) {
      const auto* const at = reinterpret_cast<const std::byte*>(&leaf);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(at) % alignof(Leaf), 0);
      for (std::size_t byte = 0; byte < sizeof leaf; ++byte) ++uses.at(at + byte - start);
    };
    use(r.flag);
    for (auto& one : r.few) use(one.first), use(one.middle), use(one.last);
    for (auto& one : r.many) use(one.first), use(one.middle), use(one.last);
    for (auto& row : r.m) std::for_each(row.begin(), row.end(), use);
    for (auto& row : r.bytes) std::for_each(row.begin(), row.end(), use);
    std::for_each(r.small.begin(), r.small.end(), use);
  }
  EXPECT_EQ(std::ranges::max(uses), 1);
  EXPECT_EQ(std::ranges::count(uses, 1), 5 * detail::leaves_of<arrays>.bytes);
}

TYPED_TEST(fixed_arrays, copy_and_convert_their_records) {
  const std::vector<pair_record> given = {{3, 6}, {1, 2}, {2, 4}, {0, 0}};
  array<pair_record, 4, TypeParam> all;
  convert(given, all);
  const auto copy = all;
  all[0] = copy[3];
  EXPECT_EQ(std::vector<pair_record>(copy.begin(), copy.end()), given);
  EXPECT_EQ(all[0].twice, 0);
}

static_assert(sizeof(array<particle, 256, soa>) == 256 * detail::leaves_of<particle>.bytes);

}  // namespace
}  // namespace interlane::test
