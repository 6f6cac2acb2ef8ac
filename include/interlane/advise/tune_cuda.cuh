#pragma once

#include "interlane/advise/tune.hpp"
#include "interlane/algorithm/for_each_cuda.cuh"

namespace interlane {
namespace detail {

struct gpu_side {
  static constexpr device where = device::cuda;

  template <class T, class Layout, class Function>
  static void run(const void* function, std::span<std::byte> block, std::size_t count,
                  const for_each_options& options) {
    interlane::for_each(device_view<T, Layout>(view<T, Layout>(block, count, device::cuda)),
                        *static_cast<const Function*>(function), options);
  }
};

}  // namespace detail

/// As tune(), with for_each as a kernel on the GPU of the records or the stream, or else on the
/// current one.
template <class T, class... Layouts, class Function>
tuning tune_on_gpu(const detail::tune_input<T>& records, Function function,
                   const tune_options& options = {}) {
  using detail::gpu_side;
  if constexpr (sizeof...(Layouts) == 0) {
    return detail::tune_on<gpu_side, T, aos, soa, aosoa<8>, aosoa<32>>(records, function, options);
  } else {
    return detail::tune_on<gpu_side, T, Layouts...>(records, function, options);
  }
}

#ifdef __CUDACC_EXTENDED_LAMBDA__
/// A `__device__` lambda can run nowhere else. Only nvcc can tell that it is one.
template <class T, class... Layouts, class Function>
  requires(__nv_is_extended_device_lambda_closure_type(Function))
tuning tune(const detail::tune_input<T>& records, Function function,
            const tune_options& options = {}) {
  return tune_on_gpu<T, Layouts...>(records, function, options);
}
#endif

}  // namespace interlane
