#include <thrust/device_vector.h>

#include <algorithm>
#include <numeric>

#include "support/gpu.cuh"
#include "support/records.hpp"

namespace interlane::test {
namespace {

using typed_on_gpu = needs_gpu;

std::vector<particle> many_particles(std::size_t count) {
  std::vector<particle> all(count);
  for (std::size_t i = 0; i < count; ++i) all[i] = numbered_particle(i * 7919 % 100'003);
  return all;
}

struct third_of_mass {
  template <class Record>
  __host__ __device__ int operator()(const Record& r) const {
    return static_cast<int>(r.mass) % 3;
  }
};

template <class Layout>
void check_particle_steps(std::optional<cuda_stream> stream) {
  std::vector<particle> expected = many_particles(40'001);
  device_vector<particle, Layout> records(expected, stream);
  sort_by_key([] __device__(const auto& r) { return r.vel.x; }, records);
  std::ranges::stable_sort(expected, {}, [](const particle& p) { return p.vel.x; });
  EXPECT_TRUE(downloaded(records) == expected);

  thrust::device_vector<int> offsets(4);
  bin_by_key(third_of_mass(), records, offsets);
  std::ranges::stable_sort(expected, {}, third_of_mass());
  EXPECT_TRUE(downloaded(records) == expected);

  device_vector<particle, columns> copies;
  const std::size_t copied = copy_if(records, copies, third_of_mass());
  EXPECT_EQ(offsets[1], static_cast<int>(expected.size() - copied));
  EXPECT_TRUE(downloaded(copies) == std::vector(expected.end() - copied, expected.end()));

  const std::size_t erased =
      erase_if(records, [] __device__(const auto& r) { return r.kind == species::gas; });
  EXPECT_EQ(erased,
            std::erase_if(expected, [](const particle& p) { return p.kind == species::gas; }));
  EXPECT_TRUE(downloaded(records) == expected);
  EXPECT_TRUE(downloaded(convert_in_place<aosoa<8>>(std::move(records))) == expected);
}

TEST_F(typed_on_gpu, sorts_bins_and_compacts_by_functions) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  check_particle_steps<aos>(std::nullopt);
  check_particle_steps<soa>(stream);
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

TEST_F(typed_on_gpu, takes_indices_from_either_side) {
  const std::vector<particle> all = many_particles(100);
  const device_vector<particle, soa> records(all);
  device_vector<particle, aos> two(2);
  const std::vector<int> on_host{5, 99};
  gather(records, on_host, two);
  EXPECT_EQ(downloaded(two), (std::vector{all[5], all[99]}));
  const thrust::device_vector<int> on_gpu(std::vector{1, 0});
  scatter(two, on_gpu, two);
  EXPECT_EQ(downloaded(two), (std::vector{all[99], all[5]}));
  gather(records, std::span(on_gpu.data().get(), 2), two);
  EXPECT_EQ(downloaded(two), (std::vector{all[1], all[0]}));
}

__global__ void give_birth(appender<pair_record, aosoa<>> born, int count) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) born.push_back({i, 2 * i});
}

TEST_F(typed_on_gpu, appends_up_to_the_capacity) {
  device_vector<pair_record, aosoa<>> records(5, pair_record{-1, -2});
  records.reserve(1500);
  const auto launch = [](appender<pair_record, aosoa<>> born) {
    give_birth<<<4, 256>>>(born, 1000);
  };
  const append_result all = append(records, launch);
  EXPECT_TRUE(all.appended == 1000 && all.dropped == 0);
  std::vector<pair_record> after = downloaded(records);
  std::sort(after.begin(), after.end());
  for (int i = 0; i < 1005; ++i) ASSERT_EQ(after[i].id, std::max(-1, i - 5));

  const append_result some = append(records, launch);
  EXPECT_TRUE(some.appended == 495 && some.dropped == 505 && records.size() == 1500);
  for (const pair_record& r : downloaded(records)) ASSERT_EQ(r.twice, 2 * r.id);
}

struct tiny {
  std::uint8_t low, high;
};
INTERLANE_RECORD(tiny, low, high);

/// The containers have different streams, and the Thrust vector has none.
void check_zips(std::optional<cuda_stream> stream) {
  std::vector<particle> expected = many_particles(40'001);
  const auto masses_of = [](const std::vector<particle>& all) {
    std::vector<float> made;
    made.reserve(all.size());
    for (const particle& p : all) made.push_back(p.mass);
    return made;
  };
  device_vector<particle, soa> first(expected, stream);
  device_vector<particle, aosoa<8>> second(expected);
  thrust::device_vector<float> masses(masses_of(expected));
  const auto all = zip(first, second, masses);
  const auto holds = [&](const auto& a, const auto& b, const thrust::device_vector<float>& c) {
    std::vector<float> numbers(c.size());
    thrust::copy(c.begin(), c.end(), numbers.begin());
    return downloaded(a) == expected && downloaded(b) == expected && numbers == masses_of(expected);
  };

  sort_by_key([] __device__(const auto&, const auto&, float mass) { return -mass; }, all);
  std::ranges::stable_sort(expected, {}, [](const particle& p) { return -p.mass; });
  EXPECT_TRUE(holds(first, second, masses));

  std::vector<int> bins;
  bins.reserve(expected.size());
  for (const particle& p : expected) bins.push_back(third_of_mass()(p));
  EXPECT_EQ(bin_by_key(bins, all, 3).back(), expected.size());
  std::ranges::stable_sort(expected, {}, third_of_mass());
  EXPECT_TRUE(holds(first, second, masses));

  std::vector<int> backwards(expected.size());
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  gather(all, backwards, all);
  std::ranges::reverse(expected);
  EXPECT_TRUE(holds(first, second, masses));
  scatter(all, backwards, all);
  std::ranges::reverse(expected);
  EXPECT_TRUE(holds(first, second, masses));

  std::vector<float> on_host(expected.size());
  EXPECT_THROW(sort_by_key(backwards, zip(first, on_host)), argument_error);
  on_host.clear();
  EXPECT_THROW(copy_if(zip(masses), zip(on_host), backwards), argument_error);
  EXPECT_TRUE(on_host.empty());

  device_vector<particle, columns> first_copy;
  device_vector<particle, aos> second_copy(0, uninitialized, stream);
  thrust::device_vector<float> masses_copy;
  copy_if(all, zip(first_copy, second_copy, masses_copy),
          [] __device__(const auto& p, const auto&, float) { return p.kind != species::gas; });
  const std::size_t erased = erase_if(
      all, [] __device__(const auto&, const auto& p, float) { return p.kind == species::gas; });
  EXPECT_EQ(erased,
            std::erase_if(expected, [](const particle& p) { return p.kind == species::gas; }));
  EXPECT_TRUE(holds(first, second, masses));
  EXPECT_TRUE(holds(first_copy, second_copy, masses_copy));
}

TEST_F(typed_on_gpu, reorders_zips) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  check_zips(std::nullopt);
  check_zips(stream);
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

__global__ void number_records(view<tiny, aos> records) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < records.size())
    records[i] = {static_cast<std::uint8_t>(i % 251), static_cast<std::uint8_t>(i % 3 == 0)};
}

void check_huge_count() {
  constexpr std::size_t count = (std::size_t{9} << 29) + 3;
  device_vector<tiny, aos> structs(count, uninitialized);
  number_records<<<static_cast<unsigned>(count / 256 + 1), 256>>>(structs.view());
  auto records = convert_in_place<soa>(std::move(structs));
  device_vector<tiny, aos> last(1);
  gather(records, std::array{count - 2}, last);
  EXPECT_EQ(downloaded(last)[0].low, (count - 2) % 251);
  EXPECT_EQ(erase_if(records, [] __device__(const auto& r) { return r.high == 1; }), count / 3);
  gather(records, std::array{records.size() - 1}, last);
  EXPECT_EQ(downloaded(last)[0].low, (count - 1) % 251);
}

TEST_F(typed_on_gpu, huge_counts) {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  ASSERT_EQ(cudaMemGetInfo(&free_bytes, &total_bytes), cudaSuccess);
  if (free_bytes < std::size_t{11} << 30) GTEST_SKIP() << "it takes 11 GiB of GPU memory";
  check_huge_count();
}

}  // namespace
}  // namespace interlane::test
