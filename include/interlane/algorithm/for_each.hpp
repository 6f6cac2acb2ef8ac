#pragma once

// for_each on several threads. interlane/cuda.hpp adds the one for the GPU.

#include <cstddef>
#include <utility>

#include "interlane/device/cuda.hpp"
#include "interlane/view/vector.hpp"

namespace interlane {

/// Options of for_each() and of the algorithms on structs, such as update().
struct for_each_options {
  /// How many CPU threads to use, the caller's included, or 0 for every core.
  unsigned threads = 1;
  /// The stream for a kernel.
  cuda_stream stream = nullptr;
};

namespace detail {
using slice_task = void (*)(const void* context, std::size_t first, std::size_t count);

/// Calls `task` on slices that cover `count` records, each but the last a multiple of `unit`.
void for_each_slice(std::size_t count, std::size_t unit, unsigned threads, slice_task task,
                    const void* context);

/// Calls `task(first, end)` on slices that start at multiples of `unit`.
template <class Task>
void in_slices(std::size_t count, std::size_t unit, unsigned threads, const Task& task) {
  const slice_task erased = [](const void* context, std::size_t first, std::size_t size) {
    (*static_cast<const Task*>(context))(first, first + size);
  };
  for_each_slice(count, unit, threads, erased, &task);
}
}  // namespace detail

/// Several threads take slices, each with a new copy of the function. The first exception is
/// rethrown.
template <class T, class Layout, class Function>
void for_each(const view<T, Layout>& records, Function function, const for_each_options& options) {
  // A function with state must then see every record, as in a plain loop.
  if (options.threads == 1) return interlane::for_each(records, std::move(function));
  const auto task = [&](std::size_t first, std::size_t end) {
    interlane::for_each(records.slice(first, end - first), std::as_const(function));
  };
  detail::in_slices(records.size(), records.tile_width, options.threads, task);
}

template <class T, class Layout, class Allocator, class Function>
void for_each(vector<T, Layout, Allocator>& records, Function function,
              const for_each_options& options) {
  interlane::for_each(records.view(), std::move(function), options);
}

template <class T, class Layout, class Allocator, class Function>
void for_each(const vector<T, Layout, Allocator>& records, Function function,
              const for_each_options& options) {
  interlane::for_each(records.view(), std::move(function), options);
}

}  // namespace interlane
