// Conversion between views, with plans kept from call to call.

#include <malloc.h>

#include <algorithm>
#include <list>

#include "interlane/base/error.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "interlane/device/memory.hpp"
#include "interlane/device/streams.hpp"
#include "interlane/view/arrangement.hpp"
#include "memory.hpp"
#include "work.hpp"

namespace interlane::python {
namespace {

constexpr std::size_t most_kept_plans = 32;
constexpr std::size_t most_kept_bytes = std::size_t{64} << 20;
// Getting the GIL back from a busy thread takes 5 ms, so short work keeps it.
constexpr std::size_t least_bytes_without_gil = std::size_t{64} << 10;

/// The latest used comes first. The GIL guards the list, which is never destroyed: CUDA may have
/// shut down before static destructors run.
std::list<plan>& kept_plans() {
  static auto* const kept = new std::list<plan>;
  return *kept;
}

plan plan_for(const dynamic_view& from, const dynamic_view& to) {
  std::list<plan>& kept = kept_plans();
  const auto found =
      std::ranges::find_if(kept, [&](const plan& known) { return known.fits(from, to); });
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
    return *found;
  }
  plan made = kept.emplace_front(from, to);
  auto end = kept.begin();
  for (std::size_t count = 0, bytes = 0; end != kept.end(); ++end) {
    bytes += end->size_bytes();
    if (++count > most_kept_plans || bytes > most_kept_bytes) break;
  }
  kept.erase(end, kept.end());
  return made;
}

/// Fills `to` from batches, in one call so that no interrupt falls between them. It has finished
/// with host memory on return.
void transfer(const std::vector<dynamic_view>& batches, const dynamic_view& to, bool is_new,
              const ordered_work& call) {
  std::vector<std::optional<plan>> plans;
  plans.reserve(batches.size());
  for (const dynamic_view& batch : batches) {
    // A plan checks only its own batch, and one batch may be written over the next.
    if (batches.size() > 1 && may_overlap(batch, to))
      throw argument_error(
          "the source and the destination overlap; convert into a separate buffer");
    plans.emplace_back(plan_for(batch, to));
  }
  const unfinished_output fate = call.fate_of(to);
  std::optional<interruptible> released;
  if (call.gpu != no_gpu || to.size() * to.schema().size() >= least_bytes_without_gil)
    released.emplace(fate);
  const gpu_scope scope(call.gpu);
  const auto for_each_batch = [&](const auto& step) {
    for (std::size_t i = 0, done = 0; i < batches.size(); done += batches[i++].size()) {
      try {
        step(i, to.slice(done, batches[i].size()));
      } catch (const value_error& fault) {
        throw fault.at(done + fault.record());
      }
    }
  };
  // A value in the last batch that does not fit must find the first still unwritten.
  const bool checks_first = !is_new && batches.size() > 1;
  if (checks_first) {
    for_each_batch([&](std::size_t i, const dynamic_view& part) {
      plans[i]->check(batches[i], part, call.options());
    });
  }
  convert_options options = call.options(is_new || checks_first);
  options.whole_count = to.size();
  for_each_batch([&](std::size_t i, const dynamic_view& part) {
    if (i > 0 && released && fate == unfinished_output::discarded) poll_interruption();
    plans[i]->run(batches[i], part, options);
    plans[i].reset();
  });
  if (!batches.empty() && batches[0].device() != to.device()) synchronize(call.stream());
}

/// The commonest call, from structs in host memory to a layout there, in one step.
class shortcut {
 public:
  shortcut(const schema& structs, const arrangement& wanted)
      : from_(structs, "aos"), to_(wanted), plan_(empty_view(from_), empty_view(to_)) {}

  std::size_t size_bytes() const { return plan_.size_bytes(); }

  /// Nothing if the array is not a plain row of structs.
  std::optional<block> run(nb::handle array, unsigned threads) const {
    const host_array structs(array);
    const auto size = static_cast<Py_ssize_t>(from_.schema().size());
    if (structs->ndim != 1 || structs->strides[0] != size) return std::nullopt;
    const auto count = static_cast<std::size_t>(structs->shape[0]);
    std::optional<discardable> released;
    if (count * size >= least_bytes_without_gil) released.emplace();
    block made = allocate_block(to_, count, no_gpu, nullptr);
    plan_.run(from_.view(structs->buf, count), to_.view(made.data(), count), {.threads = threads});
    return made;
  }

 private:
  static dynamic_view empty_view(const arrangement& records) {
    return records.view(static_cast<void*>(nullptr), 0);
  }

  arrangement from_;
  arrangement to_;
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
  module.def("match_notes", [](const schema& from, const schema& to) {
    const plan matched(from, "aos", to, "aos");
    return std::vector(matched.notes().begin(), matched.notes().end());
  });
  nb::class_<shortcut>(module, "Shortcut")
      .def(nb::init<const schema&, const arrangement&>())
      .def_prop_ro("size_bytes", &shortcut::size_bytes)
      .def("run", &shortcut::run);
}

}  // namespace interlane::python
