#pragma once

#include <cstddef>
#include <memory>

#include "device/cuda_runtime.hpp"
#include "measure.hpp"

namespace interlane::bench {

/// Times work on a stream. Calls follow each other there, so a short one counts at the slower of
/// the host's and the GPU's pace. An untimed first call keeps the GPU from starting idle.
inline stopwatch event_stopwatch(cudaStream_t stream) {
  using detail::check_cuda;
  const std::shared_ptr<CUevent_st> start = detail::make_event(cudaEventDefault);
  const std::shared_ptr<CUevent_st> stop = detail::make_event(cudaEventDefault);
  return [=](const action& work, std::size_t repeats) {
    work();
    check_cuda(cudaEventRecord(start.get(), stream), "record a CUDA event");
    for (std::size_t i = 0; i < repeats; ++i) work();
    check_cuda(cudaGetLastError(), "launch a kernel");
    check_cuda(cudaEventRecord(stop.get(), stream), "record a CUDA event");
    synchronize(stream);
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "time the GPU");
    return milliseconds / 1e3;
  };
}

}  // namespace interlane::bench
