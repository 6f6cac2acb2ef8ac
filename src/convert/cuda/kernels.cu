// The kernels that only move bytes, and the launcher.

#include <algorithm>
#include <array>
#include <atomic>

#include "convert/cuda/kernel_body.cuh"
#include "convert/cuda/kernels.hpp"

namespace interlane::detail::cuda {
namespace {

// Three resident blocks leave 40 registers a thread, which is enough to avoid spills on data-centre
// GPUs. The other GPUs would spill, or have no room for three blocks.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ / 100 == 9 || __CUDA_ARCH__ / 100 == 10
constexpr int least_resident_blocks = 3;
#else
[[maybe_unused]] constexpr int least_resident_blocks = 2;
#endif

template <std::size_t Bytes, extra Extra = extra::none>
__global__ void __launch_bounds__(most_threads, least_resident_blocks)
    convert_tiles(const __grid_constant__ sized_table<Bytes> work) {
  run_phases<Extra>(work);
}

__global__ void __launch_bounds__(span_threads)
    convert_spans(const __grid_constant__ span_copy work) {
  gpu_memory<false> memory;
  await_earlier_kernels();
  copy_spans(memory, work, blockIdx.x, threadIdx.x);
}

template <extra Extra>
void start_converting(const table& work, std::size_t bytes, const launch_shape& shape,
                      cuda_stream stream) {
  bytes <= medium_table_bytes
      ? start_kernel(convert_tiles<medium_table_bytes, Extra>, &work, shape, stream)
      : start_kernel(convert_tiles<largest_table_bytes, Extra>, &work, shape, stream);
}

}  // namespace

bool may_start_early() {
  enum answer { unknown, no, yes };
  static std::array<std::atomic<answer>, 64> answers;
  const auto device = static_cast<std::size_t>(current_gpu());
  if (device >= answers.size()) return false;
  if (answers[device] == unknown) {
    cudaFuncAttributes code{};
    int driver = 0;
    check_cuda(cudaFuncGetAttributes(&code, convert_spans), "load the conversion kernels");
    // One conversion may launch several, and must not fail between two of them.
    load_kernel(convert_tiles<small_table_bytes>);
    load_kernel(convert_tiles<medium_table_bytes>);
    load_kernel(convert_tiles<largest_table_bytes>);
    load_kernel(convert_tiles<medium_table_bytes, extra::teams>);
    load_kernel(convert_tiles<largest_table_bytes, extra::teams>);
    check_cuda(cudaDriverGetVersion(&driver), "find the driver's version");
    answers[device] = code.ptxVersion >= 90 && std::min(driver, CUDART_VERSION) >= 12030 ? yes : no;
  }
  return answers[device] == yes;
}

void stream_launcher::launch(const table& work, std::size_t bytes, const launch_shape& shape) {
  if (shape.jobs == extra::changes) return start_changing_kernel(work, bytes, shape, stream_);
  if (shape.jobs == extra::teams)
    return start_converting<extra::teams>(work, bytes, shape, stream_);
  if (bytes <= small_table_bytes)
    return start_kernel(convert_tiles<small_table_bytes>, &work, shape, stream_);
  start_converting<extra::none>(work, bytes, shape, stream_);
}

void stream_launcher::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copy records");
}

void stream_launcher::launch(const span_copy& work, u32 blocks) {
  start_kernel(convert_spans, &work, {blocks, span_threads, 0}, stream_);
}

}  // namespace interlane::detail::cuda
