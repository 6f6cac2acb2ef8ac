#include "interlane/view/dynamic_view.hpp"

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "interlane/convert/convert.hpp"
#include "support/errors.hpp"

namespace interlane::test {
namespace {

using testing::HasSubstr;

struct body {
  float pos[2];
  std::uint32_t other;
  std::uint16_t id;
};

constexpr const char* body_record = "pos:f32[2] other:u32 id:u16";
constexpr std::ptrdiff_t body_stride = sizeof(body);

/// Address space with no memory behind it.
class reservation {
 public:
  explicit reservation(std::size_t bytes)
      : bytes_(bytes),
        start_(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {}
  reservation(const reservation&) = delete;
  reservation& operator=(const reservation&) = delete;
  ~reservation() {
    if (!failed()) munmap(start_, bytes_);
  }

  bool failed() const { return start_ == MAP_FAILED; }
  char* at(std::size_t offset) const { return static_cast<char*>(start_) + offset; }

 private:
  std::size_t bytes_;
  void* start_;
};

TEST(dynamic_view, addresses_an_array_of_structs) {
  std::vector<body> bodies(5);
  const dynamic_view view(body_record, "aos", bodies.data(), bodies.size());
  EXPECT_EQ(view.address("pos[1]", 3), &bodies[3].pos[1]);
  EXPECT_EQ(view.address(3, 4), &bodies[4].id);
  EXPECT_EQ(view.size(), 5U);
  EXPECT_TRUE(view.layout() == layout("aos"));
}

TEST(dynamic_view, checks_its_arguments) {
  std::vector<body> bodies(5);
  const dynamic_view view(body_record, "aos", bodies.data(), bodies.size());
  EXPECT_EQ(message_of([&] { view.address(4, 0); }), "there is no leaf 4: the record has 4");
  EXPECT_EQ(message_of([&] { view.address("id", 5); }), "there is no record 5: the view has 5");
  EXPECT_EQ(message_of([&] { view.address("pos", 0); }),
            R"(there is no leaf "pos"; the fields are pos, other, id)");
  void* const null = nullptr;
  EXPECT_EQ(message_of([&] { return dynamic_view(body_record, "aos", null, 2); }),
            "the pointer to 2 records is null");
  EXPECT_TRUE(dynamic_view(body_record, "aos", null, 0).empty());
}

TEST(dynamic_view, addresses_past_four_gibibytes) {
  constexpr std::size_t i = 35'000'000;
  const schema record("v:f32[62]");
  const reservation memory(std::size_t{9} << 30);
  if (memory.failed()) GTEST_SKIP() << "cannot reserve 9 GiB of addresses";
  const auto view = [&](const layout& rule) {
    return dynamic_view(
        record, rule, std::as_writable_bytes(std::span(memory.at(0), std::size_t{9} << 30)), i + 1);
  };
  const auto last = [&](const layout& rule) { return view(rule).address(61, i); };
  EXPECT_EQ(last("aos"), static_cast<void*>(memory.at(i * 248 + 244)));
  EXPECT_EQ(last("aosoa:48"),
            static_cast<void*>(memory.at(i / 48 * 48 * 248 + 61 * 48 * 4 + i % 48 * 4)));
  char* const column = static_cast<char*>(view("soa").address(61, 0));
  EXPECT_GE(static_cast<std::size_t>(column - memory.at(0)), 61 * 4 * (i + 1));
  EXPECT_EQ(last("soa"), static_cast<void*>(column + 4 * i));
}

TEST(dynamic_view, counts_past_two_to_the_thirty_second) {
  constexpr std::size_t count = (std::size_t{1} << 32) + 1000;
  const reservation memory(count + 7);
  if (memory.failed()) GTEST_SKIP() << "cannot reserve 4 GiB of addresses";
  void* const last = memory.at(count - 1);
  for (const dynamic_view& view : {dynamic_view("b:u8", "aos", memory.at(0), count),
                                   dynamic_view("b:u8", "soa", memory.at(0), count),
                                   dynamic_view("b:u8", "aosoa:7", memory.at(0), count),
                                   dynamic_view("b:u8", {{memory.at(0), 1}}, count)}) {
    EXPECT_EQ(view.size(), count);
    EXPECT_EQ(view.address(0, count - 1), last);
    EXPECT_EQ(view.slice(count - 10, 10).address(0, 9), last);
  }
}

TEST(described_memory, takes_a_pointer_for_each_field) {
  std::vector<body> bodies(4);
  std::vector<char> odd(13);
  const dynamic_view view(
      "pos:f32[2] id:u16 mass:f32",
      {{bodies[0].pos, body_stride}, {&bodies[0].id, body_stride}, {&odd[1], 0}}, 4);
  EXPECT_EQ(view.address("pos[1]", 3), &bodies[3].pos[1]);
  EXPECT_EQ(view.address("id", 2), &bodies[2].id);
  EXPECT_EQ(view.address("mass", 3), static_cast<void*>(&odd[1]));
  EXPECT_FALSE(view.layout().has_value());
}

TEST(described_memory, takes_a_pointer_for_each_leaf_and_negative_strides) {
  std::vector<float> x(4);
  std::vector<float> y(4);
  const dynamic_view view("pos:{x:f32 y:f32}", {{x.data(), 4}, {&y[3], -4}}, 4);
  for (std::size_t i = 0; i < 4; ++i) {
    EXPECT_EQ(view.address("pos.x", i), &x[i]);
    EXPECT_EQ(view.address("pos.y", i), &y[3 - i]);
  }
}

TEST(described_memory, an_array_may_give_a_stride_for_each_axis) {
  std::uint8_t planes[2][3][4][5] = {};  // Records, channels, rows and columns.
  const dynamic_view view("pixels:u8[4][5][3]", {{planes, 60, {5, 1, 20}}}, 2);
  EXPECT_EQ(view.address("pixels[3][1][2]", 1), &planes[1][2][3][1]);
  const dynamic_view flipped("plane:u8[4][5]", {{&planes[0][0][3], 60, {-5, 1}}}, 2);
  EXPECT_EQ(flipped.address("plane[1][4]", 1), &planes[1][0][2][4]);
  EXPECT_EQ(message_of([&] { return dynamic_view("plane:u8[4][5]", {{planes, 60, {5}}}, 2); }),
            R"(field "plane" has 2 dimensions, but 1 stride was given)");
}

TEST(described_memory, errors_give_the_cause) {
  float value = 0;
  const auto error_of = [](const std::vector<strided>& parts) {
    return message_of([&] { return dynamic_view("v:f32[3]", parts, 4); });
  };
  EXPECT_THAT(error_of({{&value, 4}, {&value, 4}}), HasSubstr("3 leaves, but 2 pointers"));
  EXPECT_EQ(error_of({{static_cast<void*>(nullptr), 12}}), R"(the pointer to "v" is null)");
  EXPECT_THAT(error_of({{&value, PTRDIFF_MAX}}), HasSubstr("more than 2^63 bytes"));
  EXPECT_THAT(error_of({{&value, PTRDIFF_MIN}}), HasSubstr("more than 2^63 bytes"));
}

TEST(dynamic_view, slices_may_start_inside_a_tile) {
  struct tile {
    float x[4];
    std::uint8_t id[4];
  };
  std::vector<tile> tiles(3);
  const dynamic_view view("x:f32 id:u8", "aosoa:4", tiles.data(), 11);
  const dynamic_view part = view.slice(1, 9).slice(2, 6);
  EXPECT_EQ(part.size(), 6U);
  EXPECT_EQ(part.address("x", 0), &tiles[0].x[3]);
  EXPECT_EQ(part.select({"id"}).address(0, 5), &tiles[2].id[0]);
  EXPECT_TRUE(view.slice(11, 0).empty());
  EXPECT_EQ(message_of([&] { view.slice(4, 8); }),
            "cannot take 8 records from record 4 of a view that has 11");
  EXPECT_THAT(message_of([&] { view.slice(12, 0); }), HasSubstr("cannot take"));
  EXPECT_THAT(message_of([&] { view.slice(2, SIZE_MAX); }), HasSubstr("cannot take"));
}

TEST(dynamic_view, moves_to_other_arrays_of_any_count) {
  std::vector<float> xs{1, 2}, other_xs{3, 4, 5};
  std::vector<std::int16_t> ids{6, 0, 7, 0}, other_ids{8, 0, 9, 0, 10, 0};
  const dynamic_view first("x:f32 id:i16", {strided(xs.data(), 4), strided(ids.data(), 4)}, 2);
  const auto to_others = [&](const std::byte* old) {
    return static_cast<std::byte*>(old == static_cast<void*>(xs.data())
                                       ? static_cast<void*>(other_xs.data())
                                       : other_ids.data());
  };
  const dynamic_view second = first.moved(to_others, 3);
  EXPECT_EQ(second.size(), 3U);
  EXPECT_TRUE(second.writable());
  EXPECT_EQ(second.address("x", 2), &other_xs[2]);
  EXPECT_EQ(second.address("id", 2), &other_ids[4]);
  EXPECT_EQ(first.address("id", 1), &ids[2]);
  EXPECT_FALSE(first.read_only().moved(to_others, 3).writable());

  std::vector<double> doubled(3);
  convert(first.select("value=id:f64(scale=2)").moved(to_others, 3),
          dynamic_view("value:f64", "aos", doubled.data(), 3));
  EXPECT_THAT(doubled, testing::ElementsAre(16, 18, 20));
}

TEST(dynamic_view, moves_no_slice_and_no_staggered_block) {
  std::vector<std::byte> block(4096);
  const auto stay = [](std::byte* old) { return old; };
  const auto nowhere = [](std::byte* /*old*/) -> std::byte* { return nullptr; };
  const dynamic_view structs("a:u8 b:u8", "aos", std::span(block), 4);
  const dynamic_view columns("a:u8 b:u8", "soa", std::span(block), 4);
  EXPECT_EQ(structs.moved(stay, 9).address("b", 8), &block[17]);
  EXPECT_THAT(message_of([&] { structs.slice(1, 2).moved(stay, 2); }), HasSubstr("a slice"));
  EXPECT_THAT(message_of([&] { columns.moved(stay, 4); }), HasSubstr("several groups"));
  EXPECT_THAT(message_of([&] { structs.moved(nowhere, 1); }), HasSubstr("null"));
  EXPECT_TRUE(structs.moved(nowhere, 0).empty());
}

TEST(dynamic_view, selects_fields_in_the_order_asked) {
  std::vector<body> bodies(3);
  const dynamic_view view(body_record, "aos", bodies.data(), 3);
  const dynamic_view part = view.select({"id", "pos"});
  EXPECT_EQ(part.schema().text(), "id:u16 pos:f32[2]");
  EXPECT_EQ(part.address(0, 2), &bodies[2].id);
  EXPECT_EQ(part.address(2, 1), &bodies[1].pos[1]);
  EXPECT_FALSE(part.layout().has_value());
  EXPECT_THAT(message_of([&] { view.select({"vel"}); }), HasSubstr(R"(no field "vel")"));
  EXPECT_THAT(message_of([&] { view.select({"id", "id"}); }), HasSubstr(R"(the name "id" twice)"));
  EXPECT_THAT(message_of([&] { view.select({}); }), HasSubstr("names no field"));
}

TEST(dynamic_view, fields_outside_a_destination_are_not_written) {
  const std::vector<body> source(100, body{{1, 2}, 3, 4});
  std::vector<body> bodies(100);
  const schema part("pos:f32[2] id:u16");
  for (const dynamic_view& to :
       {dynamic_view(body_record, "aos", bodies.data(), 100).select({"pos", "id"}),
        dynamic_view(part, {{bodies[0].pos, body_stride}, {&bodies[0].id, body_stride}}, 100),
        dynamic_view("pos:f32[2] id:u16@12", "aos", bodies.data(), 100)}) {
    for (body& one : bodies) one = {{0, 0}, 99, 0};
    convert(dynamic_view(body_record, "aos", source.data(), 100), to);
    for (const body& one : bodies) {
      ASSERT_EQ(one.pos[1], 2);
      ASSERT_EQ(one.other, 99U);
      ASSERT_EQ(one.id, 4);
    }
  }
}

TEST(dynamic_view, a_pointer_to_const_makes_it_read_only) {
  std::vector<float> values = {1, 2, 3, 4};
  std::vector<float> zeros(4);
  const float* const fixed = values.data();
  const dynamic_view source("x:f32 y:f32", "aos", zeros.data(), 2);
  EXPECT_TRUE(source.slice(0, 1).select({"x"}).writable());
  for (const dynamic_view& view :
       {dynamic_view("x:f32 y:f32", "aos", fixed, 2),
        dynamic_view("x:f32 y:f32", {{values.data(), 8}, {fixed + 1, 8}}, 2)}) {
    EXPECT_FALSE(view.writable());
    EXPECT_FALSE(view.slice(0, 1).writable());
    EXPECT_FALSE(view.select({"y"}).writable());
    EXPECT_THAT(message_of([&] { convert(source, view); }), HasSubstr("read-only"));
    EXPECT_EQ(values, (std::vector<float>{1, 2, 3, 4}));
  }
}

}  // namespace
}  // namespace interlane::test
