#pragma once

// The kernels of the algorithms on structs. A thread loads all its records, then calls the function
// on each, and then stores, so that its loads are in flight together.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interlane/algorithm/struct_threads.cuh"
#include "interlane/view/transform.hpp"

namespace interlane::detail {

/// A larger function may hold a table, which would go to local memory in a copy.
inline constexpr std::size_t most_copied_function_bytes = 128;

/// A function that changes itself starts anew for each record, however many a thread takes. A small
/// one is copied even if its call is const, since it may have a `mutable` member. A result may
/// refer to what the function captured, and so must be used in the expression that makes this.
template <class Function>
class afresh {
 public:
  __device__ __forceinline__ explicit afresh(const Function& given) : given_(given), copy_(given) {}

  template <class... Values>
  __device__ __forceinline__ auto operator()(std::size_t i, Values&... values) {
    constexpr bool is_const = requires { given_(values...); } || requires { given_(i, values...); };
    if constexpr (is_const && sizeof(Function) > most_copied_function_bytes) {
      return call(given_, i, values...);
    } else {
      return call(copy_, i, values...);
    }
  }

 private:
  template <class Own, class... Values>
  __device__ __forceinline__ static auto call(Own& own, std::size_t i, Values&... values) {
    // Unlike call_on_structs, these calls do not compile for a function that is only for the host.
    if constexpr (requires { own(values...); }) {
      return own(values...);
    } else if constexpr (requires { own(i, values...); }) {
      return own(i, values...);
    } else {
      return call_on_structs(own, i, values...);  // It gives the error message.
    }
  }

  const Function& given_;
  Function copy_;
};

/// The fewest blocks that a multiprocessor must hold. If it is not told, the assembler aims for
/// many and saves registers. It then spills most of a large record, and in a function's own loops
/// it waits for one load before it starts the next.
inline constexpr unsigned least_blocks = 1;

/// With more columns, their addresses and their values do not fit the registers together.
inline constexpr std::size_t most_held_addresses = 64;

/// `first_again` equals `all.first`. The compiler does not know that, so stores that start from it
/// compute their addresses anew.
template <class Form, class Function, class... Operands>
__global__ void __launch_bounds__(Form::threads, least_blocks)
    update_kernel(const __grid_constant__ index_range all, std::size_t first_again,
                  const __grid_constant__ Function function,
                  const __grid_constant__ operand_pack<Operands...> operands) {
  const auto at = [&](unsigned k) { return index_of_thread<Form>(all.first, k); };
  if (Form::count == 1 && at(0).whole() >= all.last) return;
  with_structs<Form>(operands, [&](auto&&... structs) {
#pragma unroll
    for (unsigned k = 0; k < Form::count; k += Form::run) (structs.load(k, at(k)), ...);
#pragma unroll
    for (unsigned k = 0; k < Form::count; ++k) {
      if constexpr (requires { typename Function::marks_changes; }) {
        function(at(k).whole(), structs[k]..., structs.old_bits(k)...);
      } else {
        afresh<Function>{function}(at(k).whole(), structs[k]...);
      }
    }
    const bool holds = (Operands::map::group_count + ...) <= most_held_addresses;
#pragma unroll
    for (unsigned k = 0; k < Form::count; k += Form::run)
      (structs.store_changes(k, holds ? at(k) : index_of_thread<Form>(first_again, k)), ...);
  });
}

/// A function gives several destinations a tuple or a pair.
template <class Made, class... Targets>
__device__ __forceinline__ void set_results(unsigned k, const Made& made, Targets&... targets) {
  if constexpr (sizeof...(Targets) == 1) {
    (targets.set(k, made), ...);
  } else {
    static_assert(
        tuple_of<Made, sizeof...(Targets)>,
        "interlane: for a zip, the function must return a tuple with a value for each container");
    [&]<std::size_t... Indices>(std::index_sequence<Indices...>) {
      (targets.set(k, get<Indices>(made)), ...);
    }(std::index_sequence_for<Targets...>());
  }
}

/// Without sources, this generates.
template <class Form, class Function, class Targets, class Sources>
__global__ void __launch_bounds__(Form::threads, least_blocks)
    transform_kernel(const __grid_constant__ index_range all,
                     const __grid_constant__ Function function, const __grid_constant__ Targets to,
                     const __grid_constant__ Sources from) {
  const auto at = [&](unsigned k) { return index_of_thread<Form>(all.first, k); };
  if (Form::count == 1 && at(0).whole() >= all.last) return;
  with_structs<Form>(to, [&](auto&&... targets) {
    with_structs<Form>(from, [&](auto&&... structs) {
#pragma unroll
      for (unsigned k = 0; k < Form::count; k += Form::run) (structs.load(k, at(k)), ...);
#pragma unroll
      for (unsigned k = 0; k < Form::count; ++k)
        set_results(k, afresh<Function>{function}(at(k).whole(), structs[k]...), targets...);
    });
#pragma unroll
    for (unsigned k = 0; k < Form::count; k += Form::run) (targets.store_all(k, at(k)), ...);
  });
}

template <class Function>
__global__ void __launch_bounds__(struct_threads)
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes copies.
    index_kernel(const __grid_constant__ index_range all, Function function) {
  const std::size_t i = index_of_thread<plain_form>(all.first, 0).whole();
  if (i < all.last) function(i);
}

/// A value so far. It starts without one, since a reduction need not have an identity.
template <class Value>
class running_total {
 public:
  template <class Reduce>
  __device__ __forceinline__ void add(Reduce& reduce, const Value& next, bool is_first) {
    const Value sum = is_first ? next : static_cast<Value>(reduce(room_.value, next));
    memcpy(room_.bytes, static_cast<const void*>(&sum), sizeof(Value));
  }

  /// Leaves in the warp's first lane the total of its first `lanes`.
  template <class Reduce>
  __device__ __forceinline__ void join_warp(Reduce& reduce, std::size_t lanes) {
    const unsigned lane = threadIdx.x % warp_lanes;
    for (unsigned step = 1; step < warp_lanes; step *= 2) {
      std::uint32_t parts[(sizeof(Value) + 3) / 4] = {};
      memcpy(parts, room_.bytes, sizeof(Value));
#pragma unroll
      for (std::uint32_t& part : parts) part = __shfl_down_sync(whole_warp, part, step);
      value_room<Value> other;
      memcpy(other.bytes, parts, sizeof(Value));
      if (lane % (2 * step) == 0 && lane + step < lanes) add(reduce, other.value, false);
    }
  }

  __device__ __forceinline__ void store(Value* to) const {
    memcpy(static_cast<void*>(to), room_.bytes, sizeof(Value));
  }

 private:
  value_room<Value> room_;
};

/// Thread `t` of the grid takes records `t`, `t + threads` and so on, in that order whatever the
/// form is, which has no runs. Each warp that has records leaves a total.
template <class Form, class Value, class Reduce, class Function, class... Operands>
__global__ void __launch_bounds__(Form::threads, least_blocks)
    reduce_kernel(std::size_t count, Value* totals, Reduce reduce,
                  const __grid_constant__ Function function,
                  const __grid_constant__ operand_pack<Operands...> operands) {
  const std::size_t threads = std::size_t{gridDim.x} * blockDim.x;
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned warp = thread / warp_lanes;
  if (warp * warp_lanes >= count) return;
  running_total<Value> total;
  for (std::size_t first = thread; first < count; first += Form::count * threads) {
    with_structs<Form>(operands, [&](auto&&... structs) {
#pragma unroll
      for (unsigned k = 0; k < Form::count; ++k) {
        // A load without a condition can be in flight with the others.
        const std::size_t i = first + k * threads;
        (structs.load(k, {i < count ? i : first}), ...);
      }
#pragma unroll
      for (unsigned k = 0; k < Form::count; ++k) {
        const std::size_t i = first + k * threads;
        if (i < count)
          total.add(reduce, static_cast<Value>(afresh<Function>{function}(i, structs[k]...)),
                    i < threads);
      }
    });
  }
  total.join_warp(reduce, count - warp * warp_lanes);
  if (thread % warp_lanes == 0) total.store(totals + warp);
}

inline constexpr unsigned joining_threads = 1024;

/// One block, which leaves the result in place of the first total.
template <class Value, class Reduce>
__global__ void __launch_bounds__(joining_threads)
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes copies.
    join_totals_kernel(unsigned count, Value* totals, Reduce reduce, const Value start) {
  const unsigned thread = threadIdx.x;
  running_total<Value> total;
#pragma unroll 8
  for (unsigned i = thread; i < count; i += joining_threads)
    total.add(reduce, totals[i], i == thread);
  const unsigned warp = thread / warp_lanes;
  const unsigned warps = (min(count, joining_threads) + warp_lanes - 1) / warp_lanes;
  if (warp < warps) total.join_warp(reduce, count - warp * warp_lanes);
  __syncthreads();
  if (warp < warps && thread % warp_lanes == 0) total.store(totals + warp);
  __syncthreads();
  if (warp > 0) return;
  if (thread < warps) total.add(reduce, totals[thread], true);
  total.join_warp(reduce, warps);
  if (thread > 0) return;
  total.add(reduce, start, false);
  total.store(totals);
}

}  // namespace interlane::detail
