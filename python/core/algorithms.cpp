// Reordering and compaction.

#include "interlane/algorithm/compact.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "interlane/view/arrangement.hpp"
#include "memory.hpp"
#include "work.hpp"

namespace interlane::python {
namespace {

/// Gives the count and the block of the records that are marked, or of those that are not.
std::pair<std::size_t, block> copy_chosen(const dynamic_view& from, const dynamic_view& mask,
                                          bool marked, const arrangement& wanted,
                                          const work& call) {
  const gpu_scope scope(call.gpu);
  const int gpu = from.device() == device::cuda ? call.gpu : no_gpu;
  block made(nullptr, 0, gpu);
  const auto make_room = [&](std::size_t count) {
    made = allocate_block(wanted, count, gpu, call.stream());
    return wanted.view(made.data(), count, from.device());
  };
  const std::size_t count = marked ? copy_if(from, make_room, mask, call.options())
                                   : remove_copy_if(from, make_room, mask, call.options());
  return {count, std::move(made)};
}

bool is_mask(const dynamic_view& integers, const work& call) {
  const gpu_scope scope(call.gpu);
  return all_zero_or_one(integers, call.options());
}

void gather_records(const dynamic_view& from, const dynamic_view& indices, const dynamic_view& to,
                    bool is_new, const ordered_work& call) {
  const interruptible released(call.fate_of(to));
  const gpu_scope scope(call.gpu);
  gather(from, indices, to, call.options(is_new));
}

/// An algorithm of the library on three views.
template <void (*Run)(const dynamic_view&, const dynamic_view&, const dynamic_view&,
                      const convert_options&)>
void run_on_views(const dynamic_view& first, const dynamic_view& second, const dynamic_view& third,
                  const work& call) {
  const gpu_scope scope(call.gpu);
  Run(first, second, third, call.options());
}

}  // namespace

void bind_algorithms(nb::module_& module) {
  module.def("gather", gather_records);
  module.def("scatter", run_on_views<scatter>, until_interrupted());
  module.def("bin_by_key", run_on_views<bin_by_key>, until_interrupted());
  module.def(
      "sort_by_key",
      [](const dynamic_view& keys, const dynamic_view& records, const work& call) {
        const gpu_scope scope(call.gpu);
        sort_by_key(keys, records, call.options());
      },
      until_interrupted());
  module.def("copy_chosen", copy_chosen, nb::call_guard<discardable>());
  module.def("all_zero_or_one", is_mask, until_interrupted());
}

}  // namespace interlane::python
