#pragma once

// update, generate, transform, transform_reduce and parallel_for on the GPU. Unless the options
// name a stream, each has finished with pinned or managed memory on return.

#include <cstddef>
#include <type_traits>

#include "interlane/algorithm/as_cuda.cuh"
#include "interlane/algorithm/structs_launch.cuh"
#include "interlane/view/parallel_for.hpp"

namespace interlane {
namespace detail {

/// Sets the records of `to` from the function's results. Any operand may come from il::as.
template <class Function, class... Targets, class... Sources>
void launch_results(cuda_stream stream, const char* name, std::size_t count,
                    const Function& function, const operand_pack<Targets...>& to,
                    const Sources&... sources) {
  // launch_transform() refuses a destination that is read-only.
  if constexpr (!any_seen<Targets..., Sources...> ||
                (std::is_const_v<typename Targets::element> || ...)) {
    launch_transform(stream, name, count, function, to, sources.read_only()...);
  } else if constexpr (is_one_whole_target<Targets...>) {
    launch_transform(stream, name, count, gpu_narrower<Function, Targets..., Sources...>{function},
                     to, sources.read_only()...);
  } else {
    using assigner = gpu_assigner<Function, operand_pack<Targets...>, Sources...>;
    to.apply([&](const Targets&... targets) {
      launch_update(stream, count, assigner{function}, targets..., sources.read_only()...);
    });
  }
}

}  // namespace detail

/// Calls `function(copy)` or `function(index, copy)` for each record, and stores the leaves whose
/// bits it changed, and no others.
template <class Records, class Function>
  requires detail::gpu_operands<Records>
void update(Records&& records, Function function, const for_each_options& options = {}) {
  detail::with_containers(records, [&]<class... Each>(Each&... each) {
    using updater = detail::gpu_updater_for<Function, detail::seen_operand_for<Each>...>;
    const auto launch = [&](cuda_stream stream, std::size_t count) {
      detail::launch_update(stream, count, updater{function}, detail::seen_operand_in(each)...);
    };
    detail::launch_in_order(options, "update", launch, detail::container_in(each)...);
  });
}

/// Gives record `i` the value `function(i)`, and reads none.
template <class Records, class Function>
  requires detail::gpu_operands<Records>
void generate(Records&& records, Function function, const for_each_options& options = {}) {
  detail::with_containers(records, [&](auto&... targets) {
    const auto launch = [&](cuda_stream stream, std::size_t count) {
      detail::launch_results(stream, "generate", count, function,
                             detail::pack_operands(detail::seen_operand_in(targets)...));
    };
    detail::launch_in_order(options, "generate", launch, detail::container_in(targets)...);
  });
}

/// Gives each record of `to` the function's value for the same record of `from`.
template <class From, class To, class Function>
  requires detail::gpu_operands<From, To>
void transform(From&& from, To&& to, Function function, const for_each_options& options = {}) {
  detail::with_containers(from, [&](auto&... sources) {
    detail::with_containers(to, [&](auto&... targets) {
      const auto launch = [&](cuda_stream stream, std::size_t count) {
        detail::launch_results(stream, "transform", count, function,
                               detail::pack_operands(detail::seen_operand_in(targets)...),
                               detail::seen_operand_in(sources)...);
      };
      detail::launch_in_order(options, "transform", launch, detail::container_in(targets)...,
                              detail::container_in(sources)...);
    });
  });
}

/// Reduces `start` and the function's value for each record, in an order that depends on nothing
/// but their count. `reduce` must be associative and commutative, but for rounding. It waits for
/// the result.
template <class Records, class Value, class Reduce, class Function>
  requires detail::gpu_operands<Records>
[[nodiscard]] Value transform_reduce(Records&& records, Value start, Reduce reduce,
                                     Function function, const for_each_options& options = {}) {
  static_assert(copies_as_bytes<Value>, "interlane: this result cannot be copied as bytes");
  detail::with_containers(records, [&]<class... Each>(Each&... each) {
    using reader = detail::gpu_reader_for<Value, Function, detail::seen_operand_for<Each>...>;
    const auto launch = [&](cuda_stream stream, std::size_t count) {
      detail::reduce_on_gpu(stream, count, start, reduce, reader{function},
                            detail::seen_operand_in(each).read_only()...);
    };
    detail::launch_in_order(options, "transform_reduce", launch, detail::container_in(each)...);
  });
  return start;
}

/// Calls `function(i)` in a thread for each index from `first` up to `last`, on the stream's GPU or
/// else the current one. It only launches, since it cannot know what memory the function uses.
template <class Function>
void parallel_for(on_gpu_t /*where*/, std::size_t first, std::size_t last, const Function& function,
                  const for_each_options& options = {}) {
  if (!detail::has_indices(first, last)) return;
  const gpu_scope scope(any_gpu, options.stream);
  const detail::index_range all{first, last};
  detail::launch_blocks(detail::index_kernel<Function>,
                        detail::divide_up<std::size_t>(last - first, detail::struct_threads),
                        detail::struct_threads, options.stream, "parallel_for", all, function);
}

}  // namespace interlane
