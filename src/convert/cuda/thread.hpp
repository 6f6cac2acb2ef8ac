#pragma once

// What the parts of the kernel share. All of it is plain C++ over a `Memory` class, so the tests
// also run it on the CPU. That class has load_global, store_global, load_shared, store_shared,
// prefetch_global and `in_bulk`, which gives the pointer through which to read the table's batches
// and moves.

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

template <u32 Words>
struct alignas(4 * Words) words {
  u32 at[Words];
};

using quad = words<4>;

template <u32 Size>
using unsigned_of =
    std::conditional_t<Size == 1, u8,
                       std::conditional_t<Size == 2, u16, std::conditional_t<Size == 4, u32, u64>>>;

/// One thread of a block, and the records that the block converts.
struct thread_context {
  const table& work;
  const pass& part;
  u32 first;
  u32 count;
  u32 lane;
  u32 warp;
  u32 warps;
  u32 jobs_assigned = 0;

  INTERLANE_KERNEL_PART thread_context(const table& whole, u32 block, u32 warp_index,
                                       u32 lane_index)
      : work(whole),
        part(whole.pass_array()[block - whole.passes.divide(block) * whole.passes.value]),
        first(whole.passes.divide(block) * whole.block_records),
        count(whole.count - first < whole.block_records ? whole.count - first
                                                        : whole.block_records),
        lane(lane_index),
        warp(warp_index),
        warps(whole.warps) {}

  INTERLANE_KERNEL_PART u32 threads() const { return warps * warp_lanes; }

  /// Whether the block has neighbours on both sides, and so is full and far from a buffer's ends.
  INTERLANE_KERNEL_PART bool is_inner() const { return first != 0 && first + count != work.count; }

  /// Assigns `jobs` to warps round-robin, starting after the warp that got the last one, so that
  /// several short lists run side by side. Returns this warp's first job; its next is `warps`
  /// further on.
  INTERLANE_KERNEL_PART u32 assign_jobs(u32 jobs) {
    const u32 mine = (warp - jobs_assigned) & (warps - 1);
    jobs_assigned += jobs;
    return mine;
  }

  /// The same for items that take a lane each.
  INTERLANE_KERNEL_PART u32 assign_lanes(u32 items) {
    return assign_jobs((items + warp_lanes - 1) / warp_lanes) * warp_lanes + lane;
  }
};

/// Where a record lies in the tiles of one side.
struct position {
  u32 tile;
  u32 lane;

  INTERLANE_KERNEL_PART position(const side& tiles, u32 record)
      : tile(tiles.width.divide(tiles.first_lane + record)),
        lane(tiles.first_lane + record - tile * tiles.width.value) {}

  /// The layout formula: how far a value lies from that in the first lane of the first tile.
  INTERLANE_KERNEL_PART u64 offset(i64 stride, u32 lane_step) const {
    return u64{lane} * lane_step + tile * stride;
  }
};

}  // namespace interlane::detail::cuda
