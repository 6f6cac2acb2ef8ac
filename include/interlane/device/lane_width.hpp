#pragma once

#include <cstddef>

#include "interlane/base/device.hpp"

namespace interlane {

/// The tile width that suits a device: the warp of the current CUDA device, or how many leaves of
/// `leaf_bytes` fill the processor's widest vector. interlane/hip.hpp adds AMD's wavefront.
std::size_t lane_width(device where, std::size_t leaf_bytes = 4);

}  // namespace interlane
