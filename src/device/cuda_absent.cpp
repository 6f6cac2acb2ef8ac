#include "device/cuda.hpp"
#include "interlane/base/error.hpp"

namespace interlane {

bool cuda_available() { return false; }

std::string cuda_unavailable_reason() {
  return "this build of interlane has no CUDA support; install the CUDA toolkit (12.1 or later), "
         "put nvcc on the PATH and build again in a fresh folder";
}

void require_cuda() { throw device_error(cuda_unavailable_reason()); }

int current_gpu() {
  require_cuda();
  return 0;
}

std::optional<int> gpu_of(const void* /*address*/) { return current_gpu(); }

void gpu_scope::enter(int /*index*/) { require_cuda(); }

void gpu_scope::leave() noexcept {}

void synchronize(cuda_stream /*stream*/) { require_cuda(); }

void order_streams(cuda_stream /*earlier*/, cuda_stream /*later*/) { require_cuda(); }

void follow_all_work(cuda_stream /*stream*/) { require_cuda(); }

stream_point::stream_point(cuda_stream /*stream*/) { require_cuda(); }

void stream_point::precede(cuda_stream /*later*/) const {}

void stream_point::wait() const {}

namespace detail {

bool has_several_gpus() { return false; }

int gpu_of_memory(const void* /*address*/) { return any_gpu; }

int gpu_of_stream(cuda_stream /*stream*/) { return any_gpu; }

memory_place locate_memory(const void* /*address*/) {
  require_cuda();
  return {};
}

unsigned long long allocation_id(const void* /*address*/) noexcept { return 0; }

bool is_being_captured(cuda_stream /*stream*/) { return false; }

std::shared_ptr<std::byte> allocate_pinned(std::size_t /*bytes*/) {
  require_cuda();
  return nullptr;
}

void clear_on_gpu(const byte_box& /*box*/, cuda_stream /*stream*/) { require_cuda(); }

void finish_with_shared_memory(cuda_stream /*stream*/) { require_cuda(); }

std::shared_ptr<std::byte> allocate_cuda(std::size_t /*bytes*/, std::size_t /*alignment*/) {
  require_cuda();
  return nullptr;
}

std::shared_ptr<std::byte> allocate_on_stream(std::size_t /*bytes*/, std::size_t /*alignment*/,
                                              optional_stream /*stream*/) {
  require_cuda();
  return nullptr;
}

void upload_bytes(std::byte* /*to*/, const void* /*from*/, std::size_t /*bytes*/,
                  cuda_stream /*stream*/) {
  require_cuda();
}

void copy_and_wait(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/,
                   cuda_stream /*stream*/) {
  require_cuda();
}

void stream_orderer::order(cuda_stream /*earlier*/, cuda_stream /*later*/) { require_cuda(); }

void wait_unless_ordered(optional_stream /*stream*/) { require_cuda(); }

std::size_t cuda_warp_size() {
  require_cuda();
  return 0;
}

}  // namespace detail
}  // namespace interlane
