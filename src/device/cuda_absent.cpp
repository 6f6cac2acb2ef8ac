#include "device/cuda.hpp"
#include "interlane/base/error.hpp"

namespace interlane {

bool cuda_available() { return false; }

namespace detail {

void require_cuda() {
  throw device_error(
      "this build of interlane has no CUDA support; install the CUDA toolkit (12.1 or later), put "
      "nvcc on the PATH and build again in a fresh folder");
}

std::shared_ptr<std::byte> allocate_cuda(std::size_t /*bytes*/, std::size_t /*alignment*/) {
  require_cuda();
  return nullptr;
}

void synchronize(cuda_stream /*stream*/) { require_cuda(); }

}  // namespace detail
}  // namespace interlane
