#include "base/fail.hpp"
#include "device/cuda.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

bool is_shared_memory(const void* address) { return locate_memory(address).is_shared(); }

int gpu_of_records(const dynamic_view& view) {
  if (view.device() == device::cpu || !has_several_gpus()) return any_gpu;
  const records all = view_access::stored_records(view);
  // An empty container may have memory, and an empty slice may lie past its end.
  return gpu_of_memory(view.empty() ? all.bases[0] : all.first_byte(0));
}

view_place locate_records(const dynamic_view& view, const char* name, cuda_stream stream) {
  view_place found;
  if (view.empty()) return found;
  const records all = view_access::stored_records(view);
  // Look-ups would outlast a short conversion, and a layout's groups lie in one kind of memory.
  for (std::size_t i = 0; i < (all.shape->rule ? 1 : all.shape->groups.size()); ++i) {
    const memory_place place = locate_memory(all.first_byte(i));
    found.is_shared |= place.is_shared();
    if (view.device() == device::cuda && place.kind == memory_kind::ordinary &&
        (stream == nullptr || !is_being_captured(stream))) {
      fail("the view of the {} says that it is on the GPU, but it points to ordinary host memory",
           name);
    }
    if (place.kind != memory_kind::gpu) continue;
    if (view.device() == device::cpu)
      fail("the view of the {} points to GPU memory; make it with device::cuda", name);
    if (found.gpu != any_gpu && found.gpu != place.gpu) {
      fail("the view of the {} has fields on GPU {} and on GPU {}; make a view for each", name,
           found.gpu, place.gpu);
    }
    found.gpu = place.gpu;
  }
  return found;
}

}  // namespace interlane::detail
