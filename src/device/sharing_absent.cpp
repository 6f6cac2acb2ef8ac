#include "device/cuda.hpp"
#include "device/sharing.hpp"

namespace interlane::detail {

int gpu_of(const void* /*address*/) { return current_cuda_device(); }

std::shared_ptr<std::byte> allocate_lendable(std::size_t bytes, std::size_t alignment,
                                             cuda_stream stream) {
  return allocate_on_stream(bytes, alignment, stream);
}

void follow_all_work(cuda_stream /*stream*/) { require_cuda(); }

void clear_on_gpu(std::byte* /*start*/, std::size_t /*bytes*/, cuda_stream /*stream*/) {
  require_cuda();
}

stream_point::stream_point(cuda_stream /*stream*/) { require_cuda(); }

void stream_point::precede(cuda_stream /*later*/) const {}

void stream_point::wait() const {}

void set_last_use(const std::shared_ptr<std::byte>& /*memory*/,
                  const stream_point& /*point*/) noexcept {}

std::shared_ptr<std::byte> borrow_gpu_memory(std::size_t /*bytes*/, cuda_stream /*stream*/) {
  require_cuda();
  return nullptr;
}

}  // namespace interlane::detail
