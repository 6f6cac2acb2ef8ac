#pragma once

#include <cstddef>
#include <cstdint>

#include "interlane/device/cuda.hpp"

namespace interlane::detail {

/// Whether a kernel that reads so many bytes of each tile gains from prefetching whole tiles.
constexpr bool is_worth_prefetching(std::size_t bytes, std::ptrdiff_t tile_stride) {
  return tile_stride > 0 && 2 * bytes >= static_cast<std::size_t>(tile_stride);
}

#ifdef __CUDACC__
/// A whole warp calls this, and so has the second-level cache load some bytes.
__device__ inline void prefetch_run(std::uint64_t address, std::uint32_t bytes) {
  // What DRAM gives at once.
  constexpr std::uint32_t burst_bytes = 64;
#pragma unroll 1
  for (std::uint32_t at = threadIdx.x % warp_lanes * burst_bytes; at < bytes;
       at += warp_lanes * burst_bytes)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address + at));
}

/// Waits for this thread's asynchronous copies to shared memory, which exist from sm_80 on.
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
#endif

}  // namespace interlane::detail
