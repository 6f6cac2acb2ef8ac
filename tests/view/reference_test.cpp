#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "interlane/view/device_view.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

template <class Layout>
class reference : public testing::Test {};
using reference_layouts = testing::Types<aos, soa, aosoa<3>>;
TYPED_TEST_SUITE(reference, reference_layouts);

TYPED_TEST(reference, is_the_same_kind_of_proxy_in_every_layout) {
  using whole = typename vector<particle, TypeParam>::reference;
  static_assert(!std::is_copy_constructible_v<whole> && !std::is_move_constructible_v<whole>);
  static_assert(std::is_same_v<decltype(std::declval<whole>().pos.x), float&>);
  using constant = typename vector<particle, TypeParam>::const_reference;
  static_assert(std::is_same_v<decltype(std::declval<constant>().pos.x), const float&>);
  static_assert(!std::is_assignable_v<constant, particle> &&
                !std::is_assignable_v<constant, whole>);

  vector<particle, TypeParam> v(2);
  auto [pos, vel, mass, kind] = v[1];
  pos.y = 5;
  mass = 6;
  EXPECT_EQ(v[1], (particle{{0, 5, 0}, {}, 6, species::dust}));
  EXPECT_EQ((*v.crbegin()).mass, 6);
}

TYPED_TEST(reference, assigns_the_record) {
  vector<particle, TypeParam> v = {numbered_particle(0), numbered_particle(1),
                                   numbered_particle(2)};
  const vector<particle, aosoa<8>> other(4, numbered_particle(9));
  v[1] = v[0];
  EXPECT_EQ(v[1], numbered_particle(0));
  v[1] = std::as_const(v)[2];
  EXPECT_EQ(v[1], numbered_particle(2));
  v[0] = other[3];
  EXPECT_EQ(v[0], numbered_particle(9));
  auto named = v[2];
  named = numbered_particle(4);
  named.pos = named.vel;
  EXPECT_EQ(v[2].pos, numbered_particle(4).vel);
}

TYPED_TEST(reference, swaps_the_records) {
  vector<pair_record, TypeParam> v = {{1, 2}, {3, 6}};
  using std::swap;
  swap(v[0], v[1]);
  EXPECT_EQ(v, (vector<pair_record, TypeParam>{{3, 6}, {1, 2}}));
  auto first = v[0];
  auto second = v[1];
  swap(first, second);
  EXPECT_EQ(v, (vector<pair_record, TypeParam>{{1, 2}, {3, 6}}));
}

TYPED_TEST(reference, forwards_to_the_operators_of_the_struct) {
  vector<particle, TypeParam> v = {numbered_particle(1)};
  v[0].pos += v[0].vel;
  v[0].pos += vec3<float>{10, 10, 10};
  v[0].vel = -v[0].pos + 2.0F * v[0].vel;
  EXPECT_EQ(v[0].pos, (vec3<float>{10, 14, 16}));
  EXPECT_EQ(v[0].vel, (vec3<float>{-12, -10, -10}));
  EXPECT_TRUE(v[0].pos != v[0].vel);
}

TYPED_TEST(reference, indexes_and_copies_arrays) {
  vector<arrays, TypeParam> v(5);
  for (std::size_t k = 0; k < 9; ++k) v[4].m[k / 3][k % 3] = static_cast<float>(k);
  v[4].small = {1, 2, 3};
  v[4].many[3] = {4, 5, 6};
  v[4].few[1] = v[4].many[3];
  v[3].m[0] = v[4].m[2];
  v[3].small = v[4].small;
  const arrays whole = v[4];
  const std::array<std::int16_t, 3> small = v[3].small;
  EXPECT_EQ(whole.m[2][1], 7);
  EXPECT_EQ(whole.few[1].middle, 5);
  EXPECT_EQ(whole.many[3].last, 6);
  EXPECT_EQ(v[3].m[0][2], 8);
  EXPECT_EQ(small, (std::array<std::int16_t, 3>{1, 2, 3}));
}

template <class Packed, class Layout>
void check_packed() {
  vector<Packed, Layout> v(3);
  static_assert(!std::is_convertible_v<decltype(v[0].x), float&>);
  v[1].x = 1.5F;
  v[1].y = v[1].x;
  v[1].y *= 4;
  v[1].z += v[1].x + v[1].y;
  v[1].rgb[2] = 9;
  auto copy = v[1].x;
  copy++;
  EXPECT_EQ(copy, 2.5F);
  v[2] = v[1];
  std::sort(v.begin(), v.end(), [](const auto& a, const auto& b) { return a.z > b.z; });
  const Packed value = v[1];
  EXPECT_EQ((vec3<float>{value.x, value.y, value.z}), (vec3<float>{1.5F, 6, 7.5F}));
  EXPECT_EQ(value.rgb[2], 9);
}

TYPED_TEST(reference, tolerates_the_misalignment_of_packed_structs) {
  check_packed<packed_by_attribute, TypeParam>();
  check_packed<packed_by_pragma, TypeParam>();
}

struct __attribute__((packed)) packed_floats {
  char tag;
  float one;
  float some[2];
};
INTERLANE_RECORD(packed_floats, tag, one, some);

TEST(packed_reference, reads_and_writes_array_elements) {
  vector<packed_floats, aos> v(2, {1, 2, {3, 4}});
  v[1].some[0] = v[1].some[1];
  v[1].some[1] += v[1].some[0];
  v[1].one *= v[1].some[1];
  EXPECT_EQ(std::vector<float>(v[1].some.begin(), v[1].some.end()), (std::vector<float>{4, 8}));
  EXPECT_EQ(v[1].one, 16);
}

TEST(packed_reference, of_a_device_iterator_still_refers_when_copied) {
  packed_floats stored{};
  const device_view<packed_floats, aos> records(view<packed_floats, aos>(&stored, 1, device::cuda));
  const auto original = *records.begin();
  const auto copy = original;  // NOLINT(performance-unnecessary-copy-initialization)
  copy = packed_floats{1, 2, {3, 4}};
  EXPECT_TRUE(stored.tag == 1 && stored.one == 2 && stored.some[1] == 4);
}

TEST(reference_death, checks_indices_unless_ndebug_is_defined) {
  vector<arrays, soa> v(2);
  EXPECT_DEATH(static_cast<void>(v[2].flag), "out of range");
  EXPECT_DEATH(static_cast<void>(v.view().slice(1, 1)[1].flag), "out of range");
  EXPECT_DEATH(static_cast<void>(v[0].m[3][0]), "out of range");
}

}  // namespace
}  // namespace interlane::test
