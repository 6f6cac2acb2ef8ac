// Records with far more leaves than a layout that splits arrays can hold.

#include <gtest/gtest.h>

#include "interlane/algorithm/compact.hpp"
#include "interlane/algorithm/in_place.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

constexpr const char* frame_text =
    "t:f64 frame:u8[720][1280][3] id:u16 depth:{near:f32 far:f32}[40001]";

class long_arrays : public on_each_device {
 protected:
  static constexpr std::size_t count = 7;

  long_arrays() {
    for (std::size_t i = 0; i + 8 <= structs.size_bytes(); i += 8) {
      const std::uint64_t word = random();
      std::memcpy(structs.data() + i, &word, 8);
    }
  }

  dynamic_vector in(const layout& rule) const {
    dynamic_vector made(frame_text, rule, count, where);
    convert(structs, made);
    return made;
  }

  /// Expects the records to be those of `structs` at these indices.
  void expect_records(const dynamic_view& all, const std::vector<std::uint32_t>& indices) const {
    ASSERT_EQ(all.size(), indices.size());
    dynamic_vector columns(all.schema(), "columns", all.size());
    convert(all, columns);
    for (const field& member : all.schema().fields()) {
      const std::size_t offset = *structs.schema().find(member.name)->offset;
      const std::size_t first_leaf = all.schema().find(member.name)->first_leaf;
      for (std::size_t i = 0; i < indices.size(); ++i) {
        const std::byte* expected = structs.data() + indices[i] * structs.schema().size() + offset;
        EXPECT_EQ(std::memcmp(columns.view().address(first_leaf, i), expected, member.size()), 0)
            << member.name << " of record " << i;
      }
    }
  }

  dynamic_vector structs{frame_text, "aos", count};
  const std::vector<std::uint32_t> all_in_order = {0, 1, 2, 3, 4, 5, 6};
};

TEST_P(long_arrays, convert_whole_and_in_parts) {
  dynamic_vector grouped(frame_text, "groups:t,frame", count, where);
  convert(in("aos"), grouped);
  expect_records(grouped, all_in_order);
  expect_records(grouped.view().select("depth, frame[719], t"), all_in_order);
}

TEST_P(long_arrays, are_reordered) {
  for (const layout rule : {"aos", "columns"}) {
    dynamic_vector all = in(rule);
    std::vector<std::uint32_t> indices = {6, 0, 6, 3};
    dynamic_vector some(frame_text, "columns", indices.size(), where);
    gather(all, numbers_in(indices), some);
    expect_records(some, indices);

    std::vector<std::uint32_t> keys = {3, 2, 1, 0, 6, 5, 4};
    sort_by_key(numbers_in(keys), all);
    expect_records(all, {3, 2, 1, 0, 6, 5, 4});
    std::vector<std::uint8_t> marks = {1, 0, 0, 1, 0, 1, 0};
    expect_records(all.view().slice(0, remove_if(all, numbers_in(marks))), {2, 1, 6, 4});
  }
}

TEST_P(long_arrays, of_packed_structs_are_sorted_beside_a_hole) {
  const schema record = "key:u8@8 points:{packed id:u8 w:f32}[70000]";
  dynamic_vector given(record, "aos", 2);
  given.data()[8] = given.data()[record.size() - 1] = std::byte{9};
  dynamic_vector all(record, "aos", 2, where);
  convert(given, all);
  sort_by_key(all.view().select("key"), all);
  convert(all, given);
  EXPECT_EQ(given.data()[record.size() - 1], std::byte{0});
  EXPECT_EQ(given.data()[2 * record.size() - 1], std::byte{9});
}

TEST_P(long_arrays, convert_in_place) {
  dynamic_vector all = in("aos");
  convert_in_place(all, "columns");
  expect_records(all, all_in_order);
  convert_in_place(all, "aos");
  expect_records(all, all_in_order);
}

TEST_P(long_arrays, move_by_index_at_any_alignment) {
  const schema record = "packed a:u8 b:bytes2049 c:u16 d:bytes5003";
  const std::vector<layout> layouts = {"aos", "soa", "aosoa:3"};
  for (int round = 0; round < 30; ++round) {
    const sample from(random, record, any_of(random, layouts), 9, where);
    const sample to(random, record, any_of(random, layouts), 9, where);
    std::vector<std::uint32_t> order = {4, 8, 0, 2, 7, 1, 3, 6, 5};
    const bool gathers = round % 2 == 0;
    gathers ? gather(from, numbers_in(order), to) : scatter(from, numbers_in(order), to);
    const record_values given = from.values();
    const record_values result = to.values();
    for (std::size_t i = 0; i < order.size(); ++i)
      ASSERT_TRUE(result[gathers ? i : order[i]] == given[gathers ? order[i] : i]) << round;
  }
}

INTERLANE_TEST_ON_EACH_DEVICE(long_arrays);

}  // namespace
}  // namespace interlane::test
