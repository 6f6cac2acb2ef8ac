#pragma once

// Launches a kernel that calls the user's function. This is in a header, since the default stream
// is the thread's own in a program that is compiled so.

#include <cuda_runtime.h>

#include <string>

#include "interlane/base/error.hpp"
#include "interlane/device/cuda_memory.hpp"

namespace interlane::detail {

inline void check_launch(cudaError_t status, const char* name) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Reported here, so the next launch must not find it again.
  throw device_error(std::string("cannot launch ") + name + ": " + cudaGetErrorString(status));
}

/// Whether work on the stream goes into a CUDA graph.
inline bool is_captured(cuda_stream stream, const char* name) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check_launch(cudaStreamIsCapturing(stream, &capture), name);
  return capture != cudaStreamCaptureStatusNone;
}

inline void finish_unless_captured(cuda_stream stream, const char* name) {
  if (!is_captured(stream, name)) check_launch(cudaStreamSynchronize(stream), name);
}

/// A caller who named no stream may use pinned or managed memory on return.
inline void finish_if_shared(const void* memory, cuda_stream stream, const char* name) {
  if (stream == nullptr && is_shared_memory(memory)) finish_unless_captured(stream, name);
}

}  // namespace interlane::detail

namespace interlane {

/// The first argument of a call that launches a kernel, where no other argument's type says so.
struct on_gpu_t {};
inline constexpr on_gpu_t on_gpu;

}  // namespace interlane
