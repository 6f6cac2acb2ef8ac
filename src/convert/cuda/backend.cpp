#include "convert/cuda/backend.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/lazy.hpp"
#include "convert/cuda/engine.hpp"
#include "convert/cuda/kernels.hpp"
#include "convert/cuda/transfer.hpp"
#include "convert/staged_plan.hpp"
#include "device/cuda_runtime.hpp"
#include "device/vector_streams.hpp"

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

class runtime_backend final : public backend {
 public:
  explicit runtime_backend(routing routes) : routes_(std::move(routes)) {}

  void run(const dynamic_view& from, const dynamic_view& to,
           const convert_options& options) const override {
    const view_place source = locate_records(from, "source", options.stream);
    const view_place target = locate_records(to, "destination", options.stream);
    if (source.gpu != target.gpu && source.gpu != any_gpu && target.gpu != any_gpu)
      return relay(from, to, target.gpu, options);
    const gpu_scope scope(std::max(source.gpu, target.gpu), options.stream);
    require_cuda();
    vector_streams order(options.stream);
    order.follow(from);
    order.follow(to);
    const bool reaches_source = from.device() == device::cuda || is_all_pinned(from);
    const bool reaches_target = to.device() == device::cuda || is_all_pinned(to);
    if (reaches_source && reaches_target && routes_.changes_values) {
      staged().run(from, to, device::cuda, options);
    } else if (reaches_source && reaches_target) {
      stream_launcher kernels(options.stream);
      direct_.get([&] { return engine(routes_); })
          .run(kernels, view_access::records_of(from), view_access::records_of(to), from.size());
    } else {
      // The CPU is about to read memory that earlier work on the stream may still be writing.
      if (!reaches_source && source.is_shared && !is_being_captured(options.stream))
        synchronize(options.stream);
      const direction way = reaches_target ? direction::upload : direction::download;
      (reaches_target ? upload_ : download_)
          .get([&] { return transfer(routes_, way); })
          .run(view_access::records_of(from), view_access::records_of(to), from.size(), options);
    }
    if ((reaches_source && source.is_shared) || (reaches_target && target.is_shared))
      finish_with_shared_memory(options.stream);
  }

 private:
  const staged_plan& staged() const {
    return staged_.get([&] { return staged_plan(routes_); });
  }

  /// Between two GPUs, which need not reach each other's memory, records go by way of the host.
  void relay(const dynamic_view& from, const dynamic_view& to, int to_gpu,
             const convert_options& options) const {
    if (options.stream != nullptr) {
      const int stream_gpu = gpu_of_stream(options.stream);
      const gpu_scope scope(stream_gpu == any_gpu ? to_gpu : stream_gpu);
      synchronize(options.stream);
    }
    const gpu_scope at_target(to_gpu);
    require_cuda();
    staged().run(from, to, device::cpu, {options.threads});
    synchronize(nullptr);
  }

  routing routes_;
  lazy<engine> direct_;
  lazy<transfer> upload_;
  lazy<transfer> download_;
  lazy<staged_plan> staged_;
};

}  // namespace

std::unique_ptr<const backend> make_backend(const routing& routes) {
  return std::make_unique<runtime_backend>(routes);
}

}  // namespace interlane::detail::cuda
