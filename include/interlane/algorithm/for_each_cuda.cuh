#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <type_traits>

#include "interlane/algorithm/for_each.hpp"
#include "interlane/algorithm/launch.cuh"
#include "interlane/container/device_vector.hpp"

namespace interlane {
namespace detail {

inline constexpr unsigned for_each_threads = 256;

template <class T, class Layout, class Function>
__global__ void __launch_bounds__(for_each_threads)
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes copies.
    for_each_kernel(const view<T, Layout> records, Function function) {
  const std::size_t i = std::size_t{blockIdx.x} * for_each_threads + threadIdx.x;
  if constexpr (check_takes_references<T, Layout, Function>()) {
    if (i < records.size()) function(records[i]);
  }
}

}  // namespace detail

/// Launches a kernel that calls `function(reference)` in a thread for each record. Unless the
/// options name a stream, it has finished with pinned or managed records on return.
template <class T, class Layout, class Function>
void for_each(const device_view<T, Layout>& records, Function function,
              const for_each_options& options = {}) {
  if (records.empty()) return;
  cuda_stream stream = options.stream != nullptr ? options.stream : records.vector_stream();
  const gpu_scope scope(detail::gpu_holding(records), stream);
  view<T, Layout> plain = records;
  void* arguments[] = {&plain, &function};
  const auto blocks = static_cast<unsigned>(
      detail::divide_up<std::size_t>(records.size(), detail::for_each_threads));
  detail::check_launch(cudaLaunchKernel(detail::for_each_kernel<T, Layout, Function>, blocks,
                                        detail::for_each_threads, arguments, 0, stream),
                       "for_each");
  const auto& parts = detail::parts_of(plain);
  if (parts.reach == detail::reachable_from::device) return;
  const std::byte* memory = nullptr;
  detail::mapping<std::remove_const_t<T>, Layout>::for_each_group(
      parts.bases, [&](const std::byte* start, std::size_t) { memory = start; });
  detail::finish_if_shared(memory, options.stream, "for_each");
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
