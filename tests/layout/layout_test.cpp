#include "interlane/layout/layout.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "interlane/view/dynamic_view.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

using testing::HasSubstr;

constexpr const char* mixed_record = "id:u8 pos:{x:f32 y:f32} mass:f64 tag:u16";

struct lane_run {
  std::string leaf;
  std::size_t offset;
  std::size_t leaf_size;
};

/// A group as a C++ struct of one tile describes it. Its first run has offset 0.
struct expected_group {
  std::size_t tile_stride;
  std::vector<lane_run> runs;
};

/// Checks the formula for every leaf of every record, and that the groups' whole tiles lie apart
/// inside the block.
void expect_formula(const schema& record, const layout& rule, std::size_t width,
                    const std::vector<expected_group>& groups) {
  for (const std::size_t count : {std::size_t{1}, width, width + 1, 3 * width + 2}) {
    SCOPED_TRACE(rule.text() + ", " + std::to_string(count) + " records");
    std::vector<char> block(rule.size_bytes(record, count));
    const dynamic_view view(record, rule, std::as_writable_bytes(std::span(block)), count);
    const auto place = [&](const std::string& leaf, std::size_t i) {
      return static_cast<std::size_t>(static_cast<char*>(view.address(leaf, i)) - block.data());
    };
    std::size_t end = 0;
    for (const expected_group& group : groups) {
      const std::size_t base = place(group.runs[0].leaf, 0);
      ASSERT_GE(base, end);
      for (const auto& [leaf, offset, leaf_size] : group.runs) {
        for (std::size_t i = 0; i < count; ++i) {
          ASSERT_EQ(place(leaf, i),
                    base + offset + i / width * group.tile_stride + i % width * leaf_size)
              << leaf << " of record " << i;
        }
      }
      end = base + (count + width - 1) / width * group.tile_stride;
    }
    EXPECT_EQ(place(groups[0].runs[0].leaf, 0), 0U);
    EXPECT_EQ(block.size(), end);
  }
}

template <std::size_t Width>
void expect_one_group(const layout& rule) {
  struct tile {
    std::uint8_t id[Width];
    float x[Width];
    float y[Width];
    double mass[Width];
    std::uint16_t tag[Width];
  };
  expect_formula(mixed_record, rule, Width,
                 {{sizeof(tile),
                   {{"id", offsetof(tile, id), 1},
                    {"pos.x", offsetof(tile, x), 4},
                    {"pos.y", offsetof(tile, y), 4},
                    {"mass", offsetof(tile, mass), 8},
                    {"tag", offsetof(tile, tag), 2}}}});
}

template <std::size_t Width>
void expect_listed_groups(const layout& rule) {
  struct first {
    std::uint8_t id[Width];
    double mass[Width];
  };
  expect_formula(mixed_record, rule, Width,
                 {{sizeof(first), {{"id", 0, 1}, {"mass", offsetof(first, mass), 8}}},
                  {2 * Width, {{"tag", 0, 2}}},
                  {8 * Width, {{"pos.x", 0, 4}, {"pos.y", 4 * Width, 4}}}});
}

TEST(formula, aos_is_an_array_of_the_struct) {
  expect_one_group<1>("aos");
  expect_formula("packed a:u8 b:f64", "aos", 1, {{9, {{"a", 0, 1}, {"b", 1, 8}}}});
  expect_formula("a:u8@9 b:u16@0 size=12", "aos", 1, {{12, {{"b", 0, 2}, {"a", 9, 1}}}});
}

TEST(formula, soa_has_a_group_for_each_leaf) {
  expect_formula(mixed_record, "soa", 1,
                 {{1, {{"id", 0, 1}}},
                  {4, {{"pos.x", 0, 4}}},
                  {4, {{"pos.y", 0, 4}}},
                  {8, {{"mass", 0, 8}}},
                  {2, {{"tag", 0, 2}}}});
}

TEST(formula, columns_has_a_group_for_each_field) {
  expect_formula("pos:{x:f32 y:f32} rgb:u8[3] mass:f64", "columns", 1,
                 {{8, {{"pos.x", 0, 4}, {"pos.y", 4, 4}}},
                  {3, {{"rgb[0]", 0, 1}, {"rgb[1]", 1, 1}, {"rgb[2]", 2, 1}}},
                  {8, {{"mass", 0, 8}}}});
}

TEST(formula, aosoa_is_an_array_of_structs_of_arrays) {
  expect_one_group<1>("aosoa:1");
  expect_one_group<3>("aosoa:3");
  expect_one_group<32>("aosoa");
  expect_one_group<101>("aosoa:101");
}

TEST(formula, groups_keep_declaration_order_and_put_the_rest_last) {
  expect_listed_groups<1>("groups:mass,id/tag");
  expect_listed_groups<5>("groups:mass,id/tag@5");
  expect_listed_groups<32>("groups:id,mass/tag/pos@32");
}

TEST(formula, tiles_align_the_leaves_of_a_packed_record) {
  expect_formula("packed a:u8 b:f64 c:bytes3", "aosoa:3", 3,
                 {{48, {{"a", 0, 1}, {"b", 8, 8}, {"c", 32, 3}}}});
}

TEST(layout_size, the_last_tile_is_whole) {
  const layout tiles("aosoa:32");
  EXPECT_EQ(tiles.size_bytes("x:f32 y:f32", 0), 0U);
  EXPECT_EQ(tiles.size_bytes("x:f32 y:f32", 1), 256U);
  EXPECT_EQ(tiles.size_bytes("x:f32 y:f32", 32), 256U);
  EXPECT_EQ(tiles.size_bytes("x:f32 y:f32", 33), 512U);
}

TEST(layout_size, refuses_a_size_that_overflows) {
  for (const char* text : {"aos", "soa", "columns", "aosoa:7"}) {
    for (const std::size_t count : {std::size_t{1} << 59, std::size_t{1} << 61, SIZE_MAX}) {
      EXPECT_THAT(message_of([&] { return layout(text).size_bytes("x:f64 y:f64", count); }),
                  HasSubstr("more than 2^63 bytes"))
          << text << ", " << count;
    }
  }
}

TEST(layout_text, prints_one_spelling_that_parses_back) {
  const char* const cases[][2] = {{"AoS", "aos"},
                                  {" soa ", "soa"},
                                  {"columns", "columns"},
                                  {"aosoa", "aosoa:32"},
                                  {"aosoa:1073741824", "aosoa:1073741824"},
                                  {"groups: x, y / z @1", "groups:x,y/z"},
                                  {R"(groups:"x"/"a/b"@32)", R"(groups:x/"a/b"@32)"}};
  for (const auto& [text, printed] : cases) {
    EXPECT_EQ(layout(text).text(), printed);
    EXPECT_TRUE(layout(text) == layout(printed)) << text;
  }
  EXPECT_FALSE(layout("aosoa:8") == layout("aosoa:16"));
}

TEST(layout_text, errors_give_the_cause) {
  const char* const cases[][2] = {{"", "expected aos, soa, columns"},
                                  {"rows", R"(layout text, at column 1 ("rows"): expected aos)"},
                                  {"soa:4", "expected the end of the layout"},
                                  {"aosoa:", "expected the tile width"},
                                  {"aosoa:0", "from 1 to 2^30"},
                                  {"aosoa:1073741825", "from 1 to 2^30"},
                                  {"groups", "expected ':' before the groups"},
                                  {"groups:x//y", "expected a field's name"},
                                  {"groups:x@0", "from 1 to 2^30"}};
  for (const auto& row : cases) {
    EXPECT_THAT(message_of([&] { return layout(row[0]); }), HasSubstr(row[1])) << row[0];
  }
}

TEST(layout_text, groups_must_name_top_level_fields_once) {
  const auto error_of = [](const layout& rule) {
    return message_of([&] { return rule.size_bytes(mixed_record, 1); });
  };
  EXPECT_EQ(error_of(R"(groups:"pos.x")"),
            R"(there is no top-level field "pos.x"; the fields are id, pos, mass, tag)");
  EXPECT_EQ(error_of("groups:id/tag,id"), R"(the layout lists field "id" twice)");
}

}  // namespace
}  // namespace interlane::test
