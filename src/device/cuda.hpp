#pragma once

// The GPU as the rest of the library needs it, free of CUDA's headers. A build without CUDA has
// these functions too, and they throw device_error.

#include <cstddef>
#include <memory>

#include "interlane/device/cuda_memory.hpp"

namespace interlane::detail {

/// Throws device_error, saying what is missing, unless a GPU can be used.
void require_cuda();

/// Device memory, already zero when this returns.
std::shared_ptr<std::byte> allocate_cuda(std::size_t bytes, std::size_t alignment);

/// From ordinary memory, which is free again on return.
void upload_bytes(std::byte* to, const void* from, std::size_t bytes, cuda_stream stream);

/// Between host and device memory in any pairing, after the work on `stream`. Waits for the copy.
void copy_and_wait(void* to, const void* from, std::size_t bytes, cuda_stream stream);

int current_cuda_device();

std::size_t cuda_warp_size();

/// Waits for the work on a stream.
void synchronize(cuda_stream stream);

}  // namespace interlane::detail
