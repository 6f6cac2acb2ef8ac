#pragma once

// What device_vector needs of CUDA, free of its headers.

#include <cstddef>
#include <memory>
#include <optional>

#include "interlane/device/streams.hpp"

namespace interlane::detail {

using optional_stream = std::optional<cuda_stream>;

/// Uninitialised memory on the current GPU, allocated and freed in the order of the stream if there
/// is one.
std::shared_ptr<std::byte> allocate_on_stream(std::size_t bytes, std::size_t alignment,
                                              optional_stream stream);

/// Without a stream, waits for all work on the device.
void wait_unless_ordered(optional_stream stream);

/// Whether it is pinned or managed, so that the host could touch it while a kernel does.
bool is_shared_memory(const void* address);

/// Only its first order() allocates, so that a later one cannot fail for lack of memory.
class stream_orderer {
 public:
  /// Makes what comes next on `later` wait for what is already on `earlier`.
  void order(cuda_stream earlier, cuda_stream later);

 private:
  std::shared_ptr<CUevent_st> reached_;
};

}  // namespace interlane::detail
