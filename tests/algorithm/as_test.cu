// il::as on the GPU.

#include <cuda_fp16.h>
#include <gtest/gtest.h>

#include <functional>
#include <utility>

#include "algorithm/as_cases.hpp"
#include "interlane/advise/tune_cuda.cuh"
#include "interlane/kernels.hpp"

namespace interlane::test {
namespace {

class as_on_gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!cuda_available()) GTEST_SKIP() << "there is no GPU";
  }
};

template <class T, class Layout>
std::vector<T> on_host(const device_vector<T, Layout>& records) {
  std::vector<T> copy(records.size());
  convert(records, copy);
  return copy;
}

/// The second is enough for the kernels that take several records a thread.
constexpr std::size_t as_counts[] = {1001, 4'200'003};

/// Another thread counts in a field that the function does not see.
template <class Layout>
struct visiting_step {
  view<stored_grain, Layout> all;

  __device__ void operator()(std::size_t i, wide_grain& g) const {
    grain_step()(i, g);
    atomicAdd(&all[(i + 499) % all.size()].visits, 1U);
  }
};

template <class Layout>
void expect_grains() {
  for (const std::size_t count : as_counts) {
    const std::vector<stored_grain> start = numbered_grains(count);
    device_vector<stored_grain, Layout> grains(count);
    convert(start, grains);
    update(as<wide_grain>(grains), visiting_step<Layout>{grains.view()});
    std::vector<stored_grain> expected = stepped_grains(count);
    for (stored_grain& one : expected) ++one.visits;
    EXPECT_TRUE(on_host(grains) == expected) << count;

    convert(start, grains);
    generate(as<wide_grain>(grains), grain_maker());
    EXPECT_TRUE(on_host(grains) == made_grains(count)) << count;
  }
}

TEST_F(as_on_gpu, converts_what_changed_and_leaves_other_fields) {
  expect_grains<aos>();
  expect_grains<soa>();
}

struct half_pair {
  __half a;
  bf16 b;
  std::int8_t level;
};
INTERLANE_RECORD(half_pair, a, b, level);

struct float_pair {
  float a, b, level;
};
INTERLANE_RECORD(float_pair, a, b, level);

void expect_every_algorithm(std::size_t count) {
  device_vector<half_pair, aosoa<32>> pairs(count);
  device_vector<half_pair, aos> copies(count);
  const auto plain = as<float_pair>(copies.view());
  generate(as<float_pair>(pairs), [] __device__(std::size_t i) {
    return float_pair{static_cast<float>(i % 8), 257, i % 2 == 0 ? 1e9F : 2.5F};
  });
  transform(as<float_pair>(pairs), plain, [] __device__(const float_pair& p) { return p; });
  update(zip(as<float_pair>(pairs), as<const float_pair>(copies)),
         [] __device__(float_pair & p, const float_pair& q) { p.a += q.a, p.b += 0.25F; });
  transform(as<float_pair>(pairs), zip(plain, pairs), [] __device__(const float_pair& p) {
    return std::pair(float_pair{p.a + 1, p.b, p.level}, half_pair{});
  });
  const auto is_right = [] __device__(std::size_t i, const float_pair& p, const half_pair& zero) {
    return p.a == static_cast<float>(i % 8 * 2 + 1) && p.b == 256 &&
           p.level == (i % 2 == 0 ? 127 : 2) && zero.level == 0;
  };
  EXPECT_EQ(transform_reduce(zip(plain, pairs), std::size_t{0}, std::plus<>(), is_right), count);
}

TEST_F(as_on_gpu, works_in_every_algorithm_and_clamps) {
  for (const std::size_t count : as_counts) expect_every_algorithm(count);
}

std::size_t tuned_layouts() {
  const device_vector<half_pair, aos> pairs(1000);
  const auto step = [] __device__(float_pair & p) { p.a += 1; };
  return tune<half_pair, soa>(as<float_pair>(pairs), step, {.rounds = 3}).layouts.size();
}

TEST_F(as_on_gpu, is_tuned) { EXPECT_EQ(tuned_layouts(), 1U); }

}  // namespace
}  // namespace interlane::test
