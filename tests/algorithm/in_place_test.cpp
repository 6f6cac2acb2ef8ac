#include "interlane/algorithm/in_place.hpp"

#include "algorithm/block_conversion.hpp"
#include "support/errors.hpp"
#include "support/samples.hpp"

namespace interlane::test {
namespace {

class in_place : public on_each_device {
 protected:
  /// Calls `use` with a conversion that may borrow `allowance` bytes.
  void with_conversion(const schema& record, const layout& from, const layout& to,
                       std::size_t count, std::size_t allowance, unsigned threads,
                       const std::function<void(const detail::block_conversion&)>& use) {
    const detail::routing routes =
        detail::find_routes(detail::arrange(record, from), detail::arrange(record, to));
    const auto worker = where == device::cuda
                            ? detail::make_cuda_worker(routes, {})
                            : detail::make_cpu_worker(routes, SIZE_MAX, {.threads = threads});
    use({{*routes.from, routes.from->block_offsets(count)},
         {*routes.to, routes.to->block_offsets(count)},
         count,
         *worker,
         allowance});
  }

  static std::size_t room_for(const schema& record, const layout& a, const layout& b,
                              std::size_t count) {
    return std::max(a.size_bytes(record, count), b.size_bytes(record, count));
  }
};
INTERLANE_TEST_ON_EACH_DEVICE(in_place);

TEST_P(in_place, converts_between_any_layouts) {
  for (const layout& from : sample_layouts) {
    for (const layout& to : sample_layouts) {
      const schema& record = any_of(random, sample_records);
      SCOPED_TRACE(record.text() + " " + from.text() + " " + to.text());
      const std::size_t count = sample_count(random, record);
      const guarded_block block(random, room_for(record, from, to, count), random() % 3, where);
      const record_values before = block.values(record, from, count);
      const dynamic_view result = convert_in_place(record, from, to, block.span(), count, where);
      ASSERT_TRUE(result.layout() == to && result.size() == count);
      ASSERT_TRUE(block.values(record, to, count) == before);
    }
  }
}

// A small allowance gives little data the many steps, pages and cuts of a large conversion.
TEST_P(in_place, converts_in_many_steps) {
  std::vector<layout> layouts = sample_layouts;
  layouts.insert(layouts.end(), {"aos", "soa", "aosoa:500"});
  for (int round = 0; round < 200; ++round) {
    const schema& record = any_of(random, sample_records);
    const layout& from = any_of(random, layouts);
    const layout& to = any_of(random, layouts);
    const std::size_t count = 1 + random() % (25'000 / record.leaves().size());
    const std::size_t allowance = 2000 + random() % 30'000;
    SCOPED_TRACE(record.text() + " " + from.text() + " " + to.text() + " " + std::to_string(count));
    const guarded_block block(random, room_for(record, from, to, count),
                              round % 4 == 0 ? random() % 16 : 0, where);
    const record_values before = block.values(record, from, count);
    with_conversion(record, from, to, count, allowance, round % 5 == 0 ? 3 : 1,
                    [&](const auto& work) { work.run(block.span().data(), where, nullptr); });
    ASSERT_TRUE(block.values(record, to, count) == before);
  }
}

// The same kernels in so few launches that compute-sanitizer can follow. At an odd address, pages
// move byte by byte.
TEST_P(in_place, converts_in_a_few_steps) {
  const schema record = "a:u8 b:f64 c:u16";
  constexpr std::size_t count = 4001;
  for (const auto& [from, to] : {std::pair{"aos", "soa"},
                                 {"soa", "aos"},
                                 {"soa", "aosoa:3"},
                                 {"aos", "aosoa:32"},
                                 {"aosoa:32", "aos"}}) {
    for (const std::size_t misalignment : {0, 1}) {
      SCOPED_TRACE(std::string(from) + " " + to + " " + std::to_string(misalignment));
      const guarded_block block(random, room_for(record, from, to, count), misalignment, where);
      const record_values before = block.values(record, from, count);
      with_conversion(record, from, to, count, 16'000, 1,
                      [&](const auto& work) { work.run(block.span().data(), where, nullptr); });
      ASSERT_TRUE(block.values(record, to, count) == before);
    }
  }
}

TEST_P(in_place, converts_between_one_group_and_several_in_slots) {
  for (const schema record :
       {"a:f32 b:f32[2]", "a:u8 b:f64 c:u16", "packed a:u16[2] b:f64 c:u8[3]"}) {
    for (const auto& [whole, split] : {std::pair{"aos", "soa"}, {"aosoa:4", "columns"}}) {
      const std::size_t count = 20'000 + random() % 3000;
      SCOPED_TRACE(record.text() + " " + whole + " " + std::to_string(count));
      const guarded_block block(random, room_for(record, whole, split, count), random() % 2, where);
      const record_values before = block.values(record, whole, count);
      for (const auto& [from, to] : {std::pair{whole, split}, {split, whole}}) {
        with_conversion(record, from, to, count, 90'000, 1, [&](const auto& work) {
          EXPECT_TRUE(work.uses_slots());
          work.run(block.span().data(), where, nullptr);
        });
        ASSERT_TRUE(block.values(record, to, count) == before);
      }
    }
  }
}

TEST_P(in_place, borrows_no_more_than_it_may) {
  for (const schema record : {"a:u8 b:f64 c:u16", "a:f32[62]", "a:bool[1003] b:f32[92]"}) {
    for (const std::size_t bytes : {20'000'000UL, 800'000'000UL, 3'000'000'000UL}) {
      const std::size_t allowance = std::max(16'000'000UL, bytes / 50);
      ASSERT_EQ(detail::scratch_allowance(bytes), allowance);
      for (const auto& [from, to] :
           {std::pair{"aos", "soa"}, {"soa", "aosoa:1024"}, {"aos", "aosoa"}}) {
        with_conversion(record, from, to, bytes / record.size(), allowance, 64,
                        [&](const auto& work) { EXPECT_LE(work.scratch_bytes(), allowance); });
      }
    }
  }
}

TEST_P(in_place, refuses_a_small_block_and_changes_nothing) {
  const guarded_block block(random, 800, 0, where);
  EXPECT_EQ(
      message_of([&] { convert_in_place("a:f32 b:f32", "aos", "soa", block.span(), 100, where); }),
      "100 records in soa take 1040 bytes, but the block has 800; it must hold either layout");
  EXPECT_TRUE(block.is_unchanged());
}

TEST_P(in_place, keeps_the_allocation_of_a_large_dynamic_vector) {
  const schema record = "a:bytes1000 b:u8 c:f64";
  for (const std::size_t count : {0, 10, 17'001}) {
    const sample all(random, record, "aos", count, where);
    dynamic_vector records(record, "aos", count, where);
    convert(all, records);
    const std::byte* block = records.data();
    for (const layout rule : {"soa", "aosoa:64", "aos"}) {
      convert_in_place(records, rule);
      EXPECT_EQ(records.layout(), rule);
      EXPECT_EQ(records.size_bytes(), rule.size_bytes(record, count));
      EXPECT_TRUE(count < 100 || records.data() == block);
    }
    EXPECT_TRUE(values_of(records) == all.values());
  }
  dynamic_vector tight("a:u8 b:f64", "soa", 2'000'000, where);
  EXPECT_THAT(message_of([&] { convert_in_place(tight, "aos"); }),
              testing::HasSubstr("in aos take 32000000 bytes, but their container has only"));
  EXPECT_EQ(tight.layout(), "soa");
}

}  // namespace
}  // namespace interlane::test
