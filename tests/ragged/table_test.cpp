// Lists and tables whose schemas say more than a number's type: byte order, labels, arrays.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "interlane/ragged/dynamic_packed.hpp"
#include "interlane/ragged/sliced_ell.hpp"
#include "interlane/record/record.hpp"
#include "support/errors.hpp"

namespace interlane::test {

struct measured {
  double distance;
  std::span<const float> speeds;
};
INTERLANE_RECORD(measured, distance, speeds);

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class Item>
std::vector<Item> contents_of(const dynamic_vector& array) {
  std::vector<Item> items(array.size() * array.schema().size() / sizeof(Item));
  std::memcpy(items.data(), array.data(), items.size() * sizeof(Item));
  return items;
}

template <class Item>
std::vector<Item> with_bytes_reversed(std::vector<Item> items) {
  for (Item& item : items) std::ranges::reverse(std::as_writable_bytes(std::span(&item, 1)));
  return items;
}

template <class Item>
dynamic_view view_as(const schema& record, const std::vector<Item>& items) {
  return {record, "aos", items.data(), items.size() * sizeof(Item) / record.size()};
}

TEST(pack, gives_big_endian_arrays_the_bytes_of_native_ones) {
  const std::vector<double> labels = {1.5, 2.5};
  const std::vector<int> offsets = {0, 1, 3};
  const std::vector<std::int16_t> indices = {1, 2, 300};
  const dynamic_packed native = pack(
      csr_view{.records = view_as("label:f64", labels), .lists = {{"indices", offsets, indices}}});
  const dynamic_packed big =
      pack(csr_view{.records = view_as("label:>f64", with_bytes_reversed(labels)),
                    .lists = {{"indices", view_as("at:>i32", with_bytes_reversed(offsets)),
                               view_as("index:>i16", with_bytes_reversed(indices))}}});
  EXPECT_TRUE(std::ranges::equal(big.bytes(), native.bytes()));
  EXPECT_EQ(big.schema(), native.schema());
  EXPECT_EQ(big.lists()[0].type, leaf_type::of(scalar::i16));
  EXPECT_EQ(to_sliced_ell(big, {.values = ""}).columns, 301U);
}

TEST(pack, gives_big_endian_columns_on_the_gpu_the_same_bytes) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  const auto on_gpu = [](const dynamic_view& given, const schema& record) {
    dynamic_vector copy(record, "soa", given.size(), device::cuda);
    convert(given, copy);
    return copy;
  };
  const std::vector<double> labels = {1.5, 2.5};
  const std::vector<int> offsets = {0, 1, 3};
  const std::vector<std::int16_t> pairs = {1, 2, 3, 4, 5, 6};
  const csr_view host{view_as("label:f64", labels),
                      {{"pairs", view_as("at:i32", offsets), view_as("v:i16[2]", pairs)}}};
  const table big{{},
                  on_gpu(*host.records, "label:>f64"),
                  {{"pairs", on_gpu(host.lists[0].offsets, "at:>i32"),
                    on_gpu(host.lists[0].values, "v:>i16[2]")}}};
  const dynamic_packed expected = pack(host);
  const dynamic_packed packed = pack(big).to(device::cpu);
  EXPECT_TRUE(std::ranges::equal(packed.bytes(), expected.bytes()));
  EXPECT_EQ(contents_of<std::int16_t>(to_table(share(big), "aos").lists[0].values), pairs);
}

TEST(pack, keeps_labels_which_a_struct_need_not_have) {
  const std::vector<double> distances = {7};
  const std::vector<int> offsets = {0, 2};
  const std::vector<float> speeds = {1, 2};
  const dynamic_packed packed = pack(csr_view{
      .records = view_as("distance:f64(unit=km)", distances),
      .lists = {{"speeds", view_as("at:i32", offsets), view_as("v:f32(unit=kn)", speeds)}}});
  const table rows = unpack(packed);
  EXPECT_EQ(rows.records->schema().text(), "distance:f64(unit=km)");
  EXPECT_EQ(rows.lists[0].values.schema().text(), "value:f32(unit=kn)");
  EXPECT_EQ(packed.view<measured>()[0].speeds[1], 2);
}

TEST(pack, takes_items_that_are_arrays_or_structs_in_any_layout) {
  const std::vector<int> offsets = {0, 1, 3};
  const std::vector<std::int16_t> numbers = {1, 2, 3, 4, 5, 6};
  for (const auto& [given, kept] : {std::pair{"v:i16[2]", "value:i16[2]"},
                                    {"v:{x:i16 y:i16}", "value:{x:i16 y:i16}"},
                                    {"x:i16 y:i16", "value:{x:i16 y:i16}"}}) {
    for (const char* rule : {"aos", "soa", "aosoa:2"}) {
      dynamic_vector values(given, rule, 3);
      convert(view_as(given, numbers), values);
      const dynamic_packed packed =
          pack(csr_view{.lists = {{"pairs", view_as("at:i32", offsets), values}}});
      EXPECT_EQ(packed.lists()[0].type, leaf_type::bytes(4, 2));
      const table rows = unpack(packed);
      EXPECT_EQ(rows.lists[0].values.schema().text(), kept);
      EXPECT_EQ(contents_of<std::int16_t>(rows.lists[0].values), numbers) << given << rule;
    }
  }
}

TEST(pack, skips_the_gaps_between_values) {
  const std::vector<int> offsets = {0, 1, 2};
  const std::vector<float> values = {1, -1, 2};
  const dynamic_view every_other("v:f32", {strided(values.data(), 8)}, 2);
  const table rows =
      unpack(pack(csr_view{.lists = {{"x", view_as("at:i32", offsets), every_other}}}));
  EXPECT_THAT(contents_of<float>(rows.lists[0].values), ElementsAre(1, 2));
}

TEST(pack, takes_fields_of_more_leaves_than_a_schema_lists) {
  const schema record("id:u8 image:u8[200][200][3]");
  std::vector<std::uint8_t> bytes(2 * record.size());
  std::iota(bytes.begin(), bytes.end(), 0);
  const dynamic_packed packed = pack(csr_view{.records = view_as(record, bytes)}, {.lanes = 8});
  EXPECT_NEAR(packed.padding_ratio(), 4, 0.01);
  EXPECT_EQ(packed.unsorted_padding_ratio(), packed.padding_ratio());
  EXPECT_EQ(contents_of<std::uint8_t>(*unpack(packed).records), bytes);
}

TEST(to_table, joins_batches_and_checks_their_offsets) {
  const std::vector<int> ids = with_bytes_reversed<int>({10, 20, 30});
  std::vector<unsigned> offsets = {1, 2, 2, 4};
  const std::vector<float> values = {0, 1, 2, 3, 4};
  const auto batch = [&](std::size_t first, std::size_t count) {
    return csr_view{
        view_as("id:>i32", ids).slice(first, count),
        {{"v", view_as("at:u32", offsets).slice(first, count + 1), view_as("v:f32", values)}}};
  };
  table_view rows{.name = "rows", .batches = {batch(2, 1), batch(1, 0), batch(0, 2)}};
  const table joined = to_table(rows, "aos");
  EXPECT_EQ(joined.name, "rows");
  EXPECT_THAT(contents_of<int>(*joined.records), ElementsAre(30, 10, 20));
  EXPECT_THAT(contents_of<std::int64_t>(joined.lists[0].offsets), ElementsAre(0, 2, 3, 3));
  EXPECT_THAT(contents_of<float>(joined.lists[0].values), ElementsAre(2, 3, 1));
  EXPECT_THAT(contents_of<float>(to_table(share(joined), "soa").lists[0].values),
              ElementsAre(2, 3, 1));

  offsets[3] = 6;
  EXPECT_THAT(message_of([&] { to_table(rows, "aos"); }), HasSubstr("within the 5 values"));
  rows.batches[1].lists.clear();
  EXPECT_THAT(message_of([&] { to_table(rows, "aos"); }), HasSubstr("but a batch of it has"));
}

TEST(to_table, loses_no_field_or_unit_of_a_later_batch) {
  const dynamic_vector first("x:f32", "aos", 1);
  for (const char* record : {"x:f32 y:f32", "x:f32(unit=km)"}) {
    const dynamic_vector second(record, "aos", 1);
    EXPECT_THAT(
        message_of([&] { to_table({.batches = {{first.view()}, {second.view()}}}, "aos"); }),
        HasSubstr(record));
  }
}

}  // namespace
}  // namespace interlane::test
