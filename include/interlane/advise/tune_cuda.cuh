#pragma once

#include "interlane/advise/tune.hpp"
#include "interlane/algorithm/structs_cuda.cuh"
#include "interlane/view/device_view.hpp"

namespace interlane {
namespace detail {

// Only device code can see what a `__device__` lambda takes. So kernels for both references and
// structs are compiled, one of them empty, and the host asks which.

template <class T, class Layout, class Function>
struct if_for_references {
  view<T, Layout> records;
  Function function;

  __device__ void operator()([[maybe_unused]] std::size_t i) {
    if constexpr (takes_references<T, Layout, Function>) function(records[i]);
  }
};

template <class T, class Layout, class Function>
struct if_for_structs {
  Function function;

  __device__ void operator()([[maybe_unused]] std::size_t i, [[maybe_unused]] T& record) const {
    if constexpr (!takes_references<T, Layout, Function>) afresh<Function>{function}(i, record);
  }
};

/// It is never launched, and has shared memory if the function takes references.
template <class T, class Layout, class Function>
__global__ void reference_marker([[maybe_unused]] unsigned* value) {
  if constexpr (takes_references<T, Layout, Function>) *value = counted_value<unsigned, 0, 0>();
}

struct gpu_side {
  static constexpr device where = device::cuda;

  template <class T, class Layout, class Function>
  static void run(const void* function, std::span<std::byte> block, std::size_t count,
                  const for_each_options& options) {
    static const bool by_references =
        attributes_of(reference_marker<T, Layout, Function>).sharedSizeBytes > 0;
    const device_view<T, Layout> records(view<T, Layout>(block, count, device::cuda));
    const auto& given = *static_cast<const Function*>(function);
    by_references
        ? interlane::parallel_for(on_gpu, 0, count,
                                  if_for_references<T, Layout, Function>{records, given}, options)
        : interlane::update(records, if_for_structs<T, Layout, Function>{given}, options);
  }
};

template <class Seen>
struct gpu_side_as {
  static constexpr device where = device::cuda;

  template <class T, class Layout, class Function>
  static void run(const void* function, std::span<std::byte> block, std::size_t count,
                  const for_each_options& options) {
    const device_view<T, Layout> records(view<T, Layout>(block, count, device::cuda));
    interlane::update(interlane::as<Seen>(records), *static_cast<const Function*>(function),
                      options);
  }
};

}  // namespace detail

/// As tune(), with the function in a kernel on the GPU of the records or the stream, or else on the
/// current one.
template <class T, class... Layouts, class Function>
tuning tune_on_gpu(const detail::tune_input<T>& records, Function function,
                   const tune_options& options = {}) {
  return detail::tune_on<detail::gpu_side, Layouts...>(records, function, options);
}

template <class T, class... Layouts, class Seen, class Records, class Function>
tuning tune_on_gpu(const detail::seen_as<Seen, Records>& records, Function function,
                   const tune_options& options = {}) {
  return detail::tune_on<detail::gpu_side_as<Seen>, Layouts...>(detail::stored_input<T>(records),
                                                                function, options);
}

#ifdef __CUDACC_EXTENDED_LAMBDA__
/// A `__device__` lambda can run nowhere else. Only nvcc can tell that it is one.
template <class T, class... Layouts, class Function>
  requires(__nv_is_extended_device_lambda_closure_type(Function))
tuning tune(const detail::tune_input<T>& records, Function function,
            const tune_options& options = {}) {
  return tune_on_gpu<T, Layouts...>(records, function, options);
}

template <class T, class... Layouts, class Seen, class Records, class Function>
  requires(__nv_is_extended_device_lambda_closure_type(Function))
tuning tune(const detail::seen_as<Seen, Records>& records, Function function,
            const tune_options& options = {}) {
  return tune_on_gpu<T, Layouts...>(records, function, options);
}
#endif

}  // namespace interlane
