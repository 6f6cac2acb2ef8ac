#include "device/sharing.hpp"

#include <unistd.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "base/fail.hpp"
#include "device/cuda_runtime.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

struct lending_pool {
  cudaMemPool_t pool = nullptr;  ///< Null where the GPU has no pools.
  /// Frees what was allocated on a stream that may be gone by then.
  cudaStream_t stream = nullptr;
};

lending_pool make_lending_pool(int gpu) {
  int supported = 0;
  check_cuda(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, gpu),
             "describe the GPU");
  if (supported == 0) return {};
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
  owned_stream stream = make_stream();
  return {owned_pool.release(), stream.release()};
}

struct pool_table {
  std::mutex mutex;
  std::map<int, std::optional<lending_pool>> of_gpu;
};

/// Never destroyed: memory may be freed after static destructors have run.
pool_table& pools() {
  static auto* const kept = new pool_table;
  return *kept;
}

/// Mapping a gigabyte anew takes longer than converting it. The default pool is not ours to tune.
lending_pool pool_of(int gpu) {
  const std::scoped_lock lock(pools().mutex);
  std::optional<lending_pool>& made = pools().of_gpu[gpu];
  if (!made) made = make_lending_pool(gpu);
  return *made;
}

/// From CUDA 12.5 on, an event can stand for the work of all streams. Returns whether it does.
bool record_all_work([[maybe_unused]] cudaEvent_t event) {
#if CUDART_VERSION >= 12050
  const auto find = [](const char* name) {
    void* function = nullptr;
    if (cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableDefault) != cudaSuccess)
      forget_cuda_error();
    return function;
  };
  static const auto current = reinterpret_cast<int (*)(void**)>(find("cuCtxGetCurrent"));
  static const auto record =
      reinterpret_cast<int (*)(void*, cudaEvent_t)>(find("cuCtxRecordEvent"));
  void* context = nullptr;
  return current && record && current(&context) == 0 && record(context, event) == 0;
#else
  return false;
#endif
}

struct return_to_pool {
  void* block;
  int gpu;
  cudaStream_t stream;
  stream_point last_use = {};
  pid_t owner = getpid();

  void operator()(std::byte* /*start*/) const noexcept {
    if (getpid() != owner) return;
    try {
      const gpu_scope scope(gpu);
      last_use.is_set() ? last_use.precede(stream) : follow_all_work(stream);
      cudaFreeAsync(block, stream);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // CUDA has failed or shut down. Memory that may still be in use is better lost.
    }
  }
};

}  // namespace

cudaMemPool_t kept_pool(int gpu) { return pool_of(gpu).pool; }

void trim_kept_pool(int gpu) {
  const std::scoped_lock lock(pools().mutex);
  const std::optional<lending_pool>& made = pools().of_gpu[gpu];
  if (made && made->pool != nullptr)
    check_cuda(cudaMemPoolTrimTo(made->pool, 0), "free the memory of a pool");
}

gpu_scope::gpu_scope(int index) {
  if (index < 0) return;
  require_cuda();
  const int current = current_cuda_device();
  if (current == index) return;
  int count = 0;
  cudaGetDeviceCount(&count);
  if (index >= count) fail("there is no GPU {}: this machine shows {}", index, count);
  check_cuda(cudaSetDevice(index), "choose the CUDA device");
  before_ = current;
}

gpu_scope::~gpu_scope() {
  if (before_ >= 0) cudaSetDevice(before_);
}

int gpu_of(const void* address) {
  require_cuda();
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, address), "look up a pointer");
  if (found.type == cudaMemoryTypeUnregistered) {
    fail("it says that it is on the GPU, but points to ordinary host memory");
  }
  return found.device;
}

std::shared_ptr<std::byte> allocate_lendable(std::size_t bytes, std::size_t alignment,
                                             cuda_stream stream) {
  require_cuda();
  const int gpu = current_cuda_device();
  const lending_pool lender = pool_of(gpu);
  if (lender.pool == nullptr || bytes == 0)
    return allocate_on_stream(bytes, alignment, std::nullopt);
  const auto allocate = [&](void** made) {
    return cudaMallocFromPoolAsync(made, checked_add(bytes, alignment), lender.pool, stream);
  };
  void* block = allocate_or_throw(allocate, "allocate", bytes, "on the GPU");
  const auto start = round_up<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(block), alignment);
  // Memory that is freed on the stream of the next allocation can serve it at once.
  return {reinterpret_cast<std::byte*>(start),
          return_to_pool{block, gpu, stream == nullptr ? stream : lender.stream}};
}

void set_last_use(const std::shared_ptr<std::byte>& memory, const stream_point& point) noexcept {
  if (auto* frees = std::get_deleter<return_to_pool>(memory)) frees->last_use = point;
}

void follow_all_work(cuda_stream stream) {
  // Freeing memory comes here, and so must get by without an event.
  cudaEvent_t event = nullptr;
  const bool has_event = cudaEventCreateWithFlags(&event, cudaEventDisableTiming) == cudaSuccess;
  if (!has_event) forget_cuda_error();
  const owned_event reached(has_event ? event : nullptr);
  if (!has_event || !record_all_work(event)) return wait_unless_ordered(std::nullopt);
  check_cuda(cudaStreamWaitEvent(stream, reached.get()), "order two CUDA streams");
}

void clear_on_gpu(std::byte* start, std::size_t bytes, cuda_stream stream) {
  if (bytes > 0) check_cuda(cudaMemsetAsync(start, 0, bytes, stream), "clear GPU memory");
}

stream_point::stream_point(cuda_stream stream)
    : event_(make_event().release(), [owner = getpid()](cudaEvent_t event) {
        if (getpid() == owner) cudaEventDestroy(event);
      }) {
  check_cuda(cudaEventRecord(event_.get(), stream), "record a CUDA event");
}

void stream_point::precede(cuda_stream later) const {
  if (event_) check_cuda(cudaStreamWaitEvent(later, event_.get()), "order two CUDA streams");
}

void stream_point::wait() const {
  if (event_) check_cuda(cudaEventSynchronize(event_.get()), "finish the work on the GPU");
}

}  // namespace interlane::detail
