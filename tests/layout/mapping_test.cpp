// The layouts as types must put every leaf where the run-time layouts do.

#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

#include "interlane/device/lane_width.hpp"
#include "interlane/view/typed.hpp"
#include "support/errors.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

template <class Layout>
class mapping : public testing::Test {};
using array_layouts = layouts_for<&arrays::flag, &arrays::few>;
TYPED_TEST_SUITE(mapping, array_layouts);

TYPED_TEST(mapping, agrees_with_the_run_time_layout_at_every_leaf) {
  for (const std::size_t count : {1, 7, 8, 9, 100}) {
    const layout& rule = layout_of<arrays, TypeParam>();
    const std::size_t bytes = rule.size_bytes(schema_of<arrays>(), count);
    ASSERT_EQ((view<arrays, TypeParam>::size_bytes(count)), bytes);
    std::vector<std::byte> block(bytes);
    const dynamic_view expected(schema_of<arrays>(), rule, std::span(block), count);
    const view<arrays, TypeParam> typed(block, count);
    for (std::size_t i = 0; i < count; ++i) {
      std::vector<const void*> found;
      const auto add_uneven = [&](const auto& part) {
        found.insert(found.end(), {&part.first, &part.middle, &part.last});
      };
      const auto r = typed[i];
      found.push_back(&r.flag);
      for (const auto& part : r.few) add_uneven(part);
      for (std::size_t k = 0; k < 9; ++k) found.push_back(&r.m[k / 3][k % 3]);
      for (const std::int16_t& value : r.small) found.push_back(&value);
      for (const auto& part : r.many) add_uneven(part);
      for (std::size_t k = 0; k < 22; ++k) found.push_back(&r.bytes[k / 11][k % 11]);

      ASSERT_EQ(found.size(), expected.schema().leaves().size());
      for (std::size_t leaf = 0; leaf < found.size(); ++leaf) {
        ASSERT_EQ(found[leaf], expected.address(leaf, i)) << expected.schema().leaves()[leaf].name;
      }
    }
    const dynamic_view described = as_dynamic(typed.slice(count / 2, 1));
    for (std::size_t leaf = 0; leaf < expected.schema().leaves().size(); ++leaf) {
      ASSERT_EQ(described.address(leaf, 0), expected.address(leaf, count / 2));
    }
  }
}

TEST(layout_types, print_as_layout_text) {
  EXPECT_EQ((layout_of<particle, aosoa<>>().text()), "aosoa:32");
  EXPECT_EQ(
      (layout_of<particle, groups<group<&particle::vel, &particle::pos>, group<&particle::kind>>>()
           .text()),
      "groups:vel,pos/kind");
  EXPECT_EQ((layout_of<particle, tiled_groups<32, group<&particle::mass>>>().text()),
            "groups:mass@32");
}

TEST(layout_types, interleave_nested_records_leaf_by_leaf) {
  vector<particle, aosoa<8>> v(2);
  EXPECT_EQ(&v[1].pos.x, &v[0].pos.x + 1);
  EXPECT_EQ(&v[0].pos.y, &v[0].pos.x + 8);
}

struct eighteen {
  float f[18];
};
INTERLANE_RECORD(eighteen, f);

TEST(layout_types, keep_columns_of_a_round_capacity_in_different_cache_sets) {
  for (const std::size_t capacity : {4096, 4128}) {
    vector<eighteen, soa> v(capacity);
    std::vector<std::uintptr_t> sets;
    for (const float& value : v[0].f)
      sets.push_back(reinterpret_cast<std::uintptr_t>(&value) % 4096 / 64);
    std::sort(sets.begin(), sets.end());
    EXPECT_EQ(std::adjacent_find(sets.begin(), sets.end()), sets.end()) << capacity;
  }
}

TEST(lane_width, becomes_a_constant) {
  const auto tile_bytes = [](auto width) { return view<pair_record, aosoa<width>>::size_bytes(1); };
  const std::size_t floats = lane_width(device::cpu);
  EXPECT_EQ(with_lane_width(floats, tile_bytes), 8 * floats);
  EXPECT_EQ(lane_width(device::cpu, 8), floats / 2);
  EXPECT_EQ((with_lane_width<32, 64>(64, tile_bytes)), 512U);
  EXPECT_THAT(message_of([&] { return with_lane_width<32, 64>(16, tile_bytes); }),
              testing::HasSubstr("is 16, but with_lane_width was compiled for 32 64"));
}

#ifdef __x86_64__
TEST(lane_width, fills_the_widest_vector) {
  EXPECT_EQ(lane_width(device::cpu), __builtin_cpu_supports("avx512bw") ? 16U
                                     : __builtin_cpu_supports("avx2")   ? 8U
                                                                        : 4U);
}
#endif

}  // namespace
}  // namespace interlane::test
