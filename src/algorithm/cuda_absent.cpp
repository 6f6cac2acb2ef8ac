#include "algorithm/block_worker.hpp"
#include "algorithm/processor.hpp"
#include "device/cuda.hpp"
#include "device/sharing.hpp"
#include "interlane/algorithm/arguments.hpp"
#include "interlane/algorithm/strips.hpp"

namespace interlane::detail {

device device_of(const void* /*data*/) { return device::cpu; }

std::unique_ptr<const processor> make_cuda_processor(const convert_options& /*options*/,
                                                     int /*gpu*/) {
  require_cuda();
  return nullptr;
}

std::unique_ptr<const block_worker> make_cuda_worker(const routing& /*routes*/,
                                                     const convert_options& /*options*/) {
  require_cuda();
  return nullptr;
}

std::size_t compact_on_gpu(const dynamic_view& /*records*/, const compaction_launcher& /*launch*/,
                           cuda_stream /*stream*/) {
  require_cuda();
  return 0;
}

}  // namespace interlane::detail
