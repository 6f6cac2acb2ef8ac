// Compiled for the same GPUs as the library's other kernels, so it loads where they do.

#include "device/cuda_runtime.hpp"

namespace interlane::detail {
namespace {

__global__ void do_nothing() {}

}  // namespace

cudaError_t load_empty_kernel() {
  cudaFuncAttributes unused{};
  return cudaFuncGetAttributes(&unused, do_nothing);
}

}  // namespace interlane::detail
