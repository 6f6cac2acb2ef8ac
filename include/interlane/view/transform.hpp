#pragma once

// generate, transform and transform_reduce on the calling thread.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/base/function_ref.hpp"
#include "interlane/view/operand_loop.hpp"

namespace interlane {
namespace detail {

/// The copy that a function reads. A result may refer to it, as Eigen's `p.pos * 2` does, and so
/// must be used in the expression that makes the copy.
template <class Operand>
class read_copy {
 public:
  template <class Place>
  INTERLANE_DETAIL_HOST_INLINE explicit read_copy(const Place& place) {
    if constexpr (any_seen<Operand>) {
      std::byte* bytes = detail::raw_bytes(room_.value);
      detail::visit_matched<seen_type<Operand>>(place, 0, seen_leaf_loader{bytes, bytes});
    } else {
      detail::visit_record(place, piece_loader{room_.bytes});
    }
  }

  INTERLANE_DETAIL_HOST_INLINE const seen_type<Operand>& value() const { return room_.value; }

 private:
  value_room<seen_type<Operand>> room_;
};

template <class Target, class Place, class Result>
INTERLANE_DETAIL_HOST_INLINE void store_result(const Place& place, const Result& result) {
  using value = seen_type<Target>;
  static_assert(std::is_convertible_v<const Result&, value>,
                "interlane: the function must return what the destination holds");
  if constexpr (std::is_same_v<Result, value> && any_seen<Target>) {
    detail::store_seen(place, result);
  } else if constexpr (std::is_same_v<Result, value>) {
    detail::visit_record(place, piece_storer<false>{nullptr, __builtin_addressof(result)});
  } else if constexpr (std::is_convertible_v<const Result&, value>) {
    detail::store_result<Target>(place, static_cast<value>(result));
  }
}

template <class Result, std::size_t Size>
// NOLINTNEXTLINE(modernize-type-traits): tuple_size_v would be an error for other types.
concept tuple_of = std::tuple_size<Result>::value == Size;

template <class Operand>
using place_of = decltype(std::declval<const Operand&>().place(0));

template <class Indices, class... Targets>
struct result_storer;

template <std::size_t... Indices, class... Targets>
struct result_storer<std::index_sequence<Indices...>, Targets...> {
  static_assert(!(std::is_const_v<typename Targets::element> || ...),
                "interlane: the destination is read-only");

  template <class Result>
  INTERLANE_DETAIL_HOST_INLINE static void store(const place_of<Targets>&... targets,
                                                 const Result& result) {
    if constexpr (sizeof...(Targets) == 1) {
      detail::store_result<Targets...>(targets..., result);
    } else {
      static_assert(
          tuple_of<Result, sizeof...(Targets)>,
          "interlane: for a zip, the function must return a tuple with a value for each container");
      // Every conversion comes before the first store, since one may throw.
      store_all(targets..., get<Indices>(result)...);
    }
  }

  INTERLANE_DETAIL_HOST_INLINE static void store_all(const place_of<Targets>&... targets,
                                                     const seen_type<Targets>&... values) {
    (detail::store_result<Targets>(targets, values), ...);
  }
};

template <class... Targets>
struct transform_into {
  template <class Function, class... Sources>
  struct step {
    Function& function;

    INTERLANE_DETAIL_HOST_INLINE void operator()(std::size_t i, const place_of<Targets>&... targets,
                                                 const place_of<Sources>&... sources) const {
      result_storer<std::index_sequence_for<Targets...>, Targets...>::store(
          targets..., detail::call_on_structs(function, i, read_copy<Sources>(sources).value()...));
    }
  };

  /// The function and the operands are copies, which no store to a record can change.
  template <class Function, class... Sources>
  INTERLANE_DETAIL_HOT_LOOP static void run(Function given, std::size_t first, std::size_t end,
                                            const Targets... targets, const Sources... sources) {
    Function function = std::move(given);
    detail::visit_tiles(first, end, step<Function, Sources...>{function}, targets..., sources...);
  }
};

/// transform_reduce combines the results of this many records, and then those of the blocks.
inline constexpr std::size_t reduction_block = 1024;

/// Combines neighbours in pairs, then the pairs, and so on. An odd one out waits for the next
/// round. `values` has room for a block and a half.
template <class Value, class Reduce>
INTERLANE_DETAIL_HOST_INLINE Value reduce_pairwise(Value* values, std::size_t count,
                                                   Reduce& reduce) {
  const auto pair = [&](Value a, Value b) { return static_cast<Value>(reduce(a, b)); };
  Value* spare = values + reduction_block;
  while (count > 1) {
    const Value* __restrict from = values;
    Value* __restrict to = spare;
    if (count % 4 == 0) {  // Two rounds at once.
      count /= 4;
      for (std::size_t i = 0; i < count; ++i)
        to[i] = pair(pair(from[4 * i], from[4 * i + 1]), pair(from[4 * i + 2], from[4 * i + 3]));
    } else {
      for (std::size_t i = 0; i < count / 2; ++i) to[i] = pair(from[2 * i], from[2 * i + 1]);
      if (count % 2 == 1) to[count / 2] = from[count - 1];
      count -= count / 2;
    }
    spare = std::exchange(values, spare);
  }
  return values[0];
}

/// Gives the function's result for the records at some places, as a `Value`.
template <class Value, class Function, class... Operands>
struct result_reader {
  Function function;

  INTERLANE_DETAIL_HOST_INLINE Value operator()(std::size_t i,
                                                const place_of<Operands>&... places) {
    return static_cast<Value>(
        detail::call_on_structs(function, i, read_copy<Operands>(places).value()...));
  }
};

template <class Value, class Reader>
struct result_lister {
  Reader& read;
  Value* results;
  std::size_t first;

  template <class... Places>
  INTERLANE_DETAIL_HOST_INLINE void operator()(std::size_t i, const Places&... places) const {
    results[i - first] = read(i, places...);
  }
};

template <class Value, class Reduce, class Reader>
struct result_folder {
  Reader& read;
  Reduce& reduce;
  Value& total;

  template <class... Places>
  INTERLANE_DETAIL_HOST_INLINE void operator()(std::size_t i, const Places&... places) const {
    total = static_cast<Value>(reduce(std::move(total), read(i, places...)));
  }
};

/// Calls `take(value)` for each block of the records from `first`, which starts one, to `end`.
///
/// Every number of threads runs this one instance, so a compiler cannot fuse their roundings
/// differently. It may not reorder a floating-point sum, so it could not vectorise one that goes
/// from left to right. It does vectorise the pairwise one, which is also more accurate.
template <class Value, class Reduce, class Function, class... Operands>
INTERLANE_DETAIL_HOT_LOOP void reduce_blocks(Reduce reduce, Function given, std::size_t first,
                                             std::size_t end, function_ref<void(Value&)> take,
                                             const Operands... operands) {
  using reader = result_reader<Value, Function, Operands...>;
  reader read{std::move(given)};
  while (first < end) {
    const std::size_t stop = end - first < reduction_block ? end : first + reduction_block;
    if constexpr (std::is_floating_point_v<Value>) {
      alignas(64) Value results[reduction_block + reduction_block / 2];
      results[0] = 0;  // GCC cannot see that no block is empty, and would warn.
      detail::visit_tiles(first, stop, result_lister<Value, reader>{read, results, first},
                          operands...);
      Value total = detail::reduce_pairwise(results, stop - first, reduce);
      take(total);
    } else {
      Value total = read(first, operands.place(first)...);
      detail::visit_tiles(first + 1, stop,
                          result_folder<Value, Reduce, reader>{read, reduce, total}, operands...);
      Value block = std::move(total);  // `total` keeps its address to itself, and so its register.
      take(block);
    }
    first = stop;
  }
}

}  // namespace detail

/// Sets each record to `function(index)` or `function()`, in order, and reads none. For a zip the
/// function returns a std::tuple or std::pair.
template <detail::offered_to_host Records, class Function>
void generate(Records&& records, Function function) {
  if constexpr (detail::runs_on_host<Records>()) {
    detail::with_operands(records, [&]<class... Targets>(const Targets&... targets) {
      detail::transform_into<Targets...>::run(std::move(function), 0,
                                              detail::common_count(targets...), targets...);
    });
  }
}

/// Sets each record of `to` to `function(const T&)` or `function(index, const T&)`, given a copy of
/// that record of `from`. They must be equally many, and may be the same. Either may be a zip.
template <class From, class To, class Function>
  requires detail::offered_to_host<From, To>
void transform(From&& from, To&& to, Function function) {
  if constexpr (detail::runs_on_host<From, To>()) {
    detail::with_operands(from, [&](const auto&... sources) {
      detail::with_operands(to, [&]<class... Targets>(const Targets&... targets) {
        detail::transform_into<Targets...>::run(std::move(function), 0,
                                                detail::common_count(targets..., sources...),
                                                targets..., sources...);
      });
    });
  }
}

/// Converts the function's result for each record to `Value`, and combines `init` and those with
/// `reduce`. That must be associative, but for rounding. It need not be commutative, nor `init` its
/// identity.
///
/// The grouping depends only on the count, and not on the layout or the threads. Each block of
/// 1,024 records is combined pairwise if `Value` is floating-point, and otherwise from left to
/// right. Then `init` and the blocks are combined from left to right.
template <detail::offered_to_host Records, class Value, class Reduce, class Function>
[[nodiscard]] Value transform_reduce(Records&& records, Value init, Reduce reduce,
                                     Function function) {
  if constexpr (detail::runs_on_host<Records>()) {
    const auto take = [&](Value& block) {
      init = static_cast<Value>(reduce(std::move(init), std::move(block)));
    };
    detail::with_operands(records, [&](const auto&... operands) {
      detail::reduce_blocks<Value, Reduce, Function>(
          reduce, std::move(function), 0, detail::common_count(operands...), take, operands...);
    });
  }
  return init;
}

}  // namespace interlane
