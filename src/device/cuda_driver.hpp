#pragma once

// The few things that CUDA's runtime cannot do, or not without making a context on the current GPU.
// Only a build with CUDA may include this.

#include <cuda.h>

#include "base/shared_library.hpp"
#include "device/cuda_runtime.hpp"

namespace interlane::detail {

struct cuda_driver {
  shared_library<device_error> library{{"libcuda.so.1"}, "install the NVIDIA driver"};
  INTERLANE_LOADED(describe_pointer, cuPointerGetAttributes);
  INTERLANE_LOADED(find_device, cuDeviceGet);
  INTERLANE_LOADED(retain_context, cuDevicePrimaryCtxRetain);
  INTERLANE_LOADED(release_context, cuDevicePrimaryCtxRelease_v2);
  INTERLANE_LOADED(push_context, cuCtxPushCurrent_v2);
  INTERLANE_LOADED(pop_context, cuCtxPopCurrent_v2);
  INTERLANE_LOADED(current_context, cuCtxGetCurrent);
  INTERLANE_LOADED(context_of_stream, cuStreamGetCtx);
  // The runtime can load compiled images only from CUDA 12.8 on.
  INTERLANE_LOADED(load_module, cuModuleLoadData);
  INTERLANE_LOADED(unload_module, cuModuleUnload);
  INTERLANE_LOADED(find_function, cuModuleGetFunction);
  INTERLANE_LOADED(launch, cuLaunchKernel);
  /// Null before CUDA 12.5.
  CUresult (*record_all_work)(CUcontext, CUevent) =
      library.find_if_present<decltype(record_all_work)>("cuCtxRecordEvent");
};

/// Throws device_error, saying what is missing, unless there is a driver and a GPU.
const cuda_driver& driver();

/// As for the runtime's calls, whose errors have the same numbers.
inline void check_cuda(CUresult status, const char* action) {
  check_cuda(static_cast<cudaError_t>(status), action);
}

}  // namespace interlane::detail
