#include "interlane/record/selection.hpp"

#include <gmock/gmock.h>

#include <random>

#include "interlane/container/dynamic_vector.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* splat_text =
    R"(packed id:u8 x:f32 y:f32 f_10:u16 f_2:u16 f_1:u16 m:i8[2][3] pos:{a:f32 b:f32} )"
    R"x(tri:{u:u8 v:u16}[2] "rgb[0]":u8 "rgb[1]":u8 "s*":u8 "Temp (C)":f64)x";

/// The old name of each new leaf, which its address shows.
std::string sources_of(const selection& chosen) {
  dynamic_vector records(splat_text, "aos", 1);
  const dynamic_view part = records.view().select(chosen);
  std::string names;
  for (std::size_t i = 0; i < part.schema().leaf_count(); ++i) {
    for (const leaf& old : records.schema().leaves()) {
      if (records.data() + old.offset == part.address(i, 0)) names += old.name + ' ';
    }
  }
  return names;
}

TEST(selection, takes_renames_stacks_and_splits) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"y, id", "packed y:f32 id:u8", "y id "},
      {"m[1], pos.b", R"(packed "m[1]":i8[3] "pos.b":f32)", "m[1][0] m[1][1] m[1][2] pos.b "},
      {"key = id", "key:u8", "id "},
      {"v=(y, x, pos.a)", "v:f32[3]", "y x pos.a "},
      {"v=(x)", "v:f32[1]", "x "},
      {"rest=f_*", "rest:u16[3]", "f_1 f_2 f_10 "},
      {"f*", "f_10:u16 f_2:u16 f_1:u16", "f_10 f_2 f_1 "},
      {"v=(m[1],m[0])", "v:i8[2][3]", "m[1][0] m[1][1] m[1][2] m[0][0] m[0][1] m[0][2] "},
      {"v=(m[1],m[0][2])", "v:i8[4]", "m[1][0] m[1][1] m[1][2] m[0][2] "},
      {"(p,q,r)=m[0]", "p:i8 q:i8 r:i8", "m[0][0] m[0][1] m[0][2] "},
      {"c*=(x,y)", "c0:f32 c1:f32", "x y "},
      {"vs=tri.v", "vs:u16[2]", "tri[0].v tri[1].v "},
      {"v=pos.*", "v:f32[2]", "pos.a pos.b "},
      {"v=m[1][*]", "v:i8[3]", "m[1][0] m[1][1] m[1][2] "},
      {"c=rgb, d=rgb[*]", "c:u8[2] d:u8[2]", "rgb[0] rgb[1] rgb[0] rgb[1] "},
      {"s*", R"("s*":u8)", "s* "},
      {R"x(t=Temp (C), "a=b"="pos".a,)x", R"(packed t:f64 "a=b":f32)", "Temp (C) pos.a "}};
  for (const auto& [text, record, sources] : cases) {
    const selection chosen = text;
    EXPECT_EQ(chosen.resolve(splat_text).record()->text(), record) << text;
    EXPECT_EQ(sources_of(chosen), sources) << text;
    EXPECT_EQ(selection(chosen.text()), chosen) << text;
  }
}

TEST(selection, joins_flat_parts_by_their_indices) {
  // As a program writes them that sorts its names.
  const dynamic_vector flat(R"("v[0]":u8 "v[10]":u8 "v[2]":u8 "m[1][0]":u8 "m[0][1]":u8)", "aos",
                            1);
  const dynamic_view joined = flat.view().select("a=v, b=m");
  std::vector<std::ptrdiff_t> offsets(joined.schema().leaf_count());
  for (std::size_t i = 0; i < offsets.size(); ++i)
    offsets[i] = static_cast<const std::byte*>(joined.address(i, 0)) - flat.data();
  EXPECT_THAT(offsets, ElementsAre(0, 2, 1, 4, 3));
}

TEST(selection, errors_give_the_cause) {
  const std::vector<std::array<const char*, 2>> cases = {
      {"", "expected a field's name"},
      {"x,,y", "expected a field's name"},
      {"v=(x,y", "expected ')'"},
      {"a=b=c", "expected a comma"},
      {"\u201Cx\u201D", "curly"},
      {"poss", R"(did you mean "pos"?)"},
      {"m[2]", R"(no field "m[2]")"},
      {"q*", R"(no field "q*")"},
      {"v=(x,id)", R"("x" and "id" cannot share an array: they are f32 and u8)"},
      {"(p,q)=m[0]", R"(gives 2 names to "m[0]", which has 3)"},
      {"x, x=y", R"(the name "x" twice)"},
      {"pos, pos.a", R"(both named "pos.a")"}};
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(message_of([given = text] { selection(given).resolve(splat_text); }),
                HasSubstr(cause));
  EXPECT_THROW(selection({"x,y"}).resolve(splat_text), unknown_field_error);
  EXPECT_THAT(message_of([] { selection("v=(a,b)").resolve("a:f32(unit=m) b:f32(unit=s)"); }),
              HasSubstr("cannot share an array"));
  EXPECT_THAT(message_of([] { selection("p*=img").resolve("img:u8[1000][1000]"); }),
              HasSubstr("at most 65536 fields"));
}

TEST(selection, keeps_and_renames_lists) {
  const selection_options table{.lists = {"corners", "weights"}};
  const selected chosen = selection("v=corners, w*").resolve(std::nullopt, table);
  EXPECT_FALSE(chosen.record());
  EXPECT_EQ(chosen.lists(), (field_map{{"corners", "v"}, {"weights", "weights"}}));
  EXPECT_EQ(selection().resolve("x:u8", table).lists().size(), 2U);
  EXPECT_THAT(message_of([&] { selection("v=(x,corners)").resolve("x:u8", table); }),
              HasSubstr(R"("corners" is a list)"));
}

TEST(selection, a_star_stacks_row_labels_only_if_nothing_else_fits) {
  const selection_options table{.row_labels = {"index"}};
  const auto made = [&](const char* text) {
    return selection(text).resolve("index:u8 1:u8 0:u8", table).record()->text();
  };
  EXPECT_EQ(made("v=*"), "v:u8[2]");
  EXPECT_EQ(made("v=i*"), "v:u8[1]");
  EXPECT_EQ(made("*"), "index:u8 1:u8 0:u8");
}

TEST(selection, says_what_it_needs) {
  const selection chosen = "v=(pos.x,f_*), m[1]";
  EXPECT_THAT(chosen.needs({"m", "text", "f_1", "pos", "f_0"}),
              ElementsAre("m", "f_1", "pos", "f_0"));
  EXPECT_THROW(chosen.needs({"m", "pos"}), unknown_field_error);
  EXPECT_THAT(selection("m[1], v=(t.y), m[1][0]").leaves("t:{x:u8 y:u8}[2] m:u8[2][2]"),
              ElementsAre(1, 3, 6, 7));
}

TEST(selection, any_name_survives_its_text) {
  const std::vector<std::string> marks = {"a", " ",   ",", "=",  "(",      ")",      "\"",   "\\",
                                          ".", "[0]", "*", "\t", "\u00A0", "\u201C", "\xFF", ":"};
  std::mt19937_64 random(1);
  const auto name = [&] {
    std::string text;
    for (std::size_t i = 1 + random() % 4; i > 0; --i) text += marks[random() % marks.size()];
    return text;
  };
  for (int round = 0; round < 2000; ++round) {
    const selection chosen(std::vector<selection_entry>{{{name()}}, {{name(), name()}, {name()}}});
    ASSERT_EQ(selection(chosen.text()), chosen) << chosen.text();
  }
}

}  // namespace
}  // namespace interlane::test
