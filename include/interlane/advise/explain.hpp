#pragma once

// What one warp of 32 lanes does to an NVIDIA GPU's memory. It needs no GPU.

#include <cstddef>
#include <string>
#include <vector>

#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"

namespace interlane {

/// Sums over the load instructions of one warp, as Nsight Compute counts them.
struct warp_cost {
  std::size_t requests = 0;          ///< The instructions.
  std::size_t global_sectors = 0;    ///< Of 32 bytes, asked of global memory.
  std::size_t distinct_sectors = 0;  ///< The same without repeats, which a cache can serve.
  std::size_t used_bytes = 0;        ///< Those of `global_sectors` that some lane wants.
  std::size_t shared_passes = 0;     ///< If the same addresses are in shared memory.
  std::size_t shared_conflicts = 0;  ///< The passes that are due to bank conflicts.

  friend bool operator==(const warp_cost&, const warp_cost&) = default;
};

/// Lane `l` loads `size` bytes at `offset + l * stride`, from memory that is aligned to 128 bytes.
struct strided_load {
  std::size_t size = 4;
  std::size_t stride = 4;
  std::size_t offset = 0;
};

/// A load that is wider than 16 bytes or misaligned becomes several narrower requests.
warp_cost explain(const strided_load& load);

/// Lane `l` loads these fields of record `l`, leaf by leaf, or all of them if none is named. Names
/// are as in kernel_pattern.
warp_cost explain(const schema& record, const layout& rule,
                  const std::vector<std::string>& fields = {});

}  // namespace interlane
