#pragma once

// What device_vector needs of CUDA, free of its headers.

#include <cstddef>
#include <memory>
#include <optional>

#include "interlane/device/cuda.hpp"

struct CUevent_st;  // NOLINT(readability-identifier-naming): CUDA's own name

namespace interlane::detail {

using optional_stream = std::optional<cuda_stream>;

/// Uninitialised device memory, allocated and freed in the order of the stream if there is one.
std::shared_ptr<std::byte> allocate_on_stream(std::size_t bytes, std::size_t alignment,
                                              optional_stream stream);

/// Without a stream, waits for all work on the device.
void wait_unless_ordered(optional_stream stream);

/// Only its first order() allocates, so that a later one cannot fail for lack of memory.
class stream_orderer {
 public:
  /// Makes what comes next on `later` wait for what is already on `earlier`.
  void order(cuda_stream earlier, cuda_stream later);

 private:
  std::shared_ptr<CUevent_st> reached_;
};

inline void order_streams(cuda_stream earlier, cuda_stream later) {
  stream_orderer().order(earlier, later);
}

/// The stream that a container on the GPU was made on, or else `fallback`. Other records have none.
template <class Records>
optional_stream own_stream([[maybe_unused]] const Records& records,
                           [[maybe_unused]] optional_stream fallback = {}) {
  if constexpr (requires { optional_stream(records.stream()); }) {
    return records.stream() ? records.stream() : fallback;
  } else {
    return {};
  }
}

/// Calls `work(stream)` with `given`, or in its absence the first stream that one of the containers
/// was made on. Containers on other streams see the work in their own order too. Unless a stream is
/// given, one without its own counts as on the default stream, where its other work runs.
template <class Work, class... Records>
void on_streams_of(cuda_stream given, const Work& work, const Records&... records) {
  const optional_stream fallback = given == nullptr ? optional_stream(given) : std::nullopt;
  const optional_stream owned[] = {own_stream(records, fallback)...};
  for (const optional_stream& own : owned) {
    if (given == nullptr) given = own.value_or(nullptr);
  }
  stream_orderer streams;
  for (const optional_stream& own : owned) {
    if (own && *own != given) streams.order(*own, given);
  }
  const auto hand_back = [&] {
    for (const optional_stream& own : owned) {
      if (own && *own != given) streams.order(given, *own);
    }
  };
  try {
    work(given);
  } catch (...) {
    hand_back();  // What it did queue may still read the containers.
    throw;
  }
  hand_back();
}

}  // namespace interlane::detail
