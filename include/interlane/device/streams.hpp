#pragma once

// Order among CUDA streams, for a program that does not use CUDA's headers itself. The streams
// belong to the current GPU. Without CUDA, whatever needs it throws device_error.

#include <memory>

#include "interlane/device/cuda.hpp"
#include "interlane/device/gpu_scope.hpp"

struct CUevent_st;  // NOLINT(readability-identifier-naming): CUDA's own name

namespace interlane {

/// Waits on the host for the work on a stream.
void synchronize(cuda_stream stream);

/// Makes what comes next on `later` wait for what is already on `earlier`.
void order_streams(cuda_stream earlier, cuda_stream later);

/// Makes what comes next on `stream` wait for what is already on any stream. With a driver before
/// CUDA 12.5 it waits on the host.
void follow_all_work(cuda_stream stream);

/// A point in the work of a stream. It is cheap to copy, and may outlive the stream.
class stream_point {
 public:
  /// One that has been reached.
  stream_point() = default;
  /// After all that is already on `stream`.
  explicit stream_point(cuda_stream stream);

  bool is_set() const { return event_ != nullptr; }

  /// Makes what comes next on `later` wait for it.
  void precede(cuda_stream later) const;
  /// Waits for it on the host.
  void wait() const;

 private:
  std::shared_ptr<CUevent_st> event_;
  int gpu_ = any_gpu;
  bool is_on_default_stream_ = false;
};

}  // namespace interlane
