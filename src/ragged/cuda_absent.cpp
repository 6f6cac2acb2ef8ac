#include "device/cuda.hpp"
#include "ragged/packers.hpp"
#include "ragged/row_copier.hpp"

namespace interlane::detail {

void pack_on_gpu(packed_state& /*packed*/, const std::vector<csr_arrays>& /*lists*/,
                 const field_array& /*fields*/, const pack_options& /*options*/) {
  require_cuda();
}

row_totals measure_rows_on_gpu(const csr_arrays& /*list*/, const number_list& /*indices*/,
                               std::size_t /*most*/, const list_rows& /*rows*/,
                               cuda_stream /*stream*/) {
  require_cuda();
  return {};
}

void copy_rows_on_gpu(const list_rows& /*rows*/, const std::byte* /*value_start*/,
                      const row_target& /*to*/, cuda_stream /*stream*/) {
  require_cuda();
}

}  // namespace interlane::detail
