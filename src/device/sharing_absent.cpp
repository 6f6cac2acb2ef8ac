#include "device/cuda.hpp"
#include "device/sharing.hpp"

namespace interlane::detail {

std::shared_ptr<std::byte> allocate_lendable(std::size_t bytes, std::size_t alignment,
                                             cuda_stream stream) {
  return allocate_on_stream(bytes, alignment, stream);
}

void clear_on_gpu(std::byte* /*start*/, std::size_t /*bytes*/, cuda_stream /*stream*/) {
  require_cuda();
}

std::shared_ptr<CUstream_st> make_side_stream() {
  require_cuda();
  return nullptr;
}

void set_last_use(const std::shared_ptr<std::byte>& /*memory*/,
                  const stream_point& /*point*/) noexcept {}

std::shared_ptr<std::byte> borrow_gpu_memory(std::size_t /*bytes*/, cuda_stream /*stream*/) {
  require_cuda();
  return nullptr;
}

}  // namespace interlane::detail
