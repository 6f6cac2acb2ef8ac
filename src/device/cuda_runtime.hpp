#pragma once

// Owners for the CUDA runtime's resources. Only a build with CUDA may include this.

#include <cuda_runtime_api.h>
#include <unistd.h>

#include <cstddef>
#include <memory>

#include "device/cuda.hpp"
#include "interlane/base/function_ref.hpp"

namespace interlane::detail {

/// Throws device_error, as "cannot <action>: <CUDA's reason>", unless `status` is success.
void check_cuda(cudaError_t status, const char* action);

/// CUB and `<<<>>>` report through cudaGetLastError(). This keeps them from taking an earlier
/// call's failure for their own, such as the caller's in a program that shares this runtime.
inline void forget_cuda_error() { cudaGetLastError(); }

/// Of the current GPU.
int gpu_attribute(cudaDeviceAttr which);
/// Its compute capability, as 90 for 9.0.
int gpu_capability();

/// Returns the block that `allocate` gives. If memory is lacking it frees what the library keeps on
/// the current GPU, tries once more, and then throws "cannot <verb> <bytes> bytes <place>: out of
/// memory".
void* allocate_or_throw(function_ref<cudaError_t(void**)> allocate, const char* verb,
                        std::size_t bytes, const char* place);

/// Where a resource was made, for a deleter that may run on any thread, or in a forked child.
class resource_home {
 public:
  /// Calls `release` with that GPU current, unless CUDA has failed, has shut down or belongs to the
  /// parent process. The resource is then better lost.
  void release(function_ref<void()> release) const noexcept;

  int gpu() const { return gpu_; }

 private:
  int gpu_ = current_gpu();
  pid_t process_ = getpid();
};

/// Frees a block in the order of a stream.
struct stream_ordered_deleter {
  cudaStream_t stream;
  void* block;
  resource_home home;
  /// Whether other streams may use the block. The release then follows `last_use`, or without one
  /// the work of all streams.
  bool is_lendable = false;
  stream_point last_use = {};
  /// Unless 0, the current_context() that `stream` ends with.
  unsigned long long context = 0;

  void operator()(std::byte* /*start*/) const noexcept;
};

/// Fails if this build has no code that the current GPU can run.
cudaError_t load_empty_kernel();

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

/// Another number after cudaDeviceReset(), which ends streams and events, but not pools.
unsigned long long current_context();

/// A stream that does not wait for the default one.
owned_stream make_stream();
owned_event make_event(unsigned flags = cudaEventDisableTiming);

/// The current GPU's pool for allocate_lendable(), which keeps freed memory, or null if it has
/// none.
cudaMemPool_t kept_pool();

}  // namespace interlane::detail
