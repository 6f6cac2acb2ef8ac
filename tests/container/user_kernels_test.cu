// Pointers, edits, grids, shared arrays and split types in kernels.

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/reverse.h>
#include <thrust/sort.h>

#include <algorithm>

#include "support/gpu.cuh"
#include "support/records.hpp"

INTERLANE_SPLIT(int4);

namespace interlane::test::user_kernels {

struct walker {
  int4 place;
  float3 whole;

  __host__ __device__ void advance(int steps) { place.x += steps, whole.z = 2; }
};
INTERLANE_RECORD(walker, place, whole);

template <class Layout>
__global__ void add_and_advance(pointer<const walker, Layout> from, pointer<walker, Layout> to) {
  const auto own = to + threadIdx.x;
  *own = from[threadIdx.x];
  own->place[threadIdx.x % 2 + 1] += static_cast<int>(own - to);
  auto& [place, whole] = *own;
  edit(*own)->advance(value(place).w);
}

template <class Layout>
__global__ void transpose(grid<restricted_view<pair_record, soa>, 2> from,
                          grid<view<pair_record, soa>, 2> to) {
  __shared__ array<pair_record, 35, Layout> tile;
  tile[threadIdx.x] = from(threadIdx.x / 7, threadIdx.x % 7);
  __syncthreads();
  const unsigned row = threadIdx.x / 5;
  const unsigned column = threadIdx.x % 5;
  to(row, column) = tile.view().reshape(5, 7)(column, row);
}

struct by_id {
  __host__ __device__ bool operator()(const pair_record& a, const pair_record& b) const {
    return a.id < b.id;
  }
};

struct set_twice {
  template <class Record>
  __host__ __device__ void operator()(Record& r) const {
    r.twice = 2 * r.id;
  }
};

template <class Layout>
class in_kernels : public needs_gpu {};
using kernel_layouts = testing::Types<aos, soa, aosoa<3>>;
TYPED_TEST_SUITE(in_kernels, kernel_layouts);

TYPED_TEST(in_kernels, pointers_swap_buffers) {
  device_vector<walker, TypeParam> even(40, walker{{1, 10, 20, 3}, {4, 5, 6}});
  device_vector<walker, TypeParam> odd(40);
  auto from = even.view().data();
  auto to = odd.view().data();
  for (int round = 0; round < 2; ++round) {
    add_and_advance<TypeParam><<<1, 40>>>(from, to);
    std::swap(from, to);
  }
  const std::vector<walker> found = downloaded(even);
  for (int i = 0; i < 40; ++i) {
    ASSERT_EQ(found[i].place.x, 7);
    ASSERT_EQ(found[i].place.y, i % 2 == 0 ? 10 + 2 * i : 10);
    ASSERT_EQ(found[i].place.z, i % 2 == 1 ? 20 + 2 * i : 20);
    ASSERT_TRUE(found[i].whole.y == 5 && found[i].whole.z == 2);
  }
}

TYPED_TEST(in_kernels, a_shared_array_transposes_a_grid) {
  std::vector<pair_record> given(35);
  for (int i = 0; i < 35; ++i) given[i] = {i / 7, i % 7};
  const device_vector<pair_record, soa> from(given);
  device_vector<pair_record, soa> to(35);
  transpose<TypeParam><<<1, 35>>>(from.view().reshape(5, 7), to.view().reshape(7, 5));
  const std::vector<pair_record> found = downloaded(to);
  for (int i = 0; i < 35; ++i) ASSERT_EQ(found[i], (pair_record{i % 5, i / 5}));
}

using pointers_in_thrust = needs_gpu;

TEST_F(pointers_in_thrust, act_as_plain_pointers_do) {
  std::vector<pair_record> h(1000);
  for (int i = 0; i < 1000; ++i) h[i] = {i * 37 % 1009, -1};
  device_vector<pair_record, soa> d(h);
  const auto run = [](const auto& policy, auto first) {
    thrust::sort(policy, first + 1, first + 999, by_id());
    thrust::for_each(policy, first, first + 900, set_twice());
    thrust::reverse(policy, first, first + 500);
  };
  run(thrust::device, d.view().data());
  run(thrust::host, h.data());
  EXPECT_EQ(downloaded(d), h);
}

}  // namespace interlane::test::user_kernels
