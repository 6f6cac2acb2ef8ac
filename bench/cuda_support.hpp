#pragma once

// What the GPU's baselines need of the CUDA runtime, which they call as any program would.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string>

#include "interlane/base/error.hpp"
#include "interlane/device/streams.hpp"
#include "measure.hpp"

namespace interlane::bench {

inline void check_cuda(cudaError_t status, const char* purpose) {
  if (status == cudaSuccess) return;
  throw device_error(std::string("cannot ") + purpose + ": " + cudaGetErrorString(status));
}

/// A stream that does not wait for the default one.
inline std::shared_ptr<CUstream_st> make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a CUDA stream");
  return {stream, cudaStreamDestroy};
}

inline std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) {
  void* block = nullptr;
  check_cuda(cudaMallocHost(&block, bytes), "pin memory");
  return {static_cast<std::byte*>(block), cudaFreeHost};
}

/// The GPU's stopwatch, after an untimed call that keeps the GPU from starting idle.
inline stopwatch busy_gpu_stopwatch(cudaStream_t stream) {
  return [clock = gpu_stopwatch(stream)](const action& work, std::size_t repeats) {
    work();
    const double microseconds = clock(work, repeats);
    check_cuda(cudaGetLastError(), "launch a kernel");
    return microseconds;
  };
}

}  // namespace interlane::bench
