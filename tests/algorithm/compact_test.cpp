#include "interlane/algorithm/compact.hpp"

#include "ragged/cpu/kernels.hpp"
#include "support/errors.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

class compacting : public on_each_device {
 protected:
  /// Marks about `percent` of the records, and sorts their values into `marked` and `unmarked`.
  dynamic_view mark(const record_values& values, unsigned percent) {
    mask.clear();
    marked.clear();
    unmarked.clear();
    for (const std::string& value : values) {
      mask.push_back(random() % 100 < percent ? 256 : 0);
      (mask.back() != 0 ? marked : unmarked).push_back(value);
    }
    return numbers_in(mask);
  }

  std::vector<std::int16_t> mask;
  record_values marked;
  record_values unmarked;
};
INTERLANE_TEST_ON_EACH_DEVICE(compacting);

TEST_P(compacting, copies_and_removes_in_any_layout) {
  for (int round = 0; round < 126; ++round) {
    const schema& record = sample_records[round % sample_records.size()];
    const layout& rule = sample_layouts[round % sample_layouts.size()];
    SCOPED_TRACE(record.text() + " " + rule.text());
    const sample all(random, record, rule, sample_count(random, record), where);
    const dynamic_view marks =
        mark(all.values(), any_of<unsigned>(random, {0, 1, 50, 50, 99, 100}));

    const sample copies(random, record, any_of(random, sample_layouts), marked.size() + 2, where);
    record_values expected = copies.values();
    std::copy(marked.begin(), marked.end(), expected.begin());
    ASSERT_EQ(copy_if(all, copies, marks), marked.size());
    ASSERT_TRUE(copies.values() == expected);

    expected = all.values();
    std::copy(unmarked.begin(), unmarked.end(), expected.begin());
    ASSERT_EQ(remove_if(all, marks), unmarked.size());
    ASSERT_TRUE(all.values() == expected);
  }
}

TEST_P(compacting, removes_from_many_blocks_and_waves) {
  for (const auto& [record, count] :
       {std::pair{"a:bytes24 b:u32", 70'001}, std::pair{"a:bytes1500 b:u32", 9001}}) {
    const sample all(random, record, "aos", count, where);
    const std::size_t kept = remove_if(all, mark(all.values(), 20), {.threads = 3});
    record_values after = all.values();
    after.resize(kept);
    EXPECT_TRUE(after == unmarked);
  }
}

TEST_P(compacting, removes_from_columns_that_outgrow_the_cache) {
  for (const char* record : {"a:bytes200[4] b:u32", "a:bytes40[20] b:u32"}) {
    const sample all(random, record, "soa", 16'001, where);
    const std::size_t kept = remove_if(all, mark(all.values(), 80), {.threads = 1});
    record_values after = all.values();
    after.resize(kept);
    EXPECT_TRUE(after == unmarked) << record;
  }
}

TEST_P(compacting, resizes_a_dynamic_vector) {
  const sample all(random, "a:u8 b:f64", "aos", 500, where);
  dynamic_vector records("a:u8 b:f64", "soa", 0, where);
  const std::size_t copied = copy_if(all, records, mark(all.values(), 60));
  EXPECT_EQ(copied, marked.size());
  EXPECT_TRUE(values_of(records) == marked);
  const std::size_t erased = erase_if(records, mark(values_of(records), 30));
  EXPECT_EQ(erased, marked.size());
  EXPECT_TRUE(values_of(records) == unmarked);
  EXPECT_EQ(records.size_bytes(), records.layout().size_bytes(records.schema(), records.size()));
}

TEST_P(compacting, takes_a_field_as_the_mask) {
  for (const layout& rule : sample_layouts) {
    const sample all(random, "a:u32 b:u8", rule, 3000, where);
    record_values expected = all.values();
    std::erase_if(expected, [](const std::string& value) { return value[4] != 0; });
    const std::size_t kept = remove_if(all, all.view().select({"b"}));
    record_values after = all.values();
    after.resize(kept);
    EXPECT_EQ(after, expected);
  }
}

TEST(removing, closes_few_gaps_in_rows_of_any_length) {
  detail::with_each_simd_target([] {
    std::mt19937_64 random(1);
    for (const layout rule : {"soa", "aosoa:16", "aosoa:48", "groups:b@32"}) {
      for (const std::size_t count : {17, 100, 700, 3000}) {
        SCOPED_TRACE(rule.text() + " " + std::to_string(count));
        const sample all(random, "a:u8 b:f32[3] c:u16 d:f64 e:bytes3", rule, count + 9,
                         device::cpu);
        const std::size_t first = random() % 10;
        std::vector<std::uint8_t> mask(count);
        for (std::size_t gaps = 1 + count / 40; gaps > 0; gaps /= 2) {
          // Clusters, so that runs are empty, short and long.
          const std::size_t start = random() % count;
          for (std::size_t k = 0; k < gaps; ++k)
            mask[(start + random() % (3 * gaps)) % count] = 128;
        }
        record_values expected = all.values();
        std::size_t kept = 0;
        for (std::size_t i = 0; i < count; ++i) {
          if (mask[i] == 0) expected[first + kept++] = expected[first + i];
        }
        ASSERT_EQ(remove_if(all.view().slice(first, count), numbers_in(mask)), kept);
        ASSERT_TRUE(all.values() == expected);
      }
    }
  });
}

TEST(removing, reads_a_mask_that_overlaps_the_records_before_any_moves) {
  constexpr std::size_t count = 100'000;
  std::vector<std::uint32_t> numbers(count + 8);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = i % 1000 == 9 ? static_cast<std::uint32_t>(i) : 0;
  std::vector<std::uint32_t> expected;
  for (std::size_t i = 0; i < count; ++i) {
    if (numbers[i] == 0) expected.push_back(numbers[i + 8]);
  }
  const std::size_t kept = remove_if(dynamic_view("a:u32", "aos", numbers.data() + 8, count),
                                     dynamic_view("m:u32", "aos", numbers.data(), count));
  EXPECT_EQ(std::vector(numbers.begin() + 8, numbers.begin() + 8 + kept), expected);
}

TEST_P(compacting, refuses_bad_arguments_and_writes_nothing) {
  const sample all(random, "a:u32 b:f32", "soa", 10, where);
  const sample few(random, "a:u32 b:f32", "aos", 9, where);
  const dynamic_view marks = mark(all.values(), 100);
  EXPECT_EQ(message_of([&] { copy_if(all, few, marks); }),
            "10 records are marked, but the destination has room for 9");
  EXPECT_EQ(message_of([&] { return remove_if(few, marks); }), "there are 10 marks for 9 records");
  EXPECT_EQ(message_of([&] { return remove_if(all, all.view().select({"b"})); }),
            "the marks must be bools or integers, not f32");
  EXPECT_TRUE(all.is_unchanged() && few.is_unchanged());
}

}  // namespace
}  // namespace interlane::test
