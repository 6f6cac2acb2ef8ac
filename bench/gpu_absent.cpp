#include "benchmark.hpp"
#include "measure.hpp"

namespace interlane::bench {

std::string gpu_name() {
  require_cuda();
  return {};
}

benchmark on_gpu(const settings& /*asked*/) {
  require_cuda();
  return {};
}

benchmark across_the_bus(const settings& asked) { return on_gpu(asked); }

}  // namespace interlane::bench
