#include <cstdlib>

#include "algorithm/block_worker.hpp"
#include "algorithm/processor.hpp"
#include "device/cuda.hpp"
#include "device/sharing.hpp"
#include "interlane/algorithm/arguments.hpp"
#include "interlane/algorithm/strips.hpp"

namespace interlane::detail {
namespace {

/// The compiler cannot see that require_cuda() throws, and would warn callers of a null result.
[[noreturn]] void refuse_gpu_work() {
  require_cuda();
  std::abort();
}

}  // namespace

device device_of(const void* /*data*/) { return device::cpu; }

std::unique_ptr<const processor> make_cuda_processor(const convert_options& /*options*/,
                                                     int /*gpu*/) {
  refuse_gpu_work();
}

std::unique_ptr<const block_worker> make_cuda_worker(const routing& /*routes*/,
                                                     const convert_options& /*options*/) {
  refuse_gpu_work();
}

std::size_t compact_on_gpu(const dynamic_view& /*records*/, const compaction_launcher& /*launch*/,
                           cuda_stream /*stream*/) {
  refuse_gpu_work();
}

}  // namespace interlane::detail
