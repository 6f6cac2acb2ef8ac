// A geometry keeps arrays whole. These tests hold it to the formula, leaf by leaf.

#include <gmock/gmock.h>

#include <random>

#include "layout/geometry.hpp"
#include "record/pieces.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

std::string nested_arrays(std::mt19937_64& random, int depth) {
  constexpr const char* types[] = {"u8", "u16", "f32", "f32", "f64", "bytes3"};
  std::string text = random() % 3 == 0 ? "packed " : "";
  for (std::size_t i = 1 + random() % 3; i > 0; --i) {
    text += " f" + std::to_string(i) + ':';
    text += depth > 0 && random() % 2 == 0 ? '{' + nested_arrays(random, depth - 1) + '}'
                                           : types[random() % std::size(types)];
    if (random() % 2 == 0) text += '[' + std::to_string(1 + random() % 5) + ']';
  }
  return text;
}

void expect_formula(const schema& record, const layout& rule) {
  const detail::shared_geometry shape = detail::arrange(record, rule);
  std::size_t end = 0;
  for (std::size_t i = 0; i < record.fields().size(); ++i) {
    const field& member = record.fields()[i];
    if (rule == "columns") end = 0;
    std::size_t wrong = 0;
    detail::for_each_leaf(member, *member.offset, [&](const leaf_type& type, std::size_t offset) {
      const std::size_t aligned = (end + type.alignment - 1) / type.alignment * type.alignment;
      const detail::leaf_place expected{rule == "columns" ? i : 0,
                                        rule == "aos" ? offset : aligned};
      wrong += shape->place_at(offset) != expected;
      end = aligned + type.size;
    });
    ASSERT_EQ(wrong, 0U) << record.text() << " in " << rule.text();
  }
}

TEST(runs, follow_the_formula) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 400; ++round) {
    // Past the limit on leaves, runs take in padding.
    const schema record = nested_arrays(random, 3) + (round % 20 == 0 ? " long:u8[65537]" : "");
    for (const layout rule : {"aos", "columns", "aosoa:1"}) expect_formula(record, rule);
  }
}

TEST(runs, are_as_few_as_the_fields) {
  for (const schema record :
       {"t:u8 frame:u16[70][128][9]", "t:u8 points:{x:f32 id:i32}[40000]",
        "t:u8 padded:{id:u8 w:f32}[40000]", "t:u8 tail:{w:f64 id:u8}[40000]"}) {
    for (const layout rule : {"aos", "columns", "aosoa:1"}) {
      EXPECT_LE(detail::arrange(record, rule)->runs.size(), 4U) << record.text();
      expect_formula(record, rule);
    }
    EXPECT_EQ(default_layout(record), "columns");
  }
  EXPECT_EQ(detail::arrange("all:u8[4096][4096]", "aos")->runs.size(), 1U);
}

TEST(runs, nested_short_arrays_of_padded_structs_cost_as_their_depth) {
  for (std::string text : {"x:u32 y:u8", "x:u8 y:u32"}) {
    for (int depth = 1; depth <= 20; ++depth) {
      text.insert(0, "a:{").append("}[2]");
      if (depth == 16) expect_formula("t:u8 " + text, "aosoa:1");
    }
    EXPECT_LE(detail::arrange(text, "columns")->runs.size(), 1000U) << text;
  }
}

TEST(runs, the_limit_on_leaves_binds_layouts_that_split_arrays) {
  EXPECT_EQ(default_layout("a:u8[65536]"), "soa");
  for (const layout rule : {"soa", "aosoa", "groups:a@2"}) {
    EXPECT_THAT(message_of([&] { rule.size_bytes("a:u8[65537]", 1); }),
                testing::HasSubstr("columns keeps each array whole"));
  }
  const schema unaligned = "packed a:{id:u8 w:f32}[100000]";
  EXPECT_THAT(message_of([&] { layout("columns").size_bytes(unaligned, 1); }),
              testing::HasSubstr("be in aos"));
  EXPECT_EQ(default_layout(unaligned), "aos");
}

}  // namespace
}  // namespace interlane::test
