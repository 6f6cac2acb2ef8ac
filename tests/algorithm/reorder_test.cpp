#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "interlane/algorithm/typed.hpp"
#include "support/errors.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

using testing::HasSubstr;

class reordering : public on_each_device {
 protected:
  /// Sorts a record of each key's position, and checks both with a comparison sort.
  void check_sort(const char* key_record, std::vector<std::uint64_t> bits,
                  const std::function<bool(std::uint64_t, std::uint64_t)>& less,
                  unsigned threads = 1) {
    SCOPED_TRACE(key_record);
    const std::size_t count = bits.size();
    const std::vector<std::uint64_t> original = bits;
    std::vector<std::uint32_t> positions(count);
    std::iota(positions.begin(), positions.end(), 0);
    dynamic_vector records("value:u32", "aos", count, where);
    convert(numbers_in(positions), records);
    sort_by_key(dynamic_view(key_record, std::vector<strided>{{bits.data(), 8}}, count), records,
                {.threads = threads});
    convert(records, numbers_in(positions));
    std::size_t faults = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const bool in_order = i == 0 || less(bits[i - 1], bits[i]) ||
                            (!less(bits[i], bits[i - 1]) && positions[i - 1] < positions[i]);
      faults += in_order && bits[i] == original.at(positions[i]) ? 0 : 1;
    }
    EXPECT_EQ(faults, 0U);
  }
};
INTERLANE_TEST_ON_EACH_DEVICE(reordering);

TEST_P(reordering, gathers_and_scatters_between_any_layouts) {
  for (int round = 0; round < 90; ++round) {
    const schema& record = sample_records[round % sample_records.size()];
    const layout& rule = any_of(random, sample_layouts);
    const layout& other = round % 4 == 0 ? rule : any_of(random, sample_layouts);
    SCOPED_TRACE(record.text() + " " + rule.text() + " " + other.text());
    const std::size_t count = sample_count(random, record);
    const sample all(random, record, rule, count + 5, where);
    const sample some(random, record, other, count, where);
    record_values expected = all.values();

    std::vector<std::int64_t> indices(count);
    record_values gathered;
    for (auto& index : indices) gathered.push_back(expected[index = random() % (count + 5)]);
    gather(all, numbers_in(indices), some);
    ASSERT_TRUE(some.values() == gathered);
    ASSERT_TRUE(all.is_unchanged());

    std::vector<std::uint16_t> places(count + 5);
    std::iota(places.begin(), places.end(), 0);
    std::shuffle(places.begin(), places.end(), random);
    places.resize(count);
    for (std::size_t i = 0; i < count; ++i) expected[places[i]] = gathered[i];
    scatter(some, numbers_in(places), all);
    ASSERT_TRUE(all.values() == expected);
  }
}

// On the CPU, this many records take the conversion engine between rows and columns.
TEST_P(reordering, gathers_and_scatters_many_records) {
  constexpr std::size_t count = 9001;
  const schema record = "a:u16 b:f64[2] c:bytes40";
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  for (const layout rule : {"soa", "aosoa:32"}) {
    const sample rows(random, record, "aos", count, where);
    const sample columns(random, record, rule, count, where);
    const sample again(random, record, "aos", count, where);
    const record_values before = rows.values();
    record_values expected;
    for (const int index : order) expected.push_back(before[index]);
    gather(rows, numbers_in(order), columns);
    EXPECT_TRUE(columns.values() == expected);
    scatter(columns, numbers_in(order), again);
    EXPECT_TRUE(again.values() == before);
  }
}

TEST_P(reordering, gathers_some_fields_and_within_one_view) {
  const sample all(random, "a:u32 b:u16 c:u32", "aos", 300, where);
  const record_values before = all.values();
  std::vector<int> reversed(300);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  gather(all, numbers_in(reversed), all.view().select({"c", "a"}));
  const record_values after = all.values();
  for (int i = 0; i < 300; ++i)
    ASSERT_EQ(after[i], std::string(before[299 - i]).replace(4, 2, before[i], 4, 2));
}

TEST_P(reordering, takes_indices_that_it_overwrites) {
  std::vector<int> indices(1000);
  std::iota(indices.rbegin(), indices.rend(), 0);
  const sample from(random, "value:i32", "aos", 1000, where);
  dynamic_vector to("value:i32", "aos", 1000, where);
  convert(numbers_in(indices), to);
  scatter(from, to, to);
  convert(to, numbers_in(indices));
  std::reverse(indices.begin(), indices.end());
  EXPECT_TRUE(values_in(numbers_in(indices)) == from.values());
}

TEST_P(reordering, refuses_bad_indices_and_writes_nothing) {
  const sample from(random, "a:u32 b:u8", "soa", 3, where);
  const sample to(random, "a:u32 b:u8", "aos", 3, where);
  const auto gathering = [&](auto indices) {
    return message_of([&] { gather(from, numbers_in(indices), to); });
  };
  const auto scattering = [&](auto indices) {
    return message_of([&] { scatter(from, numbers_in(indices), to); });
  };
  EXPECT_EQ(gathering(std::vector{0, 3, 1}),
            "index 3 at position 1 is out of range: there are 3 records in the source");
  EXPECT_THAT(scattering(std::vector<std::int8_t>{0, 1, -128}), HasSubstr("-128 at position 2"));
  EXPECT_THAT(scattering(std::vector{0UL, 1UL << 32, 1UL}), HasSubstr("index 4294967296 at"));
  EXPECT_EQ(scattering(std::vector{2, 0, 2}), "index 2 comes twice, at positions 0 and 2");
  EXPECT_EQ(gathering(std::vector{0, 1}), "there are 2 indices for 3 records in the destination");
  EXPECT_EQ(gathering(std::vector{0.0, 1.0, 2.0}), "the indices must be integers, not f64");
  EXPECT_THAT(message_of([&] { gather(from, from, to); }), HasSubstr("must have one leaf"));

  std::vector<int> good{0, 1, 2};
  const dynamic_vector constant("a:u32", "aos", 3, where);
  EXPECT_THAT(message_of([&] { gather(from, numbers_in(good), constant); }),
              HasSubstr("read-only"));
  const dynamic_view crowded("a:u32", std::vector<strided>{{to.view().address(0, 0), 2}}, 3, where);
  EXPECT_THAT(message_of([&] { gather(from, numbers_in(good), crowded); }), HasSubstr("overlap"));
  const dynamic_view elsewhere("a:u32", "aos", good.data(), 3,
                               where == device::cpu ? device::cuda : device::cpu);
  EXPECT_THAT(message_of([&] { scatter(from, numbers_in(good), elsewhere); }),
              HasSubstr("convert one of them first"));
  EXPECT_TRUE(to.is_unchanged());
}

TEST_P(reordering, sorts_and_bins_in_any_layout) {
  for (int round = 0; round < 63; ++round) {
    const schema& record = sample_records[round % sample_records.size()];
    const layout& rule = sample_layouts[round % sample_layouts.size()];
    SCOPED_TRACE(record.text() + " " + rule.text());
    const sample all(random, record, rule, sample_count(random, record), where);
    const record_values before = all.values();
    const std::size_t bins = any_of<std::size_t>(random, {5, 255, 700});
    std::vector<int> keys(before.size());
    for (int& key : keys) key = static_cast<int>(2 + random() % (bins - 4));

    std::vector<record_values> by_key(bins);
    for (std::size_t i = 0; i < keys.size(); ++i) by_key[keys[i]].push_back(before[i]);
    record_values expected;
    std::vector<int> sorted_keys;
    std::vector<std::size_t> offsets{0};
    for (const record_values& bin : by_key) {
      expected.insert(expected.end(), bin.begin(), bin.end());
      sorted_keys.resize(expected.size(), static_cast<int>(offsets.size() - 1));
      offsets.push_back(expected.size());
    }
    if (round % 2 == 0) {
      sort_by_key(numbers_in(keys), all);
    } else {
      ASSERT_EQ(bin_by_key(numbers_in(keys), all, bins), offsets);
    }
    ASSERT_EQ(keys, sorted_keys);
    ASSERT_TRUE(all.values() == expected);
  }
}

TEST_P(reordering, sorts_keys_of_every_type) {
  const auto random_bits = [&](std::uint64_t mask, const std::vector<std::uint64_t>& special = {}) {
    std::vector<std::uint64_t> bits(2000);
    for (auto& key : bits)
      key = !special.empty() && random() % 4 == 0 ? any_of(random, special) : random() & mask;
    return bits;
  };
  const auto as_signed = [](int unused_bits) {
    return [=](std::uint64_t a, std::uint64_t b) {
      return static_cast<std::int64_t>(a << unused_bits) <
             static_cast<std::int64_t>(b << unused_bits);
    };
  };
  const auto doubles = [](double a, double b) {
    return a < b || (std::isnan(b) && !std::isnan(a));
  };
  const auto as_float = [=](int shift) {
    return [=](std::uint64_t a, std::uint64_t b) {
      return doubles(std::bit_cast<float>(static_cast<std::uint32_t>(a << shift)),
                     std::bit_cast<float>(static_cast<std::uint32_t>(b << shift)));
    };
  };
  check_sort("k:bool", random_bits(1), std::less());
  check_sort("k:u16", random_bits(0), std::less());
  check_sort("k:u32", random_bits(UINT32_MAX, {0, UINT32_MAX}), std::less());
  check_sort("k:u64", random_bits(0xF000'0007'0000'0003, {UINT64_MAX}), std::less());
  check_sort("k:i8", random_bits(0xFF), as_signed(56));
  check_sort("k:i64", random_bits(7, {UINT64_MAX}), as_signed(0));
  check_sort("k:i64", random_bits(UINT64_MAX, {1UL << 63}), as_signed(0));
  check_sort("k:bf16", random_bits(0xFFFF, {0, 0x8000, 0xFF80}), as_float(16));
  check_sort("k:f32", random_bits(0xBFFF'FFFF), as_float(0));
  check_sort("k:f32", random_bits(UINT32_MAX, {0, 1U << 31, 0x7F80'0000, 0xFF90'2030}),
             as_float(0));
  check_sort("k:f64", random_bits(UINT64_MAX, {0, 1UL << 63, UINT64_MAX}),
             [=](std::uint64_t a, std::uint64_t b) {
               return doubles(std::bit_cast<double>(a), std::bit_cast<double>(b));
             });

  std::vector<std::uint64_t> many(300'001);
  for (auto& key : many) key = random() % 5000;
  check_sort("k:u32", many, std::less(), 3);
}

TEST_P(reordering, sorts_keys_that_only_rise_or_only_fall) {
  for (const std::size_t count : {1, 2, 3, 17, 1000}) {
    for (const std::uint64_t repeats : {1, 3}) {
      for (const std::uint64_t step : {1UL, 1UL << 40}) {
        std::vector<std::uint64_t> keys(count);
        for (std::size_t i = 0; i < count; ++i) keys[i] = i / repeats * step;
        for (int turn = 0; turn < 2; ++turn) {
          check_sort("k:u64", keys, std::less());
          std::vector<std::uint64_t> nearly = keys;
          nearly.back() = keys[count / 2];
          check_sort("k:u64", nearly, std::less());
          std::ranges::reverse(keys);
        }
      }
    }
  }
  // 1, 0, -0, 0 and -1: the zeros are equal, and keep their order and their signs.
  check_sort("k:f32", {0x3F80'0000, 0, 0x8000'0000, 0, 0xBF80'0000},
             [](std::uint32_t a, std::uint32_t b) {
               return std::bit_cast<float>(a) < std::bit_cast<float>(b);
             });

  const sample all(random, "a:u16 b:u8", "soa", 4, where);
  std::vector<int> rising{1, 1, 3, 3};
  EXPECT_THAT(bin_by_key(numbers_in(rising), all, 4), testing::ElementsAre(0, 0, 2, 2, 4));
  EXPECT_TRUE(all.is_unchanged());
}

TEST_P(reordering, sorts_by_a_field_of_the_records) {
  for (const layout& rule : sample_layouts) {
    for (const char* record : {"a:u16 b:u8", "a:u16 b:f16"}) {
      const sample all(random, record, rule, 600, where);
      record_values expected = all.values();
      const auto key = [](const std::string& value) {
        const int low = static_cast<unsigned char>(value[2]);
        if (value.size() == 3) return low;
        const int magnitude = (value[3] & 0x7F) << 8 | low;
        return magnitude > 0x7C00 ? 0x8000 : (value[3] & 0x80) != 0 ? -magnitude : magnitude;
      };
      std::stable_sort(expected.begin(), expected.end(),
                       [&](const auto& a, const auto& b) { return key(a) < key(b); });
      sort_by_key(all.view().select({"b"}), all);
      ASSERT_TRUE(all.values() == expected) << record << " " << rule.text();
    }
  }
}

TEST_P(reordering, sorts_records_on_the_host_by_keys_anywhere) {
  for (const layout& rule : sample_layouts) {
    const sample keys(random, "a:u8 b:u16", rule, 600, where);
    const sample all(random, "a:f64", "aos", 600, device::cpu);
    const record_values old_keys = keys.values();
    const record_values before = all.values();
    std::vector<std::size_t> order(600);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](std::size_t i) { return static_cast<std::uint8_t>(old_keys[i][0]); });
    record_values new_keys = old_keys;
    record_values after;
    for (std::size_t i = 0; i < order.size(); ++i) {
      new_keys[i][0] = old_keys[order[i]][0];
      after.push_back(before[order[i]]);
    }
    sort_by_key(keys.view().select({"a"}), all);
    ASSERT_TRUE(keys.values() == new_keys && all.values() == after) << rule.text();
  }
}

TEST_P(reordering, leaves_read_only_keys_and_refuses_bad_ones) {
  const sample all(random, "a:u32 b:u8", "soa", 4, where);
  const std::vector<int> keys{2, 0, 2, 1};
  std::vector<std::int16_t> narrow(4);
  EXPECT_EQ(message_of([&] { bin_by_key(keys, all.view(), 2); }),
            "key 2 at position 0 is out of range: there are 2 bins");
  EXPECT_THAT(message_of([&] { bin_by_key(keys, all.view(), SIZE_MAX); }), HasSubstr("too many"));
  EXPECT_THAT(message_of([&] { bin_by_key(keys, all.view(), narrow); }), HasSubstr("too narrow"));
  EXPECT_EQ(message_of([&] { sort_by_key(keys, all.view().slice(0, 3)); }),
            "there are 4 keys for 3 records");
  EXPECT_TRUE(all.is_unchanged());

  const record_values before = all.values();
  std::vector<int> offsets(5, -1);
  bin_by_key(keys, all.view(), offsets);
  EXPECT_EQ(offsets, (std::vector{0, 1, 2, 4, 4}));
  EXPECT_EQ(keys, (std::vector{2, 0, 2, 1}));
  EXPECT_EQ(all.values(), (record_values{before[1], before[3], before[0], before[2]}));
}

}  // namespace
}  // namespace interlane::test
