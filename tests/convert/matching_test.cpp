// Which fields may fill which: the checks that every front gets.

#include <gmock/gmock.h>

#include <numeric>

#include "interlane/convert/convert.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

plan plan_between(const char* from, const char* to, const field_map& map = {}) {
  return {from, "aos", to, "columns", map};
}

TEST(matching, refuses_another_shape_meaning_or_unit) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"m:f32[45]", "m:f32[3]", R"("m" is an array [45] in the source, but an array [3] in the)"},
      {"p:{m:f32[2][3]}[2]", "p:{m:f32[3][2]}[2]", R"("p.m" is an array [2][3])"},
      {"m:f32", "m:f32[1]", "is one value in the source"},
      {"t:datetime(unit=s)", "t:datetime(unit=ns)", "never changes a type"},
      {"t:datetime(unit=s)", "t:duration(unit=s)", "never changes a type"},
      {"t:datetime(unit=s)", "t:i64", "never changes a type"},
      {"t:string8", "t:unicode2", "never changes a type"},
      {"t:bytes1(type=e4m3)", "t:bytes1(type=e5m2)", "never changes a type"},
      {"d:f64(unit=km)", "d:f64(unit=m)", "values are never scaled"}};
  for (const auto& [from, to, cause] : cases) {
    EXPECT_THAT(message_of([source = from, target = to] { plan_between(source, target); }),
                testing::HasSubstr(cause));
  }
}

TEST(matching, takes_plain_bytes_other_zones_and_flat_names) {
  for (const auto& [from, to] : std::vector<std::array<const char*, 2>>{
           {"t:complex64", "t:bytes8"},
           {"t:bytes8", "t:datetime(unit=s)"},
           {"t:datetime(unit=s timezone=UTC)", "t:datetime(unit=s)"},
           {"d:f64", "d:f64(unit=m)"},
           {R"("c[1]":u8 "c[0]":u8 "p.x":f32 p:{y:f32})", "c:u8[2] p:{x:f32 y:f32}"},
           {"c:u8[2][2]", R"("c[1]":u8[2])"}}) {
    EXPECT_TRUE(plan_between(from, to).notes().empty()) << from;
  }
}

TEST(matching, notes_a_unit_that_is_lost) {
  const plan made = plan_between("d:f64(unit=km)[100000]", "d:f64[100000]");
  ASSERT_EQ(made.notes().size(), 1U);
  EXPECT_EQ(made.notes()[0], R"(field "d" is in "km", and the destination has no unit)");
}

TEST(matching, long_arrays_of_structs_may_differ_in_labels_and_in_name) {
  const schema labelled = "p:{id:u8 d:u32(unit=m)}[100000]";
  std::vector<std::uint32_t> from(200000);
  std::iota(from.begin(), from.end(), 0);
  std::vector<std::uint32_t> to(from.size());
  convert(dynamic_view(labelled, "aos", from.data(), 1),
          dynamic_view("p:{id:u8 d:u32}[100000]", "aos", to.data(), 1));
  EXPECT_EQ(to.back(), from.back());
  EXPECT_EQ(to[199998] % 256, 199998U % 256);

  convert(dynamic_view("p:{x:>u32 y:>u32}[100000]", "aos", from.data(), 1),
          dynamic_view("q:{x:u32 y:u32}[100000]", "aos", to.data(), 1), {{"p", "q"}}, {});
  EXPECT_EQ(to.back(), __builtin_bswap32(from.back()));
}

TEST(matching, a_map_takes_the_start_of_a_longer_array) {
  const std::array<float, 8> from = {1, 2, 3, 4, 5, 6, 7, 8};
  std::array<float, 4> to = {};
  convert(dynamic_view("m:f32[4]", "aos", from.data(), 2),
          dynamic_view("m:f32[2]", "aos", to.data(), 2), {{"m", "m"}}, {});
  EXPECT_THAT(to, testing::ElementsAre(1, 2, 5, 6));
}

}  // namespace
}  // namespace interlane::test
