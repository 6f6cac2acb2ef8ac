#pragma once

#include <cstddef>
#include <memory>

#include "interlane/base/device.hpp"
#include "interlane/device/cuda.hpp"

namespace interlane::detail {

/// Uninitialised memory that one call borrows. On the GPU it is in the order of the stream.
std::shared_ptr<std::byte> borrow_memory(std::size_t bytes, device where, cuda_stream stream);

}  // namespace interlane::detail
