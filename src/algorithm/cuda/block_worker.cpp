#include "algorithm/block_worker.hpp"

#include "algorithm/cuda/kernels.hpp"
#include "convert/cuda/engine.hpp"
#include "convert/cuda/kernels.hpp"
#include "device/cuda.hpp"

namespace interlane::detail {
namespace cuda {
namespace {

// Pages are large because planning takes the host some time for each, during which the GPU waits.
constexpr std::size_t gpu_page_bytes = std::size_t{1} << 20;
constexpr std::size_t gpu_bounce_bytes = std::size_t{256} << 20;

class stream_worker final : public block_worker {
 public:
  stream_worker(const routing& routes, cuda_stream stream) : engine_(routes), stream_(stream) {}

  std::size_t best_bounce_bytes() const override { return gpu_bounce_bytes; }
  std::size_t best_page_bytes() const override { return gpu_page_bytes; }
  bool needs_no_bounce_buffer() const override { return engine_.works_in_place(); }

  void convert(const records& from, const records& to, std::size_t count) const override {
    stream_launcher kernels(stream_);
    if (count != 0) engine_.run(kernels, from, to, count);
  }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes,
            const next_step& /*next*/) const override {
    stream_launcher(stream_).copy(to, from, bytes);
  }

  void write_pages(const page_space& space, std::size_t first_tile, std::size_t tiles,
                   const next_step& /*next*/) const override {
    launch_page_writes(space, first_tile, tiles, stream_);
  }

  void move_pages(const page_space& space, const chain_list& chains) const override {
    launch_page_moves(space, chains, stream_);
  }

 private:
  engine engine_;
  cuda_stream stream_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<const block_worker> make_cuda_worker(const routing& routes,
                                                     const convert_options& options) {
  require_cuda();
  cuda::load_page_kernels();
  return std::make_unique<cuda::stream_worker>(routes, options.stream);
}

}  // namespace interlane::detail
