// A kernel for Nsight Compute to count. Each line of input is a size and an address for each of 32
// lanes, and launches one warp that loads them once from global and once from shared memory.

#include <cuda_runtime.h>

#include <cstdio>

namespace {

constexpr unsigned memory_bytes = 48 << 10;

struct lane_addresses {
  unsigned at[32];
};

template <class Word>
__global__ void warp_loads(const char* global, const __grid_constant__ lane_addresses lanes,
                           Word* loaded) {
  extern __shared__ __align__(128) char shared[];
  const unsigned address = lanes.at[threadIdx.x];
  loaded[threadIdx.x] = *reinterpret_cast<const Word*>(global + address);
  loaded[32 + threadIdx.x] = *reinterpret_cast<const Word*>(shared + address);
}

template <class Word>
void launch(char* memory, const lane_addresses& lanes) {
  warp_loads<<<1, 32, memory_bytes>>>(memory, lanes,
                                      reinterpret_cast<Word*>(memory + memory_bytes));
}

}  // namespace

int main() {
  char* memory = nullptr;
  if (cudaMalloc(&memory, 2 * memory_bytes) != cudaSuccess) return 1;
  // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): a script writes the input.
  for (unsigned size = 0; std::scanf("%u", &size) == 1;) {
    lane_addresses lanes{};
    for (unsigned& address : lanes.at) {
      if (std::scanf("%u", &address) != 1 || address + size > memory_bytes) return 1;
    }
    if (size == 1) launch<unsigned char>(memory, lanes);
    if (size == 2) launch<unsigned short>(memory, lanes);
    if (size == 4) launch<unsigned>(memory, lanes);
    if (size == 8) launch<uint2>(memory, lanes);
    if (size == 16) launch<uint4>(memory, lanes);
  }
  // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
