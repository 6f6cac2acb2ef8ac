#pragma once

// The first pass over the offsets: it checks them, and finds each record's key and what choosing a
// window needs. A warp takes a survey block.

#include <cstddef>
#include <cstdint>

#include "interlane/algorithm/warp_sums.cuh"
#include "ragged/kernels.hpp"

namespace interlane::detail::cuda {

inline constexpr unsigned survey_warps = records_per_range / survey_block;
inline constexpr unsigned survey_steps = survey_block / warp_lanes;
static_assert(survey_lanes == warp_lanes, "a warp stands for a tile");

/// One thread's records. Places beyond the last record repeat it, which changes no minimum or
/// maximum.
struct surveyed_records {
  std::size_t block_first;
  unsigned last;

  __device__ explicit surveyed_records(std::size_t count)
      : block_first(std::size_t{blockIdx.x} * records_per_range),
        last(static_cast<unsigned>(min(count - block_first, records_per_range) - 1)) {}

  __device__ static unsigned place(unsigned step) {
    return threadIdx.x / warp_lanes * survey_block + step * warp_lanes + threadIdx.x % warp_lanes;
  }
  __device__ bool has(unsigned step) const { return place(step) <= last; }
  __device__ std::size_t index(unsigned step) const { return block_first + min(place(step), last); }
};

/// What an array of offsets says of those records. A negative offset or length counts as huge.
struct surveyed_offsets {
  std::uint32_t lengths[survey_steps];
  std::size_t most_offset;
  std::size_t most_length;

  __device__ void load(const csr_arrays& list, const surveyed_records& own) {
    offset_pair runs[survey_steps];
    list.with_offset_type([&](auto type) {
#pragma unroll
      for (unsigned step = 0; step < survey_steps; ++step)
        runs[step] = list.bounds(own.index(step), type);
    });
    most_offset = most_length = 0;
#pragma unroll
    for (unsigned step = 0; step < survey_steps; ++step) {
      const auto [first, end] = runs[step];
      most_offset =
          max(most_offset, max(static_cast<std::size_t>(first), static_cast<std::size_t>(end)));
      most_length = max(most_length, runs[step].length());
      lengths[step] = static_cast<std::uint32_t>(runs[step].length());
    }
  }

  __device__ bool are_sound_for(const csr_arrays& list) const {
    return most_offset <= list.value_count && list_fits(most_length, list.item_size);
  }
};

__device__ inline void report_faults(const csr_arrays& list, const surveyed_records& own,
                                     survey_sums* sums) {
#pragma unroll 1
  for (unsigned step = 0; step < survey_steps; ++step) {
    const offset_pair run = list.bounds(own.index(step));
    if (!list.holds(run) || !list_fits(run.length(), list.item_size))
      atomicMax(&sums->first_fault_inverted, ~counter{own.index(step)});
  }
}

struct warp_survey {
  counter words;
  counter unsorted_words;
  word_range range;
};

/// Run by a block's first warp. Atomics on one cache line take over a nanosecond a request, so each
/// lane adds a different sum, and all go in one request.
__device__ inline void add_up_warps(const warp_survey (&warps)[survey_warps], survey_sums* sums,
                                    word_range* ranges) {
  const unsigned lane = threadIdx.x;
  warp_survey own = warps[lane % survey_warps];
  const counter words = warp_sum(lane < survey_warps ? own.words : 0);
  const counter unsorted_words = warp_sum(lane < survey_warps ? own.unsorted_words : 0);
  counter* to = lane == surveyed_spreads ? &sums->words : &sums->unsorted_words;
  counter sum = lane == surveyed_spreads ? words : unsorted_words;
  for (unsigned level = 0; level < surveyed_spreads; ++level) {
    const unsigned width = 1U << level;
    const bool counts = lane < survey_warps && lane % width == 0;
    const counter spread = warp_sum(counter{counts ? own.range.most - own.range.least : 0});
    if (lane == level) {
      to = &sums->spreads[level];
      sum = spread;
    }
    own.range = {min(own.range.least, __shfl_xor_sync(~0U, own.range.least, width)),
                 max(own.range.most, __shfl_xor_sync(~0U, own.range.most, width))};
  }
  if (lane < surveyed_spreads + 2) atomicAdd(to, sum);
  if (lane == 0) ranges[blockIdx.x] = own.range;
}

static __global__ void __launch_bounds__(survey_warps* warp_lanes, 3)
    survey_kernel(const pack_job job, survey_sums* sums, list_totals* totals, word_range* ranges,
                  std::uint32_t* keys) {
  __shared__ warp_survey warps[survey_warps];
  const bool leads = threadIdx.x % warp_lanes == 0;
  const surveyed_records own(job.count);
  surveyed_offsets found;
  counter words[survey_steps] = {};
  counter unsorted_words = 0;
  for (unsigned k = 0; k < job.shape.lists; ++k) {
    const csr_arrays list = job.lists[k];
    if (k == 0 || !job.shares_offsets) found.load(list, own);
    if (!found.are_sound_for(list)) report_faults(list, own, sums);
#pragma unroll
    for (unsigned step = 0; step < survey_steps; ++step) {
      words[step] += list_words(found.lengths[step], list.item_size);
      const std::uint32_t in_tile = warp_most(found.lengths[step]);
      unsorted_words += list_words(own.has(step) ? in_tile : 0, list.item_size);
    }
    // The plain read may get a stale value from the first-level cache, which only costs a needless
    // atomic.
    const std::uint32_t longest = warp_most(static_cast<std::uint32_t>(found.most_length));
    if (leads && longest > totals[k].longest) atomicMax(&totals[k].longest, counter{longest});
    if (blockIdx.x == 0 && threadIdx.x == 0)
      totals[k].values = list.bounds(job.count - 1).end - list.bounds(0).first;
  }

  counter all_words = 0;
  word_range range{UINT32_MAX, 0};
#pragma unroll
  for (unsigned step = 0; step < survey_steps; ++step) {
    const auto key = static_cast<std::uint32_t>(min(words[step], counter{UINT32_MAX}));
    range = {min(range.least, key), max(range.most, key)};
    if (!own.has(step)) continue;
    keys[own.block_first + surveyed_records::place(step)] = key;
    all_words += words[step];
  }
  const warp_survey whole{warp_sum(all_words),
                          warp_sum(unsorted_words),
                          {~warp_most(~range.least), warp_most(range.most)}};
  if (leads) warps[threadIdx.x / warp_lanes] = whole;
  __syncthreads();
  if (threadIdx.x < warp_lanes) add_up_warps(warps, sums, ranges);
}

}  // namespace interlane::detail::cuda
