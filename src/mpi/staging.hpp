#pragma once

// The buffers through which records on a GPU reach MPI. They are pinned, unless MPI can use GPU
// memory. Then they come from cudaMalloc(), since the memory of a pool has no handle for CUDA's
// inter-process copies, on which MPI relies within a machine.

#include <cstddef>
#include <memory>

#include "device/cuda.hpp"
#include "interlane/base/device.hpp"

namespace interlane::detail {

struct staging_buffer {
  std::shared_ptr<std::byte> memory;
  std::size_t bytes;
  device where;
  int gpu;
  unsigned long long id = allocation_id(memory.get());
};

struct staging_returner {
  void operator()(staging_buffer* used) const noexcept;
};

using staging_lease = std::unique_ptr<staging_buffer, staging_returner>;

/// For the current GPU. The last buffer is kept for the next call, since pinning or registering
/// memory takes longer than a copy of it.
staging_lease lease_staging(std::size_t bytes);

}  // namespace interlane::detail
