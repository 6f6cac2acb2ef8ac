#pragma once

#include <cstdint>

namespace interlane::detail {

inline constexpr std::uint64_t prefetch_alignment = 16;

#ifdef __CUDACC__
/// Has the second-level cache load some bytes, from sm_90 on. Both numbers are multiples of
/// `prefetch_alignment`.
__device__ inline void prefetch_run([[maybe_unused]] std::uint64_t address,
                                    [[maybe_unused]] std::uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
#endif
}
#endif

}  // namespace interlane::detail
