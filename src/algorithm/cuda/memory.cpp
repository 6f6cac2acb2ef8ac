#include <cstdint>
#include <map>
#include <mutex>

#include "algorithm/gpu_memory.hpp"
#include "base/fail.hpp"
#include "device/cuda_runtime.hpp"
#include "interlane/algorithm/arguments.hpp"

namespace interlane::detail {
namespace {

// Mapping memory anew takes longer than sorting it. The default pool gives all of its memory back
// at each wait, and its settings belong to the program, so ours is a pool of its own.
constexpr std::size_t kept_share = 16;

cudaMemPool_t scratch_pool() {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  const int index = current_cuda_device();
  const std::scoped_lock lock(mutex);
  cudaMemPool_t& pool = pools[index];
  if (pool != nullptr) return pool;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "describe the GPU");
  cudaMemPoolProps wanted{};
  wanted.allocType = cudaMemAllocationTypePinned;
  wanted.location = {cudaMemLocationTypeDevice, index};
  check_cuda(cudaMemPoolCreate(&pool, &wanted), "create a pool of GPU memory");
  std::uint64_t kept = total_bytes / kept_share;
  check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
             "create a pool of GPU memory");
  return pool;
}

cudaMemoryType memory_type(const void* data) {
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, data), "look up a pointer");
  return found.type;
}

}  // namespace

std::shared_ptr<std::byte> borrow_gpu_memory(std::size_t bytes, cuda_stream stream) {
  require_cuda();
  if (bytes == 0) return nullptr;
  void* block = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&block, bytes, scratch_pool(), stream);
  if (status != cudaSuccess)
    check_cuda(status, fmt::format("borrow {} bytes on the GPU", bytes).c_str());
  return {static_cast<std::byte*>(block), [stream](std::byte* p) { cudaFreeAsync(p, stream); }};
}

std::shared_ptr<std::byte> allocate_staging(std::size_t bytes) { return allocate_pinned(bytes); }

void clear_gpu_memory(void* data, std::size_t bytes, cuda_stream stream) {
  check_cuda(cudaMemsetAsync(data, 0, bytes, stream), "clear GPU memory");
}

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
