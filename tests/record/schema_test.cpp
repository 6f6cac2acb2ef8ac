#include "interlane/record/schema.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "record/rules.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

using testing::HasSubstr;

using named_offsets = std::vector<std::pair<std::string, std::size_t>>;

named_offsets offsets_of(const schema& record) {
  named_offsets found;
  for (const leaf& value : record.leaves()) found.emplace_back(value.name, value.offset);
  return found;
}

template <class Struct>
void expect_like(const schema& record, const named_offsets& leaves) {
  EXPECT_EQ(record.size(), sizeof(Struct));
  EXPECT_EQ(record.alignment(), alignof(Struct));
  EXPECT_EQ(offsets_of(record), leaves);
}

std::string record_error(const std::string& text) {
  return message_of([&] { return schema(text); });
}

TEST(record_text, knows_every_type) {
  const std::vector<std::tuple<std::string, scalar, std::size_t, std::size_t>> types = {
      {"i8", scalar::i8, 1, 1},
      {"i16", scalar::i16, 2, 2},
      {"i32", scalar::i32, 4, 4},
      {"i64", scalar::i64, 8, 8},
      {"u8", scalar::u8, 1, 1},
      {"u16", scalar::u16, 2, 2},
      {"u32", scalar::u32, 4, 4},
      {"u64", scalar::u64, 8, 8},
      {"f16", scalar::f16, 2, 2},
      {"bf16", scalar::bf16, 2, 2},
      {"f32", scalar::f32, 4, 4},
      {"f64", scalar::f64, 8, 8},
      {"bool", scalar::boolean, 1, 1},
      {"bytes12", scalar::bytes, 12, 1},
      {"bytes32(align=16)", scalar::bytes, 32, 16}};
  for (const auto& [text, kind, size, alignment] : types) {
    const leaf_type type = schema("x:" + text).leaves()[0].type;
    EXPECT_TRUE((type == leaf_type{kind, size, alignment})) << text;
    EXPECT_EQ(to_string(type), text);
  }
}

TEST(record_text, lays_out_nested_records_and_arrays_as_c_does) {
  struct inner {
    double x;
    std::uint8_t flag;
  };
  struct outer {
    std::uint16_t id;
    inner pair[2];
    char tag[3];
    float m[2][2];
    bool last;
  };
  expect_like<outer>("id:u16 pair:{x:f64 flag:u8}[2] tag:bytes3 m:f32[2][2] last:bool",
                     {{"id", offsetof(outer, id)},
                      {"pair[0].x", offsetof(outer, pair[0].x)},
                      {"pair[0].flag", offsetof(outer, pair[0].flag)},
                      {"pair[1].x", offsetof(outer, pair[1].x)},
                      {"pair[1].flag", offsetof(outer, pair[1].flag)},
                      {"tag", offsetof(outer, tag)},
                      {"m[0][0]", offsetof(outer, m[0][0])},
                      {"m[0][1]", offsetof(outer, m[0][1])},
                      {"m[1][0]", offsetof(outer, m[1][0])},
                      {"m[1][1]", offsetof(outer, m[1][1])},
                      {"last", offsetof(outer, last)}});
}

TEST(record_text, packed_reaches_nested_records_unless_they_say_aligned) {
  struct loose {
    std::uint8_t a;
    std::uint32_t b;
  };
#pragma pack(push, 1)
  struct tight {
    std::uint8_t a;
    std::uint32_t b;
  };
  struct both {
    std::uint8_t id;
    tight t;
    loose l;
  };
#pragma pack(pop)
  expect_like<both>("packed id:u8 t:{a:u8 b:u32} l:{aligned a:u8 b:u32}",
                    {{"id", offsetof(both, id)},
                     {"t.a", offsetof(both, t.a)},
                     {"t.b", offsetof(both, t.b)},
                     {"l.a", offsetof(both, l.a)},
                     {"l.b", offsetof(both, l.b)}});
}

TEST(record_text, takes_explicit_offsets_size_and_alignment) {
  struct alignas(32) spaced {
    std::uint8_t a;
    alignas(16) float b;
    std::uint16_t c;
  };
  expect_like<spaced>(
      "a:u8 b:f32@16 c:u16 align=32",
      {{"a", offsetof(spaced, a)}, {"b", offsetof(spaced, b)}, {"c", offsetof(spaced, c)}});

  const schema reversed("a:u32@8 b:u32@0 size=20");
  EXPECT_EQ(offsets_of(reversed), (named_offsets{{"a", 8}, {"b", 0}}));
  EXPECT_EQ(reversed.size(), 20U);
}

TEST(record_text, takes_quoted_names_and_keywords_as_names) {
  const schema record(R"(packed:u8 size:u8 "a b":u8 "q\"\\\x0a":u8 größe:u8)");
  EXPECT_EQ(offsets_of(record),
            (named_offsets{{"packed", 0}, {"size", 1}, {"a b", 2}, {"q\"\\\n", 3}, {"größe", 4}}));
}

TEST(record_text, prints_equal_records_alike) {
  EXPECT_EQ(schema(" \"x\" : f32 @0,\n\ty:u8[ 2 ] size=8 align=4").text(), "x:f32 y:u8[2]");
  EXPECT_TRUE(schema("a:u8 b:u32@1 align=1") == schema("packed a:u8 b:u32"));
  EXPECT_FALSE(schema("a:u8 b:u32") == schema("packed a:u8 b:u32"));
  EXPECT_FALSE(schema("a:u32") == schema("a:i32"));
}

TEST(schema, finds_leaves_by_name_and_knows_their_fields) {
  const schema record("z:u8 pos:{y:f32 x:f32} a:u8[2]");
  EXPECT_EQ(record.find_leaf("pos.x"), 2U);
  EXPECT_EQ(record.find_leaf("a[1]"), 4U);
  EXPECT_EQ(record.find_leaf("pos"), std::nullopt);
  EXPECT_EQ(record.find_leaf("zz"), std::nullopt);
  EXPECT_EQ(record.leaves()[2].field, 1U);
  EXPECT_EQ(record.fields()[2].offset, 12U);
}

class random_schemas {
 public:
  explicit random_schemas(unsigned seed) : random_(seed) {}

  schema next(int depth = 0) {
    std::vector<std::string> names = {"x",   "packed", "aligned", "size",  "align", "7",
                                      "a b", "q\"\\",  "\t\x7f",  "größe", "}@",    "f32"};
    std::shuffle(names.begin(), names.end(), random_);
    names.resize(1 + below(4));
    std::vector<field> fields;
    for (const std::string& name : names) {
      field member{name, next_type()};
      if (depth < 3 && below(4) == 0) member.element = next(depth + 1);
      while (member.extents.size() < 2 && below(4) == 0) member.extents.push_back(1 + below(3));
      fields.push_back(member);
    }
    schema_options options{.packed = below(3) == 0};
    if (below(3) == 0) scatter(fields);
    if (below(4) == 0) options.alignment = std::size_t{1} << below(7);
    if (below(4) == 0) {
      const schema least(fields, options);
      options.size = least.size() + below(3) * least.alignment();
    }
    return schema(fields, options);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  leaf_type next_type() {
    if (below(5) != 0) return leaf_type::of(static_cast<scalar>(below(13)));
    const std::size_t alignment = std::size_t{1} << below(5);
    return leaf_type::bytes(alignment * (1 + below(3)), alignment);
  }

  /// Gives offsets with gaps, in another order than the declaration's.
  void scatter(std::vector<field>& fields) {
    std::size_t cursor = 0;
    for (field& member : fields) {
      const std::size_t size = schema({member}, {.packed = true}).size();
      member.offset = cursor += below(4);
      cursor += size;
    }
    std::shuffle(fields.begin(), fields.end(), random_);
  }

  std::mt19937 random_;
};

TEST(record_text, every_schema_prints_as_text_that_parses_back) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const schema original = random_schemas(seed).next();
    SCOPED_TRACE("seed " + std::to_string(seed) + ": " + original.text());
    const schema parsed(original.text());
    ASSERT_EQ(parsed.size(), original.size());
    ASSERT_EQ(parsed.alignment(), original.alignment());
    ASSERT_EQ(offsets_of(parsed), offsets_of(original));
    for (std::size_t i = 0; i < parsed.leaves().size(); ++i) {
      ASSERT_TRUE(parsed.leaves()[i].type == original.leaves()[i].type);
      ASSERT_EQ(parsed.leaves()[i].field, original.leaves()[i].field);
    }
    ASSERT_EQ(parsed.text(), original.text());
  }
}

TEST(record_text, errors_give_the_place) {
  EXPECT_THAT(record_error("x:f32 y:float z:u8"),
              testing::StartsWith(R"(record text, at column 9 ("float z:u8"): expected a type)"));
  EXPECT_EQ(record_error("x:f32[3"),
            "record text, at its end: expected ']' after the array's length");
}

TEST(record_text, errors_give_the_cause) {
  const char* const cases[][2] = {
      {"", "at least one field"},
      {"a:{}", "at least one field"},
      {"x f32", "expected ':'"},
      {":f32", "expected a field's name"},
      {R"("":f32)", "name cannot be empty"},
      {R"("x:f32)", "never closed"},
      {R"("\n":f32)", "a backslash in a name"},
      {R"("\x4":f32)", "a backslash in a name"},
      {"a:{x:f32", "expected '}'"},
      {"x:f32}", "closes nothing"},
      {"x:f32[]", "expected the array's length"},
      {"x:f32[-1]", "expected the array's length"},
      {"x:f32[99999999999999999999]", "the array's length is too large"},
      {"x:f32[0]", R"("x" is an array of length 0)"},
      {"x:f32@", "expected the field's offset"},
      {"x:f32 size 4", "expected '='"},
      {"x:bytes", "bytes needs a size"},
      {"x:bytes0", "positive multiple"},
      {"x:bytes6(align=4)", "multiple of its alignment, 4"},
      {"x:bytes6(align=3)", R"(field "x" is 3; it must be a power of two)"},
      {"x:bytes6(2)", "expected align=N"},
      {"x:f32(unit=m unit=s)", "this label comes twice"},
      {R"(x:f32(unit=""))", "its value is not empty"},
      {"x:f32(align=8)", "wrong size or alignment"},
      {"x:complex96", "cannot be complex of 12 bytes"},
      {"x:complex", "as in complex64"},
      {"x:bytes6(align=2", "expected ')'"},
      {"x:f32 x:u8", R"(field "x" appears twice)"},
      {R"(a:{b:u8} "a.b":u8)", R"(two leaves are both named "a.b")"},
      {"x:f32 y:u8@3", R"(fields "x" and "y" overlap at byte 3)"},
      {"x:f64 size=4", "size is 4, but must be at least 8"},
      {"x:f64 size=12", "a multiple of its alignment, 8"},
      {"x:u8 align=0", "the record is 0; it must be a power of two"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(record_error(text), HasSubstr(cause)) << text;
}

TEST(record_text, has_byte_orders_meanings_and_labels) {
  for (const auto& [text, size, number_size] :
       std::vector<std::tuple<std::string, std::size_t, std::size_t>>{
           {">f32", 4, 4},
           {"string5", 5, 1},
           {">unicode5", 20, 4},
           {">complex128", 16, 8},
           {"longdouble", 16, 16},
           {R"(datetime(timezone="Asia/Tokyo" unit=ns))", 8, 8},
           {"duration(align=4 unit=10ms)", 8, 8},
           {R"x(f64(unit="m / (s K)"))x", 8, 8}}) {
    const leaf_type type = leaf_type::parse(text);
    EXPECT_EQ(to_string(type), text);
    EXPECT_EQ(std::pair(type.size, type.number_size()), std::pair(size, number_size)) << text;
    EXPECT_EQ(schema("a:" + text + "[2]").leaves()[1].type, type);
  }
  EXPECT_EQ(schema("a:>u8 b:<u16 c:>string2").text(), "a:u8 b:u16 c:string2");
  const schema big = "packed a:u8 b:{c:>f64(unit=m)}[2]@3 size=32";
  EXPECT_FALSE(big.is_native());
  EXPECT_EQ(big.native(), schema("packed a:u8 b:{c:f64(unit=m)}[2]@3 size=32"));
}

TEST(schema, finds_parts_and_leaves_without_listing_them) {
  const schema record = "t:f64 frame:u8[720][1280][3] corners:{x:f32 m:u16[2]}[100000]";
  EXPECT_EQ(record.leaf_count(), 1 + 720 * 1280 * 3 + 300000U);
  const part row = record.find("frame[2]").value();
  EXPECT_EQ(type_text(row), "u8[1280][3]");
  EXPECT_EQ(row.offset, 8 + 2 * 1280 * 3U);
  const part column = record.find("corners.m[1]").value();
  EXPECT_EQ(type_text(column), "u16[100000]");
  EXPECT_EQ(column.strides, std::vector<std::size_t>{8});
  const leaf last = record.leaf_at(record.leaf_count() - 1);
  EXPECT_EQ(last.name, "corners[99999].m[1]");
  EXPECT_EQ(last.offset, record.size() - 2);
  EXPECT_EQ(record.find_leaf(last.name), record.leaf_count() - 1);
  for (const char* name :
       {"frame[720]", "frame[01]", "frame[", "frame[1", "t[0]", "t.x", "corners."})
    EXPECT_FALSE(record.find(name)) << name;
}

TEST(schema, refuses_a_number_of_the_wrong_size) {
  const std::vector<field> fields = {{"x", leaf_type{scalar::f32, 8, 8}}};
  EXPECT_EQ(message_of([&] { return schema(fields); }),
            R"(field "x" has the wrong size or alignment for f32)");
}

TEST(schema_limits, leaves_are_listed_only_up_to_a_limit) {
  EXPECT_EQ(schema("a:u8[256][256]").leaves().size(), 65536U);
  for (const schema record : {"a:u8[65536] b:u8", "a:{b:u8[257]}[256]"})
    EXPECT_THAT(message_of([&] { record.leaves(); }), HasSubstr("at most 65536 leaves"));
}

TEST(schema_limits, fields) {
  std::string text;
  for (std::size_t i = 0; i < 65536; ++i) text += " f" + std::to_string(i) + ":u8";
  const schema widest(text);
  EXPECT_THAT(record_error(text + " g:u8"), HasSubstr("at most 65536 fields"));
  const std::vector<field> twice = {{"a", widest}, {"b", widest}};
  EXPECT_THAT(message_of([&] { return schema(twice); }), HasSubstr("at most 65536 fields"));
}

TEST(schema_limits, bytes) {
  EXPECT_EQ(schema("a:bytes16777216").size(), std::size_t{16} << 20);
  for (const char* text :
       {"a:bytes16777217", "a:bytes16777216 b:u8", "a:bytes8388609[2]", "a:u8@18446744073709551615",
        "a:u8 size=16777217", "a:u8[4294967296][4294967296]", "a:unicode4611686018427387905"}) {
    EXPECT_THAT(record_error(text), HasSubstr("at most 16 MiB")) << text;
  }
  const std::vector<field> wraps = {{"a", leaf_type::of(scalar::u8), {2, std::size_t{1} << 63}}};
  EXPECT_THAT(message_of([&] { return schema(wraps); }), HasSubstr("at most 16 MiB"));
}

TEST(schema_limits, nesting) {
  const auto nested = [](std::size_t levels) {
    std::string text;
    for (std::size_t i = 1; i < levels; ++i) text += "a:{";
    return text + "x:u8" + std::string(levels - 1, '}');
  };
  const schema deepest(nested(32));
  EXPECT_EQ(deepest.size(), 1U);
  EXPECT_THAT(record_error(nested(33)), HasSubstr("nest at most 32 deep"));
  EXPECT_THAT(record_error(nested(100000)), HasSubstr("nest at most 32 deep"));
  const std::vector<field> deeper = {{"a", deepest}};
  EXPECT_THAT(message_of([&] { return schema(deeper); }), HasSubstr("nest at most 32 deep"));
}

TEST(schema, finds_a_field_among_leaves_with_names_like_its_own) {
  const schema record = R"("a.a":u8 a:{b:u8} "b[":u8 b:{c:u8}[2] "c.d":u8[1] ab:u8)";
  for (std::size_t i = 0; i < record.fields().size(); ++i)
    EXPECT_EQ(record.find_field(record.fields()[i].name), i);
  for (const char* name : {"", "a.b", "b[0]", "c", "z"})
    EXPECT_FALSE(record.find_field(name)) << name;
}

TEST(schema_limits, names_and_alignment) {
  EXPECT_EQ(schema(std::string(1024, 'n') + ":u8").leaves()[0].name.size(), 1024U);
  EXPECT_THAT(record_error(std::string(1022, 'n') + ":u8[2]"), HasSubstr("at most 1024 bytes"));
  std::string nested;
  for (std::size_t i = 0; i < 31; ++i) nested += "a:{";
  for (std::size_t i = 0; i < 4000; ++i)
    nested += std::string(900, 'n') + std::to_string(i) + ":u8 ";
  EXPECT_THAT(record_error(nested + std::string(31, '}')), HasSubstr("at most 96 MiB"));
  EXPECT_EQ(schema("a:u8 align=4096").size(), 4096U);
  EXPECT_THAT(record_error("a:u8 align=8192"), HasSubstr("up to 4096"));
}

}  // namespace
}  // namespace interlane::test
