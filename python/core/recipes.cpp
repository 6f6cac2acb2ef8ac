// Repeats a call without the package, which takes 20 us or more to describe its arguments. The
// first call of a kind goes through the package, and run() remembers its job and how its views lie
// in its arrays. repeat() moves those views to the arrays of a later call with the same key.

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>

#include "jobs.hpp"
#include "ndarrays.hpp"
#include "package.hpp"
#include "seen_call.hpp"

namespace interlane::python {
namespace {

constexpr std::size_t most_recipe_bytes = std::size_t{32} << 20;
// About what a recipe holds for itself, and for each address of its views.
constexpr std::size_t recipe_bytes = std::size_t{16} << 10;
constexpr std::size_t address_bytes = 256;
constexpr long most_threads = 4096;

using place = seen_operand::place;

class learned_view {
 public:
  /// Nothing if the view does not lie in the operand's arrays, or if those overlap: a view joins
  /// fields that lie between each other, and another call's may not.
  static std::optional<learned_view> of(const dynamic_view& view, const seen_operand& operand,
                                        std::span<const seen_array> all) {
    learned_view made(view);
    if (view.size() != operand.count) return std::nullopt;
    // Only a selection has no layout.
    made.lies_ = operand.stored != nullptr && view.layout() ? place::own_view : operand.lies;
    if (made.lies_ != place::in_arrays) return made;
    const auto arrays = all.subspan(operand.first_array, operand.array_count);
    const auto start = [](const seen_array* array) { return array->data + array->low; };
    std::vector<const seen_array*> sorted;
    for (const seen_array& array : arrays) sorted.push_back(&array);
    std::ranges::sort(sorted, {}, start);
    const auto overlap = [&](const seen_array* a, const seen_array* b) {
      return a->data + a->high > start(b);
    };
    if (std::ranges::adjacent_find(sorted, overlap) != sorted.end()) return std::nullopt;
    bool all_found = true;
    view.moved(
        [&](std::byte* address) {
          const auto after = std::ranges::upper_bound(sorted, address, {}, start);
          const seen_array* array = after == sorted.begin() ? nullptr : *(after - 1);
          all_found = all_found && array != nullptr && address < array->data + array->high;
          if (all_found) made.addresses_.emplace_back(array - arrays.data(), address - array->data);
          return address;
        },
        view.size());
    return all_found ? std::optional(std::move(made)) : std::nullopt;
  }

  dynamic_view in(const seen_operand& operand, std::span<const seen_array> all) const {
    if (lies_ == place::own_view) return operand.stored->view;
    if (lies_ == place::fixed) return model_;
    auto next = addresses_.begin();
    return model_.moved(
        [&](std::byte* /*old*/) {
          const auto [array, offset] = *next++;
          return all[operand.first_array + array].data + offset;
        },
        operand.count);
  }

  std::size_t size_bytes() const {
    return address_bytes * (addresses_.size() + model_.schema().fields().size());
  }

 private:
  explicit learned_view(const dynamic_view& model) : model_(model) {}

  place lies_ = place::in_arrays;
  dynamic_view model_;  ///< Its memory may be gone.
  /// For each address of the view, its array within the operand and its distance from that.
  std::vector<std::pair<std::size_t, std::ptrdiff_t>> addresses_;
};

struct recipe {
  job what;
  int gpu;
  std::vector<learned_view> views;  ///< The sources, and then `out` and the numbers if there are.
  std::vector<nb::object> named;
  /// Each struct in the dtypes with the names that it had. Nothing else can change in a dtype.
  std::vector<std::pair<nb::object, nb::object>> structs;

  bool is_current() const {
    return std::ranges::all_of(
        structs, [](const auto& seen) { return names_of_dtype(seen.first) == seen.second.ptr(); });
  }
};

/// The GIL guards it. It is never destroyed, since the interpreter may have ended by then.
struct cookbook {
  std::unordered_map<std::string, std::shared_ptr<const recipe>> recipes;
  std::size_t bytes = 0;

  static cookbook& get() {
    static auto* const only = new cookbook;
    return *only;
  }
};

void forget_recipes() {
  // Releasing an object may run Python code, which must find the cookbook whole.
  const cookbook old = std::exchange(cookbook::get(), {});
}

void remember(const job& what, const job_views& views, int gpu, const nb::tuple& call) {
  const seen_call seen(call);
  if (!seen.is_recognised() || seen.sources.size() != views.sources.size()) return;
  auto made = std::make_shared<recipe>(recipe{what, gpu, {}, {}, {}});
  std::size_t bytes = recipe_bytes + seen.key.size();
  const auto learn = [&](const dynamic_view& view, const std::optional<seen_operand>& operand) {
    auto learned = operand ? learned_view::of(view, *operand, seen.arrays) : std::nullopt;
    if (!learned) return false;
    bytes += made->views.emplace_back(*std::move(learned)).size_bytes();
    return true;
  };
  for (std::size_t k = 0; k < views.sources.size(); ++k) {
    if (!learn(views.sources[k], seen.sources[k])) return;
  }
  if (views.out ? !learn(*views.out, seen.out) : seen.out.has_value()) return;
  if (views.numbers ? !learn(*views.numbers, seen.numbers) : seen.numbers.has_value()) return;
  for (const nb::handle object : seen.named) made->named.push_back(nb::borrow(object));
  for (const nb::object& object : made->named) {
    if (!is_dtype(object)) continue;
    for (const nb::handle held : package.structs_in(object))
      made->structs.emplace_back(held[0], held[1]);
  }
  if (bytes > most_recipe_bytes) return;
  if (cookbook::get().bytes + bytes > most_recipe_bytes) forget_recipes();
  cookbook::get().bytes += bytes;
  const auto replaced = std::exchange(cookbook::get().recipes[seen.key], std::move(made));
}

nb::object run_and_remember(const job& what, std::vector<dynamic_view> sources,
                            std::optional<dynamic_view> out, std::optional<dynamic_view> numbers,
                            ordered_work& work, const std::optional<nb::tuple>& call) {
  const job_views views{std::move(sources), std::move(out), std::move(numbers)};
  // Ctrl-C may come in Python code, which must not run between a write and the return.
  if (call && work.is_repeatable) remember(what, views, std::max(work.gpu, what.gpu), *call);
  return run(what, views, work);
}

/// As run(), or None if the package must describe the call.
nb::object repeat(const nb::tuple& call, nb::handle stream, nb::handle threads) {
  long thread_count = 0;
  if (!PyLong_CheckExact(threads.ptr()) || !nb::try_cast(threads, thread_count) ||
      thread_count < 0 || thread_count > most_threads)
    return nb::none();
  const seen_call seen(call);
  if (!seen.is_recognised()) return nb::none();
  const auto found = cookbook::get().recipes.find(seen.key);
  if (found == cookbook::get().recipes.end() || !found->second->is_current()) return nb::none();
  const std::shared_ptr<const recipe> known = found->second;

  // The package has its own words for that.
  if (known->what.kind == job_kind::concat && seen.out && seen.out->count != seen.sources[0].count)
    return nb::none();

  job_views views;
  auto next = known->views.begin();
  for (const seen_operand& source : seen.sources)
    views.sources.push_back(next++->in(source, seen.arrays));
  if (seen.out) views.out = next++->in(*seen.out, seen.arrays);
  if (seen.numbers) views.numbers = next++->in(*seen.numbers, seen.arrays);

  ordered_work work;
  work.threads = static_cast<unsigned>(thread_count);
  if (!stream.is_none()) work.give_stream(nb::cast<std::uintptr_t>(package.stream_handle(stream)));
  return work.enclose([&] {
    work.use_gpu(known->gpu);
    seen.lend_to(work);
    return run(known->what, views, work);
  });
}

}  // namespace

void bind_recipes(nb::module_& module) {
  using nb::arg;
  module.def("run", run_and_remember, arg(), arg(), arg().none(), arg().none(), arg(),
             arg().none());
  module.def("repeat", repeat, arg(), arg().none(), arg().none());
  module.def("forget_recipes", forget_recipes);
  module.def("connect", [](nb::handle parts) {
    const auto part = [&](const char* name) { return nb::getattr(parts, name).release(); };
    package = {part("records_type"),    part("stream_handle"), part("structs_in"),
               part("current_streams"), part("torch_stream"),  part("cupy_stream"),
               part("count_writes"),    part("tensor_types"),  part("cupy_types"),
               part("constant_types"),  part("selection_key")};
  });
}

}  // namespace interlane::python
