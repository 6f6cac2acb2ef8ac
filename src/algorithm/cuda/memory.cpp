#include "algorithm/gpu_memory.hpp"
#include "device/cuda_runtime.hpp"
#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail {

std::shared_ptr<std::byte> borrow_gpu_memory(std::size_t bytes, cuda_stream stream) {
  require_cuda();
  cudaMemPool_t pool = kept_pool();
  if (pool == nullptr || bytes == 0) return allocate_on_stream(bytes, 1, std::nullopt);
  const resource_home home;
  const auto allocate = [&](void** made) {
    return cudaMallocFromPoolAsync(made, bytes, pool, stream);
  };
  void* block = allocate_or_throw(allocate, "borrow", bytes, "on the GPU");
  return {static_cast<std::byte*>(block),
          [stream, home](std::byte* p) { home.release([&] { cudaFreeAsync(p, stream); }); }};
}

device device_of(const void* data) {
  return locate_memory(data).kind == memory_kind::ordinary ? device::cpu : device::cuda;
}

}  // namespace interlane::detail
