#pragma once

// Runs the keys and predicates of algorithm/typed.hpp on the GPU.

#include <cstddef>
#include <type_traits>

#include "interlane/algorithm/arguments.hpp"
#include "interlane/algorithm/compact_kernel.cuh"

namespace interlane::detail {

template <class As, class View, class Function>
__global__ void __launch_bounds__(for_each_threads)
    evaluate_kernel(const View records, Function function, typename As::type* results) {
  const std::size_t i = std::size_t{blockIdx.x} * for_each_threads + threadIdx.x;
  if (i < records.size()) results[i] = As::from(function(records[i]));
}

template <class View, class Predicate>
struct keeps_unless {
  View records;
  Predicate removes;

  __device__ bool operator()(std::size_t i) { return !as_mark::from(removes(records[i])); }
};

template <class View>
struct record_kernels {
  template <class As, class Function>
  static void evaluate(View records, Function function, typename As::type* results,
                       cuda_stream stream) {
    if (records.empty()) return;
    void* arguments[] = {&records, &function, static_cast<void*>(&results)};
    const auto blocks =
        static_cast<unsigned>(divide_up<std::size_t>(records.size(), for_each_threads));
    check_launch(cudaLaunchKernel(evaluate_kernel<As, View, Function>, blocks, for_each_threads,
                                  arguments, 0, stream),
                 "a function of records");
  }

  /// The predicate runs inside the compaction, which would otherwise read `aos` records twice.
  template <class Predicate>
  static std::size_t remove_if(const dynamic_view& all, const View& records,
                               const Predicate& removes, cuda_stream stream) {
    const auto launch = [&](const compaction& work, const strip_launch& shape) {
      launch_compaction(work, shape, keeps_unless<View, Predicate>{records, removes});
    };
    return compact_on_gpu(all, launch, stream);
  }
};

}  // namespace interlane::detail
