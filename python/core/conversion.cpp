// Conversion between views, with plans kept from call to call.

#include <malloc.h>

#include <algorithm>
#include <list>

#include "base/interruption.hpp"
#include "convert/overlap.hpp"
#include "device/cuda.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/device/memory.hpp"
#include "io/byte_order.hpp"
#include "io/stream.hpp"
#include "memory.hpp"
#include "schemas.hpp"
#include "view/storage.hpp"
#include "work.hpp"

namespace interlane::python {
namespace {

using detail::shared_geometry;
using detail::view_access;

constexpr std::size_t most_kept_plans = 32;
constexpr std::size_t most_kept_bytes = std::size_t{64} << 20;
// About what a plan and its engines hold for each leaf of a side, besides the leaf's name.
constexpr std::size_t plan_bytes_per_leaf = 320;
// Getting the GIL back from a busy thread takes 5 ms, so short work keeps it.
constexpr std::size_t least_bytes_without_gil = std::size_t{64} << 10;

struct kept_plan {
  shared_geometry from;
  shared_geometry to;
  plan made;
  std::size_t bytes;
};

/// The latest used comes first. The GIL guards the list, which is never destroyed: CUDA may have
/// shut down before static destructors run.
std::list<kept_plan>& kept_plans() {
  static auto* const kept = new std::list<kept_plan>;
  return *kept;
}

std::size_t plan_bytes(const schema& side) {
  std::size_t bytes = 0;
  for (const leaf& value : side.leaves()) bytes += plan_bytes_per_leaf + value.name.size();
  return bytes;
}

plan plan_for(const dynamic_view& from, const dynamic_view& to) {
  std::list<kept_plan>& kept = kept_plans();
  const auto same = [](const shared_geometry& planned, const dynamic_view& view) {
    return planned == view_access::shape(view) || *planned == *view_access::shape(view);
  };
  const auto found = std::find_if(kept.begin(), kept.end(), [&](const kept_plan& known) {
    return same(known.from, from) && same(known.to, to);
  });
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
    return found->made;
  }
  plan made(from, to);
  kept.push_front({view_access::shape(from), view_access::shape(to), made,
                   plan_bytes(from.schema()) + plan_bytes(to.schema())});
  auto end = kept.begin();
  for (std::size_t count = 0, bytes = 0; end != kept.end(); ++end) {
    bytes += end->bytes;
    if (++count > most_kept_plans || bytes > most_kept_bytes) break;
  }
  kept.erase(end, kept.end());
  return made;
}

/// Passes batches through columns on the host, where each leaf of `to` has the bytes of its numbers
/// reversed. `numbers` gives their sizes.
void copy_swapping(const dynamic_view& from, const dynamic_view& to,
                   const std::vector<std::size_t>& numbers, const work& call) {
  const gpu_scope scope(call.gpu);
  const auto leaves = to.schema().leaves();
  dynamic_vector columns(to.schema(), "soa", detail::batch_capacity(to.schema().size(), to.size()));
  const plan in(from, columns);
  const plan out(columns, to);
  const convert_options options = call.options();
  for (std::size_t first = 0; first < to.size(); first += columns.size()) {
    detail::poll_while_writing();
    const dynamic_view batch = columns.view().slice(0, std::min(columns.size(), to.size() - first));
    in.run(from.slice(first, batch.size()), batch, options);
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      detail::reverse_bytes(static_cast<std::byte*>(batch.address(i, 0)), numbers[i], numbers[i],
                            batch.size() * leaves[i].type.size / numbers[i]);
    }
    out.run(batch, to.slice(first, batch.size()), options);
  }
}

/// Fills `to` from batches, in one call so that no interrupt falls between them. `numbers` is as
/// for copy_swapping(), or empty. It has finished with host memory on return.
void transfer(const std::vector<dynamic_view>& batches, const dynamic_view& to,
              const std::vector<std::size_t>& numbers, const ordered_work& call) {
  std::vector<std::optional<plan>> plans(batches.size());
  for (std::size_t i = 0; numbers.empty() && i < batches.size(); ++i)
    plans[i] = plan_for(batches[i], to);
  std::optional<interruptible> released;
  if (call.gpu != no_gpu || to.size() * to.schema().size() >= least_bytes_without_gil)
    released.emplace(call.fate_of(to));
  const gpu_scope scope(call.gpu);
  const auto fill = [&](std::size_t i, const dynamic_view& room) {
    if (!numbers.empty()) return copy_swapping(batches[i], room, numbers, call);
    plans[i]->run(batches[i], room, call.options());
    plans[i].reset();
  };
  if (batches.size() == 1) {
    fill(0, to);
  } else {
    for (std::size_t i = 0, done = 0; i < batches.size(); done += batches[i++].size()) {
      if (released) detail::poll_while_writing();
      fill(i, to.slice(done, batches[i].size()));
    }
  }
  if (!batches.empty() && batches[0].device() != to.device()) synchronize(call.stream());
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
    std::optional<discardable> released;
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
  module.def("transfer", transfer);
  module.def("release_memory", [] {
    kept_plans().clear();
    const gil_released released;
    release_memory();
#ifdef __GLIBC__
    malloc_trim(0);  // Plans are many small blocks, whose pages malloc would keep.
#endif
  });
  module.def("may_overlap", [](const dynamic_view& a, const dynamic_view& b) {
    return !a.empty() && !b.empty() && detail::may_overlap(a, b);
  });
  nb::class_<shortcut>(module, "Shortcut")
      .def(nb::init<const arrangement&, const arrangement&>())
      .def("run", &shortcut::run);
}

}  // namespace interlane::python
