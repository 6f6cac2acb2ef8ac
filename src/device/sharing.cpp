#include "device/sharing.hpp"

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "device/cuda_runtime.hpp"
#include "device/kept_memory.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/cuda_memory.hpp"

namespace interlane::detail {
namespace {

struct lending_pool {
  cudaMemPool_t pool = nullptr;  ///< Null where the GPU has no pools.
  resource_home home = {};
};

lending_pool make_lending_pool(int gpu) {
  if (gpu_attribute(cudaDevAttrMemoryPoolsSupported) == 0) return {};
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = gpu;
  cudaMemPool_t pool = nullptr;
  check_cuda(cudaMemPoolCreate(&pool, &properties), "create a pool of GPU memory");
  std::unique_ptr<CUmemPoolHandle_st, cuda_deleter> owned_pool(pool);
  std::size_t unused = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&unused, &total), "describe the GPU");
  std::uint64_t kept = total / 16;
  check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
             "create a pool of GPU memory");
  return {owned_pool.release()};
}

struct pool_table {
  std::mutex mutex;
  std::map<int, std::optional<lending_pool>> of_gpu;
  std::map<unsigned long long, cudaStream_t> freeing_streams;  ///< By context.
};

/// Never destroyed: memory may be freed after static destructors have run.
pool_table& lending_pools() {
  static auto* const kept = new pool_table;
  return *kept;
}

void trim_pools(int gpu) {
  std::vector<lending_pool> made;
  {
    const std::scoped_lock lock(lending_pools().mutex);
    for (const auto& [index, lender] : lending_pools().of_gpu) {
      if (lender && lender->pool != nullptr && (gpu == any_gpu || gpu == index))
        made.push_back(*lender);
    }
  }
  for (const lending_pool& lender : made) {
    lender.home.release([&] {
      // A pool can give back only the blocks whose streams are known to be done with them.
      wait_unless_ordered(std::nullopt);
      check_cuda(cudaMemPoolTrimTo(lender.pool, 0), "free the memory of a pool");
    });
  }
}

/// Mapping a gigabyte anew takes longer than converting it. The default pool is not ours to tune.
lending_pool current_pool() {
  const int gpu = current_gpu();
  const std::scoped_lock lock(lending_pools().mutex);
  std::optional<lending_pool>& made = lending_pools().of_gpu[gpu];
  if (!made) {
    made = make_lending_pool(gpu);
    add_releaser(trim_pools);
  }
  return *made;
}

/// Frees what was allocated on a stream that may be gone by then.
cudaStream_t freeing_stream(unsigned long long context) {
  const std::scoped_lock lock(lending_pools().mutex);
  cudaStream_t& kept = lending_pools().freeing_streams[context];
  if (kept == nullptr) kept = make_stream().release();
  return kept;
}

}  // namespace

cudaMemPool_t kept_pool() { return current_pool().pool; }

std::shared_ptr<std::byte> allocate_lendable(std::size_t bytes, std::size_t alignment,
                                             cuda_stream stream) {
  require_cuda();
  const lending_pool lender = current_pool();
  if (lender.pool == nullptr || bytes == 0)
    return allocate_on_stream(bytes, alignment, std::nullopt);
  // Memory that is freed on the stream of the next allocation can serve it at once.
  const unsigned long long context = stream == nullptr ? 0 : current_context();
  cudaStream_t frees = stream == nullptr ? stream : freeing_stream(context);
  const auto allocate = [&](void** made) {
    return cudaMallocFromPoolAsync(made, checked_add(bytes, alignment), lender.pool, stream);
  };
  void* block = allocate_or_throw(allocate, "allocate", bytes, "on the GPU");
  const auto start = round_up<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(block), alignment);
  return {reinterpret_cast<std::byte*>(start),
          stream_ordered_deleter{frees, block, lender.home, true, {}, context}};
}

std::shared_ptr<CUstream_st> make_side_stream() {
  const auto destroy = [home = resource_home()](cudaStream_t stream) {
    home.release([stream] { cudaStreamDestroy(stream); });
  };
  return {make_stream().release(), destroy};
}

void set_last_use(const std::shared_ptr<std::byte>& memory, const stream_point& point) noexcept {
  if (auto* frees = std::get_deleter<stream_ordered_deleter>(memory)) frees->last_use = point;
}

void clear_on_gpu(std::byte* start, std::size_t bytes, cuda_stream stream) {
  if (bytes > 0) check_cuda(cudaMemsetAsync(start, 0, bytes, stream), "clear GPU memory");
}

std::shared_ptr<std::byte> borrow_gpu_memory(std::size_t bytes, cuda_stream stream) {
  require_cuda();
  cudaMemPool_t pool = kept_pool();
  if (pool == nullptr || bytes == 0) return allocate_on_stream(bytes, 1, std::nullopt);
  const resource_home home;
  const auto allocate = [&](void** made) {
    return cudaMallocFromPoolAsync(made, bytes, pool, stream);
  };
  void* block = allocate_or_throw(allocate, "borrow", bytes, "on the GPU");
  return {static_cast<std::byte*>(block), stream_ordered_deleter{stream, block, home}};
}

}  // namespace interlane::detail
