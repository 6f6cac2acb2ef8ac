// Both engines against the slow loop: the CPU's on every SIMD target of this machine, and the GPU's
// in the emulator.

#include <gtest/gtest.h>

#include <set>

#include "convert/cpu/engine.hpp"
#include "convert/cpu/merging.hpp"
#include "convert/cpu/prefetch_plan.hpp"
#include "convert/cuda/engine.hpp"
#include "convert/emulator.hpp"
#include "support/scenario.hpp"

namespace interlane::test {
namespace {

using detail::records;
using detail::view_access;

/// Runs `engine(routes, from, to)` on host copies, and returns what is wrong.
template <class Engine>
std::string fault_of(const scenario& task, const Engine& engine) {
  const host_copy from(task.from);
  const host_copy to(task.to);
  engine(detail::find_routes(view_access::shape(from.view()), view_access::shape(to.view())),
         view_access::records_of(from.view()), view_access::records_of(to.view()));
  return from.bytes() == task.from.bytes ? task.fault_in(to.bytes()) : "the source changed";
}

/// Streams in the blocks for small caches and for large ones, whichever this processor has.
std::string fault_on_cpu(const scenario& task, detail::cpu::stores kind) {
  for (const detail::cpu::cache_sizes caches :
       {detail::cpu::cache_sizes{32 << 10, 256 << 10}, {64 << 10, 2 << 20}}) {
    std::string fault =
        fault_of(task, [&](const detail::routing& routes, const records& from, const records& to) {
          detail::cpu::engine(routes, detail::cpu::block_sizes(caches))
              .run_serial(from, to, task.count, kind);
        });
    if (!fault.empty() || kind == detail::cpu::stores::cached) return fault;
  }
  return "";
}

std::string fault_in_emulator(const scenario& task, emulator& gpu) {
  return fault_of(task, [&](const detail::routing& routes, const records& from, const records& to) {
    detail::cuda::engine(routes).run(gpu, from, to, task.count);
  });
}

class simd_target : public testing::TestWithParam<const detail::cpu::kernel_set*> {
 protected:
  void SetUp() override { detail::cpu::choose_kernels(*GetParam()); }
  void TearDown() override { detail::cpu::choose_kernels(widest_); }

 private:
  const detail::cpu::kernel_set& widest_ = detail::cpu::active_kernels();
};

TEST_P(simd_target, converts_random_records) {
  for (std::uint64_t seed = 0; seed < random_rounds(600); ++seed) {
    const scenario task = random_scenario(seed, 40'000);
    ASSERT_EQ(fault_on_cpu(task, detail::cpu::stores::cached), "") << "seed " << seed;
    ASSERT_EQ(fault_on_cpu(task, detail::cpu::stores::streamed), "") << "seed " << seed;
  }
}

TEST_P(simd_target, converts_notable_records) {
  for (const scenario& task : notable_scenarios(60'000)) {
    ASSERT_EQ(fault_on_cpu(task, detail::cpu::stores::cached), "");
    ASSERT_EQ(fault_on_cpu(task, detail::cpu::stores::streamed), "");
  }
}

TEST_P(simd_target, converts_records_of_thousands_of_leaves) {
  for (const char* record : {"f:f32[2100]", "f:f32[2304]", "packed b:u8[3] f:f64[2500] h:u16[9]"}) {
    for (const auto& [from, to] : {std::pair{"aos", "soa"}, {"soa", "aos"}, {"aosoa:7", "soa"}}) {
      const scenario task = simple_scenario(record, from, to, 71);
      ASSERT_EQ(fault_on_cpu(task, detail::cpu::stores::cached), "");
      ASSERT_EQ(fault_on_cpu(task, detail::cpu::stores::streamed), "");
    }
  }
}

/// Whole, and as a misaligned slice that starts and ends inside tiles.
void expect_converts(const schema& record, const char* from, const char* to, std::size_t count) {
  random_engine random(count);
  const scenario sliced{block_side(random, record, from, count, 3, 5, 2),
                        block_side(random, record, to, count, 17, 5, 1), count};
  for (const scenario& task : {simple_scenario(record, from, to, count), sliced}) {
    EXPECT_EQ(fault_on_cpu(task, detail::cpu::stores::cached), "");
    EXPECT_EQ(fault_on_cpu(task, detail::cpu::stores::streamed), "");
  }
}

TEST_P(simd_target, converts_enough_random_records_to_merge_them) {
  for (std::uint64_t seed = 0; seed < random_rounds(150); ++seed) {
    const scenario task = random_scenario(~seed, 500'000);
    ASSERT_EQ(fault_on_cpu(task, detail::cpu::stores::cached), "") << "seed " << seed;
    ASSERT_EQ(fault_on_cpu(task, detail::cpu::stores::streamed), "") << "seed " << seed;
  }
}

TEST_P(simd_target, merges_narrow_and_odd_tiles) {
  const std::initializer_list<std::pair<const char*, const char*>> conversions = {
      {"aos", "aosoa:4"},     {"aosoa:3", "aos"},      {"aosoa:4", "aosoa:8"},
      {"aosoa:2", "aosoa:2"}, {"aosoa:7", "aosoa:32"}, {"groups:a@6", "groups:b@4"}};
  for (const schema record : {"a:u8[20] b:u8[3]", "a:u8 b:f64 c:u16", "packed a:u8 b:f32"}) {
    for (const auto& [from, to] : conversions) {
      const detail::routing routes =
          detail::find_routes(detail::arrange(record, from), detail::arrange(record, to));
      const std::size_t period = detail::cpu::merge_period(routes);
      ASSERT_TRUE(detail::cpu::merges_pay(routes, detail::cpu::compile(routes).fast)) << from;
      ASSERT_NE(period, 0) << from;
      expect_converts(record, from, to, 203 * period + 1);
    }
  }
}

TEST_P(simd_target, merges_once_several_short_calls_have_repaid_the_plan) {
  const schema record = "a:u8 b:f64 c:u16";
  const detail::cpu::engine kept(
      detail::find_routes(detail::arrange(record, "aosoa:7"), detail::arrange(record, "aosoa:32")));
  for (std::size_t count = 1700; count < 4000; count += 111) {
    const scenario task = simple_scenario(record, "aosoa:7", "aosoa:32", count);
    const auto run = [&](const detail::routing& /*same*/, const records& from, const records& to) {
      kept.run_serial(from, to, count, detail::cpu::stores::cached);
    };
    ASSERT_EQ(fault_of(task, run), "") << count;
  }
}

TEST_P(simd_target, sorts_every_kind_of_word_in_runs_of_any_length) {
  for (const char* word : {"a:u8", "a:u8[2]", "a:u8[3]", "a:u8[4]", "h:u16", "a:u8 h:u16",
                           "a:u8 h:u16 b:u8", "h:u16[2]"}) {
    const schema record = std::string("packed x:f32[2] ") + word + " y:f64";
    for (const char* lanes : {"aosoa:4", "aosoa:7", "aosoa:8", "aosoa:13", "aosoa:32", "soa"}) {
      for (const std::size_t count : {101, 1501}) {
        expect_converts(record, "aos", lanes, count);
        expect_converts(record, lanes, "aos", count);
      }
    }
  }
}

// These fill their squares or not, and their blocks take one page, two, or more.
TEST_P(simd_target, converts_arrays_of_small_leaves) {
  for (const char* leaf : {"u8", "u16"}) {
    for (const std::size_t length : {5, 9, 15, 16, 17, 32, 63, 100, 127, 250}) {
      const schema record = std::string("a:") + leaf + "[" + std::to_string(length) + "]";
      for (const char* lanes : {"soa", "aosoa:16", "aosoa:32"}) {
        expect_converts(record, "aos", lanes, 40'000 / length + 200);
        expect_converts(record, lanes, "aos", 40'000 / length + 200);
      }
    }
  }
}

TEST_P(simd_target, converts_records_of_whole_kilobytes_through_panels) {
  for (const schema record : {"f:f32[512]", "b:u8[2048]", "m:{k:u8 d:f64 h:u16}[84] rest:bytes32",
                              "packed m:{x:f32 k:u8 h:u16 w:bytes3}[200] d:f64[6]"}) {
    for (const char* lanes : {"soa", "aosoa:8", "aosoa:32"}) {
      for (const auto& [from, to] : {std::pair{"aos", lanes}, {lanes, "aos"}}) {
        const detail::cpu::program steps = detail::cpu::compile(
            detail::find_routes(detail::arrange(record, from), detail::arrange(record, to)));
        ASSERT_EQ(steps.most_records, detail::cpu::panel_records) << record.text();
        expect_converts(record, from, to, 431);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(cpu, simd_target, testing::ValuesIn(detail::cpu::supported_kernels()),
                         [](const auto& target) { return std::string(target.param->name); });

TEST(prefetch_plan, asks_for_each_line_of_the_next_round_and_no_other) {
  using detail::cpu::line_bytes;
  using detail::cpu::moving_line;
  for (const std::size_t count : {2, 9, 24, 25, 70}) {
    std::vector<moving_line> streams(count);
    for (std::size_t i = 0; i < count; ++i) streams[i] = {i << 20, line_bytes << i % 4};
    for (const std::size_t turns : {0, 1000}) {
      detail::cpu::prefetch_plan plan(streams, turns);
      for (const std::size_t round : {1, 2}) {
        std::set<std::uintptr_t> wanted;
        for (const auto& [first, step] : streams) {
          for (std::size_t at = 0; at < step; at += line_bytes)
            wanted.insert(first + round * step + at);
        }
        detail::cpu::prefetch_queue queue;
        plan.start_round(queue);
        const std::span lines(queue.next, queue.list_end);
        std::set<std::uintptr_t> asked;
        for (const moving_line& line : lines) asked.insert(line.in_round(queue.round));
        EXPECT_EQ(asked, wanted);
        EXPECT_EQ(lines.size(), std::max(turns, wanted.size()));
      }
    }
  }
}

TEST(emulated_gpu, converts_random_records) {
  for (std::uint64_t seed = 0; seed < random_rounds(600); ++seed) {
    emulator gpu;
    ASSERT_EQ(fault_in_emulator(random_scenario(seed, 30'000), gpu), "") << "seed " << seed;
  }
}

TEST(emulated_gpu, converts_notable_records) {
  emulator gpu;
  for (const scenario& task : notable_scenarios(20'000))
    ASSERT_EQ(fault_in_emulator(task, gpu), "");
}

TEST(emulated_gpu, converts_in_blocks_of_many_slices) {
  emulator gpu;
  for (const char* record : {"rgb:u8[3]", "packed t:f64 id:u16"}) {
    for (const char* layout : {"soa", "aosoa:7", "aosoa:32"}) {
      ASSERT_EQ(fault_in_emulator(simple_scenario(record, "aos", layout, 400'003), gpu), "");
      ASSERT_EQ(fault_in_emulator(simple_scenario(record, layout, "aos", 400'003), gpu), "");
    }
  }
}

TEST(emulated_gpu, packs_the_jobs_of_a_large_conversion) {
  constexpr std::size_t count = 1536 * 2048 + 77;
  for (const auto& [from, to] : {std::pair{"aosoa:32", "aos"}, {"soa", "aosoa:256"}}) {
    emulator gpu;
    ASSERT_EQ(fault_in_emulator(simple_scenario("packed a:u8 b:f16 c:f64", from, to, count), gpu),
              "");
    EXPECT_EQ(gpu.counts().launches, 2) << to;
  }
}

TEST(emulated_gpu, writes_only_the_padding_that_completes_a_sector) {
  for (const auto& [record, written] :
       {std::pair{"a:f32[10] align=256", 64}, {"a:f32[130] align=256", 544}}) {
    emulator gpu;
    ASSERT_EQ(fault_in_emulator(simple_scenario(record, "soa", "aos", 256), gpu), "");
    EXPECT_EQ(gpu.counts().global_bytes, 256 * (schema(record).value_bytes() + written)) << record;
  }
}

TEST(emulated_gpu, has_no_bank_conflict_at_any_record_size) {
  std::vector<std::string> records = {"t:f64 p:f32[4] id:u16 a:u8 b:u8 n:i32", "f:f64[6]",
                                      "f:f32[62]", "f:f32[64]"};
  for (int bytes = 1; bytes <= 66; ++bytes) {
    records.push_back("packed b:u8[" + std::to_string(bytes) + "] x:f32 h:u16");
  }
  for (const std::string& record : records) {
    emulator gpu(true);
    ASSERT_EQ(fault_in_emulator(simple_scenario(record, "aos", "soa", 256), gpu), "");
    ASSERT_EQ(fault_in_emulator(simple_scenario(record, "aosoa:32", "aos", 256), gpu), "");
    EXPECT_GT(gpu.counts().shared_requests, 0) << record;
    EXPECT_EQ(gpu.counts().bank_conflicts, 0) << record;
  }
}

TEST(emulated_gpu, has_few_bank_conflicts_in_narrow_tiles) {
  for (const char* record : {"f:f32[7]", "f:f32[16]", "f:f64[6]", "b:u8[23]", "h:u16[10]"}) {
    for (const char* tiles : {"aosoa:2", "aosoa:4", "aosoa:8", "aosoa:16"}) {
      emulator gpu(true);
      ASSERT_EQ(fault_in_emulator(simple_scenario(record, "soa", tiles, 256), gpu), "");
      ASSERT_EQ(fault_in_emulator(simple_scenario(record, tiles, "soa", 256), gpu), "");
      EXPECT_LE(gpu.counts().bank_conflicts, gpu.counts().shared_requests) << record << tiles;
    }
  }
}

TEST(emulated_gpu, moves_the_bytes_of_narrow_tiles_a_word_at_a_time) {
  emulator gpu(true);
  ASSERT_EQ(fault_in_emulator(simple_scenario("b:u8[16]", "aosoa:4", "aosoa:8", 128), gpu), "");
  // On each side, a request for every leaf, and four for the quads of the stage.
  EXPECT_EQ(gpu.counts().shared_requests, 2 * (16 + 4));
}

TEST(emulated_gpu, writes_wide_records_whole_with_teams_of_lanes) {
  for (const char* record :
       {"f:f32[101]", "f:f32[251]", "f:f64[131]", "b:u8[401]", "h:u16[501]",
        "packed m:{x:f32 k:u8 h:u16}[90]", "m:{d:f64 k:u8}[33] x:f32[7] h:u16[3] t:f64[2]"}) {
    for (const char* from : {"soa", "aosoa:32", "aosoa:64"}) {
      for (const std::size_t count : {1, 30, 131, 256}) {
        emulator gpu;
        ASSERT_EQ(fault_in_emulator(simple_scenario(record, from, "aos", count), gpu), "")
            << record << from << count;
      }
    }
  }
  emulator gpu;
  ASSERT_EQ(fault_in_emulator(simple_scenario("f:f32[101]", "soa", "aos", 256), gpu), "");
  EXPECT_EQ(gpu.counts().global_accesses, 2 * 404 * 256 / 16);
}

TEST(emulated_gpu, moves_floats_sixteen_bytes_at_a_time_in_one_launch) {
  for (const char* from : {"aos", "soa", "aosoa:32"}) {
    for (const char* to : {"aos", "soa", "aosoa:32"}) {
      emulator gpu;
      ASSERT_EQ(fault_in_emulator(simple_scenario("f:f32[7]", from, to, 1024), gpu), "");
      const bool plain_copy = from == std::string_view("aos") && to == std::string_view("aos");
      EXPECT_EQ(gpu.counts().copies, plain_copy ? 1 : 0);
      EXPECT_EQ(gpu.counts().launches, plain_copy ? 0 : 1);
      if (plain_copy) continue;
      EXPECT_EQ(gpu.counts().global_bytes, 2 * 28 * 1024);
      EXPECT_EQ(gpu.counts().global_accesses, 2 * 28 * 1024 / 16);
    }
  }
}

TEST(emulated_gpu, reads_columns_that_start_inside_a_quad_without_bank_conflicts) {
  random_engine random(1);
  for (const std::size_t misalignment : {4, 8, 12}) {
    for (const char* to : {"aos", "aosoa:32"}) {
      const scenario work{block_side(random, "f:f32[7]", "soa", 1023, misalignment),
                          block_side(random, "f:f32[7]", to, 1023), 1023};
      emulator gpu;
      ASSERT_EQ(fault_in_emulator(work, gpu), "");
      EXPECT_EQ(gpu.counts().bank_conflicts, 0);
      // A load for each word and a store for each quad, apart from the last records.
      EXPECT_LT(gpu.counts().global_accesses, 7 * (1024 + 1024 / 4 + 8));
    }
  }
}

TEST(emulated_gpu, converts_a_thousand_leaves_in_one_launch) {
  for (const auto& [from, to] : {std::pair("aos", "soa"), {"soa", "aos"}, {"aosoa:32", "aos"}}) {
    emulator gpu;
    ASSERT_EQ(
        fault_in_emulator(simple_scenario("packed f:f32[92] b:bool[1003]", from, to, 256), gpu),
        "");
    EXPECT_EQ(gpu.counts().launches, 1) << from << " to " << to;
  }
}

TEST(emulated_gpu, cuts_wide_records_into_excerpts_at_any_place_in_a_sector) {
  random_engine random(1);
  for (const char* record : {"b:u8[401]", "h:f16[203]", "f:f32[101]", "f:f32[104]",
                             "packed m:{x:f32 k:u8 h:u16}[59]", "m:{t:f64 k:u8}[27]"}) {
    for (const std::size_t misalignment : {0, 1, 4, 16, 31}) {
      const auto records = block_side(random, record, "aos", 35, misalignment);
      const auto columns = block_side(random, record, "soa", 35);
      emulator gpu;
      ASSERT_EQ(fault_in_emulator({records, columns, 35}, gpu), "");
      ASSERT_EQ(fault_in_emulator({columns, records, 35}, gpu), "");
    }
  }
}

TEST(divisor, agrees_with_division_up_to_its_limit) {
  random_engine random(1);
  for (int round = 0; round < 100'000; ++round) {
    const auto value = static_cast<std::uint32_t>(1 + (random() >> (34 + round % 30)));
    const auto by = detail::cuda::divisor::of(value);
    const std::uint32_t top = INT32_MAX / value * value;
    for (const auto x : {top, top - 1, value - 1, static_cast<std::uint32_t>(random() >> 33)}) {
      ASSERT_EQ(by.divide(x), x / value) << x << " / " << value;
    }
  }
}

}  // namespace
}  // namespace interlane::test
