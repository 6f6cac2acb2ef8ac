#pragma once

// What device_vector needs of CUDA, free of its headers.

#include <cstddef>
#include <memory>
#include <optional>

#include "interlane/device/cuda.hpp"

namespace interlane::detail {

using optional_stream = std::optional<cuda_stream>;

/// Uninitialised device memory, allocated and freed in the order of the stream if there is one.
std::shared_ptr<std::byte> allocate_on_stream(std::size_t bytes, std::size_t alignment,
                                              optional_stream stream);

/// Without a stream, waits for all work on the device.
void wait_unless_ordered(optional_stream stream);

}  // namespace interlane::detail
