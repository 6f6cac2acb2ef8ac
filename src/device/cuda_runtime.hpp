#pragma once

// Owners for the CUDA runtime's resources. Only a build with CUDA may include this.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "base/function_ref.hpp"
#include "device/cuda.hpp"

namespace interlane::detail {

/// Throws device_error, as "cannot <action>: <CUDA's reason>", unless `status` is success.
void check_cuda(cudaError_t status, const char* action);

/// CUB and `<<<>>>` report through cudaGetLastError(). This keeps them from taking an earlier
/// call's failure for their own, such as the caller's in a program that shares this runtime.
inline void forget_cuda_error() { cudaGetLastError(); }

/// Returns the block that `allocate` gives. If memory is lacking it calls release_kept_memory(),
/// tries once more, and then throws "cannot <verb> <bytes> bytes <place>: out of memory".
void* allocate_or_throw(function_ref<cudaError_t(void**)> allocate, const char* verb,
                        std::size_t bytes, const char* place);

/// Waits for the current GPU, and frees what the library keeps there for later calls.
void release_kept_memory();

/// Names the one function through which release_kept_memory() reaches the buffers of transfers.
void set_buffer_releaser(void (*release)());

/// CUDA loads a kernel at its first launch, which takes GPU memory. An algorithm calls this for
/// those that it first launches when it has begun to write.
template <class... Parameters>
void load_kernel(void (*kernel)(Parameters...)) {
  cudaFuncAttributes unused{};
  check_cuda(cudaFuncGetAttributes(&unused, reinterpret_cast<const void*>(kernel)),
             "load a kernel");
}

struct cuda_deleter {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  void operator()(cudaMemPool_t pool) const { cudaMemPoolDestroy(pool); }
};

using owned_stream = std::unique_ptr<CUstream_st, cuda_deleter>;
using owned_event = std::unique_ptr<CUevent_st, cuda_deleter>;

/// A stream that does not wait for the default one.
owned_stream make_stream();
owned_event make_event(unsigned flags = cudaEventDisableTiming);

std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes);

/// The pool of allocate_lendable(), which keeps freed memory, or null where the GPU has none.
cudaMemPool_t kept_pool(int gpu);

/// Frees what that pool keeps, if it has been made.
void trim_kept_pool(int gpu);

}  // namespace interlane::detail
