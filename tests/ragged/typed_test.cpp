#include <array>
#include <list>
#include <numeric>

#include "ragged/rows.hpp"
#include "support/errors.hpp"

namespace interlane::test {

struct sample {
  std::uint16_t label;
  std::span<const char> features;
  std::span<const std::uint32_t> values;
};
INTERLANE_RECORD(sample, label, features, values);

struct gapped {
  std::uint8_t first;
  double last;
  bool operator==(const gapped&) const = default;
};
INTERLANE_RECORD(gapped, first, last);

struct everything {
  bool flag;
  std::vector<double> wide;
  std::int16_t grid[2][3];
  std::string name;
  gapped nested;
  std::vector<std::array<std::uint8_t, 3>> colours;
  int index;
  bool operator==(const everything&) const = default;
};
INTERLANE_RECORD(everything, flag, wide, grid, name, nested, colours, index);

struct only_values {
  std::vector<std::uint32_t> values;
};
INTERLANE_RECORD(only_values, values);

struct gapped_items {
  std::span<gapped> items;
};
INTERLANE_RECORD(gapped_items, items);

struct wrong_values {
  std::vector<float> values;
};
INTERLANE_RECORD(wrong_values, values);

namespace {

using testing::HasSubstr;

static_assert(std::is_trivially_copyable_v<packed_view<sample>>);
static_assert(std::is_constructible_v<csr_list, std::string, std::span<int>, std::vector<int>&>);
static_assert(!std::is_constructible_v<csr_list, std::string, std::span<int>, std::vector<int>>);
static_assert(std::random_access_iterator<packed_list<char>::iterator>);

template <class List>
auto as_vector(const List& list) {
  return std::vector<std::remove_cv_t<typename List::value_type>>(list.begin(), list.end());
}

class samples : public testing::Test {
 protected:
  samples() {
    std::iota(features.begin(), features.end(), -50);
    std::iota(values.begin(), values.end(), 0);
    for (std::uint16_t i = 0; i < 100; ++i) {
      all.push_back({i, std::span(features).subspan(i % 5, i * 7 % 23),
                     std::span(values).subspan(i, i * 11 % 37)});
    }
  }

  std::vector<char> features = std::vector<char>(100);
  std::vector<std::uint32_t> values = std::vector<std::uint32_t>(200);
  std::vector<sample> all;
};

TEST_F(samples, are_read_by_slot_and_by_index) {
  for (const std::size_t lanes : {8, 16, 32, 64}) {
    const auto packed = pack(all, {.lanes = lanes, .sort_window = 48});
    const std::vector<std::size_t> order = packed.permutation();
    for (std::size_t t = 0; t < all.size(); ++t) {
      const auto s = packed.slot(t);
      ASSERT_EQ(s.index(), order[t]);
      ASSERT_EQ(s.label, order[t]);
      ASSERT_EQ(as_vector(s.features), as_vector(all[order[t]].features));
      ASSERT_EQ(packed[t].values.size(), all[t].values.size());
      for (std::size_t j = 0; j < all[t].values.size(); ++j)
        ASSERT_EQ(packed[t].values[j], all[t].values[j]);
    }
  }
}

TEST_F(samples, unpack_with_spans_of_their_own) {
  const unpacked<sample> back = unpack(pack(all));
  ASSERT_EQ(back.size(), all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    ASSERT_EQ(back[i].label, all[i].label);
    ASSERT_EQ(as_vector(back[i].features), as_vector(all[i].features));
    ASSERT_EQ(as_vector(back[i].values), as_vector(all[i].values));
  }
}

TEST_F(samples, come_from_any_range_and_through_projections) {
  const byte_string expected = bytes_of(pack(all).dynamic());
  EXPECT_TRUE(bytes_of(pack(std::list(all.begin(), all.end())).dynamic()) == expected);

  const auto owning = pack(all, [](const sample& s) { return only_values{as_vector(s.values)}; });
  EXPECT_EQ(as_vector(owning[99].values), as_vector(all[99].values));

  auto packed = pack(std::vector<sample>());
  EXPECT_TRUE(packed.empty() && packed.bytes().empty() && unpack(packed).empty());
  packed.assign(all);
  EXPECT_TRUE(bytes_of(packed.dynamic()) == expected);
}

TEST_F(samples, never_overrun_a_tile_if_a_projection_changes_its_mind) {
  std::size_t calls = 0;
  const auto growing = [&](const sample& s) {
    return ++calls <= all.size() ? s : sample{0, {}, values};
  };
  EXPECT_THAT(message_of([&] { pack(all, growing); }), HasSubstr("a list grew"));
}

TEST_F(samples, are_viewed_as_any_struct_that_fits) {
  const auto packed = pack(all);
  EXPECT_EQ(as_vector(packed.dynamic().view<only_values>()[7].values), as_vector(all[7].values));
  EXPECT_THAT(message_of([&] { packed.dynamic().view<wrong_values>(); }),
              HasSubstr("list \"values\" is packed as u32, but the struct has f32"));
  EXPECT_THAT(message_of([&] { packed.dynamic().view<pattern_row>(); }),
              HasSubstr("no list \"indices\"; their lists are \"features\", \"values\""));
  EXPECT_THAT(message_of([&] { packed.dynamic().view<gapped>(); }), HasSubstr("\"first\""));
  EXPECT_THAT(message_of([&] { packed[100]; }), HasSubstr("no record 100 among 100"));
}

TEST_F(samples, are_reduced_to_their_own_places) {
  std::vector<int> expected(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    expected[i] = -1000;
    for (const char c : all[i].features) expected[i] = std::max(expected[i], c + all[i].label);
  }
  for (const std::size_t lanes : {8, 16, 32, 64}) {
    std::vector<int> found(all.size());
    reduce_each<&sample::features>(
        pack(all, {.lanes = lanes}).view(), found.data(), -1000,
        [](auto& s, std::size_t j) { return s.features[j] + s.label; },
        [](int a, int b) { return std::max(a, b); }, {.threads = 2});
    EXPECT_EQ(found, expected);
  }
}

TEST_F(samples, are_each_visited_once) {
  std::vector<std::size_t> expected(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) expected[i] = 1 + all[i].features.size();
  const auto packed = pack(all, {.lanes = 8, .sort_window = sort_all});
  for (const unsigned threads : {1, 2}) {
    std::vector<std::size_t> found(all.size());
    for_each(packed.view(), [&](const auto& s) { found[s.index()] += 1 + s.features.size(); },
             {.threads = threads});
    EXPECT_EQ(found, expected);
  }
  std::vector<std::size_t> order;
  for_each(packed.view(), [&](auto& s) { order.push_back(s.index()); });
  EXPECT_EQ(order, packed.permutation());
}

std::vector<everything> all_kinds(int padding) {
  std::vector<everything> all(40);
  for (std::uint8_t i = 0; i < 40; ++i) {
    everything& one = all[i];
    std::memset(&one.nested, padding, sizeof one.nested);
    one.nested.first = i;
    one.nested.last = -i;
    one.flag = i % 2 == 1;
    one.wide.assign(i % 5, i / 3.0);
    one.grid[1][i % 3] = static_cast<std::int16_t>(-i);
    one.name.assign(i % 7, 'a');
    one.colours.assign(i % 4, {i, 0, 9});
    one.index = 2 * i;
  }
  return all;
}

TEST(typed_packing, clears_the_padding_of_items_that_it_reaches_through_pointers) {
  const auto packed_with = [](int padding) {
    std::list<std::unique_ptr<everything>> owners;
    for (const everything& one : all_kinds(0)) {
      gapped& item = owners.emplace_back(std::make_unique<everything>())->nested;
      std::memset(&item, padding, sizeof item);
      item.first = one.nested.first;
      item.last = one.nested.last;
    }
    return pack(owners, [](auto& one) { return gapped_items{{&one->nested, 1}}; });
  };
  EXPECT_TRUE(packed_with(0xFF)[9].items[0] == (gapped{9, -9}));
  EXPECT_TRUE(bytes_of(packed_with(0xFF).dynamic()) == bytes_of(packed_with(0).dynamic()));
}

TEST(typed_packing, takes_arrays_nested_records_strings_and_a_member_called_index) {
  const std::vector<everything> all = all_kinds(0);
  const auto packed = pack(all);
  EXPECT_TRUE(unpack(packed) == all);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto one = packed[i];
    ASSERT_TRUE(one.flag == all[i].flag && one.nested == all[i].nested &&
                one.index == all[i].index);
    ASSERT_EQ(as_vector(one.wide), all[i].wide);
    ASSERT_EQ(one.grid[1][i % 3], all[i].grid[1][i % 3]);
    ASSERT_EQ(std::string(one.name.begin(), one.name.end()), all[i].name);
    ASSERT_EQ(one.colours.size(), i % 4);
    for (const auto colour : one.colours) ASSERT_TRUE(colour[0] == i && colour[2] == 9);
    ASSERT_EQ(packed.view().index_at(packed.view().slot_of(i)), i);
  }
  EXPECT_TRUE(bytes_of(pack(all_kinds(0xFF)).dynamic()) == bytes_of(packed.dynamic()));
}

}  // namespace
}  // namespace interlane::test
