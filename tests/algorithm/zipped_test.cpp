#include "interlane/algorithm/zipped.hpp"

#include <algorithm>
#include <numeric>

#include "support/errors.hpp"
#include "support/records.hpp"

namespace interlane::test {
namespace {

using id_list = std::vector<int>;

/// Containers of four kinds, whose records at one position all tell the same id.
struct side_by_side {
  vector<particle, soa> particles;
  vector<pair_record, aosoa<3>> pairs;
  std::vector<double> halves;
  std::vector<std::array<char, 3>> letters;

  explicit side_by_side(const id_list& ids) {
    for (const int id : ids) {
      particles.push_back(numbered_particle(static_cast<std::size_t>(id)));
      pairs.push_back({id, 2 * id});
      halves.push_back(id / 2.0);
      letters.push_back({'a', static_cast<char>('a' + id % 26), 'z'});
    }
  }

  auto all() { return zip(particles, pairs, halves, letters); }

  bool holds(const id_list& ids) const {
    const side_by_side expected(ids);
    return std::vector<particle>(particles.begin(), particles.end()) ==
               std::vector<particle>(expected.particles.begin(), expected.particles.end()) &&
           std::vector<pair_record>(pairs.begin(), pairs.end()) ==
               std::vector<pair_record>(expected.pairs.begin(), expected.pairs.end()) &&
           halves == expected.halves && letters == expected.letters;
  }
};

id_list shuffled_ids(int count) {
  id_list ids;
  for (int i = 0; i < count; ++i) ids.push_back(i * 7919 % count);
  return ids;
}

constexpr auto third_of_id = [](const auto&, const auto& pair, double, const auto&) {
  return pair.id % 3;
};

TEST(zipped_algorithms, sort_and_bin_every_container) {
  id_list ids = shuffled_ids(1000);
  side_by_side records(ids);
  id_list keys = ids;
  sort_by_key(keys, records.all());
  std::ranges::sort(ids);
  EXPECT_TRUE(keys == ids && records.holds(ids));

  sort_by_key([](const auto&, const auto&, double half, const auto&) { return -half; },
              records.all(), {.threads = 2});
  std::ranges::reverse(ids);
  EXPECT_TRUE(records.holds(ids));

  EXPECT_EQ(bin_by_key(third_of_id, records.all(), 3),
            (std::vector<std::size_t>{0, 334, 667, 1000}));
  std::ranges::stable_sort(ids, {}, [](int id) { return id % 3; });
  EXPECT_TRUE(records.holds(ids));

  // The keys are in the zip as well.
  keys = ids;
  id_list offsets(1001);
  bin_by_key(keys, zip(records.particles, records.pairs, keys, records.halves, records.letters),
             offsets);
  std::ranges::sort(ids);
  EXPECT_TRUE(keys == ids && records.holds(ids));
  EXPECT_EQ(offsets[999], 999);
}

TEST(zipped_algorithms, gather_and_scatter_by_position) {
  side_by_side records({10, 11, 12, 13});
  side_by_side two({0, 0});
  gather(records.all(), std::array{3, 1}, two.all());
  EXPECT_TRUE(two.holds({13, 11}));
  scatter(two.all(), std::array{0, 2}, records.all());
  EXPECT_TRUE(records.holds({13, 11, 11, 13}));

  // Each source is another's destination, and so are the indices.
  id_list a{2, 0, 1};
  id_list b{7, 8, 9};
  gather(zip(b, a), a, zip(a, b));
  EXPECT_TRUE((a == id_list{9, 7, 8}) && (b == id_list{1, 2, 0}));
}

TEST(zipped_algorithms, compact_every_container) {
  id_list ids = shuffled_ids(1000);
  side_by_side records(ids);
  side_by_side copies({1, 2});
  EXPECT_EQ(copy_if(records.all(), copies.all(), third_of_id), 666U);
  EXPECT_EQ(erase_if(records.all(), third_of_id), 666U);
  const auto kept = std::ranges::stable_partition(ids, [](int id) { return id % 3 != 0; }).begin();
  EXPECT_TRUE(copies.holds({ids.begin(), kept}));
  EXPECT_TRUE(records.holds({kept, ids.end()}));
  EXPECT_EQ(copy_if(records.all(), copies.all(), id_list(334, 0)), 0U);
  EXPECT_TRUE(copies.holds({}));
  EXPECT_EQ(erase_if(copies.all(), third_of_id), 0U);
}

TEST(zipped_algorithms, move_shared_memory_once) {
  vector<pair_record, soa> pairs{{0, 5}, {1, 6}, {0, 7}, {0, 8}};
  const auto ids = pairs.view().column<&pair_record::id>();
  EXPECT_EQ(remove_if(zip(pairs, pairs.view().column<&pair_record::twice>()), ids), 3U);
  EXPECT_TRUE(pairs[0].twice == 5 && pairs[1].twice == 7 && pairs[2].twice == 8);
}

TEST(zipped_algorithms, change_nothing_when_they_refuse) {
  const id_list ids{2, 0, 1};
  side_by_side records(ids);
  id_list shorter{1, 0};
  EXPECT_EQ(message_of([&] { sort_by_key(ids, zip(records.pairs, shorter)); }),
            "the containers of a zip must be equally long, but one has 3 records and another 2");
  const auto first_id = [](const auto& pair, int) { return pair.id; };
  EXPECT_THROW(erase_if(zip(records.pairs, shorter), first_id), argument_error);
  EXPECT_THROW(bin_by_key(ids, records.all(), 2), argument_error);
  EXPECT_THROW(gather(records.all(), id_list{0, 1, 3}, records.all()), argument_error);
  // The second pair does not match.
  EXPECT_THROW(gather(zip(records.pairs, ids), ids, zip(records.pairs, records.halves)), error);
  EXPECT_TRUE(records.holds(ids));

  std::vector<double> grown{9};
  EXPECT_EQ(message_of([&] {
              copy_if(zip(records.halves, ids), zip(grown, std::span(shorter)), id_list(3, 1));
            }),
            "3 records are marked, but the destination has room for 2");
  EXPECT_TRUE((grown == std::vector<double>{9}) && (shorter == id_list{1, 0}));
}

TEST(zipped_algorithms, keys_may_be_narrow_floats) {
  const std::vector<f16> keys = {0.5, -2, 0.25};
  std::vector<int> values = {0, 1, 2};
  sort_by_key(keys, zip(values));
  EXPECT_EQ(values, (std::vector{1, 2, 0}));
}

/// As a row of one of Eigen's matrices is.
struct every_other_key {
  int keys[4] = {2, 9, 1, 9};

  const int* data() const { return keys; }
  static std::size_t size() { return 2; }
  // NOLINTBEGIN(readability-identifier-naming): Eigen's names
  static int innerStride() { return 2; }
  static int innerSize() { return 2; }
  static int outerStride() { return 4; }
  static int outerSize() { return 1; }
  // NOLINTEND(readability-identifier-naming)
};

TEST(zipped_algorithms, keys_with_gaps_are_refused) {
  std::vector<int> values = {0, 1};
  EXPECT_THROW(sort_by_key(every_other_key(), zip(values)), argument_error);
}

}  // namespace
}  // namespace interlane::test
