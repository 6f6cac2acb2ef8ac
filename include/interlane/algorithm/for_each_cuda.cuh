#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <string>

#include "interlane/algorithm/for_each.hpp"
#include "interlane/container/device_vector.hpp"

namespace interlane {
namespace detail {

inline constexpr unsigned for_each_threads = 256;

inline void check_launch(cudaError_t status, const char* name) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Reported here, so the next launch must not find it again.
  throw device_error(std::string("cannot launch ") + name + ": " + cudaGetErrorString(status));
}

template <class T, class Layout, class Function>
__global__ void __launch_bounds__(for_each_threads)
    for_each_kernel(const view<T, Layout> records, Function function) {
  const std::size_t i = std::size_t{blockIdx.x} * for_each_threads + threadIdx.x;
  if (i < records.size()) function(records[i]);
}

}  // namespace detail

/// Launches a kernel that calls `function(reference)` in a thread for each record.
template <class T, class Layout, class Function>
void for_each(const device_view<T, Layout>& records, Function function,
              const for_each_options& options = {}) {
  if (records.empty()) return;
  const detail::gpu_scope scope(detail::gpu_holding(records));
  view<T, Layout> plain = records;
  void* arguments[] = {&plain, &function};
  const auto blocks = static_cast<unsigned>(
      detail::divide_up<std::size_t>(records.size(), detail::for_each_threads));
  detail::check_launch(cudaLaunchKernel(detail::for_each_kernel<T, Layout, Function>, blocks,
                                        detail::for_each_threads, arguments, 0, options.stream),
                       "for_each");
}

template <class T, class Layout, class Function>
void for_each(device_vector<T, Layout>& records, Function function,
              const for_each_options& options = {}) {
  const auto launch = [&](cuda_stream stream) {
    interlane::for_each(records.view(), function, {.stream = stream});
  };
  detail::on_streams_of(options.stream, launch, records);
}

template <class T, class Layout, class Function>
void for_each(const device_vector<T, Layout>& records, Function function,
              const for_each_options& options = {}) {
  const auto launch = [&](cuda_stream stream) {
    interlane::for_each(records.view(), function, {.stream = stream});
  };
  detail::on_streams_of(options.stream, launch, records);
}

}  // namespace interlane
