#include "algorithm/gpu_memory.hpp"
#include "base/fail.hpp"
#include "device/cuda_runtime.hpp"
#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail {
namespace {

cudaMemoryType memory_type(const void* data) {
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, data), "look up a pointer");
  return found.type;
}

}  // namespace

std::shared_ptr<std::byte> borrow_gpu_memory(std::size_t bytes, cuda_stream stream) {
  require_cuda();
  cudaMemPool_t pool = kept_pool(current_cuda_device());
  if (pool == nullptr || bytes == 0) return allocate_on_stream(bytes, 1, std::nullopt);
  const auto allocate = [&](void** made) {
    return cudaMallocFromPoolAsync(made, bytes, pool, stream);
  };
  void* block = allocate_or_throw(allocate, "borrow", bytes, "on the GPU");
  return {static_cast<std::byte*>(block), [stream](std::byte* p) { cudaFreeAsync(p, stream); }};
}

std::shared_ptr<std::byte> allocate_staging(std::size_t bytes) { return allocate_pinned(bytes); }

void check_on_gpu(const void* data, const char* name) {
  require_cuda();
  if (memory_type(data) == cudaMemoryTypeUnregistered) {
    fail("the view of the {} says that it is on the GPU, but it points to ordinary host memory",
         name);
  }
}

device device_of(const void* data) {
  require_cuda();
  return data == nullptr || memory_type(data) == cudaMemoryTypeUnregistered ? device::cpu
                                                                            : device::cuda;
}

}  // namespace interlane::detail
