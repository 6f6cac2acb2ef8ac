#pragma once

// What the parts of the kernel share. All of it is plain C++ over a `Memory` with four functions,
// load_global, store_global, load_shared and store_shared, so the tests also run it on the CPU.

#include <type_traits>

#include "convert/cuda/table.hpp"

#ifdef __CUDACC__
#define INTERLANE_KERNEL_PART __device__ __forceinline__
#define INTERLANE_UNROLL _Pragma("unroll")
#define INTERLANE_NO_UNROLL _Pragma("unroll 1")
#else
#define INTERLANE_KERNEL_PART inline
#define INTERLANE_UNROLL
#define INTERLANE_NO_UNROLL
#endif

namespace interlane::detail::cuda {

/// How many loads a thread has in flight before it waits for the first.
inline constexpr u32 job_depth = 4;

template <u32 Words>
struct alignas(4 * Words) words {
  u32 at[Words];
};

using chunk = words<4>;

template <u32 Size>
using unsigned_of = std::conditional_t<
    Size == 1, u8, std::conditional_t<Size == 2, u16, std::conditional_t<Size == 4, u32, u64>>>;

/// One thread of a block, and the records that the block converts.
struct thread_context {
  const table& work;
  const pass& part;
  u32 first;
  u32 count;
  u32 lane;
  u32 warp;
  u32 warps;  ///< A power of two.
  u32 jobs_dealt = 0;

  INTERLANE_KERNEL_PART thread_context(const table& whole, u32 block, u32 warp_index, u32 lane_index,
                                       u32 block_warps)
      : work(whole),
        part(whole.pass_array()[block - whole.passes.divide(block) * whole.passes.value]),
        first(whole.passes.divide(block) * whole.block_records),
        count(whole.count - first < whole.block_records ? whole.count - first : whole.block_records),
        lane(lane_index),
        warp(warp_index),
        warps(block_warps) {}

  /// Deals `jobs` to the warps, going on from the last deal so that short lists run side by side.
  /// Returns this warp's first job; its next is `warps` further on.
  INTERLANE_KERNEL_PART u32 deal(u32 jobs) {
    const u32 mine = (warp - jobs_dealt) & (warps - 1);
    jobs_dealt += jobs;
    return mine;
  }
};

/// The layout formula, for record `i` of a launch.
INTERLANE_KERNEL_PART u64 global_address(const endpoint& at, const side& tiles, u32 lane_step, u32 i) {
  const u32 index = tiles.phase + i;
  const u32 tile = tiles.width.divide(index);
  return at.address + tile * at.stride + u64{index - tile * tiles.width.value} * lane_step;
}

}  // namespace interlane::detail::cuda
