#pragma once

// Reductions and scans across a whole warp. Unlike CUB's, they give every lane the result, need no
// storage, and add no other header to a user's compilation.

#include <cstdint>
#include <type_traits>

#include "interlane/device/cuda.hpp"

namespace interlane::detail {

inline constexpr unsigned whole_warp = ~0U;

template <class Value, class Combine>
__device__ __forceinline__ Value across_warp(Value value, Combine combine) {
  for (unsigned step = warp_lanes / 2; step > 0; step /= 2)
    value = combine(value, __shfl_xor_sync(whole_warp, value, step));
  return value;
}

template <class Value>
__device__ __forceinline__ Value warp_sum(Value value) {
  return across_warp(value, [](Value a, Value b) { return a + b; });
}

template <class Value>
__device__ __forceinline__ Value warp_most(Value value) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<Value, std::uint32_t>) return __reduce_max_sync(whole_warp, value);
#endif
  return across_warp(value, [](Value a, Value b) { return max(a, b); });
}

/// The sum of this lane's value and those of the lanes before it. The block has one dimension.
__device__ __forceinline__ unsigned sum_up_to_lane(unsigned value) {
#pragma unroll
  for (unsigned step = 1; step < warp_lanes; step *= 2) {
    const unsigned earlier = __shfl_up_sync(whole_warp, value, step);
    if (threadIdx.x % warp_lanes >= step) value += earlier;
  }
  return value;
}

}  // namespace interlane::detail
