#include "device/cuda.hpp"
#include "ragged/packers.hpp"

namespace interlane::detail {

void pack_on_gpu(packed_state& /*packed*/, const std::vector<csr_arrays>& /*lists*/,
                 const field_array& /*fields*/, const pack_options& /*options*/) {
  require_cuda();
}

}  // namespace interlane::detail
