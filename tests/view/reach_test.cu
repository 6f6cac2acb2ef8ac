// In debug builds, a container's view is refused on the side that cannot reach its memory.

#undef NDEBUG

#include "support/gpu.cuh"
#include "support/records.hpp"

namespace interlane::test {
namespace {

/// Used by this file alone, so that no function is shared with code that has NDEBUG.
struct counter {
  int value;
};
INTERLANE_RECORD(counter, value);

template <class T>
struct pinned_allocator {
  using value_type = T;

  pinned_allocator() = default;
  template <class Other>
  explicit pinned_allocator(const pinned_allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* memory = nullptr;
    if (cudaMallocHost(&memory, count * sizeof(T)) != cudaSuccess) throw std::bad_alloc();
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t /*count*/) { cudaFreeHost(memory); }
  bool operator==(const pinned_allocator&) const = default;
};

__global__ void count_up(view<counter, soa> counters) { ++counters[threadIdx.x].value; }

class reach : public needs_gpu {
 protected:
  // A forked child could not use CUDA.
  reach() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

void launch_on_host_memory() {
  vector<counter, soa> counters(32);
  count_up<<<1, 32>>>(counters.view());
  if (cudaDeviceSynchronize() == cudaErrorAssert) std::abort();
}

TEST_F(reach, a_kernel_refuses_a_host_vector) {
  EXPECT_DEATH(launch_on_host_memory(), "records are in host memory");
}

TEST_F(reach, the_host_refuses_a_device_vector) {
  device_vector<counter, soa> counters(32);
  EXPECT_DEATH(static_cast<void>(counters.view()[0].value), "the host cannot index");
}

TEST_F(reach, a_kernel_takes_pinned_and_managed_memory) {
  vector<counter, soa, pinned_allocator<counter>> pinned(32);
  counter* managed = nullptr;
  ASSERT_EQ(cudaMallocManaged(&managed, 32 * sizeof(counter)), cudaSuccess);
  const view<counter, soa> on_host(managed, 32);
  const view<counter, soa> on_gpu(managed, 32, device::cuda);
  on_gpu[31].value = 5;
  count_up<<<1, 32>>>(pinned.view());
  count_up<<<1, 32>>>(on_host);
  count_up<<<1, 32>>>(on_gpu);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_EQ(pinned[31].value, 1);
  EXPECT_EQ(on_host[31].value, 7);
  cudaFree(managed);
}

}  // namespace
}  // namespace interlane::test
