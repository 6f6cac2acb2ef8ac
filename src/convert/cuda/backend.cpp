#include "convert/cuda/backend.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/lazy.hpp"
#include "convert/cuda/changer.hpp"
#include "convert/cuda/kernels.hpp"
#include "convert/cuda/transfer.hpp"
#include "convert/staged_plan.hpp"
#include "device/cuda_runtime.hpp"
#include "device/vector_streams.hpp"
#include "interlane/device/scratch.hpp"

namespace interlane::detail::cuda {
namespace {

bool is_pinned(const void* address) {
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, address), "look up a pointer");
  return found.type == cudaMemoryTypeHost && found.devicePointer == address;
}

bool is_all_pinned(const dynamic_view& view) {
  const records all = view_access::records_of(view);
  for (std::size_t i = 0; i < all.shape->groups.size(); ++i) {
    if (!is_pinned(all.first_byte(i)) ||
        !is_pinned(all.tile(i, view.size() - 1) + all.shape->groups[i].end - 1)) {
      return false;
    }
  }
  return true;
}

/// A word on the GPU that kernels set if a value does not fit.
class misfit_flag {
 public:
  misfit_flag(bool is_wanted, cuda_stream stream) : stream_(stream) {
    if (!is_wanted) return;
    memory_ = borrow_memory(sizeof(u32), device::cuda, stream);
    check_cuda(cudaMemsetAsync(memory_.get(), 0, sizeof(u32), stream), "clear a flag");
  }

  u32* address() const { return reinterpret_cast<u32*>(memory_.get()); }

  /// Waits for the stream, if the flag was wanted.
  bool all_fit() const {
    u32 is_set = 0;
    if (memory_) copy_and_wait(&is_set, memory_.get(), sizeof is_set, stream_);
    return is_set == 0;
  }

 private:
  cuda_stream stream_;
  std::shared_ptr<std::byte> memory_;
};

class runtime_backend final : public backend {
 public:
  explicit runtime_backend(routing routes) : routes_(std::move(routes)) {}

  bool run(const dynamic_view& from, const dynamic_view& to, const convert_options& options,
           bool checks) const override {
    const view_place source = locate_records(from, "source", options.stream);
    const view_place target = locate_records(to, "destination", options.stream);
    if (source.gpu != target.gpu && source.gpu != any_gpu && target.gpu != any_gpu)
      return relay(from, to, target.gpu, options);
    const gpu_scope scope(std::max(source.gpu, target.gpu), options.stream);
    require_cuda();
    vector_streams order(options.stream);
    order.follow(from);
    order.follow(to);
    const bool reaches_source =
        from.device() == device::cuda || (!routes_.has_nulls && is_all_pinned(from));
    const bool reaches_target = to.device() == device::cuda || is_all_pinned(to);
    if (routes_.changes_values) load_changing_kernels();
    const misfit_flag on_gpu(checks, options.stream);
    bool host_values_fit = true;
    if (reaches_source && reaches_target) {
      stream_launcher kernels(options.stream);
      direct_.get([&] { return changer(routes_); })
          .run(kernels, view_access::records_of(from), view_access::records_of(to), from.size(),
               on_gpu.address());
    } else {
      // The CPU is about to read memory that earlier work on the stream may still be writing.
      if (!reaches_source && source.is_shared && !is_being_captured(options.stream))
        synchronize(options.stream);
      const direction way = reaches_target ? direction::upload : direction::download;
      host_values_fit = (reaches_target ? upload_ : download_)
                            .get([&] { return transfer(routes_, way); })
                            .run(view_access::records_of(from), view_access::records_of(to),
                                 from.size(), options, on_gpu.address());
    }
    if ((reaches_source && source.is_shared) || (reaches_target && target.is_shared))
      finish_with_shared_memory(options.stream);
    return on_gpu.all_fit() && host_values_fit;
  }

  bool fits(const dynamic_view& from, const convert_options& options) const override {
    const view_place source = locate_records(from, "source", options.stream);
    // A conversion between two GPUs may name a stream of the destination's.
    const int stream_gpu = gpu_of_stream(options.stream);
    const bool is_elsewhere =
        stream_gpu != any_gpu && source.gpu != any_gpu && stream_gpu != source.gpu;
    if (is_elsewhere) {
      const gpu_scope scope(stream_gpu);
      synchronize(options.stream);
    }
    cuda_stream stream = is_elsewhere ? nullptr : options.stream;
    const gpu_scope scope(source.gpu, stream);
    require_cuda();
    vector_streams order(stream);
    order.follow(from);
    const misfit_flag on_gpu(true, stream);
    // No kernel uses the destination's addresses, so the source's stand in for them.
    const records all = view_access::records_of(from);
    const std::vector<std::byte*> unused(routes_.to->groups.size(), all.bases[0]);
    stream_launcher kernels(stream);
    checking_.get([&] { return changer(routes_, output::dropped); })
        .run(kernels, all, {routes_.to.get(), unused.data(), 0}, from.size(), on_gpu.address());
    return on_gpu.all_fit();
  }

 private:
  /// Between two GPUs, which need not reach each other's memory, records go by way of the host.
  bool relay(const dynamic_view& from, const dynamic_view& to, int to_gpu,
             const convert_options& options) const {
    if (options.stream != nullptr) {
      const int stream_gpu = gpu_of_stream(options.stream);
      const gpu_scope scope(stream_gpu == any_gpu ? to_gpu : stream_gpu);
      synchronize(options.stream);
    }
    const gpu_scope at_target(to_gpu);
    require_cuda();
    const bool all_fit = staged_.get([&] { return staged_plan(routes_, changes_at::download); })
                             .run(from, to, device::cpu, {options.threads});
    synchronize(nullptr);
    return all_fit;
  }

  routing routes_;
  lazy<changer> direct_;
  lazy<changer> checking_;
  lazy<transfer> upload_;
  lazy<transfer> download_;
  lazy<staged_plan> staged_;
};

}  // namespace

std::unique_ptr<const backend> make_backend(const routing& routes) {
  return std::make_unique<runtime_backend>(routes);
}

}  // namespace interlane::detail::cuda
