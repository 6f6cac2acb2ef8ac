#include <gtest/gtest.h>

#include <complex>
#include <utility>

#include "interlane/convert/typed.hpp"
#include "interlane/record/schema_of.hpp"
#include "support/records.hpp"

namespace elsewhere {
struct theirs {
  long a;
  char16_t b;
};
}  // namespace elsewhere

namespace interlane {
INTERLANE_RECORD(elsewhere::theirs, a, b);
INTERLANE_TEMPLATE_RECORD((class A, class B), (std::pair<A, B>), first, second);
}  // namespace interlane

namespace interlane::test {
namespace {

union either {
  int whole;
  float real;
};

struct opaque_leaves {
  std::complex<float> z;
  either u;
  const char* name;
  species kind;
  long double precise;
};
INTERLANE_RECORD(opaque_leaves, z, u, name, kind, precise);

struct alignas(256) over_aligned {
  float x;
  alignas(16) std::uint16_t y;
};
INTERLANE_RECORD(over_aligned, x, y);

struct with_union {
  int id;
  union {
    float weight;
    int rank;
  };
};
INTERLANE_UNCHECKED_RECORD(with_union, id, weight);

struct body {
  double pos;
  std::uint8_t kind = 1;
};

struct charged : body {
  std::uint8_t sign;
  float charge;
};
INTERLANE_RECORD(charged, pos, kind, sign, charge);

struct no_default {
  no_default(int number, int other) : value(number), size(other) {}
  int value;
  int size;
};
INTERLANE_RECORD(no_default, value, size);

#define FOUR(n) n##0, n##1, n##2, n##3
#define SIXTEEN(n) FOUR(n##0), FOUR(n##1), FOUR(n##2), FOUR(n##3)
#define SIXTY_FOUR(n) SIXTEEN(n##0), SIXTEEN(n##1), SIXTEEN(n##2), SIXTEEN(n##3)
#define ALL_MEMBERS SIXTY_FOUR(m0), SIXTY_FOUR(m1), SIXTY_FOUR(m2), SIXTY_FOUR(m3)
struct widest {
  int ALL_MEMBERS;
};
INTERLANE_RECORD(widest, ALL_MEMBERS);

TEST(record, gives_the_schema_that_its_text_does) {
  EXPECT_EQ(schema_of<particle>(),
            schema("pos:{x:f32 y:f32 z:f32} vel:{x:f32 y:f32 z:f32} mass:f32 kind:u8"));
  EXPECT_EQ(schema_of<vec3<double>>(), schema("x:f64 y:f64 z:f64"));
  EXPECT_EQ(schema_of<packed_by_attribute>(), schema("packed x:f32 y:f32 z:f32 rgb:u8[3]"));
  EXPECT_EQ(schema_of<packed_by_pragma>(), schema_of<packed_by_attribute>());
  EXPECT_EQ(schema_of<over_aligned>(), schema("x:f32 y:u16@16 align=256"));
  EXPECT_EQ(schema_of<elsewhere::theirs>(), schema("a:i64 b:u16"));
  EXPECT_EQ((schema_of<std::pair<bool, float>>()), schema("first:bool second:f32"));
  EXPECT_EQ(schema_of<with_union>(), schema("id:i32 weight:f32"));
  EXPECT_EQ(schema_of<opaque_leaves>(),
            schema("z:bytes8(align=4) u:bytes4(align=4) name:bytes8(align=8) kind:u8 "
                   "precise:bytes16(align=16)"));
  EXPECT_EQ(schema_of<arrays>(),
            schema("flag:bool few:{first:u8 middle:f64 last:u16}[2] m:f32[3][3] small:i16[3] "
                   "many:{first:u8 middle:f64 last:u16}[4] bytes:u8[2][11]"));
  static_assert(record<particle> && !record<either> && !record<float>);
}

TEST(record, may_list_the_members_of_a_base) {
  // `sign` lies in the padding at the end of the base.
  EXPECT_EQ(schema_of<charged>(), schema("pos:f64 kind:u8 sign:u8 charge:f32"));
  const std::vector<charged> structs(9, {{2.5, 3}, 4, 5});
  vector<charged, groups<group<&charged::pos, &charged::charge>>> grouped(9);
  convert(structs, grouped);
  const charged last = grouped[8];
  EXPECT_TRUE(last.pos == 2.5 && last.kind == 3 && last.sign == 4 && last.charge == 5);
}

TEST(record, keeps_opaque_leaves_whole) {
  vector<opaque_leaves, aosoa<3>> v(4);
  v[3] = {{1, 2}, {.whole = 5}, "name", species::gas, 0.1L};
  v[3].z *= 2;
  const opaque_leaves back = v[3];
  EXPECT_EQ(back.z, std::complex<float>(2, 4));
  EXPECT_EQ(back.u.whole, 5);
  EXPECT_STREQ(back.name, "name");
  EXPECT_EQ(back.kind, species::gas);
  EXPECT_EQ(back.precise, 0.1L);
}

TEST(record, may_be_over_aligned) {
  vector<over_aligned, aos> v(3);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&v[1].x) % 256, 0U);
  EXPECT_EQ(&v[1].y, &v.view().as_span()[1].y);
}

TEST(record, needs_no_default_constructor_and_may_use_any_names) {
  vector<no_default, soa> v;
  v.emplace_back(1, 2);
  v.insert(v.begin(), no_default(3, 4));
  EXPECT_EQ(no_default(v[1]).value, 1);
  EXPECT_EQ(v[0].size, 4);
}

TEST(record, may_have_256_members) {
  EXPECT_EQ(schema_of<widest>().fields().size(), 256U);
  EXPECT_EQ(schema_of<widest>().fields().back().name, "m3333");
  int storage[4 * 256] = {};
  view<widest, aosoa<4>>(storage, 4)[2].m3333 = 7;
  EXPECT_EQ(storage[4 * 255 + 2], 7);
}

}  // namespace
}  // namespace interlane::test
