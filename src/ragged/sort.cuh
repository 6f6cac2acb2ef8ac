#pragma once

// A stable radix sort of each window by itself, a byte of the key at a time. CUB's sorts would
// spend most of their passes on the window's number, and lengths seldom need more than one or two.
//
//   count_digits    a warp counts each digit in its run of a window
//   a prefix sum    over the counts by window, digit and run, which gives each its first slot
//   place_records   the warp goes through its run again, and hands out those slots in order

#include <cstddef>
#include <cstdint>

#include "ragged/kernels.hpp"

namespace interlane::detail::cuda {

inline constexpr unsigned sort_warps = 8;
inline constexpr unsigned most_digit_bits = 8;
inline constexpr unsigned run_steps = 16;
inline constexpr unsigned run_records = 32 * run_steps;

struct sort_pass {
  const std::uint32_t* keys;
  std::uint32_t most_key;
  std::size_t count;
  std::size_t window;
  std::size_t runs_per_window;
  unsigned digit_bits;
  unsigned shift = 0;
  std::int64_t* counts = nullptr;
  const std::int32_t* order_in = nullptr;  ///< As to_index. Null in the first pass.
  std::int32_t* order_out = nullptr;
  std::int32_t* to_slot = nullptr;  ///< Null before the last pass.

  __host__ __device__ std::size_t runs() const {
    return divide_up(count, window) * runs_per_window;
  }
};

/// The records of one warp, each loaded by the thread that will place it.
class sort_run {
 public:
  static constexpr unsigned no_digit = 1U << most_digit_bits;

  __device__ sort_run(const sort_pass& pass, std::size_t run) : stride_(pass.runs_per_window) {
    const std::size_t window = run / pass.runs_per_window;
    const std::size_t number = run - window * pass.runs_per_window;
    counts_ = pass.counts + (window << pass.digit_bits) * pass.runs_per_window + number;
    first = window * pass.window + number * run_records + threadIdx.x % 32;
    const std::size_t end = min((window + 1) * pass.window, pass.count);
#pragma unroll
    for (unsigned step = 0; step < run_steps; ++step)
      moves[step] = pass.order_in && first + 32 * step < end ? pass.order_in[first + 32 * step] : 0;
#pragma unroll
    for (unsigned step = 0; step < run_steps; ++step)
      digits[step] = first + 32 * step < end ? pass.keys[first + 32 * step + moves[step]] : 0;
#pragma unroll
    for (unsigned step = 0; step < run_steps; ++step) {
      const unsigned digit =
          (pass.most_key - digits[step]) >> pass.shift & ((1U << pass.digit_bits) - 1);
      digits[step] = first + 32 * step < end ? digit : no_digit;
    }
  }

  __device__ std::int64_t& count_of(unsigned digit) const { return counts_[digit * stride_]; }

  std::size_t first;
  std::int32_t moves[run_steps];
  unsigned digits[run_steps];

 private:
  std::int64_t* counts_;
  std::size_t stride_;
};

static __global__ void __launch_bounds__(32 * sort_warps) count_digits(const sort_pass pass) {
  __shared__ unsigned all_counts[sort_warps][sort_run::no_digit];
  const std::size_t number = std::size_t{blockIdx.x} * sort_warps + threadIdx.x / 32;
  if (number >= pass.runs()) return;
  unsigned* counts = all_counts[threadIdx.x / 32];
  const sort_run run(pass, number);
  for (unsigned digit = threadIdx.x % 32; digit >> pass.digit_bits == 0; digit += 32)
    counts[digit] = 0;
  __syncwarp();
#pragma unroll
  for (const unsigned digit : run.digits) {
    if (digit != sort_run::no_digit) atomicAdd(&counts[digit], 1);
  }
  __syncwarp();
  for (unsigned digit = threadIdx.x % 32; digit >> pass.digit_bits == 0; digit += 32)
    run.count_of(digit) = counts[digit];
}

static __global__ void __launch_bounds__(32 * sort_warps) place_records(const sort_pass pass) {
  /// From the run's first record, which is less than a window away.
  __shared__ std::int32_t all_slots[sort_warps][sort_run::no_digit];
  const std::size_t number = std::size_t{blockIdx.x} * sort_warps + threadIdx.x / 32;
  if (number >= pass.runs()) return;
  std::int32_t* slots = all_slots[threadIdx.x / 32];
  const unsigned thread = threadIdx.x % 32;
  const sort_run run(pass, number);
  const std::size_t start = run.first - thread;
  for (unsigned digit = thread; digit >> pass.digit_bits == 0; digit += 32)
    slots[digit] = static_cast<std::int32_t>(run.count_of(digit) - start);
#pragma unroll
  for (unsigned step = 0; step < run_steps; ++step) {
    const unsigned digit = run.digits[step];
    const bool real = digit != sort_run::no_digit;
    const unsigned alike = __match_any_sync(~0U, digit);
    __syncwarp();
    const std::int32_t place = real ? slots[digit] + __popc(alike & ((1U << thread) - 1)) : 0;
    __syncwarp();
    if (!real) continue;
    if (alike >> thread == 1) slots[digit] = place + 1;
    const std::size_t slot = start + place;
    const std::size_t index = run.first + 32 * step + run.moves[step];
    pass.order_out[slot] = static_cast<std::int32_t>(index - slot);
    if (pass.to_slot) pass.to_slot[index] = static_cast<std::int32_t>(slot - index);
  }
}

}  // namespace interlane::detail::cuda
