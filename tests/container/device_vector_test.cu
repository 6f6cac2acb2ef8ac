#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <chrono>
#include <thread>

#include "support/gpu.cuh"
#include "support/records.hpp"

namespace interlane::test {

struct cuda_leaves {
  float3 place;
  __half2 pair;
  __half one;
  __nv_bfloat16 brain;
};
INTERLANE_RECORD(cuda_leaves, place, pair, one, brain);

/// Code for both sides.
struct drift {
  template <class Reference>
  __host__ __device__ void operator()(Reference r) const {
    r.pos += 2.0F * r.vel;
    r.mass *= 3;
  }
};

struct stir_arrays {
  template <class Reference>
  __host__ __device__ void operator()(Reference r) const {
    const auto k = static_cast<std::size_t>(r.few[0].first);
    r.m[k % 3][k / 3 % 3] = 5;
    r.small[k % 3] = 6;
    r.many[k % 4] = r.few[k % 2];
  }
};

template <class Layout>
__global__ void reverse_into(view<const particle, Layout> from, view<particle, soa> to) {
  const std::size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < from.size()) to[to.size() - 1 - i] = from[i];
}

template <class Packed, class Layout>
void check_packed_on_device() {
  device_vector<Packed, Layout> d(101, Packed{1, 2, 3, {4, 5, 6}});
  for_each(d, [] __device__(auto r) {
    r.z += r.x * r.y;
    r.rgb[2] = r.rgb[0];
  });
  for (const Packed& value : downloaded(d))
    ASSERT_TRUE(value.z == 5 && value.rgb[1] == 5 && value.rgb[2] == 4);
}

void double_the_halves(device_vector<cuda_leaves, aosoa<>>& d) {
  for_each(d, [] __device__(auto r) {
    r.pair = __hadd2(r.pair, r.pair);
    r.place.z = __half2float(r.one);
  });
}

__global__ void copy_masses(view<const particle, soa> from, view<particle, aosoa<>> to) {
  const std::span<const float> masses = from.column<&particle::mass>();
  const auto tile = to.tile(blockIdx.x);
  if (threadIdx.x < tile.size())
    tile.lanes<&particle::mass>()[threadIdx.x] = 2 * masses[blockIdx.x * 32 + threadIdx.x];
}

namespace {

std::vector<particle> many_particles() {
  std::vector<particle> all(1001);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = numbered_particle(i);
  return all;
}

template <class Layout>
class on_device : public needs_gpu {};
using device_layouts = testing::Types<aos, soa, columns, aosoa<>, aosoa<3>>;
TYPED_TEST_SUITE(on_device, device_layouts);

TYPED_TEST(on_device, for_each_does_what_it_does_on_the_host) {
  std::vector<particle> expected = many_particles();
  device_vector<particle, TypeParam> d(expected);
  for_each(d.view().slice(5, 990), drift());
  for_each(view<particle, aos>(expected.data() + 5, 990), drift());
  EXPECT_EQ(downloaded(d), expected);
}

TYPED_TEST(on_device, a_kernel_takes_views_by_value) {
  const std::vector<particle> original = many_particles();
  const device_vector<particle, TypeParam> from(original);
  device_vector<particle, soa> to(from.size(), uninitialized);
  reverse_into<TypeParam><<<4, 256>>>(from.view(), to.view());
  EXPECT_EQ(downloaded(to), std::vector<particle>(original.rbegin(), original.rend()));
}

TYPED_TEST(on_device, arrays_take_run_time_indices) {
  vector<arrays, soa> expected(100);
  for (std::size_t i = 0; i < 100; ++i)
    expected[i].few = {{{static_cast<std::uint8_t>(i), 1, 2}, {3, 4, 5}}};
  device_vector<arrays, TypeParam> d(expected);
  for_each(d, stir_arrays());
  for_each(expected, stir_arrays());
  const std::vector<arrays> found = downloaded(d);
  for (std::size_t i = 0; i < 100; ++i) {
    for (std::size_t k = 0; k < 9; ++k) {
      ASSERT_EQ(found[i].m[k / 3][k % 3], expected[i].m[k / 3][k % 3]);
      ASSERT_EQ(found[i].small[k % 3], expected[i].small[k % 3]);
      ASSERT_EQ(found[i].many[k % 4].middle, expected[i].many[k % 4].middle);
    }
  }
}

TYPED_TEST(on_device, packed_structs_are_never_misread) {
  check_packed_on_device<packed_by_attribute, TypeParam>();
  check_packed_on_device<packed_by_pragma, TypeParam>();
}

TYPED_TEST(on_device, a_vector_grows_copies_and_moves) {
  std::vector<particle> expected(3);
  device_vector<particle, TypeParam> d(3);
  d.resize(70, numbered_particle(5));
  expected.resize(70, numbered_particle(5));
  d.resize(40);
  d.resize(41);
  expected.resize(40);
  expected.resize(41);
  device_vector<particle, TypeParam> copy = d;
  for_each(d, drift());
  copy.shrink_to_fit();
  d = std::move(copy);
  d.reserve(1000);
  EXPECT_EQ(downloaded(d), expected);
  EXPECT_THROW(d.reserve(std::size_t{1} << 50), device_error);
  EXPECT_EQ(downloaded(d), expected);
  d.clear();
  for_each(d, drift());
  EXPECT_TRUE(downloaded(d).empty());
}

using device_vectors = needs_gpu;

TEST_F(device_vectors, follow_their_stream_from_pinned_memory) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  particle* pinned = nullptr;
  ASSERT_EQ(cudaMallocHost(&pinned, 1000 * sizeof(particle)), cudaSuccess);
  // The source is filled only when the stream gets there.
  const auto fill_late = [](void* records) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    std::fill_n(static_cast<particle*>(records), 1000, numbered_particle(2));
  };
  ASSERT_EQ(cudaLaunchHostFunc(stream, fill_late, pinned), cudaSuccess);
  {
    device_vector<particle, soa> d(std::span(pinned, 1000), stream);
    d.resize(2000);
    for_each(d, drift());
    // A vector on another stream must wait for all that.
    const device_vector<particle, aosoa<>> elsewhere(d, cudaStreamPerThread);
    const std::vector<particle> found = downloaded(elsewhere);
    EXPECT_EQ(found[999].mass, 3 * numbered_particle(2).mass);
    EXPECT_EQ(found[1000].mass, 3);
  }
  cudaStreamDestroy(stream);
  cudaFreeHost(pinned);
}

TEST_F(device_vectors, without_a_stream_see_the_work_of_one_that_has_a_stream) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  const auto delay = [](cudaStream_t on) {
    const auto sleep = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
    ASSERT_EQ(cudaLaunchHostFunc(on, sleep, nullptr), cudaSuccess);
  };
  {
    device_vector<particle, soa> ordered(1000, numbered_particle(2), stream);
    device_vector<particle, aos> plain(1000);
    for_each(plain, drift());  // Loading a kernel would wait for the delay.
    downloaded(plain);
    delay(stream);
    convert(ordered, plain);
    EXPECT_TRUE(downloaded(plain) == std::vector(1000, numbered_particle(2)));

    delay(nullptr);
    for_each(plain, drift());
    convert(plain, ordered);
    EXPECT_EQ(downloaded(ordered)[999].mass, 3 * numbered_particle(2).mass);
  }
  cudaStreamDestroy(stream);
}

TEST_F(device_vectors, hold_the_types_of_cuda) {
  EXPECT_EQ(schema_of<cuda_leaves>(),
            schema("place:bytes12(align=4) pair:bytes4(align=4) one:f16 brain:bf16"));
  device_vector<cuda_leaves, aosoa<>> d(33,
                                        {{1, 2, 3}, __floats2half2_rn(1, 2), __float2half(7), {}});
  double_the_halves(d);
  const cuda_leaves last = downloaded(d).back();
  EXPECT_EQ(__high2float(last.pair), 4);
  EXPECT_EQ(last.place.z, 7);
}

TEST_F(device_vectors, give_a_kernel_columns_and_tiles_as_spans) {
  std::vector<particle> expected = many_particles();
  const device_vector<particle, soa> from(expected);
  device_vector<particle, aosoa<>> to(expected);
  copy_masses<<<static_cast<unsigned>(to.view().tile_count()), 32>>>(from.view(), to.view());
  for (particle& one : expected) one.mass *= 2;
  EXPECT_EQ(downloaded(to), expected);
}

TEST_F(device_vectors, have_the_lane_width_of_a_warp) { EXPECT_EQ(lane_width(device::cuda), 32U); }

}  // namespace
}  // namespace interlane::test
