// Slices, gathers and padding of lists. The oracle is a vector of lists, each a vector of items.

#include "interlane/ragged/rows.hpp"

#include <algorithm>
#include <deque>

#include "support/errors.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using nested_values = std::vector<record_values>;

class list_rows : public on_each_device {
 protected:
  struct random_list {
    csr_list list;
    nested_values values;
  };

  template <class Number>
  dynamic_view on_device(std::vector<Number> numbers, const char* record = nullptr) {
    const dynamic_view given = numbers_in(numbers);
    dynamic_vector& copy =
        arrays_.emplace_back(record ? schema(record) : given.schema(), "aos", given.size(), where);
    convert(given, copy);
    return copy;
  }

  const sample& random_records(const schema& record, const layout& rule, std::size_t count) {
    return samples_.emplace_back(random, record, rule, count, where);
  }

  /// Many lists are empty and a few long, and the offsets do not span all values.
  random_list make_list(const schema& item, std::size_t count) {
    std::vector<std::int64_t> offsets{static_cast<std::int64_t>(random() % 3)};
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t longest = any_of<std::size_t>(random, {0, 0, 3, 3, 3, 9, 9, 80});
      offsets.push_back(offsets.back() + static_cast<std::int64_t>(random() % (longest + 1)));
    }
    const sample& items =
        random_records(item, random() % 3 == 0 ? "aosoa:3" : "aos", offsets.back() + random() % 3);
    const record_values flat = items.values();
    nested_values values;
    for (std::size_t i = 0; i < count; ++i)
      values.emplace_back(flat.begin() + offsets[i], flat.begin() + offsets[i + 1]);
    const dynamic_view starts =
        random() % 2 == 0 ? on_device(offsets, random() % 2 == 0 ? "value:i64" : "value:>i64")
                          : on_device(std::vector<std::int32_t>(offsets.begin(), offsets.end()));
    return {{"items", starts, items}, values};
  }

  static std::vector<std::int64_t> integers_of(const dynamic_view& all) {
    std::vector<std::int64_t> numbers(all.size());
    convert(all.select("value=" + all.schema().fields()[0].name), numbers_in(numbers));
    return numbers;
  }

  static nested_values lists_of(const list_field& list) {
    const std::vector<std::int64_t> offsets = integers_of(list.offsets);
    const record_values flat = values_of(list.values);
    EXPECT_EQ(offsets.at(0), 0);
    EXPECT_EQ(offsets.back(), flat.size());
    nested_values values;
    for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
      record_values& row = values.emplace_back();
      for (std::int64_t j = offsets[i]; j < offsets[i + 1]; ++j) row.push_back(flat.at(j));
    }
    return values;
  }

  std::vector<int> random_indices(std::size_t count, std::size_t limit) {
    std::vector<int> indices(limit == 0 ? 0 : count);
    for (int& index : indices) index = static_cast<int>(random() % limit);
    return indices;
  }

  template <class Values>
  static Values picked(const Values& all, const std::vector<int>& indices) {
    Values some;
    some.reserve(indices.size());
    for (const int index : indices) some.push_back(all.at(index));
    return some;
  }

  /// One for each size of word, and arrays and structs.
  const std::vector<schema> item_types{"value:u8",     "value:i16",    "token:f32", "value:f64",
                                       "value:bytes3", "value:i16[3]", "a:u8 b:f64"};
  const std::vector<std::size_t> counts{0, 1, 2, 33, 600};

 private:
  std::deque<dynamic_vector> arrays_;
  std::deque<sample> samples_;
};
INTERLANE_TEST_ON_EACH_DEVICE(list_rows);

TEST_P(list_rows, are_gathered_and_joined_from_any_batches) {
  for (std::size_t round = 0; round < 42; ++round) {
    const schema& item = item_types[round % item_types.size()];
    SCOPED_TRACE(item.text());
    std::vector<csr_list> batches;
    nested_values all;
    for (std::size_t i = 0; i <= round % 3; ++i) {
      const auto [list, values] = make_list(item, any_of(random, counts));
      batches.push_back(list);
      all.insert(all.end(), values.begin(), values.end());
    }
    std::vector<int> indices = random_indices(any_of(random, counts), all.size());
    const dynamic_view chosen = round % 2 == 0 ? numbers_in(indices) : on_device(indices);
    const list_field some =
        batches.size() == 1 ? gather(batches[0], chosen) : gather(batches, chosen);
    EXPECT_EQ(some.name, "items");
    EXPECT_EQ(some.offsets.device(), where);
    EXPECT_EQ(some.values.device(), where);
    ASSERT_TRUE(lists_of(some) == picked(all, indices));
    for (const device target : {device::cpu, where}) {
      const list_field joined = concat(batches, target);
      EXPECT_EQ(joined.offsets.device(), target);
      EXPECT_EQ(joined.values.device(), target);
      ASSERT_TRUE(lists_of(joined) == all);
    }
  }
}

TEST_P(list_rows, are_padded_or_cut_to_any_width) {
  for (const schema& item : item_types) {
    for (const std::optional<std::size_t> width : {std::optional<std::size_t>(), {0}, {5}, {300}}) {
      SCOPED_TRACE(item.text() + " " + testing::PrintToString(width));
      auto [list, rows] = make_list(item, any_of(random, counts) / (width == 300 ? 10 : 1));
      const sample& fill = random_records(item, "aos", 1);
      const padded_list padded = to_padded(list, width, fill, {.truncate = width && width < 300});
      std::size_t longest = 0;
      for (const record_values& row : rows) longest = std::max(longest, row.size());
      ASSERT_EQ(padded.width, width.value_or(longest));
      std::vector<std::int64_t> lengths;
      record_values expected;
      const std::string filling = fill.values()[0];
      for (record_values& row : rows) {
        lengths.push_back(static_cast<std::int64_t>(std::min(row.size(), padded.width)));
        row.resize(padded.width, filling);
        expected.insert(expected.end(), row.begin(), row.end());
      }
      EXPECT_EQ(padded.values.device(), where);
      ASSERT_EQ(integers_of(padded.lengths), lengths);
      ASSERT_TRUE(values_of(padded.values) == expected);
    }
  }
}

TEST_P(list_rows, are_shared_among_threads) {
  constexpr std::size_t count = 150'000;
  constexpr std::size_t width = 6;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> values;
  for (std::size_t i = 0; i < count; ++i) {
    values.resize(values.size() + i % 7, static_cast<std::int64_t>(i));
    offsets.push_back(static_cast<std::int64_t>(values.size()));
  }
  std::vector<int> indices = random_indices(count, count);
  std::vector<std::int64_t> joined;
  std::vector<std::int64_t> matrix;
  for (const int index : indices) {
    joined.resize(joined.size() + index % 7, index);
    for (std::size_t j = 0; j < width; ++j) matrix.push_back(j < index % 7U ? index : -1);
  }
  const list_field some = gather(csr_list("items", on_device(offsets), on_device(values)),
                                 numbers_in(indices), {.threads = 3});
  EXPECT_TRUE(integers_of(some.values) == joined);
  const padded_list padded = to_padded(some.view(), width, std::int64_t{-1}, {.threads = 3});
  EXPECT_TRUE(integers_of(padded.values) == matrix);
}

TEST_P(list_rows, arrive_in_the_byte_order_of_this_machine) {
  const dynamic_view offsets = on_device(std::vector{0, 2, 3});
  const std::vector<csr_list> batches{
      {"items", offsets, on_device(std::vector<std::int64_t>{1, 2, 3}, "value:>i64")},
      {"items", offsets, on_device(std::vector<std::int64_t>{4, 5, 6})}};
  std::vector<int> indices{3, 0, 1};
  const list_field some = gather(batches, numbers_in(indices));
  EXPECT_EQ(some.values.schema(), schema("value:i64"));
  EXPECT_THAT(integers_of(some.values), ElementsAre(6, 1, 2, 3));
  EXPECT_THAT(integers_of(to_padded(batches[0], {}, std::int64_t{9}).values),
              ElementsAre(1, 2, 3, 9));
}

TEST_P(list_rows, of_a_table_are_sliced_and_gathered_with_their_records) {
  for (const layout& rule : sample_layouts) {
    SCOPED_TRACE(rule.text());
    table_view rows{.name = "things"};
    record_values records;
    nested_values lists;
    for (const std::size_t count : {40, 5, 20}) {
      const sample& fixed = random_records("a:u8 b:f32[2]", any_of(random, sample_layouts), count);
      const auto [list, values] = make_list("value:i16", count);
      const record_values own = fixed.values();
      rows.batches.push_back(slice({fixed.view(), {list}}, 3, count - 5));
      records.insert(records.end(), own.begin() + 3, own.end() - 2);
      lists.insert(lists.end(), values.begin() + 3, values.end() - 2);
    }
    for (const std::size_t count : {0, 70}) {
      std::vector<int> indices = random_indices(count, records.size());
      const table some = gather(rows, numbers_in(indices), rule);
      EXPECT_EQ(some.name, "things");
      EXPECT_EQ(some.records->layout(), rule);
      EXPECT_EQ(some.records->device(), where);
      EXPECT_TRUE(values_of(*some.records) == picked(records, indices));
      EXPECT_TRUE(lists_of(some.lists.at(0)) == picked(lists, indices));
    }
  }
}

TEST_P(list_rows, refuse_bad_offsets) {
  const dynamic_view values = on_device(std::vector{1, 2, 3});
  std::vector<int> second{1};
  for (const auto& offsets : {std::vector{0, 2, 1}, {0, 1, 4}, {0, -1, 3}}) {
    const csr_list list("items", on_device(offsets), values);
    EXPECT_THAT(message_of([&] { gather(list, numbers_in(second)); }), HasSubstr(R"("items")"));
    EXPECT_THAT(message_of([&] { concat({&list, 1}); }), HasSubstr(R"("items")"));
    EXPECT_THAT(message_of([&] { to_padded(list, 9, 0); }), HasSubstr(R"("items")"));
  }
  const csr_list none("items", on_device(std::vector<int>()), values);
  EXPECT_THAT(message_of([&] { gather(none, numbers_in(second)); }), HasSubstr("has 0 offsets"));
  const csr_list floats("items", on_device(std::vector{0.0, 1.0, 2.0}), values);
  EXPECT_THAT(message_of([&] { to_padded(floats, 9, 0); }), HasSubstr("must be integers"));

  // Three records, but the offsets of two.
  const csr_view uneven{values, {{"items", on_device(std::vector{0, 1, 3}), values}}};
  const auto says_so = HasSubstr("has 3 offsets, but 3 records need 4");
  EXPECT_THAT(message_of([&] { gather({.batches = {uneven}}, numbers_in(second), "aos"); }),
              says_so);
  EXPECT_THAT(message_of([&] { to_table({.batches = {uneven, uneven}}, "aos"); }), says_so);
  EXPECT_THAT(message_of([&] { slice(uneven, 0, 1); }), says_so);
}

TEST_P(list_rows, refuse_bad_arguments) {
  const dynamic_view offsets = on_device(std::vector{0, 1, 3});
  const csr_list list("items", offsets, on_device(std::vector{1, 2, 3}));
  const auto gathering = [&](const std::vector<csr_list>& batches, auto indices) {
    return message_of([&] { gather(batches, numbers_in(indices)); });
  };
  EXPECT_EQ(gathering({list}, std::vector{0, 2}),
            "index 2 at position 1 is out of range: there are 2 records in the source");
  EXPECT_THAT(gathering({list, list}, std::vector{-1}), HasSubstr("index -1 at position 0"));
  EXPECT_THAT(gathering({list}, std::vector{0.0}), HasSubstr("must be integers"));
  EXPECT_THAT(gathering({}, std::vector{0}), HasSubstr("no batches"));
  for (const auto& [first, second] :
       {std::pair{"value:i32", "value:f32"}, {"a:u8 b:u32", "packed a:u8 b:u32"}}) {
    const std::vector<csr_list> unlike{{"items", offsets, random_records(first, "aos", 3)},
                                       {"items", offsets, random_records(second, "aos", 3)}};
    EXPECT_THAT(gathering(unlike, std::vector{3}), HasSubstr("but a batch of it has"));
    EXPECT_THAT(message_of([&] { concat(unlike); }), HasSubstr("but a batch of it has"));
  }

  EXPECT_EQ(
      message_of([&] { to_padded(list, 1, 0); }),
      R"(record 1 has 2 values in list "items", but the width is 1; widen it, or set truncate)");
  EXPECT_THAT(message_of([&] { to_padded(list, 2, 0.5F); }), HasSubstr("f32"));
  EXPECT_THAT(message_of([&] { to_padded(list, 2, list.values); }), HasSubstr("3 records"));
  EXPECT_THROW(to_padded(list, SIZE_MAX / 2, 0), argument_error);

  EXPECT_EQ(slice({.lists = {list}}, 2, 0).size(), 0U);
  EXPECT_EQ(message_of([&] { slice({.lists = {list}}, 1, 2); }),
            "cannot take 2 records from record 1 of 2");
  EXPECT_THROW(slice({.lists = {list}}, 1, SIZE_MAX), argument_error);
}

}  // namespace
}  // namespace interlane::test
