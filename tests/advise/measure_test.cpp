#include <cstring>
#include <random>

#include "advise/gpu.hpp"
#include "advise/kernel_source.hpp"
#include "interlane/advise/advise.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "interlane/convert/convert.hpp"
#include "support/errors.hpp"

namespace interlane::detail {
namespace {

TEST(kernel_source, holds_no_names_and_is_bounded) {
  const schema record("secret:f32 blob:bytes5000");
  const trial small{arrange(record, "groups:secret"), resolve(record, "read=secret"), 10};
  EXPECT_THAT(kernel_source(std::span(&small, 1)), testing::Not(testing::HasSubstr("secret")));
  const trial large{small.shape, resolve(record, "read=blob"), 10};
  EXPECT_THAT(test::message_of([&] { kernel_source(std::span(&large, 1)); }),
              testing::HasSubstr("5000 loads and stores"));
}

TEST(measure, without_a_gpu_says_so) {
  if (cuda_available()) GTEST_SKIP() << "there is a GPU";
  const auto measure = [] { advise("x:f32", 9, {"read=x"}, {.measure = true}); };
  EXPECT_THAT(test::message_of<device_error>(measure), testing::HasSubstr("CUDA"));
  EXPECT_THAT(test::message_of<device_error>([] { gpu_stopwatch(); }), testing::HasSubstr("CUDA"));
  EXPECT_THAT(test::message_of<device_error>(gpu_model::calibrate), testing::HasSubstr("CUDA"));
}

/// What kernel_source.hpp promises, on the host.
void run_on_host(const dynamic_view& records, const kernel_use& kernel) {
  const auto bytes_of = [&](std::size_t leaf, std::size_t i) {
    return std::span(static_cast<std::uint8_t*>(records.address(leaf, i)),
                     records.schema().leaves()[leaf].type.size);
  };
  for (std::size_t i = 0; i < records.size(); ++i) {
    auto sum = static_cast<std::uint32_t>(i);
    for (const std::size_t leaf : kernel.read) {
      unsigned place = 0;
      for (const std::uint32_t byte : bytes_of(leaf, i)) sum += byte << 8 * (place++ % 4);
    }
    for (const std::size_t leaf : kernel.written) {
      unsigned place = 0;
      for (auto& byte : bytes_of(leaf, i))
        byte = static_cast<std::uint8_t>(sum >> 8 * (place++ % 4));
    }
  }
}

TEST(gpu_measure, kernels_visit_each_record_once_and_touch_only_their_fields) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  const schema record("packed a:u8 d:f64 h:u16[2] v:bytes32(align=16) t:bytes6(align=2) k:f32");
  std::mt19937 random(1);
  for (const auto& [rule, order, count] :
       std::initializer_list<std::tuple<layout, const char*, std::size_t>>{
           {"aos", "random", 3001},
           {"soa", "linear", 3001},
           {"soa", "random", 1},
           {"aosoa:7", "random", 4096},
           {"groups:k,a/v@4", "random", 2049}}) {
    const kernel_use kernel =
        resolve(record, std::string("read=a,d,v,t,k write=d,h[1],v,k order=") + order);
    dynamic_vector expected(record, "aos", count);
    for (std::byte& byte : std::span(expected.data(), expected.size_bytes()))
      byte = static_cast<std::byte>(random());
    dynamic_vector on_gpu(record, rule, count, device::cuda);
    convert(expected, on_gpu);
    run_trial({arrange(record, rule), kernel, count}, on_gpu.data());
    run_on_host(expected, kernel);
    dynamic_vector actual(record, "aos", count);
    convert(on_gpu, actual);
    EXPECT_EQ(std::memcmp(actual.data(), expected.data(), actual.size_bytes()), 0) << rule.text();
  }
}

TEST(gpu_measure, every_layout_gets_a_time) {
  if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  const advice ranked =
      advise("a:>f32[3] b:u8 c:datetime(unit=ns)", 1001,
             {"read=a order=random", "write=b,c weight=3", "read=a write=b order=strided:3",
              "read=a write=c order=uniform visits=9", "read=a,b order=clustered visits=4"},
             {.measure = true});
  for (const layout_advice& each : ranked.layouts) EXPECT_GT(each.measured.value().median_us, 0);
  EXPECT_THAT(ranked.notes.back(), testing::StartsWith("Measured"));
  EXPECT_FALSE(ranked.measured_on.empty());
  EXPECT_THAT(ranked.text(), testing::HasSubstr("measured   noise"));
}

}  // namespace
}  // namespace interlane::detail
