// cudaDeviceReset() frees memory and ends streams, those that the library keeps too.

#include <optional>

#include "device/cuda.hpp"
#include "support/gpu.cuh"

namespace interlane::test {

struct relic {
  int age;
  int weight;
};
INTERLANE_RECORD(relic, age, weight);

namespace {

using device_reset = needs_gpu;

bool is_allocated(const void* address) { return gpu_of(address).has_value(); }

TEST_F(device_reset, leaves_the_library_usable) {
  for (int round = 0; round < 2; ++round) {
    cudaStream_t stream = nullptr;
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    {
      device_vector<relic, soa> relics(std::vector<relic>{{2, 20}, {1, 10}}, stream);
      sort_by_key(as_dynamic(relics).select({"age"}), relics);
      EXPECT_EQ(downloaded(relics)[0].weight, 10);
      EXPECT_NE(buffer(100, device::cuda, stream).data(), nullptr);
    }
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
  }
  release_memory();
}

TEST_F(device_reset, may_come_before_the_end_of_packed_records_and_buffers) {
  for (const bool names_a_stream : {false, true}) {
    cudaStream_t stream = nullptr;
    if (names_a_stream)
      ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    {
      const dynamic_vector ages("age:i32", "aos", 100, device::cuda);
      const dynamic_packed packed = pack(csr_view{.records = ages.view()}, {.stream = stream});
      const buffer bytes(100, device::cuda, stream);
      ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
    }
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }
}

TEST_F(device_reset, keeps_an_older_vector_from_freeing_a_newer_one) {
  ASSERT_EQ(cudaDeviceReset(), cudaSuccess);  // So that both blocks are a context's first.
  std::optional<dynamic_vector> older(std::in_place, "x:f32", "aos", 100, device::cuda);
  ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
  const dynamic_vector newer("x:f32", "aos", 100, device::cuda);
  if (newer.data() != older->data()) GTEST_SKIP() << "CUDA did not use the address again";
  older.reset();
  EXPECT_TRUE(is_allocated(newer.data()));
}

TEST_F(device_reset, is_not_mistaken_for_a_thread_without_a_context) {
  constexpr std::size_t bytes = 8 << 20;
  for (const auto allocate : {+[] { return detail::allocate_on_stream(bytes, 1, {}); },
                              +[] { return detail::allocate_pinned(bytes); }}) {
    std::shared_ptr<std::byte> block = allocate();
    const void* address = block.get();
    EXPECT_NE(detail::allocation_id(address), 0);
    std::thread([&] { block.reset(); }).join();
    EXPECT_FALSE(is_allocated(address));
  }
}

}  // namespace
}  // namespace interlane::test
