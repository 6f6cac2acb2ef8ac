#pragma once

// A build without CUDA has these functions too, and they throw device_error.

#include <cstddef>
#include <memory>

#include "device/sharing.hpp"
#include "interlane/device/cuda.hpp"

namespace interlane::detail {

/// Uninitialised, aligned to 256 bytes, and in the order of the stream. It comes from kept_pool().
std::shared_ptr<std::byte> borrow_gpu_memory(std::size_t bytes, cuda_stream stream);

}  // namespace interlane::detail
