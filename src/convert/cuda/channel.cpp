#include "convert/cuda/channel.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace interlane::detail::cuda {
namespace {

struct channel_shelf {
  std::mutex mutex;
  std::vector<channel*> idle;
};

/// Never destroyed: CUDA may have shut down before static destructors run.
channel_shelf& shelf() {
  static auto* const kept = new channel_shelf;
  return *kept;
}

/// Each context has a default stream of its own, whose id no later one repeats.
unsigned long long current_context() {
  unsigned long long id = 0;
  check_cuda(cudaStreamGetId(cudaStreamLegacy, &id), "find the current CUDA context");
  return id;
}

}  // namespace

channel_lease lease_channel(std::size_t bytes) {
  const unsigned long long context = current_context();
  {
    const std::scoped_lock lock(shelf().mutex);
    auto& idle = shelf().idle;
    const auto found = std::find_if(idle.begin(), idle.end(), [&](const channel* kept) {
      return kept->context == context && kept->bytes >= bytes;
    });
    if (found != idle.end()) {
      channel_lease lease(*found);
      idle.erase(found);
      return lease;
    }
  }
  auto made = std::make_unique<channel>(channel{context, bytes, make_stream(), {}});
  for (channel::slot& slot : made->slots) {
    slot = {allocate_pinned(bytes), allocate_cuda(bytes, 1), make_event()};
  }
  return channel_lease(made.release());
}

void channel_returner::operator()(channel* used) const {
  std::vector<std::unique_ptr<channel>> dropped;
  {
    const std::scoped_lock lock(shelf().mutex);
    auto& idle = shelf().idle;
    idle.push_back(used);
    // The latest stay, since they fit what the program does now.
    std::size_t kept_bytes = 0;
    for (std::size_t i = idle.size(); i-- > 0;) {
      if (idle[i]->context != used->context) continue;
      kept_bytes += idle[i]->bytes * idle[i]->slots.size();
      if (kept_bytes <= most_pinned_bytes) continue;
      dropped.emplace_back(idle[i]);
      idle.erase(idle.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }
  for (const auto& unwanted : dropped) cudaStreamSynchronize(unwanted->stream.get());
}

}  // namespace interlane::detail::cuda
