#include "convert/cuda/backend.hpp"

#include "base/fail.hpp"
#include "base/lazy.hpp"
#include "convert/cuda/engine.hpp"
#include "convert/cuda/kernels.hpp"
#include "convert/cuda/transfer.hpp"
#include "device/cuda_runtime.hpp"

namespace interlane::detail::cuda {
namespace {

cudaPointerAttributes attributes_of(const void* address) {
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, address), "look up a pointer");
  return found;
}

bool is_pinned(const void* address) {
  const cudaPointerAttributes found = attributes_of(address);
  return found.type == cudaMemoryTypeHost && found.devicePointer == address;
}

/// Whether a kernel can use the view as it is: it lies on the GPU, or in pinned memory.
bool is_reachable(const dynamic_view& view, const char* side) {
  const records all = view_access::records_of(view);
  // Look-ups would outlast a short conversion, and a layout's groups lie in one kind of memory.
  const std::size_t checked_groups = all.shape->rule ? 1 : all.shape->groups.size();
  for (std::size_t i = 0; i < checked_groups; ++i) {
    const cudaMemoryType type = attributes_of(all.tile(i, 0) + all.shape->groups[i].begin).type;
    if (view.device() == device::cuda && type == cudaMemoryTypeUnregistered) {
      fail("the {} says that it is on the GPU, but it points to ordinary host memory", side);
    }
    if (view.device() == device::cpu && type == cudaMemoryTypeDevice) {
      fail("the {} points to GPU memory; make its view with device::cuda", side);
    }
  }
  if (view.device() == device::cuda) return true;
  for (std::size_t i = 0; i < all.shape->groups.size(); ++i) {
    const group_geometry& group = all.shape->groups[i];
    if (!is_pinned(all.tile(i, 0) + group.begin) ||
        !is_pinned(all.tile(i, view.size() - 1) + group.end - 1)) {
      return false;
    }
  }
  return true;
}

class runtime_backend final : public backend {
 public:
  explicit runtime_backend(const routing& routes) : routes_(routes), direct_(routes) {}

  void run(const dynamic_view& from, const dynamic_view& to,
           const convert_options& options) const override {
    const records source = view_access::records_of(from);
    const records target = view_access::records_of(to);
    const bool reaches_source = is_reachable(from, "source");
    const bool reaches_target = is_reachable(to, "destination");
    if (reaches_source && reaches_target) {
      stream_launcher kernels(options.stream);
      return direct_.run(kernels, source, target, from.size());
    }
    const direction way = reaches_target ? direction::upload : direction::download;
    (reaches_target ? upload_ : download_)
        .get([&] { return transfer(routes_, way); })
        .run(source, target, from.size(), options);
  }

 private:
  routing routes_;
  engine direct_;
  lazy<transfer> upload_;
  lazy<transfer> download_;
};

}  // namespace

std::unique_ptr<const backend> make_backend(const routing& routes) {
  require_cuda();
  return std::make_unique<runtime_backend>(routes);
}

}  // namespace interlane::detail::cuda
