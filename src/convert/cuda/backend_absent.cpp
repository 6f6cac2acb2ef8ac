#include "convert/cuda/backend.hpp"
#include "device/cuda.hpp"

namespace interlane::detail::cuda {

std::unique_ptr<const backend> make_backend(const routing& /*routes*/) {
  require_cuda();
  return nullptr;
}

void change_on_gpu(const staging& /*steps*/, const records& /*chunk*/, std::size_t /*count*/,
                   cuda_stream /*stream*/) {
  require_cuda();
}

}  // namespace interlane::detail::cuda
