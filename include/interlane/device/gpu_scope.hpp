#pragma once

// A call works on the GPU that holds its data, whichever is the calling thread's current one.

#include "interlane/device/cuda.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane::detail {

/// In place of a GPU's index: the data does not say, so the current GPU will do.
inline constexpr int any_gpu = -1;

/// With fewer, nothing needs to be looked up, and the functions below give any_gpu.
bool has_several_gpus();

/// Pinned and managed memory belong to any GPU, as do the default streams.
int gpu_of_memory(const void* address);
int gpu_of_stream(cuda_stream stream);
/// Records on the host start no CUDA.
int gpu_of_records(const dynamic_view& view);

/// Makes a GPU the calling thread's current one for a while, and starts CUDA on no other.
class gpu_scope {
 public:
  explicit gpu_scope(int index) {
    if (index != any_gpu) enter(index);
  }
  /// Where the data does not say, the stream does.
  gpu_scope(int index, cuda_stream stream)
      : gpu_scope(index == any_gpu ? gpu_of_stream(stream) : index) {}
  gpu_scope(const gpu_scope&) = delete;
  gpu_scope& operator=(const gpu_scope&) = delete;
  ~gpu_scope() {
    if (entered_) leave();
  }

 private:
  void enter(int index);
  static void leave() noexcept;

  bool entered_ = false;
};

}  // namespace interlane::detail
