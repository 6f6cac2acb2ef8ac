#pragma once

// The kernels of the algorithms on structs. A thread loads all its records, then calls the function
// on each, and then stores. With no store in between, the compiler can move a load into the branch
// of the function that needs it.

#include <cstddef>
#include <cstdint>

#include "interlane/algorithm/struct_threads.cuh"
#include "interlane/view/transform.hpp"

namespace interlane::detail {

/// A function that changes itself starts anew for each record, however many a thread takes.
template <class Function, class... Values>
__device__ __forceinline__ auto call_afresh(const Function& function, std::size_t i,
                                            Values&... values) {
  if constexpr (requires { function(values...); }) {
    return function(values...);
  } else if constexpr (requires { function(i, values...); }) {
    return function(i, values...);
  } else {
    Function own = function;
    return call_on_structs(own, i, values...);
  }
}

/// For records that may not fit the registers. Without being told that one block on a
/// multiprocessor will do, the assembler then spills nearly all.
template <class... Packs>
inline constexpr unsigned least_blocks = (Packs::bytes + ...) > 256 ? 1 : 0;

template <class Form, class Function, class... Operands>
__global__ void __launch_bounds__(struct_threads, least_blocks<operand_pack<Operands...>>)
    update_kernel(index_range all, const __grid_constant__ Function function,
                  const __grid_constant__ operand_pack<Operands...> operands) {
  const auto at = [&](unsigned k) { return thread_index<Form>(all, k); };
  if (((has_only_numbers<Operands> || std::is_const_v<typename Operands::element>) && ...) &&
      !at(0).active)
    return;
  with_structs<Form>(operands, [&](auto&&... structs) {
#pragma unroll
    for (unsigned k = 0; k < Form::count; k += Form::run) (structs.load(k, at(k).loaded), ...);
#pragma unroll
    for (unsigned k = 0; k < Form::count; ++k) {
      if (!at(k).active) continue;
      if constexpr (requires { typename Function::marks_changes; }) {
        function(at(k).i, structs[k]..., structs.old_bits(k)...);
      } else {
        call_afresh(function, at(k).i, structs[k]...);
      }
    }
#pragma unroll
    for (unsigned k = 0; k < Form::count; k += Form::run)
      (structs.store_changes(k, at(k).i, at(k).active), ...);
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
__global__ void __launch_bounds__(struct_threads, least_blocks<Targets, Sources>)
    transform_kernel(index_range all, const __grid_constant__ Function function,
                     const __grid_constant__ Targets to, const __grid_constant__ Sources from) {
  const auto at = [&](unsigned k) { return thread_index<Form>(all, k); };
  if (!at(0).active) return;
  with_structs<Form>(to, [&](auto&&... targets) {
    with_structs<Form>(from, [&](auto&&... structs) {
#pragma unroll
      for (unsigned k = 0; k < Form::count; k += Form::run) (structs.load(k, at(k).i), ...);
#pragma unroll
      for (unsigned k = 0; k < Form::count; ++k)
        set_results(k, call_afresh(function, at(k).i, structs[k]...), targets...);
    });
    __syncwarp();  // The function may have left the lanes apart.
#pragma unroll
    for (unsigned k = 0; k < Form::count; k += Form::run) (targets.store_all(k, at(k).i), ...);
  });
}

template <class Function>
__global__ void __launch_bounds__(struct_threads) index_kernel(index_range all, Function function) {
  const thread_index<kernel_form<>> at(all, 0);
  if (at.active) function(at.i);
}

/// A value so far. It starts without one, since a reduction need not have an identity.
template <class Value>
class running_total {
 public:
  template <class Reduce>
  __device__ __forceinline__ void add(Reduce& reduce, const Value& next, bool is_first) {
    const Value sum = is_first ? next : static_cast<Value>(reduce(room_.value, next));
    memcpy(room_.bytes, &sum, sizeof(Value));
  }

  __device__ __forceinline__ const Value& value() const { return room_.value; }

  /// Leaves in the block's first thread the total of its first `threads`.
  template <class Reduce>
  __device__ __forceinline__ void join_block(Reduce& reduce, unsigned threads) {
    constexpr unsigned words = (sizeof(Value) + 3) / 4;
    __shared__ value_bytes totals[struct_threads / warp_lanes];
    const unsigned lane = threadIdx.x % warp_lanes;
    for (unsigned step = 1; step < warp_lanes; step *= 2) {
      std::uint32_t parts[words] = {};
      memcpy(parts, room_.bytes, sizeof(Value));
#pragma unroll
      for (std::uint32_t& part : parts) part = __shfl_down_sync(whole_warp, part, step);
      if (lane % (2 * step) == 0 && threadIdx.x + step < threads) add_bytes(reduce, parts);
    }
    if (lane == 0) memcpy(&totals[threadIdx.x / warp_lanes], room_.bytes, sizeof(Value));
    __syncthreads();
    for (unsigned warp = 1; threadIdx.x == 0 && warp * warp_lanes < threads; ++warp)
      add_bytes(reduce, &totals[warp]);
  }

 private:
  struct alignas(Value) value_bytes {
    unsigned char bytes[sizeof(Value)];
  };

  template <class Reduce>
  __device__ __forceinline__ void add_bytes(Reduce& reduce, const void* bytes) {
    value_room<Value> other;
    memcpy(other.bytes, bytes, sizeof(Value));
    add(reduce, other.value, false);
  }

  value_room<Value> room_;
};

__device__ __forceinline__ unsigned threads_with_values(std::size_t count) {
  const std::size_t left = count - std::size_t{blockIdx.x} * struct_threads;
  return left < struct_threads ? static_cast<unsigned>(left) : struct_threads;
}

/// Thread `t` of the grid takes records `t`, `t + threads` and so on, in that order whatever the
/// form is, which has no runs. Each block leaves a total.
template <class Form, class Value, class Reduce, class Function, class... Operands>
__global__ void __launch_bounds__(struct_threads, least_blocks<operand_pack<Operands...>>)
    reduce_kernel(std::size_t count, Value* totals, Reduce reduce,
                  const __grid_constant__ Function function,
                  const __grid_constant__ operand_pack<Operands...> operands) {
  const std::size_t threads = std::size_t{gridDim.x} * struct_threads;
  running_total<Value> total;
  for (std::size_t first = blockIdx.x * struct_threads + threadIdx.x; first < count;
       first += Form::count * threads) {
    with_structs<Form>(operands, [&](auto&&... structs) {
#pragma unroll
      for (unsigned k = 0; k < Form::count; ++k) {
        const std::size_t i = first + k * threads;
        (structs.load(k, i < count ? i : first), ...);
      }
#pragma unroll
      for (unsigned k = 0; k < Form::count; ++k) {
        const std::size_t i = first + k * threads;
        if (i < count)
          total.add(reduce, static_cast<Value>(call_afresh(function, i, structs[k]...)),
                    i < threads);
      }
    });
  }
  total.join_block(reduce, threads_with_values(count));
  if (threadIdx.x == 0)
    memcpy(static_cast<void*>(totals + blockIdx.x), &total.value(), sizeof(Value));
}

/// One block, which leaves the result in place of the first total.
template <class Value, class Reduce>
__global__ void __launch_bounds__(struct_threads)
    join_totals_kernel(std::size_t count, Value* totals, Reduce reduce, const Value start) {
  running_total<Value> total;
  for (std::size_t i = threadIdx.x; i < count; i += struct_threads)
    total.add(reduce, totals[i], i < struct_threads);
  total.join_block(reduce, threads_with_values(count));
  if (threadIdx.x != 0) return;
  const Value result = reduce(start, total.value());
  memcpy(static_cast<void*>(totals), &result, sizeof(Value));
}

}  // namespace interlane::detail
