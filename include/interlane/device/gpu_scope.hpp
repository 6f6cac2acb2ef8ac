#pragma once

// A call works on the GPU that holds its data, whichever is the calling thread's current one. What
// has no data yet, such as an allocation, goes to the current one.

#include <optional>

#include "interlane/device/cuda.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane {

/// In place of a GPU's index: the current GPU will do.
inline constexpr int any_gpu = -1;

/// The index of the calling thread's current GPU.
int current_gpu();

/// The GPU that holds an address, or that was current when it was pinned or managed. Nothing for
/// ordinary host memory. It starts CUDA on no GPU.
std::optional<int> gpu_of(const void* address);

namespace detail {

/// With fewer, nothing needs to be looked up, and the functions below give any_gpu.
bool has_several_gpus();

/// Pinned and managed memory belong to any GPU, as do the default streams.
int gpu_of_memory(const void* address);
int gpu_of_stream(cuda_stream stream);
/// Records on the host start no CUDA.
int gpu_of_records(const dynamic_view& view);

}  // namespace detail

/// Makes a GPU the calling thread's current one while it lives, and starts CUDA on no other.
class gpu_scope {
 public:
  /// With any_gpu it does nothing, and needs no CUDA.
  explicit gpu_scope(int index) {
    if (index != any_gpu) enter(index);
  }
  /// With any_gpu it takes the stream's GPU.
  gpu_scope(int index, cuda_stream stream)
      : gpu_scope(index == any_gpu ? detail::gpu_of_stream(stream) : index) {}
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

}  // namespace interlane
