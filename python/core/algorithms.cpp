// Reordering, compaction, and conversion in place.

#include "interlane/algorithm/in_place.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "interlane/algorithm/typed.hpp"
#include "memory.hpp"
#include "schemas.hpp"
#include "view/storage.hpp"

namespace interlane::python {
namespace {

using detail::view_access;

/// Gives the count and the block of the records that are marked, or of those that are not.
std::pair<std::size_t, block> copy_chosen(const dynamic_view& from, const dynamic_view& mask,
                                          bool marked, const arrangement& wanted,
                                          const work& call) {
  const detail::gpu_scope scope(call.gpu);
  const int gpu = from.device() == device::cuda ? call.gpu : no_gpu;
  block made(nullptr, 0, gpu);
  const auto make_room = [&](std::size_t count) {
    made = allocate_block(*wanted.shape, count, gpu, call.stream());
    return view_access::make_block(wanted.shape, made.memory.get(), count, from.device());
  };
  const std::size_t count =
      detail::copy_marked(from, make_room(0), make_room, mask, call.options(), marked);
  return {count, std::move(made)};
}

/// Returns false, with nothing done, for a small block that the new layout outgrows.
bool change_layout(block& held, const arrangement& from, const arrangement& to, std::size_t count,
                   const work& call) {
  const detail::gpu_scope scope(call.gpu);
  const std::size_t size = to.shape->block_bytes(count);
  if (size > held.capacity && held.size <= detail::least_scratch_bytes) return false;
  convert_in_place(from.shape->record, *from.shape->rule, *to.shape->rule,
                   {held.memory.get(), held.capacity}, count, device_of(held.gpu), call.options());
  held.size = size;
  return true;
}

/// An algorithm of the library on three views.
template <void (*Run)(const dynamic_view&, const dynamic_view&, const dynamic_view&,
                      const convert_options&)>
void run_on_views(const dynamic_view& first, const dynamic_view& second, const dynamic_view& third,
                  const work& call) {
  const detail::gpu_scope scope(call.gpu);
  Run(first, second, third, call.options());
}

}  // namespace

void bind_algorithms(nb::module_& module) {
  module.def("gather", run_on_views<gather>, without_gil());
  module.def("scatter", run_on_views<scatter>, without_gil());
  module.def("bin_by_key", run_on_views<bin_by_key>, without_gil());
  module.def(
      "sort_by_key",
      [](const dynamic_view& keys, const dynamic_view& records, const work& call) {
        const detail::gpu_scope scope(call.gpu);
        sort_by_key(keys, records, call.options());
      },
      without_gil());
  module.def("copy_chosen", copy_chosen, without_gil());
  module.def("change_layout", change_layout, without_gil());
  // Python's own count includes references that depend on how the argument was passed.
  module.def("holders_of_last", [](const nb::tuple& items) {
    return Py_REFCNT(PyTuple_GetItem(items.ptr(), static_cast<Py_ssize_t>(items.size()) - 1));
  });
}

}  // namespace interlane::python
