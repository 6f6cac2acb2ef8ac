#include "device/cuda_runtime.hpp"

#include <algorithm>
#include <cstdint>

#include "base/fail.hpp"
#include "device/kept_memory.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

/// Frees a block unless cudaDeviceReset() has, after which its address may be someone else's.
auto deleter_for(void* block, cudaError_t (*free_block)(void*), const resource_home& home) {
  return [=, id = allocation_id(block)](std::byte* /*start*/) {
    home.release([&] {
      if (allocation_id(block) == id) free_block(block);
    });
  };
}

}  // namespace

void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  forget_cuda_error();
  const char* hint = status == cudaErrorInitializationError
                         ? "; a process forked from one that had used CUDA cannot, so spawn it"
                         : "";
  fail<device_error>("cannot {}: {}{}", action, cudaGetErrorString(status), hint);
}

void resource_home::release(function_ref<void()> release) const noexcept {
  if (getpid() != process_) return;
  try {
    const gpu_scope scope(gpu_);
    release();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

void stream_ordered_deleter::operator()(std::byte* /*start*/) const noexcept {
  home.release([this] {
    // cudaDeviceReset() has ended the stream and all work, but has left the block in its pool.
    if (context != 0 && context != current_context()) return void(cudaFreeAsync(block, nullptr));
    if (is_lendable) last_use.is_set() ? last_use.precede(stream) : follow_all_work(stream);
    cudaFreeAsync(block, stream);
  });
}

void* allocate_or_throw(function_ref<cudaError_t(void**)> allocate, const char* verb,
                        std::size_t bytes, const char* place) {
  void* block = nullptr;
  cudaError_t status = allocate(&block);
  if (status == cudaErrorMemoryAllocation) {
    forget_cuda_error();
    // CUDA's own pool gives back the blocks whose streams are known to be done with them.
    wait_unless_ordered(std::nullopt);
    run_releasers(current_gpu());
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
  // Without pools there is only cudaFree(), which waits for every stream.
  if (stream && gpu_attribute(cudaDevAttrMemoryPoolsSupported) == 0) stream.reset();
  const resource_home home;
  constexpr std::size_t given_alignment = 256;
  const std::size_t length = checked_add(bytes, alignment > given_alignment ? alignment : 0);
  const auto allocate = [&](void** made) {
    return stream ? cudaMallocAsync(made, length, *stream) : cudaMalloc(made, length);
  };
  void* block = allocate_or_throw(allocate, "allocate", bytes, "on the GPU");
  const auto start = round_up<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(block), alignment);
  if (!stream) return {reinterpret_cast<std::byte*>(start), deleter_for(block, cudaFree, home)};
  return {reinterpret_cast<std::byte*>(start), stream_ordered_deleter{*stream, block, home}};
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
  if (!is_being_captured(stream)) {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream), "copy to the GPU");
    return;
  }
  // A graph would keep a copy's address, and read it at each launch. A memset keeps its value.
  const auto* values = static_cast<const unsigned char*>(from);
  for (std::size_t first = 0, end = 0; first < bytes; first = end) {
    while (end < bytes && values[end] == values[first]) ++end;
    check_cuda(cudaMemsetAsync(to + first, values[first], end - first, stream), "copy to the GPU");
  }
}

void clear_on_gpu(const byte_box& box, cuda_stream stream) {
  check_cuda(cudaMemset3DAsync({box.start, box.pitch, box.bytes, box.slice_rows}, 0,
                               {box.bytes, box.rows, box.slices}, stream),
             "clear GPU memory");
}

void copy_and_wait(void* to, const void* from, std::size_t bytes, cuda_stream stream) {
  if (bytes == 0) return;
  const gpu_scope scope(std::max(gpu_of_memory(to), gpu_of_memory(from)));
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream),
             "copy to or from the GPU");
  synchronize(stream);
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
  const resource_home home;
  void* block = allocate_or_throw([&](void** made) { return cudaMallocHost(made, bytes); }, "pin",
                                  bytes, "of memory");
  return {static_cast<std::byte*>(block), deleter_for(block, cudaFreeHost, home)};
}

void finish_with_shared_memory(cuda_stream stream) {
  if (!is_named(stream) && !is_being_captured(stream)) synchronize(stream);
}

bool is_being_captured(cuda_stream stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check_cuda(cudaStreamIsCapturing(stream, &capture), "query the stream");
  return capture != cudaStreamCaptureStatusNone;
}

// Each context has a default stream of its own, whose id no later one repeats.
unsigned long long current_context() {
  unsigned long long id = 0;
  check_cuda(cudaStreamGetId(cudaStreamLegacy, &id), "find the current CUDA context");
  return id;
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

}  // namespace interlane::detail
