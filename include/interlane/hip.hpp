#pragma once

// The header-only core, and the lane width of an AMD GPU. It compiles with hipcc, but has never run
// on an AMD card.

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <string>

#include "interlane/core.hpp"

namespace interlane {

/// A device by HIP's numbering.
struct hip_device {
  int index = 0;
};

/// The device's wavefront: 64 or 32.
inline std::size_t lane_width(hip_device where) {
  int lanes = 0;
  const hipError_t status = hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, where.index);
  if (status != hipSuccess)
    throw device_error(std::string("cannot describe the GPU: ") + hipGetErrorString(status));
  return static_cast<std::size_t>(lanes);
}

}  // namespace interlane
