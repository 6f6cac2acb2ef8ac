// Selections that change values, through the public calls and on each device.

#include <gmock/gmock.h>

#include <numeric>

#include "interlane/interlane.hpp"
#include "support/errors.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class changed_values : public on_each_device {
 protected:
  /// A record of nothing but `Number`, on this device.
  template <class Number>
  dynamic_vector holding(const schema& record, const std::vector<Number>& numbers,
                         const layout& rule = "aos") const {
    const std::size_t count = numbers.size() * sizeof(Number) / record.size();
    dynamic_vector made(record, rule, count, where);
    convert(dynamic_view(record, "aos", numbers.data(), count), made);
    return made;
  }

  template <class Number>
  static std::vector<Number> numbers_of(const dynamic_view& all) {
    std::vector<Number> numbers(all.size() * all.schema().size() / sizeof(Number));
    convert(all, dynamic_view(all.schema(), "aos", numbers.data(), all.size()));
    return numbers;
  }
};

INTERLANE_TEST_ON_EACH_DEVICE(changed_values);

TEST_P(changed_values, a_misfit_names_its_field_and_record_and_leaves_the_destination) {
  // More than one chunk of the search for it.
  std::vector<std::int32_t> numbers(3 * 1'500'000, 7);
  numbers[3 * 1'450'000 + 2] = 300;
  numbers[3 * 1'450'001] = -1;
  const dynamic_vector source = holding("id:i32 v:i32[2]", numbers);
  for (const device target : {where, device::cpu}) {
    dynamic_vector narrow("id:u8 w:u8[2]", "soa", source.size(), target);
    for (const bool keeps : {true, false}) {
      EXPECT_THAT(
          message_of<value_error>([&] {
            convert(source.view().select("id, w=v, :u8"), narrow, {.keeps_destination = keeps});
          }),
          HasSubstr(R"(record 1450000: field "v[1]" is 300, which does not fit u8 in "w[1]")"));
      if (!keeps) continue;
      const std::vector<char> left = numbers_of<char>(narrow);
      EXPECT_EQ(std::ranges::count(left, 0), left.size());
    }
  }
}

TEST_P(changed_values, frames_are_transposed_on_any_way_and_name_their_misfits) {
  constexpr std::size_t pixels = 160 * 150;
  std::vector<std::int16_t> numbers(4 * 3 * pixels);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<std::int16_t>(i % 101);
  const selection fields("frame:u8(axes=(2,0,1))");
  const schema record("frame:i16[160][150][3]");
  const dynamic_vector frames = holding(record, numbers);
  std::vector<std::uint8_t> right;
  for (std::size_t plane = 0; plane < 12; ++plane) {
    for (std::size_t i = 0; i < pixels; ++i)
      right.push_back(static_cast<std::uint8_t>(numbers[(plane / 3 * pixels + i) * 3 + plane % 3]));
  }
  for (const device target : {where, device::cpu}) {
    dynamic_vector planes("frame:u8[3][160][150]", "columns", 4, target);
    convert(frames.view().select(fields), planes);
    EXPECT_TRUE(numbers_of<std::uint8_t>(planes) == right);
  }
  dynamic_vector last("frame:u8[3][160][150]", "columns", 1, where);
  gather(frames.view().select(fields), std::vector{3}, last);
  EXPECT_TRUE(
      std::ranges::equal(numbers_of<std::uint8_t>(last), std::span(right).last(3 * pixels)));

  numbers[(3 * pixels + 5 * 150 + 7) * 3 + 2] = 256;
  const dynamic_vector bright = holding(record, numbers);
  dynamic_vector planes("frame:u8[3][160][150]", "columns", 4, where);
  EXPECT_THAT(message_of<value_error>([&] { convert(bright.view().select(fields), planes); }),
              HasSubstr(R"(record 3: field "frame[5][7][2]" is 256, which does not fit u8 in )"
                        R"("frame[2][5][7]")"));
}

// On a GPU, so many records are spread over the lanes differently.
TEST_P(changed_values, reach_columns_that_start_inside_a_vector) {
  constexpr std::size_t count = 4'000'003;
  std::vector<std::int32_t> numbers(2 * count);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const char* rule : {"aos", "soa"}) {
    const dynamic_vector source = holding("a:i32 b:i32", numbers, rule);
    dynamic_vector columns("a:f32 b:f64", "soa", count + 1, where);
    const dynamic_view shifted = columns.view().slice(1, count);
    convert(source.view().select("a:f32, b:f64"), shifted);
    EXPECT_TRUE(numbers_of<std::int32_t>(shifted.select("a:i32, b:i32")) == numbers) << rule;
  }
}

TEST_P(changed_values, a_misfit_tells_what_became_of_the_number) {
  const dynamic_vector source = holding<float>("x:f32", {1, 0.1F, NAN});
  const auto refusal = [&](const char* fields, const char* result) {
    dynamic_vector target(result, "aos", 3, where);
    return message_of<value_error>([&] { convert(source.view().select(fields), target); });
  };
  EXPECT_THAT(refusal("x:i64", "x:i64"), HasSubstr(R"(record 2: field "x" is nan)"));
  EXPECT_THAT(refusal("x:i8(scale=200)", "x:i8"),
              HasSubstr(R"(record 0: field "x" scales to 200.0)"));
  EXPECT_THAT(refusal("x:(scale=0.125 bits=(1,3) undo)", "x:u8"), HasSubstr("does not fit 3 bits"));
}

TEST_P(changed_values, gather_checks_only_the_records_that_it_takes) {
  const dynamic_vector source = holding<double>("a:f64 b:f64", {0.5, 1, 1e9, 2, 2.5, 3}, "aosoa:2");
  const dynamic_view narrow = source.view().select("a:i16, b:i16(scale=-2), c:i16(missing=9)");
  dynamic_vector target(narrow.schema(), "soa", 3, where);
  gather(narrow, holding<std::int64_t>("i:i64", {2, 0, 2}), target);
  const auto gathered = ElementsAre(2, -6, 9, 0, -2, 9, 2, -6, 9);
  EXPECT_THAT(numbers_of<std::int16_t>(target), gathered);
  const dynamic_vector indices = holding<std::int32_t>("i:i32", {0, 0, 1});
  EXPECT_THAT(message_of<value_error>([&] { gather(narrow, indices, target); }),
              HasSubstr(R"(record 1: field "a" is 1000000000.0)"));
  EXPECT_THAT(numbers_of<std::int16_t>(target), gathered);
  EXPECT_THROW(gather(narrow, indices, target, {.keeps_destination = false}), value_error);
}

TEST_P(changed_values, scatter_and_copy_if_change_values) {
  const dynamic_vector source = holding<std::int16_t>("v:i16", {10, 20, -30});
  const dynamic_vector places = holding<std::int32_t>("i:i32", {3, 0, 1});
  dynamic_vector wide("v:f32", "aos", 4, where);
  scatter(source.view().select("v:f32(offset=0.5)"), places, wide);
  EXPECT_THAT(numbers_of<float>(wide), ElementsAre(20.5, -29.5, 0, 10.5));
  scatter(source, places, wide.view().select("v:i16(scale=4)"));
  EXPECT_THAT(numbers_of<float>(wide), ElementsAre(5, -7.5, 0, 2.5));

  dynamic_vector kept("v:u8", "aos", 0, where);
  const dynamic_view bytes = source.view().select("v:u8");
  copy_if(bytes, kept, holding<std::uint8_t>("m:bool", {1, 1, 0}));
  EXPECT_THROW(copy_if(bytes, kept, holding<std::uint8_t>("m:bool", {1, 0, 1})), value_error);
  EXPECT_THROW(scatter(bytes, places, wide.view().select("v:u8")), argument_error);
  EXPECT_THAT(numbers_of<std::uint8_t>(kept), ElementsAre(10, 20));
}

TEST_P(changed_values, a_changing_view_has_no_addresses) {
  dynamic_vector records = holding<float>("k:f32 v:f32", {2, 0, 1, 5});
  const dynamic_view halves = records.view().select(":f16");
  EXPECT_TRUE(halves.changes_values());
  const auto refused = HasSubstr("changes values");
  EXPECT_THAT(message_of([&] { halves.address("k", 0); }), refused);
  EXPECT_THAT(message_of([&] { locate(halves, "k"); }), refused);
  EXPECT_THAT(message_of([&] { sort_by_key(records.view().select("k"), halves); }), refused);
  EXPECT_THAT(message_of([&] { sort_by_key(halves.select("k"), records); }), refused);
  EXPECT_THAT(message_of([&] { convert(halves.select("k"), records.view().select("k:f16")); }),
              HasSubstr("two selections would both change"));
  EXPECT_THAT(message_of([&] {
                convert(records.view().select("k:f32(scale=2)"), records.view().select("k"));
              }),
              HasSubstr("overlap"));
  EXPECT_THAT(numbers_of<float>(records), ElementsAre(2, 0, 1, 5));
}

TEST_P(changed_values, selections_compose_and_plans_tell_them_apart) {
  const dynamic_vector source = holding<std::int32_t>("a:i32 m:i32[2]", {1, 2, 3, 4, 5, 6});
  const dynamic_view first = source.view().select("a, m:f32(scale=(1,10))");
  EXPECT_THAT(numbers_of<float>(first.slice(1, 1).select("y=m[1], a:f32")), ElementsAre(60, 4));
  EXPECT_FALSE(first.select("a").changes_values());

  dynamic_vector target(first.schema(), "soa", 2, where);
  const plan steps(first, target);
  EXPECT_TRUE(steps.fits(source.view().select("a, m:f32(scale=(1,10))"), target));
  const dynamic_view other = source.view().select("a, m:f32(scale=(1,11))");
  EXPECT_FALSE(steps.fits(other, target));
  EXPECT_THAT(message_of([&] { steps.run(other, target); }),
              HasSubstr("differ in their selections"));
}

TEST_P(changed_values, long_arrays_change_as_one) {
  constexpr std::size_t pixels = std::size_t{300} * 301 * 3;
  std::vector<std::uint8_t> bytes(5 * (pixels + 1));
  std::iota(bytes.begin(), bytes.end(), std::uint8_t{0});
  const dynamic_vector frames = holding("label:u8 frame:{r:u8 g:u8 b:u8}[300][301]", bytes);
  const dynamic_view wide = frames.view().select("label:f32, frame:f32(scale=0.5)");
  EXPECT_EQ(wide.schema(), schema("label:f32 frame:{r:f32 g:f32 b:f32}[300][301]"));
  dynamic_vector tensors(wide.schema(), "columns", 5, where);
  convert(wide, tensors);
  const std::vector<float> numbers = numbers_of<float>(tensors);
  for (std::size_t i = 0; i < bytes.size(); ++i)
    ASSERT_EQ(numbers[i], bytes[i] * (i % (pixels + 1) == 0 ? 1 : 0.5)) << i;
}

}  // namespace
}  // namespace interlane::test
