// Conversions and moves by index between records of different byte orders.

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "interlane/algorithm/compact.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "support/errors.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

class byte_order : public on_each_device {
 protected:
  /// Each `?` becomes one of the two orders.
  schema with_any_orders(std::string text) {
    for (char& mark : text) mark = mark != '?' ? mark : random() % 2 == 0 ? '>' : '<';
    return text;
  }

  const std::vector<std::string> records = {
      "a:?f32 b:?f32[3]", "packed a:?u16 b:?f64[2] c:u8 d:?i32",
      "a:u8 b:{x:?u16 y:?complex64}[3] c:?unicode3 d:?longdouble e:?datetime(unit=s)",
      "a:?u16[300] b:?f64"};
};

record_values reordered(record_values values, const schema& from, const schema& to) {
  for (std::string& value : values) {
    auto next = value.begin();
    for (std::size_t i = 0; i < from.leaf_count(); ++i) {
      const leaf_type& type = from.leaves()[i].type;
      const auto number = static_cast<std::ptrdiff_t>(type.number_size());
      for (const auto end = next + static_cast<std::ptrdiff_t>(type.size); next != end;
           next += number) {
        if (type.order != to.leaves()[i].type.order) std::reverse(next, next + number);
      }
    }
  }
  return values;
}

TEST_P(byte_order, follows_the_schemas_in_a_conversion) {
  for (int round = 0; round < 60; ++round) {
    const std::string& text = any_of(random, records);
    const schema source = with_any_orders(text);
    const schema target = with_any_orders(text);
    const std::size_t count = sample_count(random, source);
    const sample from(random, source, any_of(random, sample_layouts), count,
                      round % 3 == 1 ? device::cpu : where);
    const sample to(random, target, any_of(random, sample_layouts), count,
                    round % 3 == 2 ? device::cpu : where);
    convert(from, to);
    ASSERT_EQ(to.values(), reordered(from.values(), source, target)) << round;
    ASSERT_TRUE(from.is_unchanged());
  }
}

TEST_P(byte_order, follows_the_schemas_in_a_gather_and_a_scatter) {
  for (int round = 0; round < 30; ++round) {
    const std::string& text = any_of(random, records);
    const schema source = with_any_orders(text);
    const schema target = with_any_orders(text);
    const std::size_t count = sample_count(random, source);
    const sample from(random, source, any_of(random, sample_layouts), count, where);
    const sample to(random, target, any_of(random, sample_layouts), count, where);
    std::vector<std::uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    const bool gathers = round % 2 == 0;
    gathers ? gather(from, numbers_in(order), to) : scatter(from, numbers_in(order), to);
    const record_values expected = reordered(from.values(), source, target);
    const record_values result = to.values();
    for (std::size_t i = 0; i < count; ++i)
      ASSERT_EQ(result[gathers ? i : order[i]], expected[gathers ? order[i] : i]) << round;
  }
}

TEST_P(byte_order, changes_in_several_chunks_and_threads) {
  // Over 16 MiB, of which the test looks at every 997th record.
  constexpr std::size_t count = 1'500'001;
  dynamic_vector big("a:>u32 b:>u16[2] c:>u32", "aos", count);
  for (std::size_t i = 0; i < count; i += 997) big.data()[12 * i + 3] = std::byte(i % 251 + 1);
  dynamic_vector there(big.schema(), "aos", count, where);
  convert(big, there);
  for (const layout rule : {"soa", "aosoa:32"}) {
    dynamic_vector little(big.schema().native(), rule, count, where);
    convert(there, little, {.threads = 3});
    dynamic_vector result("a:u32", "aos", count);
    convert(little, result);
    for (std::size_t i = 0; i < count; i += 997)
      ASSERT_EQ(result.data()[4 * i], std::byte(i % 251 + 1));
  }
}

TEST_P(byte_order, of_indices_is_read_and_that_of_keys_to_write_is_refused) {
  const sample from(random, "a:u32", "aos", 300, where);
  const sample to(random, "a:u32", "aos", 2, where);
  std::array<std::uint8_t, 4> big = {1, 2, 0, 1};
  const dynamic_view numbers("value:>u16", "aos", big.data(), 2);
  gather(from, numbers, to);
  const record_values gathered = to.values();
  EXPECT_EQ(gathered, (record_values{from.values()[258], from.values()[1]}));
  EXPECT_THAT(message_of([&] { sort_by_key(numbers, to); }), testing::HasSubstr("big-endian"));
  sort_by_key(dynamic_view("value:>u16", "aos", std::as_const(big).data(), 2), to);
  EXPECT_EQ(to.values(), (record_values{gathered[1], gathered[0]}));
}

INTERLANE_TEST_ON_EACH_DEVICE(byte_order);

}  // namespace
}  // namespace interlane::test
