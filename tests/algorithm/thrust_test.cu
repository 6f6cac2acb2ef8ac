// Each of Thrust's algorithms must do to our records what the standard library's does on the host.

#include <thrust/device_vector.h>
#include <thrust/partition.h>
#include <thrust/random.h>
#include <thrust/remove.h>
#include <thrust/reverse.h>
#include <thrust/shuffle.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>
#include <cub/device/device_select.cuh>

#include "support/gpu.cuh"
#include "support/records.hpp"

namespace interlane::test {

struct falling_ids {
  template <class A, class B>
  __host__ __device__ bool operator()(const A& a, const B& b) const {
    return a.id > b.id;
  }
};

struct rising_twice {
  __host__ __device__ bool operator()(const pair_record& a, const pair_record& b) const {
    return a.twice < b.twice;
  }
};

struct odd_id {
  template <class Record>
  __host__ __device__ bool operator()(const Record& r) const {
    return r.id % 2 == 1;
  }
};

namespace {

template <class Layout>
class with_thrust : public needs_gpu {};
using thrust_layouts =
    testing::Types<aos, soa, aosoa<8>, columns, groups<group<&pair_record::twice>>>;
TYPED_TEST_SUITE(with_thrust, thrust_layouts);

std::vector<pair_record> scrambled_pairs(int count) {
  std::vector<pair_record> all;
  all.reserve(count);
  for (int i = 0; i < count; ++i) all.push_back({i * 37 % 101 / 2, i});
  return all;
}

TYPED_TEST(with_thrust, records_are_reordered_as_on_the_host) {
  for (const int count : {5, 1000}) {
    std::vector<pair_record> h = scrambled_pairs(count);
    device_vector<pair_record, TypeParam> d(h);
    thrust::reverse(d.begin(), d.end());
    std::reverse(h.begin(), h.end());
    ASSERT_EQ(downloaded(d), h);
    thrust::stable_sort(d.begin(), d.end(), falling_ids());
    std::stable_sort(h.begin(), h.end(), falling_ids());
    ASSERT_EQ(downloaded(d), h);
    thrust::shuffle(d.begin(), d.end(), thrust::default_random_engine(1));
    if (count > 5) ASSERT_NE(downloaded(d), h);
    thrust::sort(d.begin(), d.end(), rising_twice());
    std::sort(h.begin(), h.end(), rising_twice());
    ASSERT_EQ(downloaded(d), h);
    thrust::stable_partition(d.begin(), d.end(), odd_id());
    std::stable_partition(h.begin(), h.end(), odd_id());
    ASSERT_EQ(downloaded(d), h);
  }
}

TYPED_TEST(with_thrust, partition_loses_no_record) {
  for (const int count : {5, 1000}) {
    const std::vector<pair_record> h = scrambled_pairs(count);
    device_vector<pair_record, TypeParam> d(h);
    const auto odd = thrust::partition(d.begin(), d.end(), odd_id()) - d.begin();
    ASSERT_EQ(odd, std::count_if(h.begin(), h.end(), odd_id()));
    std::vector<pair_record> parted = downloaded(d);
    ASSERT_TRUE(std::is_partitioned(parted.begin(), parted.end(), odd_id()));
    std::sort(parted.begin(), parted.end(), rising_twice());
    ASSERT_EQ(parted, h);
  }
}

TYPED_TEST(with_thrust, records_are_dropped_as_on_the_host) {
  for (const int count : {5, 1000}) {
    std::vector<pair_record> h = scrambled_pairs(count);
    for (pair_record& r : h) r = {r.twice / 2, r.twice / 2 * 2};
    device_vector<pair_record, TypeParam> d(h);
    d.resize(thrust::unique(d.begin(), d.end()) - d.begin());
    h.erase(std::unique(h.begin(), h.end()), h.end());
    ASSERT_EQ(downloaded(d), h);
    d.resize(thrust::remove_if(d.begin(), d.end(), odd_id()) - d.begin());
    std::erase_if(h, odd_id());
    ASSERT_EQ(downloaded(d), h);
  }
}

TYPED_TEST(with_thrust, cub_selects_from_a_converted_thrust_vector) {
  std::vector<pair_record> h = scrambled_pairs(1000);
  thrust::device_vector<pair_record> theirs(h);
  const device_vector<pair_record, TypeParam> all(theirs);
  device_vector<pair_record, TypeParam> chosen(1000, uninitialized);
  thrust::device_vector<int> count(1);
  std::size_t bytes = 0;
  const auto select = [&](void* scratch) {
    return cub::DeviceSelect::If(scratch, bytes, all.begin(), chosen.begin(), count.begin(), 1000,
                                 odd_id());
  };
  ASSERT_EQ(select(nullptr), cudaSuccess);
  thrust::device_vector<char> scratch(bytes);
  ASSERT_EQ(select(scratch.data().get()), cudaSuccess);
  chosen.resize(count[0]);
  theirs.resize(count[0]);
  convert(chosen, theirs);
  std::erase_if(h, std::not_fn(odd_id()));
  EXPECT_EQ(downloaded(theirs), h);
}

}  // namespace
}  // namespace interlane::test
