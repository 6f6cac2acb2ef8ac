#include "failing_gpu.hpp"

#include <cuda_runtime_api.h>

#include <atomic>
#include <climits>
#include <cstddef>

namespace interlane::test {
namespace {

std::atomic<long> left_to_grant = LONG_MAX;
std::atomic<bool> shortage_lasts = false;
std::atomic<long> resources = 0;

bool refuses_one() {
  const long left = left_to_grant--;
  const bool refuses = left == 0 || (left < 0 && shortage_lasts);
  if (refuses) leave_cuda_error();
  return refuses;
}

cudaError_t counted(cudaError_t status, long change) {
  if (status == cudaSuccess) resources += change;
  return status;
}

}  // namespace

void start_gpu_shortage(long granted, bool lasting) {
  shortage_lasts = lasting;
  left_to_grant = granted;
}

bool end_gpu_shortage() { return left_to_grant.exchange(LONG_MAX) < 0; }

long live_gpu_resources() { return resources; }

void leave_cuda_error() { cudaSetDevice(-1); }

// With --wrap=name, the linker sends calls of `name` to `__wrap_name`, and calls of `__real_name`
// to `name`. CMakeLists.txt finds the names in this file.

#define INTERLANE_MAKES(name, parameters, arguments)                                        \
  extern "C" cudaError_t __real_##name parameters;                                          \
  extern "C" cudaError_t __wrap_##name parameters {                                         \
    return refuses_one() ? cudaErrorMemoryAllocation : counted(__real_##name arguments, 1); \
  }

#define INTERLANE_FREES(name, parameters, arguments) \
  extern "C" cudaError_t __real_##name parameters;   \
  extern "C" cudaError_t __wrap_##name parameters { return counted(__real_##name arguments, -1); }

INTERLANE_MAKES(cudaMalloc, (void** made, std::size_t bytes), (made, bytes))
INTERLANE_MAKES(cudaMallocHost, (void** made, std::size_t bytes), (made, bytes))
INTERLANE_MAKES(cudaMallocAsync, (void** made, std::size_t bytes, cudaStream_t stream),
                (made, bytes, stream))
INTERLANE_MAKES(cudaMallocFromPoolAsync,
                (void** made, std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream),
                (made, bytes, pool, stream))
INTERLANE_MAKES(cudaMemPoolCreate, (cudaMemPool_t * made, const cudaMemPoolProps* properties),
                (made, properties))
INTERLANE_MAKES(cudaStreamCreateWithFlags, (cudaStream_t * made, unsigned flags), (made, flags))
INTERLANE_MAKES(cudaEventCreateWithFlags, (cudaEvent_t * made, unsigned flags), (made, flags))

INTERLANE_FREES(cudaFree, (void* block), (block))
INTERLANE_FREES(cudaFreeHost, (void* block), (block))
INTERLANE_FREES(cudaFreeAsync, (void* block, cudaStream_t stream), (block, stream))
INTERLANE_FREES(cudaMemPoolDestroy, (cudaMemPool_t pool), (pool))
INTERLANE_FREES(cudaStreamDestroy, (cudaStream_t stream), (stream))
INTERLANE_FREES(cudaEventDestroy, (cudaEvent_t event), (event))

}  // namespace interlane::test
