// The kernels that change values. They are large, and so are loaded only by a call that needs them.

#include "convert/cuda/kernel_body.cuh"
#include "convert/cuda/kernels.hpp"

namespace interlane::detail::cuda {
namespace {

/// That leaves a thread 64 registers.
constexpr int least_changing_blocks = 4;

template <std::size_t Bytes>
__global__ void __launch_bounds__(most_changing_threads, least_changing_blocks)
    change_tiles(const __grid_constant__ sized_table<Bytes> work) {
  run_phases<extra::changes>(work);
}

}  // namespace

void load_changing_kernels() {
  load_kernel(change_tiles<medium_table_bytes>);
  load_kernel(change_tiles<largest_table_bytes>);
}

void start_changing_kernel(const table& work, std::size_t bytes, const launch_shape& shape,
                           cuda_stream stream) {
  if (bytes <= medium_table_bytes)
    return start_kernel(change_tiles<medium_table_bytes>, &work, shape, stream);
  start_kernel(change_tiles<largest_table_bytes>, &work, shape, stream);
}

}  // namespace interlane::detail::cuda
