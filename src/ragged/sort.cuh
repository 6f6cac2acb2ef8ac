#pragma once

// A stable radix sort of each window by itself, a byte of the key at a time. CUB's sorts would
// spend most of their passes on the window's number, and lengths seldom need more than one or two.
//
//   count_digits    a block counts each digit in its run of a window
//   a prefix sum    over the counts by window, digit and run, which gives each its first slot
//   place_records   the block orders its run in shared memory, and writes it to those slots
//
// A window of a single run needs only the last.

#include <cstddef>
#include <cstdint>

#include "interlane/algorithm/warp_sums.cuh"
#include "ragged/kernels.hpp"

namespace interlane::detail::cuda {

inline constexpr unsigned most_sort_threads = 512;
inline constexpr unsigned most_digit_bits = 8;
inline constexpr unsigned most_digits = 1U << most_digit_bits;
/// The records of one thread.
inline constexpr unsigned run_steps = 16;
inline constexpr unsigned warp_records = warp_lanes * run_steps;

struct sort_pass {
  const std::uint32_t* keys;
  std::uint32_t most_key;
  std::size_t count;
  std::size_t window;
  unsigned runs_per_window;
  unsigned digit_bits;
  unsigned shift = 0;
  std::int64_t* counts = nullptr;          ///< Null if a window is a single run.
  const std::int32_t* order_in = nullptr;  ///< As to_index. Null in the first pass.
  std::int32_t* order_out = nullptr;
  std::int32_t* to_slot = nullptr;  ///< Null before the last pass.

  __device__ unsigned digits() const { return 1U << digit_bits; }
};

/// The records of one block. A `place` counts from the run's first record, and an index or a slot
/// from its window's.
class sort_run {
 public:
  __device__ explicit sort_run(const sort_pass& pass)
      : pass_(pass),
        window_(blockIdx.x / pass.runs_per_window),
        number_(blockIdx.x % pass.runs_per_window),
        first_(number_ * blockDim.x * run_steps) {
    const auto end = static_cast<unsigned>(min(pass.window, pass.count - window_start()));
    size_ = min(end - min(first_, end), blockDim.x * run_steps);
  }

  __device__ std::size_t window_start() const { return window_ * pass_.window; }
  __device__ unsigned size() const { return size_; }

  __device__ static unsigned own_place(unsigned step) {
    return threadIdx.x / warp_lanes * warp_records + step * warp_lanes + threadIdx.x % warp_lanes;
  }

  __device__ unsigned index_at(unsigned place) const {
    const unsigned slot = first_ + place;
    return pass_.order_in ? slot + __ldg(pass_.order_in + window_start() + slot) : slot;
  }

  /// Places beyond the run get the last digit, and so stay beyond it.
  __device__ void load_digits(unsigned (&digits)[run_steps]) const {
#pragma unroll
    for (unsigned step = 0; step < run_steps; ++step)
      digits[step] = own_place(step) < size_ ? index_at(own_place(step)) : 0;
    const std::uint32_t* keys = pass_.keys + window_start();
#pragma unroll
    for (unsigned step = 0; step < run_steps; ++step) {
      const unsigned digit = (pass_.most_key - __ldg(keys + digits[step])) >> pass_.shift;
      digits[step] = (own_place(step) < size_ ? digit : ~0U) & (pass_.digits() - 1);
    }
  }

  __device__ std::int64_t& count_of(unsigned digit) const {
    return pass_
        .counts[(std::size_t{window_} * pass_.digits() + digit) * pass_.runs_per_window + number_];
  }

 private:
  const sort_pass& pass_;
  unsigned window_;
  unsigned number_;
  unsigned first_;
  unsigned size_;
};

static __global__ void __launch_bounds__(most_sort_threads)
    count_digits(const __grid_constant__ sort_pass pass) {
  __shared__ unsigned counts[most_digits];
  const sort_run run(pass);
  unsigned digits[run_steps];
  run.load_digits(digits);
  for (unsigned digit = threadIdx.x; digit < pass.digits(); digit += blockDim.x) counts[digit] = 0;
  __syncthreads();
#pragma unroll
  for (unsigned step = 0; step < run_steps; ++step) {
    if (sort_run::own_place(step) < run.size()) atomicAdd(&counts[digits[step]], 1);
  }
  __syncthreads();
  for (unsigned digit = threadIdx.x; digit < pass.digits(); digit += blockDim.x)
    run.count_of(digit) = counts[digit];
}

/// The shared memory that `place_records` needs for each warp.
struct sort_memory {
  std::uint32_t sorted[warp_records];  ///< A digit, and in the low half a place.
  std::uint16_t counts[most_digits];
};

/// Replaces each digit by `digit << 16 | rank`, where the rank counts the warp's earlier records
/// with the same digit.
__device__ __forceinline__ void rank_in_warp(unsigned (&digits)[run_steps], std::uint16_t* counts) {
  const unsigned lane = threadIdx.x % warp_lanes;
#pragma unroll
  for (unsigned& digit : digits) {
    const unsigned alike = __match_any_sync(~0U, digit);
    __syncwarp();
    const unsigned rank = counts[digit] + __popc(alike & ((1U << lane) - 1));
    __syncwarp();
    if (alike >> lane == 1) counts[digit] = static_cast<std::uint16_t>(rank + 1);
    digit = digit << 16 | rank;
  }
}

static __global__ void __launch_bounds__(most_sort_threads, 2)
    place_records(const __grid_constant__ sort_pass pass) {
  extern __shared__ sort_memory of_warp[];
  __shared__ unsigned first_place[most_digits];
  __shared__ unsigned place_to_slot[most_digits];
  const sort_run run(pass);
  unsigned ranked[run_steps];
  run.load_digits(ranked);
  std::uint16_t* own_counts = of_warp[threadIdx.x / warp_lanes].counts;
  for (unsigned digit = threadIdx.x % warp_lanes; digit < pass.digits(); digit += warp_lanes)
    own_counts[digit] = 0;
  rank_in_warp(ranked, own_counts);
  __syncthreads();

  for (unsigned digit = threadIdx.x; digit < pass.digits(); digit += blockDim.x) {
    place_to_slot[digit] =
        pass.counts ? static_cast<unsigned>(run.count_of(digit) - run.window_start()) : 0;
    unsigned before = 0;
    for (unsigned warp = 0; warp < blockDim.x / warp_lanes; ++warp) {
      const unsigned count = of_warp[warp].counts[digit];
      of_warp[warp].counts[digit] = static_cast<std::uint16_t>(before);
      before += count;
    }
    first_place[digit] = before;
  }
  __syncthreads();
  for (unsigned first = 0, before = 0; threadIdx.x < warp_lanes && first < pass.digits();
       first += warp_lanes) {
    const unsigned digit = first + threadIdx.x;
    const unsigned count = digit < pass.digits() ? first_place[digit] : 0;
    const unsigned place = before + sum_up_to_lane(count) - count;
    first_place[digit] = place;
    if (pass.counts && digit < pass.digits()) place_to_slot[digit] -= place;
    before = __shfl_sync(~0U, place + count, warp_lanes - 1);
  }
  __syncthreads();

  const auto sorted = [](unsigned place) -> std::uint32_t& {
    return of_warp[place / warp_records].sorted[place % warp_records];
  };
#pragma unroll
  for (unsigned step = 0; step < run_steps; ++step) {
    const unsigned digit = ranked[step] >> 16;
    const unsigned place = first_place[digit] + own_counts[digit] + (ranked[step] & 0xFFFF);
    sorted(place) = digit << 16 | sort_run::own_place(step);
    if (!pass.to_slot || place >= run.size()) continue;
    const unsigned index = run.index_at(sort_run::own_place(step));
    pass.to_slot[run.window_start() + index] =
        static_cast<std::int32_t>(place + place_to_slot[digit] - index);
  }
  __syncthreads();
#pragma unroll 4
  for (unsigned place = threadIdx.x; place < run.size(); place += blockDim.x) {
    const unsigned slot = place + place_to_slot[sorted(place) >> 16];
    pass.order_out[run.window_start() + slot] =
        static_cast<std::int32_t>(run.index_at(sorted(place) & 0xFFFF) - slot);
  }
}

}  // namespace interlane::detail::cuda
