#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "device/cuda_runtime.hpp"

namespace interlane::detail::cuda {

/// The pinned memory that one transfer uses, and that stays allocated for each device afterwards.
inline constexpr std::size_t most_pinned_bytes = std::size_t{128} << 20;

/// What one thread needs to move chunks between the host and the GPU.
struct channel {
  struct slot {
    std::shared_ptr<std::byte> pinned;
    std::shared_ptr<std::byte> on_device;
    owned_event idle;  ///< Recorded after the last work on the two buffers.
  };

  unsigned long long context;
  std::size_t bytes;
  owned_stream stream;
  std::array<slot, 2> slots;
  resource_home home = {};
  channel* next = nullptr;  ///< While it is idle. A linked list needs no allocation.
};

struct channel_returner {
  void operator()(channel* used) const noexcept;
};

using channel_lease = std::unique_ptr<channel, channel_returner>;

/// A channel of the current device whose buffers hold at least `bytes`. Pinning memory costs more
/// than a transfer of it, so a bounded number of channels is kept for the next call.
channel_lease lease_channel(std::size_t bytes);

/// Pinned memory that a kernel writes for the host, which waits for the kernel before it lets go.
/// That takes half the time of allocating, clearing and copying memory of the GPU.
class pinned_answer {
 public:
  static constexpr std::size_t size = std::size_t{32} << 10;

  pinned_answer();

  template <class Item>
  Item* as() const {
    return reinterpret_cast<Item*>(own_->slots[1].pinned.get());
  }

 private:
  channel_lease own_;
};

}  // namespace interlane::detail::cuda
