#pragma once

// GPU memory that passes to and from other libraries, which have devices and streams of their own.
// A build without CUDA has these too, and they throw device_error.

#include <cstddef>
#include <memory>

#include "interlane/device/streams.hpp"

namespace interlane::detail {

/// Uninitialised memory for work on `stream` and after it. It may be lent to any stream, since it
/// is freed after the work of all. A pool keeps freed memory, up to a sixteenth of the GPU's.
std::shared_ptr<std::byte> allocate_lendable(std::size_t bytes, std::size_t alignment,
                                             cuda_stream stream);

/// Uninitialised, aligned to 256 bytes, and in the order of the stream. It comes from the same
/// pool.
std::shared_ptr<std::byte> borrow_gpu_memory(std::size_t bytes, cuda_stream stream);

void clear_on_gpu(std::byte* start, std::size_t bytes, cuda_stream stream);

/// A stream of the current GPU that does not wait for the default one.
std::shared_ptr<CUstream_st> make_side_stream();

/// Lets memory from allocate_lendable() be freed after this point, whatever else the GPU does.
void set_last_use(const std::shared_ptr<std::byte>& memory, const stream_point& point) noexcept;

}  // namespace interlane::detail
