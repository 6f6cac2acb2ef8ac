#pragma once

// What device_vector needs of CUDA, free of its headers.

#include <cstddef>
#include <memory>
#include <optional>

#include "interlane/device/cuda.hpp"

namespace interlane::detail {

using optional_stream = std::optional<cuda_stream>;

/// Uninitialised device memory, allocated and freed in the order of the stream if there is one.
std::shared_ptr<std::byte> allocate_on_stream(std::size_t bytes, std::size_t alignment,
                                              optional_stream stream);

/// Without a stream, waits for all work on the device.
void wait_unless_ordered(optional_stream stream);

/// Makes what comes next on `later` wait for what is already on `earlier`.
void order_streams(cuda_stream earlier, cuda_stream later);

template <class Records>
optional_stream own_stream([[maybe_unused]] const Records& records) {
  if constexpr (requires { optional_stream(records.stream()); }) {
    return records.stream();
  } else {
    return {};
  }
}

/// Calls `work(stream)` with `given`, or in its absence the first stream that one of the containers
/// was made on. Containers on other streams see the work in their own order too.
template <class Work, class... Records>
void on_streams_of(cuda_stream given, const Work& work, const Records&... records) {
  const optional_stream owned[] = {own_stream(records)...};
  for (const optional_stream& own : owned) {
    if (given == nullptr) given = own.value_or(nullptr);
  }
  for (const optional_stream& own : owned) {
    if (own && *own != given) order_streams(*own, given);
  }
  work(given);
  for (const optional_stream& own : owned) {
    if (own && *own != given) order_streams(given, *own);
  }
}

}  // namespace interlane::detail
