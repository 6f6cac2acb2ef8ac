#pragma once

// Times a function for for_each or update of the user's in several layouts. interlane/cuda.hpp adds
// the GPU.

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "interlane/advise/timing.hpp"
#include "interlane/algorithm/for_each.hpp"
#include "interlane/algorithm/threaded.hpp"
#include "interlane/convert/typed.hpp"

namespace interlane {

/// Options of tune().
struct tune_options {
  /// As for for_each.
  unsigned threads = 1;
  cuda_stream stream = nullptr;
  /// How many samples each layout gives; at least 3.
  unsigned rounds = 9;
};

/// The function's measured time in one layout.
struct tuned_layout {
  interlane::layout layout;
  timing measured;
  /// Whether the noise, or 2%, covers its distance from the fastest.
  bool ties_with_best = false;
};

/// What tune() returns: the layouts, ranked by their measured times.
struct tuning {
  std::vector<tuned_layout> layouts;  ///< The fastest first.

  const tuned_layout& best() const { return layouts.front(); }

  /// A table, which `<<` prints too.
  std::string text() const;
};

/// Prints `ranking.text()`.
std::ostream& operator<<(std::ostream& out, const tuning& ranking);

namespace detail {

/// What the function is timed on: a count of value-initialised records, or a copy of the caller's.
template <class T>
struct tune_input {
  tune_input(std::size_t records) : count(records) {}

  template <any_records Records>
  tune_input(const Records& records)
      : given(describe_records(records)),
        count(given->size()),
        stream(own_stream(records)),
        gpu(gpu_holding(records)) {}

  std::optional<dynamic_view> given;
  std::size_t count;
  optional_stream stream;
  int gpu = any_gpu;
};

struct tune_candidate {
  const interlane::layout* layout;
  void (*run)(const void* function, std::span<std::byte> block, std::size_t count,
              const for_each_options& options);
};

/// `first` has the records that each sample starts from, or one value for them all.
tuning time_candidates(const schema& record, const dynamic_view& first, std::size_t count,
                       std::span<const tune_candidate> candidates, const void* function,
                       device where, const tune_options& options);

/// `Side` has the device, and a `run` for each layout.
template <class Side, class... Layouts, class T, class Function>
  requires(sizeof...(Layouts) > 0)
tuning tune_on(const tune_input<T>& input, const Function& function, const tune_options& options) {
  const tune_candidate candidates[] = {
      {&layout_of<T, Layouts>(), Side::template run<T, Layouts, Function>}...};
  const auto time_from = [&](const dynamic_view& first) {
    return time_candidates(schema_of<T>(), first, input.count, candidates, &function, Side::where,
                           options);
  };
  const gpu_scope scope(input.gpu, options.stream);
  if (input.stream && *input.stream != options.stream) order_streams(*input.stream, options.stream);
  if (input.given) return time_from(*input.given);
  if constexpr (std::is_default_constructible_v<T>) {
    const std::vector<T> one(1);
    return time_from(as_dynamic(one));
  } else {
    throw argument_error("this record has no default constructor, so give tune some records");
  }
}

/// Without any layouts, it takes the usual ones.
template <class Side, class... Layouts, class T, class Function>
  requires(sizeof...(Layouts) == 0)
tuning tune_on(const tune_input<T>& input, const Function& function, const tune_options& options) {
  return detail::tune_on<Side, aos, soa, aosoa<8>, aosoa<32>>(input, function, options);
}

struct on_cpu {
  static constexpr device where = device::cpu;

  template <class T, class Layout, class Function>
  static void run(const void* function, std::span<std::byte> block, std::size_t count,
                  const for_each_options& options) {
    const view<T, Layout> records(block, count);
    if constexpr (takes_references<T, Layout, Function>) {
      interlane::for_each(records, *static_cast<const Function*>(function), options);
    } else {
      interlane::update(records, *static_cast<const Function*>(function), options);
    }
  }
};

/// What tune<T> times for il::as: the stored records, which `T` may name by either type.
template <class T, class Seen, class Records>
auto stored_input(const seen_as<Seen, Records>& records) {
  using stored = typename operand_for<Records>::value;
  static_assert(std::is_same_v<T, stored> || std::is_same_v<T, std::remove_const_t<Seen>>,
                "interlane: tune needs the type of these records, or the one given to il::as");
  return tune_input<stored>(records.records);
}

template <class Seen>
struct on_cpu_as {
  static constexpr device where = device::cpu;

  template <class T, class Layout, class Function>
  static void run(const void* function, std::span<std::byte> block, std::size_t count,
                  const for_each_options& options) {
    interlane::update(interlane::as<Seen>(view<T, Layout>(block, count)),
                      *static_cast<const Function*>(function), options);
  }
};

}  // namespace detail

/// Times `for_each(records, function)`, or `update` if the function takes a `T&`, on the CPU in
/// each of `Layouts`, by default `aos`, `soa`, `aosoa<8>` and `aosoa<32>`. `records` is a count, or
/// anything that convert() takes, which is copied and left as it was. The function is called many
/// times for each record.
template <class T, class... Layouts, class Function>
tuning tune(const detail::tune_input<T>& records, Function function,
            const tune_options& options = {}) {
  return detail::tune_on<detail::on_cpu, Layouts...>(records, function, options);
}

/// Times `update(il::as<Seen>(records), function)` with the stored records in each layout. `T` is
/// `Seen` or the stored type.
template <class T, class... Layouts, class Seen, class Records, class Function>
tuning tune(const detail::seen_as<Seen, Records>& records, Function function,
            const tune_options& options = {}) {
  return detail::tune_on<detail::on_cpu_as<Seen>, Layouts...>(detail::stored_input<T>(records),
                                                              function, options);
}

}  // namespace interlane
