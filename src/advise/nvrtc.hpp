#pragma once

#include <string>

namespace interlane::detail {

/// An image that the driver can load on a GPU of this compute capability, such as 90. It needs
/// NVRTC, but no GPU. Only a build with CUDA has it.
std::string compile_cuda(const std::string& source, int capability);

}  // namespace interlane::detail
