// concat, and gathers from several batches and across the bus.

#include <algorithm>
#include <deque>
#include <numeric>

#include "interlane/algorithm/reorder.hpp"
#include "support/errors.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class several_batches : public on_each_device {
 protected:
  struct random_batches {
    std::deque<sample> samples;
    std::vector<dynamic_view> views;
    record_values values;
  };

  /// In the GPU's suite, either device.
  device any_device() { return random() % 2 == 0 ? where : device::cpu; }

  random_batches make_batches(const schema& record, std::size_t count) {
    random_batches made;
    for (std::size_t i = 0; i < count; ++i) {
      const sample& next =
          made.samples.emplace_back(random, record, any_of(random, sample_layouts),
                                    sample_count(random, record) / count, any_device());
      made.views.push_back(next);
      for (const std::string& value : next.values()) made.values.push_back(value);
    }
    return made;
  }

  dynamic_vector on_device(std::vector<int> numbers) const {
    dynamic_vector copy("value:i32", "aos", numbers.size(), where);
    convert(numbers_in(numbers), copy);
    return copy;
  }

  template <class Number>
  static std::vector<Number> numbers_of(const dynamic_view& all) {
    std::vector<Number> numbers(all.size());
    convert(all, numbers_in(numbers));
    return numbers;
  }
};
INTERLANE_TEST_ON_EACH_DEVICE(several_batches);

TEST_P(several_batches, are_joined_from_any_layouts) {
  for (std::size_t round = 0; round < 63; ++round) {
    const schema& record = sample_records[round % sample_records.size()];
    const layout& rule = sample_layouts[round % sample_layouts.size()];
    SCOPED_TRACE(record.text() + " " + rule.text());
    const random_batches from = make_batches(record, round % 5);
    const sample to(random, record, rule, from.values.size(), any_device());
    concat(from.views, to);
    ASSERT_TRUE(to.values() == from.values);
  }
}

TEST_P(several_batches, are_not_joined_into_a_wrong_destination) {
  const sample part(random, "a:u32 b:u8", "soa", 1, where);
  const sample other(random, "a:u32", "soa", 1, where);
  const sample to(random, "a:u32 b:u8", "aos", 2, where);
  const auto joining = [](const std::vector<dynamic_view>& parts, const dynamic_view& target) {
    return message_of([&] { concat(parts, target); });
  };
  EXPECT_EQ(joining({part, part, part}, to), "the source has 3 records, but the destination has 2");
  EXPECT_EQ(joining({}, to), "the source has 0 records, but the destination has 2");
  EXPECT_THAT(joining({part, other}, to), HasSubstr(R"("b")"));
  EXPECT_THAT(joining({part, to.view().slice(0, 1)}, to), HasSubstr("overlap"));
  EXPECT_THAT(joining({part, part}, to.view().read_only()), HasSubstr("read-only"));
  const dynamic_view crowded("a:u32", std::vector<strided>{{to.view().address(0, 0), 2}}, 2, where);
  EXPECT_THAT(joining({part, part}, crowded), HasSubstr("overlap"));
  EXPECT_TRUE(to.is_unchanged());
}

TEST_P(several_batches, are_gathered_between_any_layouts) {
  for (std::size_t round = 0; round < 63; ++round) {
    const schema& record = sample_records[round % sample_records.size()];
    const layout& rule = sample_layouts[round % sample_layouts.size()];
    SCOPED_TRACE(record.text() + " " + rule.text());
    const random_batches from = make_batches(record, 1 + round % 5);
    std::vector<int> indices(from.values.empty() ? 0 : sample_count(random, record));
    record_values expected;
    for (int& index : indices) {
      index = static_cast<int>(random() % from.values.size());
      expected.push_back(from.values[index]);
    }
    const sample to(random, record, rule, indices.size(), any_device());
    const dynamic_vector copy = on_device(indices);
    gather(from.views, round % 2 == 0 ? numbers_in(indices) : copy.view(), to);
    ASSERT_TRUE(to.values() == expected);
    for (const sample& batch : from.samples) ASSERT_TRUE(batch.is_unchanged());
  }
}

TEST_P(several_batches, may_overlap_the_destination_of_a_gather) {
  dynamic_vector all = on_device({10, 11, 12, 13, 14});
  const std::vector batches{all.view().slice(3, 2), all.view().slice(0, 0), all.view().slice(0, 3)};
  std::vector<std::uint8_t> indices{4, 0, 2, 1, 1};
  gather(batches, numbers_in(indices), all);
  EXPECT_THAT(numbers_of<int>(all), ElementsAre(12, 13, 10, 14, 14));
}

TEST_P(several_batches, refuse_bad_indices_and_write_nothing) {
  const sample part(random, "a:u32 b:u8", "soa", 2, where);
  const sample other(random, "a:u32", "soa", 2, where);
  const sample to(random, "a:u32 b:u8", "aos", 2, where);
  const auto gathering = [&](const std::vector<dynamic_view>& parts, auto indices) {
    return message_of([&] { gather(parts, numbers_in(indices), to); });
  };
  EXPECT_EQ(gathering({part, part}, std::vector{3, 4}),
            "index 4 at position 1 is out of range: there are 4 records in the source");
  EXPECT_THAT(gathering({part, part}, std::vector<std::int8_t>{-1, 0}), StartsWith("index -1 at"));
  EXPECT_EQ(gathering({part, part}, std::vector{0}),
            "there are 1 indices for 2 records in the destination");
  EXPECT_EQ(gathering({part, part}, std::vector{0.0, 1.0}),
            "the indices must be integers, not f64");
  EXPECT_THAT(gathering({part, other}, std::vector{0, 2}), HasSubstr(R"("b")"));
  EXPECT_THAT(gathering({part, other}, std::vector{0, 1}), HasSubstr(R"("b")"));
  EXPECT_THAT(gathering({}, std::vector{0, 1}), HasSubstr("no batches"));
  EXPECT_TRUE(to.is_unchanged());
}

TEST_P(several_batches, count_a_misfit_from_the_first_batch) {
  const dynamic_vector first = on_device({1, 2, 3});
  const dynamic_vector second = on_device({4, 300});
  const std::vector plain{first.view(), second.view()};
  const std::vector narrowed{plain[0].select("value:u8"), plain[1].select("value:u8")};
  const sample to(random, "value:u8", "aos", 5, where);
  std::vector<int> indices{3, 4, 1, 3, 3};
  EXPECT_THAT(message_of<value_error>([&] { concat(narrowed, to); }), StartsWith("record 4:"));
  EXPECT_THAT(message_of<value_error>([&] { gather(narrowed, numbers_in(indices), to); }),
              StartsWith("record 4:"));
  indices = {4, 4, 3, 4, 4};
  const dynamic_view widened = to.view().select("value:i32");
  EXPECT_THAT(message_of<value_error>([&] { gather(plain, numbers_in(indices), widened); }),
              StartsWith("record 4:"));
  EXPECT_TRUE(to.is_unchanged());
  indices = {3, 0, 2, 1, 0};
  gather(narrowed, numbers_in(indices), to);
  EXPECT_THAT(numbers_of<std::uint8_t>(to), ElementsAre(4, 1, 3, 2, 1));
}

TEST_P(several_batches, bring_no_scratch_into_the_padding) {
  constexpr std::size_t count = 300'000;  // Enough for scratch memory that is used again.
  const dynamic_vector zeros("a:u8 b:f64", "soa", 1, where);
  std::vector<int> indices(count, 1);
  dynamic_vector to(zeros.schema(), "aos", count);
  if (where == device::cpu) {
    const auto scratch = detail::borrow_memory(to.size_bytes(), where, nullptr);
    std::fill_n(scratch.get(), to.size_bytes(), std::byte{0xAB});
  }
  gather(std::vector{zeros.view(), zeros.view()}, numbers_in(indices), to);
  EXPECT_EQ(std::count(to.data(), to.data() + to.size_bytes(), std::byte{0}), 16 * count);
}

/// The parameter is the source's device.
class across_the_bus : public on_each_device {
 protected:
  void SetUp() override {
    if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  }

  const device other = where == device::cpu ? device::cuda : device::cpu;
};
INSTANTIATE_TEST_SUITE_P(gpu, across_the_bus, testing::Values(device::cpu, device::cuda));

TEST_P(across_the_bus, gathers_between_any_layouts) {
  for (const schema& record : sample_records) {
    for (const layout& rule : sample_layouts) {
      for (const layout& wanted : {rule, any_of(random, sample_layouts)}) {
        SCOPED_TRACE(record.text() + " " + rule.text() + " " + wanted.text());
        const sample from(random, record, rule, 1 + sample_count(random, record), where);
        const sample to(random, record, wanted, sample_count(random, record), other);
        const record_values all = from.values();
        std::vector<std::size_t> indices(to.view().size());
        record_values expected;
        for (auto& index : indices) expected.push_back(all[index = random() % all.size()]);
        gather(from, numbers_in(indices), to);
        ASSERT_TRUE(to.values() == expected);
        ASSERT_TRUE(from.is_unchanged());
      }
    }
  }
}

TEST_P(across_the_bus, gathers_many_chunks_and_changes_their_values) {
  constexpr std::size_t count = 2'500'000;
  std::vector<std::int64_t> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 0);
  dynamic_vector from("value:>i64", "aos", numbers.size(), where);
  convert(numbers_in(numbers), from);
  std::vector<int> indices(count);
  for (int& index : indices) index = static_cast<int>(random() % 256);
  dynamic_vector to("value:u8", "aos", count, other);
  const auto holds = [&](const std::vector<int>& expected) {
    std::vector<std::uint8_t> result(count);
    convert(to, numbers_in(result));
    return std::ranges::equal(result, expected);
  };
  const dynamic_view narrowed = from.view().select("value:u8");
  gather(narrowed, numbers_in(indices), to);
  EXPECT_TRUE(holds(indices));

  std::vector<int> bad(count, 0);
  bad.back() = 700;
  EXPECT_THAT(message_of<value_error>([&] { gather(narrowed, numbers_in(bad), to); }),
              StartsWith("record 700:"));
  bad.back() = 1000;
  EXPECT_THAT(message_of([&] { gather(narrowed, numbers_in(bad), to); }),
              HasSubstr("out of range"));
  EXPECT_THAT(message_of([&] { gather(narrowed, numbers_in(indices), to.view().read_only()); }),
              HasSubstr("read-only"));
  EXPECT_TRUE(holds(indices));
}

}  // namespace
}  // namespace interlane::test
