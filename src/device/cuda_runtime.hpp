#pragma once

// Owners for the CUDA runtime's resources. Only a build with CUDA may include this.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "device/cuda.hpp"

namespace interlane::detail {

/// Throws device_error, as "cannot <action>: <CUDA's reason>", unless `status` is success.
void check_cuda(cudaError_t status, const char* action);

struct cuda_deleter {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};

using owned_stream = std::unique_ptr<CUstream_st, cuda_deleter>;
using owned_event = std::unique_ptr<CUevent_st, cuda_deleter>;

/// A stream that does not wait for the default one.
owned_stream make_stream();
owned_event make_event(unsigned flags = cudaEventDisableTiming);

std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes);

/// The pool of allocate_lendable(), which keeps freed memory, or null where the GPU has none.
cudaMemPool_t kept_pool(int gpu);

}  // namespace interlane::detail
