#include "device/vector_streams.hpp"

#include <algorithm>

#include "view/storage.hpp"

namespace interlane::detail {
namespace {

cuda_stream stream_to_follow(const dynamic_view& view, cuda_stream call) {
  cuda_stream own = view_access::vector_stream(view);
  return own == nullptr || own == call || is_named(call) ? nullptr : own;
}

}  // namespace

vector_streams::~vector_streams() {
  try {
    for (cuda_stream later : followed_) {
      if (later != nullptr) streams_.order(call_, later);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // This allocates nothing, so the GPU has failed, and CUDA's next call reports that.
  }
}

void vector_streams::follow(const dynamic_view& view) {
  cuda_stream earlier = stream_to_follow(view, call_);
  if (earlier == nullptr || std::ranges::count(followed_, earlier) > 0) return;
  streams_.order(earlier, call_);
  followed_.at(followed_.size() - std::ranges::count(followed_, nullptr)) = earlier;
}

void await_vector_stream(const dynamic_view& view, cuda_stream stream) {
  if (cuda_stream earlier = stream_to_follow(view, stream)) {
    const gpu_scope scope(gpu_of_records(view));
    synchronize(earlier);
  }
}

}  // namespace interlane::detail
