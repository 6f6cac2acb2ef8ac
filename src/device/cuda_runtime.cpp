#include "device/cuda_runtime.hpp"

#include <atomic>
#include <cstdint>

#include "base/fail.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane {

bool cuda_available() {
  int devices = 0;
  return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
}

namespace detail {
namespace {

std::atomic<void (*)()> buffer_releaser = nullptr;

}  // namespace

void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  forget_cuda_error();
  const char* hint = status == cudaErrorInitializationError
                         ? "; a process forked from one that had used CUDA cannot, so spawn it"
                         : "";
  fail<device_error>("cannot {}: {}{}", action, cudaGetErrorString(status), hint);
}

void require_cuda() {
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status == cudaSuccess && devices > 0) return;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) fail<device_error>("cannot use CUDA: no NVIDIA driver is installed");
  if (status == cudaErrorInsufficientDriver) {
    fail<device_error>(
        "cannot use CUDA: the NVIDIA driver supports CUDA {}.{}, but interlane was built with {}; "
        "update the driver",
        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  check_cuda(status == cudaSuccess ? cudaErrorNoDevice : status, "use CUDA");
}

void set_buffer_releaser(void (*release)()) { buffer_releaser = release; }

void release_kept_memory() {
  // A pool can give back only the blocks whose streams are known to be done with them.
  wait_unless_ordered(std::nullopt);
  if (const auto release = buffer_releaser.load()) release();
  trim_kept_pool(current_cuda_device());
}

void* allocate_or_throw(function_ref<cudaError_t(void**)> allocate, const char* verb,
                        std::size_t bytes, const char* place) {
  void* block = nullptr;
  cudaError_t status = allocate(&block);
  if (status == cudaErrorMemoryAllocation) {
    forget_cuda_error();
    release_kept_memory();
    status = allocate(&block);
  }
  if (status != cudaSuccess)
    check_cuda(status, fmt::format("{} {} bytes {}", verb, bytes, place).c_str());
  return block;
}

std::shared_ptr<std::byte> allocate_on_stream(std::size_t bytes, std::size_t alignment,
                                              optional_stream stream) {
  require_cuda();
  if (bytes == 0) return nullptr;
  constexpr std::size_t given_alignment = 256;
  const std::size_t length = checked_add(bytes, alignment > given_alignment ? alignment : 0);
  const auto allocate = [&](void** made) {
    return stream ? cudaMallocAsync(made, length, *stream) : cudaMalloc(made, length);
  };
  void* block = allocate_or_throw(allocate, "allocate", bytes, "on the GPU");
  const auto start = round_up<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(block), alignment);
  return {reinterpret_cast<std::byte*>(start), [block, stream](std::byte*) {
            stream ? cudaFreeAsync(block, *stream) : cudaFree(block);
          }};
}

void wait_unless_ordered(optional_stream stream) {
  if (!stream) check_cuda(cudaDeviceSynchronize(), "finish the work on the GPU");
}

void stream_orderer::order(cuda_stream earlier, cuda_stream later) {
  if (!reached_) reached_ = make_event();
  check_cuda(cudaEventRecord(reached_.get(), earlier), "record a CUDA event");
  check_cuda(cudaStreamWaitEvent(later, reached_.get()), "order two CUDA streams");
}

void upload_bytes(std::byte* to, const void* from, std::size_t bytes, cuda_stream stream) {
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream), "copy to the GPU");
}

void copy_and_wait(void* to, const void* from, std::size_t bytes, cuda_stream stream) {
  if (bytes == 0) return;
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream),
             "copy to or from the GPU");
  synchronize(stream);
}

std::size_t cuda_warp_size() {
  require_cuda();
  int lanes = 0;
  check_cuda(cudaDeviceGetAttribute(&lanes, cudaDevAttrWarpSize, current_cuda_device()),
             "describe the GPU");
  return lanes;
}

std::shared_ptr<std::byte> allocate_cuda(std::size_t bytes, std::size_t alignment) {
  std::shared_ptr<std::byte> memory = allocate_on_stream(bytes, alignment, std::nullopt);
  if (bytes == 0) return memory;
  // The caller's first use may be on any stream, so the zeros must be there on return.
  const owned_stream stream = make_stream();
  check_cuda(cudaMemsetAsync(memory.get(), 0, bytes, stream.get()), "clear GPU memory");
  synchronize(stream.get());
  return memory;
}

std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) {
  void* block = allocate_or_throw([&](void** made) { return cudaMallocHost(made, bytes); }, "pin",
                                  bytes, "of memory");
  return {static_cast<std::byte*>(block), [](std::byte* p) { cudaFreeHost(p); }};
}

void synchronize(cuda_stream stream) {
  check_cuda(cudaStreamSynchronize(stream), "finish the work on the GPU");
}

owned_stream make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a CUDA stream");
  return owned_stream(stream);
}

owned_event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, flags), "create a CUDA event");
  return owned_event(event);
}

int current_cuda_device() {
  int index = 0;
  check_cuda(cudaGetDevice(&index), "find the current CUDA device");
  return index;
}

}  // namespace detail
}  // namespace interlane
