#pragma once

// update, generate, transform, transform_reduce and parallel_for on several CPU threads. core.hpp
// has the forms without options, and interlane/cuda.hpp those for the GPU.
//
// As in for_each, threads take slices in no promised order, each with a new copy of the function.
// The first exception is rethrown. With `threads = 1` each call is the one without options.

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "interlane/algorithm/for_each.hpp"
#include "interlane/algorithm/staged_update.hpp"
#include "interlane/view/parallel_for.hpp"
#include "interlane/view/transform.hpp"
#include "interlane/view/update.hpp"

namespace interlane {
namespace detail {

/// in_slices() over operands, in whole tiles where it can.
template <class Task, class... Operands>
void in_slices_of(unsigned threads, const Task& task, const Operands&... operands) {
  constexpr std::size_t width = common_tile_width<Operands...>();
  detail::in_slices(detail::common_count(operands...), width == 0 ? 1 : width, threads, task);
}

}  // namespace detail

/// On several threads no leaf is stored unless its bits changed, so the function may update the
/// leaves that it leaves alone in its copy by atomics, in any record. After an exception each
/// record is either updated or as it was.
template <detail::offered_to_host Records, class Function>
void update(Records&& records, Function function, const for_each_options& options) {
  if (options.threads == 1) return interlane::update(records, std::move(function));
  if constexpr (detail::host_operands<Records>) {
    detail::with_operands(records, [&]<class... Operands>(const Operands&... operands) {
      using dense = std::conditional_t<detail::gains_from_stage<Operands...>,
                                       detail::staged_stores<Operands...>, void>;
      const bool apart = detail::are_apart(operands...);
      const auto task = [&](std::size_t first, std::size_t end) {
        detail::update_records<dense, Function>(function, first, end, apart, operands...);
      };
      detail::in_slices_of(options.threads, task, operands...);
    });
  }
}

/// Gives record `i` the value `function(i)`, on `options.threads` threads.
template <detail::offered_to_host Records, class Function>
void generate(Records&& records, Function function, const for_each_options& options) {
  if (options.threads == 1) return interlane::generate(records, std::move(function));
  if constexpr (detail::host_operands<Records>) {
    detail::with_operands(records, [&]<class... Targets>(const Targets&... targets) {
      const auto task = [&](std::size_t first, std::size_t end) {
        detail::transform_into<Targets...>::run(function, first, end, targets...);
      };
      detail::in_slices_of(options.threads, task, targets...);
    });
  }
}

/// Gives each record of `to` the function's value for the same record of `from`, on threads.
template <class From, class To, class Function>
  requires detail::offered_to_host<From, To>
void transform(From&& from, To&& to, Function function, const for_each_options& options) {
  if (options.threads == 1) return interlane::transform(from, to, std::move(function));
  if constexpr (detail::host_operands<From, To>) {
    detail::with_operands(from, [&](const auto&... sources) {
      detail::with_operands(to, [&]<class... Targets>(const Targets&... targets) {
        const auto task = [&](std::size_t first, std::size_t end) {
          detail::transform_into<Targets...>::run(function, first, end, targets..., sources...);
        };
        detail::in_slices_of(options.threads, task, targets..., sources...);
      });
    });
  }
}

/// The result has the same bits for any number of threads.
template <detail::offered_to_host Records, class Value, class Reduce, class Function>
[[nodiscard]] Value transform_reduce(Records&& records, Value init, Reduce reduce,
                                     Function function, const for_each_options& options) {
  if (options.threads == 1) {
    return interlane::transform_reduce(records, std::move(init), std::move(reduce),
                                       std::move(function));
  }
  if constexpr (detail::host_operands<Records>) {
    detail::with_operands(records, [&](const auto&... operands) {
      const std::size_t count = detail::common_count(operands...);
      std::vector<std::optional<Value>> blocks(detail::divide_up(count, detail::reduction_block));
      const auto task = [&](std::size_t first, std::size_t end) {
        std::size_t next = first / detail::reduction_block;
        const auto take = [&](Value& block) { blocks[next++].emplace(std::move(block)); };
        detail::reduce_blocks<Value, Reduce, Function>(reduce, function, first, end, take,
                                                       operands...);
      };
      detail::in_slices(count, detail::reduction_block, options.threads, task);
      for (std::optional<Value>& block : blocks) {
        if (block) init = static_cast<Value>(reduce(std::move(init), std::move(*block)));
      }
    });
  }
  return init;
}

/// Calls `function(i)` for each index from `first` up to `last`, on `options.threads` threads.
template <class Function>
void parallel_for(std::size_t first, std::size_t last, Function function,
                  const for_each_options& options) {
  if (options.threads == 1 || !detail::has_indices(first, last))
    return interlane::parallel_for(first, last, std::move(function));
  detail::in_slices(last - first, 1, options.threads, [&](std::size_t start, std::size_t end) {
    interlane::parallel_for(first + start, first + end, function);
  });
}

}  // namespace interlane
