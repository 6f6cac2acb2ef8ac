#include "advise/gpu.hpp"

namespace interlane {
namespace detail {

gpu_facts describe_gpu() {
  require_cuda();
  return {};
}

std::string gpu_name() { return describe_gpu().name; }

std::vector<timing> measure_trials(std::span<const trial> /*trials*/, unsigned /*rounds*/) {
  require_cuda();
  return {};
}

void run_trial(const trial& /*each*/, std::byte* /*block*/) { require_cuda(); }

}  // namespace detail

stopwatch gpu_stopwatch(cuda_stream /*stream*/) {
  require_cuda();
  return {};
}

}  // namespace interlane
