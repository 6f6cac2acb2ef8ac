#pragma once

#include "convert/cuda/table.hpp"
#include "interlane/device/cuda.hpp"

namespace interlane::detail::cuda {

/// Loads the kernels that change values, so that a conversion cannot fail between two launches.
void load_changing_kernels();

/// Launches on a stream, and throws device_error if CUDA refuses.
class stream_launcher final : public launcher {
 public:
  explicit stream_launcher(cuda_stream stream) : stream_(stream) {}

  void launch(const table& work, std::size_t bytes, const launch_shape& shape) override;
  void launch(const span_copy& work, u32 blocks) override;
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override;

 private:
  cuda_stream stream_;
};

}  // namespace interlane::detail::cuda
