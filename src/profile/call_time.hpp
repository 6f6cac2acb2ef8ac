#pragma once

// What one call needs of each part of the GPU, by the model alone.

#include "advise/model.hpp"
#include "profile/replay.hpp"

namespace interlane::detail {

/// In microseconds.
struct call_time {
  double starting = 0;  ///< Its threads.
  double l1 = 0;
  double l2_loads = 0;
  double l2_stores = 0;
  double dram_bytes = 0;
  double dram_scatter = 0;
  double issuing = 0;  ///< The instructions of all warps, at the multiprocessors' full rate.
  double serial = 0;   ///< Those of the warps that follow each other in one place.
  double waiting = 0;  ///< For those warps' loads that L1 cannot serve.
  double unknown = 0;  ///< For what the model leaves out. Only an anchor sets it.
};

launch_shape shape_of(const traced_launch& launch, const gpu_constants& gpu);

/// The cycles that the patch itself puts between two accesses of a warp.
double patch_cycles_in(const trace_data& traced);

/// The parts of a call's time that no layout changes.
call_time arithmetic_of(const traced_launch& launch, const launch_shape& shape, double patch_cycles,
                        const gpu_constants& gpu);

/// What a call does to one array in some layout.
struct array_load {
  std::span<const stream_traffic> streams;
  warp_counts counts;
  std::span<const reuse> reuses;
};

/// Adds the other parts to those of arithmetic_of().
call_time with_memory(call_time time, std::span<const array_load> arrays, const launch_shape& shape,
                      const gpu_constants& gpu);

}  // namespace interlane::detail
