#include "cuda_support.hpp"
#include "geam.hpp"
#include "gpu_kernels.hpp"
#include "interlane/device/gpu_scope.hpp"

namespace interlane::bench {
namespace {

class gpu_bench {
 public:
  explicit gpu_bench(const settings& asked)
      : asked_(asked),
        source_(make_buffer(buffer_bytes(asked), device::cuda)),
        target_(make_buffer(buffer_bytes(asked), device::cuda)) {
    fill_randomly_on_gpu(source_.data(), buffer_bytes(asked), stream_.get());
  }

  cell measure(const subject& each, const conversion& way) {
    cudaStream_t stream = stream_.get();
    const std::size_t count = asked_.count_for(each);
    const std::size_t bytes = way.copied_bytes(each.record, count);
    const dynamic_view from = view_of(each.record, way.from, source_.data(), count, device::cuda);
    const dynamic_view to = view_of(each.record, way.to, target_.data(), count, device::cuda);
    const plan planned(from, to);

    const action ours = [&] { planned.run(from, to, {.stream = stream}); };
    const action naive = thread_per_record(from, to, stream);
    // geam multiplies by one, which changes the bits of a NaN, so its result is not checked.
    for (const auto& [name, work] :
         {std::pair{"interlane", ours}, {"one thread a record", naive}}) {
      if (!work) continue;
      check_cuda(cudaMemsetAsync(target_.data(), 0, way.to.size_bytes(each.record, count), stream),
                 "clear a buffer");
      work();
      check_equal_on_gpu(from, to, name, stream);
    }
    return {
        each.name,
        way.from.text(),
        way.to.text(),
        count,
        bytes,
        beside_fastest(gpu_copies(target_.data(), source_.data(), bytes, stream),
                       {ours, naive, cublas_geam(from, to, stream)}, busy_gpu_stopwatch(stream))};
  }

 private:
  const settings& asked_;
  dynamic_vector source_;
  dynamic_vector target_;
  std::shared_ptr<CUstream_st> stream_ = make_stream();
};

}  // namespace

std::string gpu_name() {
  require_cuda();
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, current_gpu()), "describe the GPU");
  return properties.name;
}

benchmark on_gpu(const settings& asked) {
  return {gpu_name(),
          {"fastest copy", "interlane", "thread a record", "cuBLAS geam"},
          [asked](const auto& report) {
            gpu_bench bench(asked);
            for (const subject& each : asked.subjects) {
              for (const conversion& way : each.conversions) report(bench.measure(each, way));
            }
          }};
}

}  // namespace interlane::bench
