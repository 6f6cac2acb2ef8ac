#include "interlane/device/lane_width.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "device/cuda.hpp"

namespace interlane {

std::size_t lane_width(device where, std::size_t leaf_bytes) {
  if (leaf_bytes == 0) detail::fail("a leaf takes at least one byte");
  if (where == device::cuda) return detail::cuda_warp_size();
  const auto targets = hwy::SupportedTargets();
  const std::size_t vector_bytes = (targets & HWY_AVX3) != 0   ? 64
                                   : (targets & HWY_AVX2) != 0 ? 32
                                                               : 16;
  return std::bit_floor(std::max<std::size_t>(1, vector_bytes / leaf_bytes));
}

}  // namespace interlane
