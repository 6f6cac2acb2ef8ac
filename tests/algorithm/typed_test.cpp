#include "interlane/algorithm/typed.hpp"

#include <algorithm>
#include <memory_resource>
#include <numeric>

#include "interlane/algorithm/append.hpp"
#include "interlane/algorithm/typed_in_place.hpp"
#include "support/errors.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

using pair_list = std::vector<pair_record>;

pair_list numbered_pairs(int count) {
  pair_list pairs;
  for (int i = 0; i < count; ++i) pairs.push_back({i * 37 % 101 - 50, i});
  return pairs;
}

template <class Records>
pair_list listed(const Records& records) {
  pair_list pairs(records.size());
  convert(records, pairs);
  return pairs;
}

TEST(typed_algorithms, take_arrays_and_functions) {
  pair_list expected = numbered_pairs(1000);
  vector<pair_record, soa> records(expected.begin(), expected.end());

  sort_by_key([](const auto& r) { return 0.5 * r.id; }, records);
  std::stable_sort(expected.begin(), expected.end());
  EXPECT_EQ(listed(records), expected);

  const auto is_odd = [](const auto& r) { return r.twice % 2; };
  pair_list odd;
  EXPECT_EQ(copy_if(records, odd, is_odd), 500U);
  EXPECT_EQ(bin_by_key(is_odd, records, 2, {.threads = 2}),
            (std::vector<std::size_t>{0, 500, 1000}));
  EXPECT_EQ(listed(records.view().slice(500, 500)), odd);
  EXPECT_EQ(erase_if(records, is_odd), std::erase_if(expected, is_odd));
  EXPECT_EQ(listed(records), expected);

  pair_list two(2);
  gather(records, std::array{7, 3}, two);
  scatter(two, std::vector<std::size_t>{0, 1}, records);
  EXPECT_EQ(listed(records.view().slice(0, 2)), (pair_list{expected[7], expected[3]}));

  std::vector<float> keys{2, -1};
  sort_by_key(keys, two);
  EXPECT_EQ(keys, (std::vector<float>{-1, 2}));
  EXPECT_EQ(remove_if(two, std::array{true, false}), 1U);
  EXPECT_EQ(two[0], expected[7]);
}

TEST(typed_algorithms, give_a_function_each_record_of_a_slice_of_tiles) {
  const auto is_third = [](auto r) { return r.twice % 3 == 0; };
  for (const unsigned threads : {1, 2}) {
    pair_list expected = numbered_pairs(1000);
    vector<pair_record, aosoa<8>> records(expected.begin(), expected.end());
    const std::size_t kept =
        remove_if(records.view().slice(3, 990), is_third, {.threads = threads});
    const auto end = std::remove_if(expected.begin() + 3, expected.begin() + 993, is_third);
    EXPECT_EQ(listed(records.view().slice(0, 3 + kept)), pair_list(expected.begin(), end));
  }
}

TEST(typed_algorithms, sort_and_bin_keys_that_never_rise_or_never_fall) {
  const pair_list pairs = numbered_pairs(1000);
  for (const int equal_keys : {1, 7, 300}) {
    for (const bool falls : {false, true}) {
      std::vector<int> keys(pairs.size());
      for (int i = 0; i < 1000; ++i) keys[i] = (falls ? 999 - i : i) / equal_keys;
      std::vector<std::size_t> order(keys.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](std::size_t i) { return keys[i]; });
      pair_list expected;
      for (const std::size_t i : order) expected.push_back(pairs[i]);

      pair_list sorted = pairs;
      sort_by_key(std::as_const(keys), sorted);
      EXPECT_EQ(sorted, expected);
      pair_list binned = pairs;
      const std::vector<std::size_t> starts = bin_by_key(keys, binned, 1000);
      EXPECT_EQ(binned, expected);
      for (int bin = 0; bin <= 1000; ++bin)
        ASSERT_EQ(starts[bin], std::min(bin * equal_keys, 1000));
    }
  }
}

TEST(typed_algorithms, sort_by_a_misaligned_leaf) {
  std::vector<packed_by_pragma> points{{3, 0, 0, {}}, {-1, 0, 0, {}}, {2, 0, 0, {}}};
  sort_by_key([](const auto& r) { return r.x; }, points);
  EXPECT_TRUE(points[0].x == -1 && points[1].x == 2 && points[2].x == 3);
}

TEST(typed_algorithms, lose_nothing_if_a_predicate_throws) {
  const pair_list expected = numbered_pairs(1000);
  vector<pair_record, soa> records(expected.begin(), expected.end());
  const auto fails_late = [](const auto& r) { return r.twice < 900 ? r.id < 0 : throw error("!"); };
  EXPECT_EQ(message_of<error>([&] { erase_if(records, fails_late); }), "!");
  EXPECT_EQ(listed(records), expected);
}

TEST(typed_algorithms, append_up_to_the_capacity) {
  const pair_list first = numbered_pairs(500);
  vector<pair_record, soa> records(first.begin(), first.end());
  records.reserve(1200);
  const auto double_up = [&](appender<pair_record, soa> born) {
    for_each(records, [born](auto r) { born.push_back({r.id, -1}); }, {.threads = 2});
  };
  const append_result all = append(records, double_up);
  EXPECT_TRUE(all.appended == 500 && all.dropped == 0);
  const append_result some = append(records, double_up);
  EXPECT_TRUE(some.appended == 200 && some.dropped == 800);
  pair_list after = listed(records);
  EXPECT_EQ(std::erase_if(after, [](const pair_record& r) { return r.twice == -1; }), 700U);
  EXPECT_EQ(after, first);
}

TEST(typed_algorithms, convert_a_container_in_place) {
  using allocator = std::pmr::polymorphic_allocator<pair_record>;
  for (const auto& [count, capacity] :
       {std::pair{0, 9}, {100, 100}, {100, 500}, {70'000, 2'100'000}}) {
    const pair_list expected = numbered_pairs(count);
    vector<pair_record, aos, allocator> structs;
    structs.reserve(capacity);
    structs.resize(count, uninitialized);
    convert(expected, structs);
    const void* block = structs.view().as_span().data();

    auto columns = convert_in_place<soa>(std::move(structs));
    EXPECT_EQ(structs.capacity(), 0U);  // NOLINT(bugprone-use-after-move)
    EXPECT_EQ(listed(columns), expected);
    if (count != 0 && count != capacity) {
      EXPECT_EQ(&columns[0].id, block);
      EXPECT_GT(columns.capacity(), capacity * 9UL / 10);
    }
    columns.resize(columns.capacity(), uninitialized);
    columns.push_back({1, 2});
    columns.resize(count);
    EXPECT_EQ(listed(convert_in_place<aos>(std::move(columns))), expected);
  }
}

}  // namespace
}  // namespace interlane::test
