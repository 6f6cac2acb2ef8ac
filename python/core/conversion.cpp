// Conversion between views, with plans kept from call to call.

#include <algorithm>
#include <list>

#include "convert/overlap.hpp"
#include "interlane/convert/convert.hpp"
#include "io/byte_order.hpp"
#include "io/stream.hpp"
#include "memory.hpp"
#include "schemas.hpp"
#include "view/storage.hpp"

namespace interlane::python {
namespace {

using detail::shared_geometry;
using detail::view_access;

constexpr std::size_t most_kept_plans = 32;
// Getting the GIL back from a busy thread takes 5 ms, so short work keeps it.
constexpr std::size_t least_bytes_without_gil = std::size_t{64} << 10;

/// The GIL guards the list.
plan plan_for(const dynamic_view& from, const dynamic_view& to) {
  struct entry {
    shared_geometry from;
    shared_geometry to;
    plan made;
  };
  // Never destroyed: CUDA may have shut down before static destructors run.
  static auto* const kept = new std::list<entry>;
  const auto same = [](const shared_geometry& planned, const dynamic_view& view) {
    return planned == view_access::shape(view) || *planned == *view_access::shape(view);
  };
  const auto found = std::find_if(kept->begin(), kept->end(), [&](const entry& known) {
    return same(known.from, from) && same(known.to, to);
  });
  if (found != kept->end()) {
    kept->splice(kept->begin(), *kept, found);
  } else {
    kept->push_front({view_access::shape(from), view_access::shape(to), plan(from, to)});
    if (kept->size() > most_kept_plans) kept->pop_back();
  }
  return kept->front().made;
}

void copy(const dynamic_view& from, const dynamic_view& to, const work& call) {
  const plan steps = plan_for(from, to);
  std::optional<gil_released> released;
  if (call.gpu != no_gpu || to.size() * to.schema().size() >= least_bytes_without_gil)
    released.emplace();
  const detail::gpu_scope scope(call.gpu);
  steps.run(from, to, call.options());
}

/// Passes batches through columns on the host, where each leaf of `to` has the bytes of its numbers
/// reversed. `numbers` gives their sizes.
void copy_swapping(const dynamic_view& from, const dynamic_view& to,
                   const std::vector<std::size_t>& numbers, const work& call) {
  const detail::gpu_scope scope(call.gpu);
  const auto leaves = to.schema().leaves();
  dynamic_vector columns(to.schema(), "soa", detail::batch_capacity(to.schema().size(), to.size()));
  const plan in(from, columns);
  const plan out(columns, to);
  const convert_options options = call.options();
  for (std::size_t first = 0; first < to.size(); first += columns.size()) {
    const dynamic_view batch = columns.view().slice(0, std::min(columns.size(), to.size() - first));
    in.run(from.slice(first, batch.size()), batch, options);
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      detail::reverse_bytes(static_cast<std::byte*>(batch.address(i, 0)), numbers[i], numbers[i],
                            batch.size() * leaves[i].type.size / numbers[i]);
    }
    out.run(batch, to.slice(first, batch.size()), options);
  }
}

/// The commonest call, from structs in host memory to a layout there, in one step.
class shortcut {
 public:
  shortcut(const arrangement& structs, const arrangement& wanted)
      : from_(structs.shape),
        to_(wanted.shape),
        plan_(view_access::make_block(from_, nullptr, 0),
              view_access::make_block(to_, nullptr, 0)) {}

  /// Nothing if the array is not a plain row of structs.
  std::optional<block> run(nb::handle array, unsigned threads) const {
    const host_array structs(array);
    const auto size = static_cast<Py_ssize_t>(from_->record.size());
    if (structs->ndim != 1 || structs->strides[0] != size) return std::nullopt;
    const auto count = static_cast<std::size_t>(structs->shape[0]);
    std::optional<gil_released> released;
    if (count * size >= least_bytes_without_gil) released.emplace();
    block made = allocate_block(*to_, count, no_gpu, nullptr);
    plan_.run(view_access::make_block(from_, static_cast<std::byte*>(structs->buf), count),
              view_access::make_block(to_, made.memory.get(), count), {.threads = threads});
    return made;
  }

 private:
  shared_geometry from_;
  shared_geometry to_;
  plan plan_;
};

}  // namespace

void bind_conversion(nb::module_& module) {
  module.def("copy", copy);
  module.def("may_overlap", [](const dynamic_view& a, const dynamic_view& b) {
    return !a.empty() && !b.empty() && detail::may_overlap(a, b);
  });
  module.def("copy_swapping", copy_swapping, without_gil());
  nb::class_<shortcut>(module, "Shortcut")
      .def(nb::init<const arrangement&, const arrangement&>())
      .def("run", &shortcut::run);
}

}  // namespace interlane::python
