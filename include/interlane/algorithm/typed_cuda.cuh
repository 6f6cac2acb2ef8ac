#pragma once

// Runs the keys and predicates of algorithm/typed.hpp on the GPU.

#include <cstddef>
#include <type_traits>

#include "interlane/algorithm/arguments.hpp"
#include "interlane/algorithm/compact_kernel.cuh"

namespace interlane::detail {

template <class As, class Function, class... Readers>
__global__ void __launch_bounds__(for_each_threads)
    evaluate_kernel(Function function, typename As::type* results, std::size_t count,
                    Readers... readers) {
  const std::size_t i = std::size_t{blockIdx.x} * for_each_threads + threadIdx.x;
  if (i < count) results[i] = As::from(function(readers[i]...));
}

template <class View, class Predicate>
struct keeps_unless {
  View records;
  Predicate removes;

  __device__ bool operator()(std::size_t i) { return !as_mark::from(removes(records[i])); }
};

template <class>
struct record_kernels {
  template <class As, class Function, class... Readers>
  static void evaluate(Function function, typename As::type* results, std::size_t count,
                       cuda_stream stream, Readers... readers) {
    if (count == 0) return;
    void* arguments[] = {&function, static_cast<void*>(&results), &count,
                         static_cast<void*>(&readers)...};
    const auto blocks = static_cast<unsigned>(divide_up<std::size_t>(count, for_each_threads));
    void (*kernel)(Function, typename As::type*, std::size_t, Readers...) =
        evaluate_kernel<As, Function, Readers...>;
    check_launch(cudaLaunchKernel(kernel, blocks, for_each_threads, arguments, 0, stream),
                 "a function of records");
  }

  /// The predicate runs inside the compaction, which would otherwise read `aos` records twice.
  template <class View, class Predicate>
  static std::size_t remove_if(const dynamic_view& all, const View& records,
                               const Predicate& removes, cuda_stream stream) {
    const auto launch = [&](const compaction& work, const strip_launch& shape) {
      launch_compaction(work, shape, keeps_unless<View, Predicate>{records, removes});
    };
    return compact_on_gpu(all, launch, stream);
  }
};

}  // namespace interlane::detail
