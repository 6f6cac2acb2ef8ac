#include "convert/unused_lanes.hpp"

#include <cstring>

#include "device/cuda.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

void clear_unused_lanes(const dynamic_view& records, cuda_stream stream) {
  const byte_box* lanes = view_access::zero_lanes_after(records);
  if (lanes == nullptr) return;
  if (records.device() == device::cuda) {
    const gpu_scope scope(gpu_of_records(records), stream);
    clear_on_gpu(*lanes, stream);
    if (locate_memory(lanes->start).is_shared()) finish_with_shared_memory(stream);
    return;
  }
  for (std::size_t slice = 0; slice < lanes->slices; ++slice) {
    for (std::size_t row = 0; row < lanes->rows; ++row) {
      std::memset(lanes->start + (slice * lanes->slice_rows + row) * lanes->pitch, 0, lanes->bytes);
    }
  }
}

}  // namespace interlane::detail
