#pragma once

// GPU memory that passes to and from other libraries, which have devices and streams of their own.
// A build without CUDA has these too, and they throw device_error.

#include <cstddef>
#include <memory>

#include "interlane/device/cuda.hpp"
#include "interlane/device/gpu_scope.hpp"

struct CUevent_st;  // NOLINT(readability-identifier-naming): CUDA's own name

namespace interlane::detail {

/// The GPU that an address belongs to. Throws argument_error for ordinary host memory.
int gpu_of(const void* address);

/// Uninitialised memory for work on `stream` and after it. It may be lent to any stream, since it
/// is freed after the work of all. A pool keeps freed memory, up to a sixteenth of the GPU's.
std::shared_ptr<std::byte> allocate_lendable(std::size_t bytes, std::size_t alignment,
                                             cuda_stream stream);

/// Uninitialised, aligned to 256 bytes, and in the order of the stream. It comes from the same
/// pool.
std::shared_ptr<std::byte> borrow_gpu_memory(std::size_t bytes, cuda_stream stream);

/// Makes what comes next on `stream` wait for what is on any stream now. Before CUDA 12.5, waits.
void follow_all_work(cuda_stream stream);

void clear_on_gpu(std::byte* start, std::size_t bytes, cuda_stream stream);

/// A point in the work of a stream, which may outlive the stream.
class stream_point {
 public:
  /// One that has been reached.
  stream_point() = default;
  /// After all that is on `stream` now.
  explicit stream_point(cuda_stream stream);

  bool is_set() const { return event_ != nullptr; }

  /// Makes what comes next on `later` wait for it.
  void precede(cuda_stream later) const;
  void wait() const;

 private:
  std::shared_ptr<CUevent_st> event_;
  int gpu_ = any_gpu;
};

/// Lets memory from allocate_lendable() be freed after this point, whatever else the GPU does.
void set_last_use(const std::shared_ptr<std::byte>& memory, const stream_point& point) noexcept;

}  // namespace interlane::detail
