// Changes of value against the slow loop: on every SIMD target of this machine, and the GPU's
// kernel in the emulator.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "convert/change_cases.hpp"
#include "convert/cpu/changer.hpp"
#include "convert/cuda/changer.hpp"
#include "convert/emulator.hpp"

namespace interlane::test {
namespace {

changing_engine changer_on_cpu(detail::cpu::stores kind) {
  return [kind](const dynamic_view& from, const dynamic_view& to) {
    const detail::cpu::changer engine(detail::find_routes(from, to));
    const detail::records source = detail::view_access::stored_records(from);
    const bool all_fit =
        engine.run_serial(source, detail::view_access::stored_records(to), from.size(), kind);
    EXPECT_EQ(engine.fits(source, from.size(), 1), all_fit);
    return all_fit;
  };
}

bool change_in_emulator(const dynamic_view& from, const dynamic_view& to) {
  const detail::routing routes = detail::find_routes(from, to);
  const auto all_fit = [&](detail::cuda::output results) {
    emulator gpu;
    std::uint32_t misfit = 0;
    detail::cuda::changer(routes, results)
        .run(gpu, detail::view_access::stored_records(from),
             detail::view_access::stored_records(to), from.size(), &misfit);
    return misfit == 0;
  };
  const bool stored = all_fit(detail::cuda::output::stored);
  if (routes.is_checked) {
    EXPECT_EQ(all_fit(detail::cuda::output::dropped), stored);
  }
  return stored;
}

std::string fault_of_change(const change_case& task, const changing_engine& convert) {
  const host_copy from(task.stored);
  const host_copy to(task.expected.to);
  const bool all_fit = convert(changing_view(task, from.view()), to.view());
  return from.bytes() == task.stored.bytes ? task.fault_in(to.bytes(), all_fit)
                                           : "the source changed";
}

class changing_target : public testing::TestWithParam<const detail::cpu::kernel_set*> {
 protected:
  void SetUp() override { detail::cpu::choose_kernels(*GetParam()); }
  void TearDown() override { detail::cpu::choose_kernels(widest_); }

 private:
  const detail::cpu::kernel_set& widest_ = detail::cpu::active_kernels();
};

TEST_P(changing_target, changes_random_records) {
  for (std::uint64_t seed = 0; seed < random_rounds(150); ++seed) {
    const change_case task = random_change(seed, seed % 4 == 1 ? 400'000 : 20'000, true);
    for (const auto kind : {detail::cpu::stores::cached, detail::cpu::stores::streamed})
      ASSERT_EQ(fault_of_change(task, changer_on_cpu(kind)), "") << "seed " << seed;
  }
}

TEST_P(changing_target, changes_every_type_to_every_other) {
  expect_every_change_of_type(changer_on_cpu(detail::cpu::stores::streamed));
}

// Bytes are scaled in f32 only where that gives the same bits.
TEST_P(changing_target, scales_every_byte) {
  std::vector<std::uint8_t> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  random_engine random(3);
  std::uniform_real_distribution<double> any(-3, 3);
  for (int round = 0; round < 300; ++round) {
    const double scale = round == 0 ? 1.0 / 255 : any(random) * std::pow(10, 6 * any(random));
    const double offset = round % 3 == 0 ? 0 : 100 * scale * any(random);
    const selection fields(
        {{.sources = {"v"}, .change = {.type = scalar::f32, .scale = {scale}, .offset = {offset}}}},
        {});
    std::vector<float> results(bytes.size());
    convert(dynamic_view(round % 2 == 0 ? "v:u8" : "v:i8", "aos", bytes.data(), 256).select(fields),
            dynamic_view("v:f32", "aos", results.data(), 256));
    for (const int i : bytes) {
      const volatile double product = scale * (round % 2 == 0 || i < 128 ? i : i - 256);
      ASSERT_EQ(results[i], static_cast<float>(product + offset)) << fields.text() << " of " << i;
    }
  }
}

// A power of two scales in f32, where the products may overflow or be subnormal.
TEST_P(changing_target, scales_by_powers_of_two_as_in_doubles) {
  std::vector<std::uint32_t> words(std::size_t{1} << 16);
  for (std::uint32_t i = 0; i < words.size(); ++i) words[i] = i << 16 | (i * 40503 & 0xFFFF);
  for (const char* record : {"v:i8", "v:u16", "v:i16", "v:f16", "v:bf16", "v:f32"}) {
    const dynamic_view source(record, "aos", words.data(),
                              4 * words.size() / schema(record).size());
    dynamic_vector doubles("v:f64", "aos", source.size());
    for (const double scale : {0.5, -4.0, 0x1p-15, 0x1p-60, 0x1p60}) {
      convert(source.select(fmt::format("v:f64(scale={})", scale)), doubles);
      for (const std::string type : {"i8", "u8", "i16", "u16", "i32", "f16", "bf16", "f32"}) {
        dynamic_vector right("v:" + type, "aos", source.size());
        dynamic_vector got = right;
        convert(doubles.view().select(fmt::format("v:{}(overflow=clamp)", type)), right);
        convert(source.select(fmt::format("v:{}(scale={} overflow=clamp)", type, scale)), got);
        ASSERT_EQ(std::memcmp(got.data(), right.data(), got.size_bytes()), 0)
            << record << " times " << scale << " to " << type;
      }
    }
  }
}

// Records of one type are changed as one array, before or after their transposition.
TEST_P(changing_target, changes_uniform_groups) {
  constexpr std::size_t count = 20'011;
  for (const auto& [from, to] :
       {std::pair{"aos", "soa"}, {"soa", "aos"}, {"columns", "aosoa:32"}, {"aosoa:8", "columns"}}) {
    for (const char* fields :
         {":i8(overflow=clamp)", ":i64", "b:i64, a:i64", "a:u8(overflow=clamp), b"}) {
      random_engine random(1);
      const host_copy source(block_side(random, schema("a:i16[7] b:i16[3]"), from, count));
      const dynamic_view changing = source.view().select(fields);
      dynamic_vector unchanged(source.view().schema(), "soa", count);
      dynamic_vector changed(changing.schema(), "soa", count);
      dynamic_vector right(changing.schema(), to, count);
      convert(source.view(), unchanged);
      convert(unchanged.view().select(fields), changed);
      convert(changed, right);
      for (const auto kind : {detail::cpu::stores::cached, detail::cpu::stores::streamed}) {
        dynamic_vector got(changing.schema(), to, count);
        ASSERT_TRUE(changer_on_cpu(kind)(changing, got));
        ASSERT_EQ(std::memcmp(got.data(), right.data(), got.size_bytes()), 0)
            << from << " to " << to << " by " << fields;
      }
    }
  }
}

TEST_P(changing_target, undoes_changes) {
  expect_changes_undone(changer_on_cpu(detail::cpu::stores::cached));
}

TEST_P(changing_target, changes_images) {
  expect_images_changed(changer_on_cpu(detail::cpu::stores::streamed), random_rounds(25));
}

INSTANTIATE_TEST_SUITE_P(each, changing_target, testing::ValuesIn(detail::cpu::supported_kernels()),
                         [](const auto& target) { return std::string(target.param->name); });

TEST(changing_kernel, changes_random_records) {
  for (std::uint64_t seed = 0; seed < random_rounds(300); ++seed) {
    const change_case task = random_change(seed, seed % 12 == 0 ? 600'000 : 20'000, false);
    ASSERT_EQ(fault_of_change(task, change_in_emulator), "") << "seed " << seed;
  }
}

TEST(changing_kernel, packs_the_jobs_of_a_large_conversion) {
  const selection fields(
      "a:f32(scale=3), b:i16, c:u8(bits=(1,4)), d:f64(offset=(1,2)), e:u16(missing=7), same");
  const schema record("packed a:u8 b:i8 c:u8 d:u8[2] same:u16");
  constexpr std::size_t count = 1536 * 2048 + 77;
  for (const auto& [from, to] : {std::pair{"soa", "aos"}, {"aos", "aosoa:8"}}) {
    random_engine random(1);
    const host_copy source(block_side(random, record, from, count));
    const dynamic_view changing = source.view().select(fields.resolve(record));
    dynamic_vector result(changing.schema(), to, count);
    dynamic_vector right = result;
    emulator gpu;
    detail::cuda::changer(detail::find_routes(changing, result))
        .run(gpu, detail::view_access::stored_records(changing),
             detail::view_access::records_of(result), count, nullptr);
    convert(changing, right);
    EXPECT_GE(gpu.counts().launches, 2);
    EXPECT_GT(gpu.counts().prefetched_bytes, count * record.size() * 9 / 10);
    EXPECT_EQ(std::memcmp(result.data(), right.data(), right.size_bytes()), 0) << from;
  }
}

TEST(changing_kernel, spreads_the_lanes_over_columns_that_start_inside_a_vector) {
  const selection fields("a:f16, b:u8(overflow=clamp), c:f64");
  const schema record("a:u8 b:i16 c:f32");
  constexpr std::size_t count = 1536 * 2048 + 77;
  for (const char* from : {"aos", "soa"}) {
    random_engine random(1);
    const host_copy source(block_side(random, record, from, count));
    const dynamic_view changing = source.view().select(fields);
    dynamic_vector result(changing.schema(), "soa", count + 1);
    dynamic_vector right = result;
    emulator gpu;
    detail::cuda::changer(detail::find_routes(changing, result))
        .run(gpu, detail::view_access::stored_records(changing),
             detail::view_access::records_of(result).from(1), count, nullptr);
    convert(changing, right.view().slice(1, count));
    EXPECT_EQ(gpu.counts().launches, 2);
    EXPECT_EQ(std::memcmp(result.data(), right.data(), right.size_bytes()), 0) << from;
  }
}

TEST(changing_kernel, changes_every_type_to_every_other) {
  expect_every_change_of_type(change_in_emulator, 7);
}

TEST(changing_kernel, changes_images) {
  expect_images_changed(change_in_emulator, random_rounds(25));
}

TEST(changing_kernel, undoes_changes) { expect_changes_undone(change_in_emulator); }

}  // namespace
}  // namespace interlane::test
