#include "convert/cuda/backend.hpp"
#include "device/cuda.hpp"

namespace interlane::detail::cuda {

std::unique_ptr<const backend> make_backend(const routing& /*routes*/) {
  require_cuda();
  return nullptr;
}

}  // namespace interlane::detail::cuda
