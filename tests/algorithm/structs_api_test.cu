// The forms in which the algorithms on structs take their records and functions.

#include <thrust/device_vector.h>

#include <bit>
#include <span>
#include <tuple>

#include "algorithm/struct_cases.cuh"

namespace interlane::test {
namespace {

struct cell {
  float heat;
  unsigned visits;
  float weights[5];

  __device__ __noinline__ void warm(unsigned which) { heat += weights[which % 5] += 1; }
};
INTERLANE_RECORD(cell, heat, visits, weights);

template <class Layout>
void expect_atomics_to_survive() {
  constexpr std::size_t count = 100'000;
  device_vector<cell, Layout> all(count);
  const view<cell, Layout> others = all.view();
  update(all, [others] __device__(std::size_t i, cell& p) {
    for (std::size_t step = 1; step <= 3; ++step)
      atomicAdd(&others[(i + 4099 * step) % count].visits, 1U);
    p.warm(static_cast<unsigned>(i));
    for (float& weight : p.weights) weight += 2;
  });
  const auto is_right = [] __device__(std::size_t i, const cell& p) {
    return p.visits == 3 && p.heat == 1 && p.weights[i % 5] == 3;
  };
  EXPECT_EQ(transform_reduce(all, std::size_t{0}, std::plus<>(), is_right), count);
}

TEST_F(structs_on_gpu, keep_atomics_on_a_neighbouring_leaf) {
  expect_atomics_to_survive<aos>();
  expect_atomics_to_survive<soa>();
}

template <class Layout>
std::uint32_t bits_of_sum(std::size_t count) {
  device_vector<abc, Layout> all(count);
  generate(all,
           [] __device__(std::size_t i) { return abc{{1.0F / static_cast<float>(i % 1000 + 1)}}; });
  const auto first = [] __device__(const abc& p) { return p.f[0]; };
  return std::bit_cast<std::uint32_t>(transform_reduce(all, 0.0F, std::plus<>(), first));
}

TEST_F(structs_on_gpu, sum_to_the_same_bits_in_every_layout) {
  for (const std::size_t count : {1000, 3'000'000}) {
    const std::uint32_t bits = bits_of_sum<aos>(count);
    EXPECT_NEAR(std::bit_cast<float>(bits) * 1000 / static_cast<float>(count), 7.48547, 1e-4);
    EXPECT_EQ(bits_of_sum<soa>(count), bits);
    EXPECT_EQ(bits_of_sum<aosoa<8>>(count), bits);
  }
}

struct bounds {
  float low;
  float high;
};

void expect_zips_and_plain_arrays() {
  constexpr std::size_t count = 1001;
  thrust::device_vector<abc> structs(count);
  thrust::device_vector<float> masses(count, 2);
  device_vector<cell, aosoa<32>> cells(count, cell{1, 0, {}});
  const device_view plain(structs.data().get(), count);
  update(zip(plain, std::as_const(masses), cells),
         [] __device__(std::size_t i, abc& p, const float& mass, cell& c) {
           p.f[1] = mass * static_cast<float>(i) + c.heat;
           c.visits = 9;
         });
  transform(zip(structs, cells), masses, [] __device__(const abc& p, const cell& c) {
    return p.f[1] + static_cast<float>(c.visits);
  });
  EXPECT_EQ(masses[1000], 2010);
  // This reduction has no identity but the start.
  const bounds found = transform_reduce(
      masses, bounds{50, 50},
      [] __device__(bounds a, bounds b) {
        return bounds{fminf(a.low, b.low), fmaxf(a.high, b.high)};
      },
      [] __device__(float mass) { return bounds{mass, mass}; });
  EXPECT_EQ(std::pair(found.low, found.high), std::pair(10.0F, 2010.0F));

  generate(zip(masses, structs), [] __device__(std::size_t i) {
    return std::pair(static_cast<int>(i), abc{{0, 0, static_cast<float>(2 * i)}});
  });
  transform(structs, zip(cells, masses),
            [] __device__(const abc& p) { return std::tuple(cell{p.f[2], 0, {}}, p.f[2] + 1); });
  EXPECT_EQ(cells.at(7).heat, 14);
  EXPECT_EQ(masses[7], 15);

  masses.pop_back();
  const auto nothing = [] __device__(cell&, float&) {};
  EXPECT_THROW(update(zip(cells, masses), nothing), argument_error);
}

TEST_F(structs_on_gpu, take_zips_pointers_and_thrust_vectors) { expect_zips_and_plain_arrays(); }

void expect_order_of_streams(cudaStream_t own, cudaStream_t other) {
  device_vector<abc, soa> all(1 << 22, abc{{1, 2, 3}}, own);
  const view<abc, soa> cells = all.view();
  for (int step = 0; step < 10; ++step) {
    update(all, [] __device__(abc & p) { p.f[0] += 1; },
           {.stream = step % 2 == 0 ? other : nullptr});
  }
  parallel_for(
      on_gpu, 1, all.size() - 1,
      [cells] __device__(std::size_t i) { cells[i].f[1] = cells[i - 1].f[0] + cells[i + 1].f[0]; },
      {.stream = own});
  EXPECT_EQ(all.at(0).f[1], 2);
  EXPECT_EQ(all.at(all.size() - 2).f[1], 22);
  EXPECT_EQ(all.at(all.size() - 1).f[1], 2);

  abc* managed = nullptr;
  ASSERT_EQ(cudaMallocManaged(&managed, all.size() * sizeof(abc)), cudaSuccess);
  transform(all, device_view(managed, all.size()), [] __device__(const abc& p) { return p; });
  EXPECT_EQ(managed[all.size() - 1].f[0], 11);
  cudaFree(managed);
}

TEST_F(structs_on_gpu, follow_streams_and_finish_with_managed_memory) {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams)
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  expect_order_of_streams(streams[0], streams[1]);
  for (cudaStream_t stream : streams) cudaStreamDestroy(stream);
}

struct counts_its_calls {
  mutable float calls = 0;

  __device__ void operator()(abc& p) const { p.f[0] += ++calls; }
};

struct first_leaf {
  __device__ double operator()(const abc& p) const { return p.f[0]; }
};

TEST_F(structs_on_gpu, give_each_record_a_fresh_function) {
  device_vector<abc, soa> all(3'000'000);  // So many that a thread takes several.
  update(all, counts_its_calls());
  EXPECT_EQ(transform_reduce(all, 0.0, std::plus<>(), first_leaf()), 3'000'000);
}

TEST_F(structs_on_gpu, go_into_a_graph_unless_they_wait) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  {
    device_vector<abc, soa> all(3'000'001, stream);
    const auto sum = [&] { return transform_reduce(all, 0.0, std::plus<>(), first_leaf()); };
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    update(all, counts_its_calls());
    EXPECT_THROW(sum(), argument_error);
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    cudaGraphExec_t steps = nullptr;
    ASSERT_EQ(cudaGraphInstantiate(&steps, graph), cudaSuccess);
    for (int step = 0; step < 2; ++step) EXPECT_EQ(cudaGraphLaunch(steps, stream), cudaSuccess);
    EXPECT_EQ(sum(), 6'000'002);
    cudaGraphExecDestroy(steps);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

void expect_indices_past_32_bits(std::size_t count) {
  thrust::device_vector<std::uint8_t> memory(count);
  const device_view bytes(std::span(memory.data().get(), count));
  generate(bytes, [] __device__(std::size_t i) { return static_cast<std::uint8_t>(i >> 26); });
  update(bytes, [] __device__(std::size_t i, std::uint8_t& byte) { byte += i >> 32; });
  const auto is_right = [] __device__(std::size_t i, std::uint8_t byte) {
    return byte == (i >> 26) + (i >> 32);
  };
  EXPECT_EQ(transform_reduce(bytes, std::size_t{0}, std::plus<>(), is_right), count);
}

TEST_F(structs_on_gpu, count_past_32_bits) {
  constexpr std::size_t count = (std::size_t{1} << 32) + 4099;
  std::size_t free = 0;
  std::size_t total = 0;
  ASSERT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  if (free < count + count / 8) GTEST_SKIP() << "the GPU has too little memory";
  expect_indices_past_32_bits(count);
}

TEST_F(structs_on_gpu, a_device_vector_is_filled_assigned_and_read) {
  device_vector<abc, aosoa<8>> all;
  all.fill({});
  all.assign(20, {{1, 2, 3}});
  all.assign(11, {{4, 5, 6}});
  EXPECT_EQ(std::pair(all.size(), all.at(10).f[2]), std::pair(std::size_t{11}, 6.0F));
  all.assign(std::vector<abc>{{{7, 0, 0}}, {{8, 0, 0}}, {{9, 0, 0}}});
  all.assign(all.view().slice(1, 2));
  EXPECT_EQ(std::pair(all.size(), all.at(1).f[0]), std::pair(std::size_t{2}, 9.0F));
  all.fill({{0, 0, 1}});
  EXPECT_EQ(all.at(0).f[2], 1);
  EXPECT_THROW(all.at(2), std::out_of_range);
}

}  // namespace
}  // namespace interlane::test
