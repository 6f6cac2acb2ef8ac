#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>
#include <utility>

#include "support/records.hpp"

namespace interlane::test {

/// Its storage is private, and its indices start at 1.
class fortran_triple {
 public:
  short& operator[](int k) { return items_[k - 1]; }

 private:
  short items_[3] = {};
};

}  // namespace interlane::test

INTERLANE_SPLIT(interlane::test::fortran_triple);

namespace interlane::test {
namespace {

struct fortran_cell {
  char kind;
  fortran_triple sides;
};
INTERLANE_RECORD(fortran_cell, kind, sides);

template <class Layout>
class edits : public testing::Test {};
using edit_layouts = testing::Types<aos, soa, aosoa<3>>;
TYPED_TEST_SUITE(edits, edit_layouts);

void double_the_mass(particle& p) { p.mass *= 2; }

TYPED_TEST(edits, serve_member_functions_and_reference_parameters) {
  vector<particle, TypeParam> v(5, numbered_particle(2));
  static_assert(!std::is_move_constructible_v<decltype(edit(v[4]))>);
  double_the_mass(edit(v[4]));
  edit(v[4].pos)->operator+=(v[4].vel);
  *edit(v[4].kind) = species::gas;
  EXPECT_EQ(value(v[4]), (particle{{0, 7, 7}, {-2, 4, 3}, 2, species::gas}));
  EXPECT_EQ(value(v[3]), numbered_particle(2));
  static_assert(std::is_same_v<decltype(value(std::as_const(v)[0].pos)), vec3<float>> &&
                std::is_same_v<decltype(value(v[0].mass)), float>);
}

TYPED_TEST(edits, store_the_leaves_whose_bits_changed_and_no_others) {
  vector<particle, TypeParam> v(2);
  {
    auto p = edit(v[1]);
    p->pos.x = -0.0F;
    p->mass = 1;
    v[1].mass = 5;
    v[1].pos.y = 6;
    EXPECT_FALSE(std::signbit(v[1].pos.x));
  }
  EXPECT_TRUE(std::signbit(v[1].pos.x));
  EXPECT_EQ(v[1].mass, 5);
  EXPECT_EQ(v[1].pos.y, 6);
}

TYPED_TEST(edits, keep_what_was_changed_before_an_exception) {
  vector<particle, TypeParam> v(1);
  const auto fail = [](particle& p) { p.mass = 3, throw std::runtime_error("midway"); };
  EXPECT_THROW(fail(edit(v[0])), std::runtime_error);
  EXPECT_EQ(v[0].mass, 3);
}

TYPED_TEST(edits, take_packed_records_and_arrays) {
  vector<packed_by_pragma, TypeParam> v(2, {1, 2, 3, {4, 5, 6}});
  edit(v[1])->x = 7;
  *edit(v[1].y) += 6;
  edit(v[1].rgb)->fill(9);
  EXPECT_EQ(value(v[1].x) + value(v[1].y), 15);
  EXPECT_EQ(value(v[1].rgb), (std::array<std::uint8_t, 3>{9, 9, 9}));
}

TYPED_TEST(edits, agree_with_the_indices_of_a_split_type) {
  static_assert(detail::leaves_of<fortran_cell>.count == 4);
  vector<fortran_cell, TypeParam> v(2);
  v[1].sides[1] = 10;
  (*edit(v[1].sides))[3] = 30;
  EXPECT_EQ(value(v[1].sides)[1], 10);
  EXPECT_EQ(v[1].sides[2], 0);
  EXPECT_EQ(v[1].sides[3], 30);
}

}  // namespace
}  // namespace interlane::test
