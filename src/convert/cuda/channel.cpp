#include "convert/cuda/channel.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "device/kept_memory.hpp"

namespace interlane::detail::cuda {
namespace {

struct channel_shelf {
  std::mutex mutex;
  channel* latest = nullptr;
};

/// Never destroyed: CUDA may have shut down before static destructors run.
channel_shelf& shelf() {
  static auto* const kept = new channel_shelf;
  return *kept;
}

/// Frees a context's idle channels beyond `allowed_bytes`. The most recently used stay, since their
/// size suits the program's current transfers.
void drop_channels(unsigned long long context, std::size_t allowed_bytes) {
  channel* dropped = nullptr;
  {
    const std::scoped_lock lock(shelf().mutex);
    std::size_t bytes = 0;
    for (channel** link = &shelf().latest; *link != nullptr;) {
      channel* idle = *link;
      if (idle->context == context) bytes += idle->bytes * idle->slots.size();
      if (idle->context == context && bytes > allowed_bytes) {
        *link = idle->next;
        idle->next = std::exchange(dropped, idle);
      } else {
        link = &idle->next;
      }
    }
  }
  while (dropped != nullptr) {
    const std::unique_ptr<channel> unwanted(std::exchange(dropped, dropped->next));
    cudaStreamSynchronize(unwanted->stream.get());
    for (const channel::slot& slot : unwanted->slots) cudaEventSynchronize(slot.idle.get());
  }
}

/// A channel of a context that has ended, as by cudaDeviceReset(), has nothing left to free.
void release_channels(int gpu) {
  std::map<int, resource_home> homes;
  {
    const std::scoped_lock lock(shelf().mutex);
    for (const channel* idle = shelf().latest; idle != nullptr; idle = idle->next) {
      if (gpu == any_gpu || gpu == idle->home.gpu()) homes.emplace(idle->home.gpu(), idle->home);
    }
  }
  for (const auto& [index, home] : homes) home.release([] { drop_channels(current_context(), 0); });
}

}  // namespace

channel_lease lease_channel(std::size_t bytes) {
  const unsigned long long context = current_context();
  {
    const std::scoped_lock lock(shelf().mutex);
    for (channel** link = &shelf().latest; *link != nullptr; link = &(*link)->next) {
      if ((*link)->context == context && (*link)->bytes >= bytes)
        return channel_lease(std::exchange(*link, (*link)->next));
    }
  }
  add_releaser(release_channels);
  auto made = std::make_unique<channel>(channel{context, bytes, make_stream(), {}});
  for (channel::slot& slot : made->slots) {
    slot = {allocate_pinned(bytes), allocate_cuda(bytes, 1), make_event()};
  }
  return channel_lease(made.release());
}

pinned_answer::pinned_answer() : own_(lease_channel(size)) {
  // The other slot is the one that an upload has used last.
  check_cuda(cudaEventSynchronize(own_->slots[1].idle.get()), "move a chunk to the GPU");
}

void channel_returner::operator()(channel* used) const noexcept {
  const unsigned long long context = used->context;
  {
    const std::scoped_lock lock(shelf().mutex);
    used->next = std::exchange(shelf().latest, used);
  }
  drop_channels(context, most_pinned_bytes);
}

}  // namespace interlane::detail::cuda
