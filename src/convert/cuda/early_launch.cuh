#pragma once

#include <cuda_runtime.h>

namespace interlane::detail::cuda {

/// From sm_90 on, a kernel may start while the one before it in the stream still runs, which hides
/// the gap between short ones. It must then call this before it touches global memory.
__device__ inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Whether the code that the current device runs has the wait in await_earlier_kernels(), and its
/// driver can capture such a launch in a graph. The first call loads the conversion kernels.
bool may_start_early();

/// Launches a kernel that calls await_earlier_kernels().
template <class Parameter>
cudaError_t launch_early(void (*kernel)(Parameter), const void* parameter, dim3 blocks,
                         unsigned threads, unsigned dynamic_shared_bytes, cudaStream_t stream) {
  void* arguments[] = {const_cast<void*>(parameter)};
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks, threads, dynamic_shared_bytes,
                                  stream, &early,  may_start_early() ? 1U : 0U};
  return cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kernel), arguments);
}

}  // namespace interlane::detail::cuda
