#pragma once

// Closes the gaps between the records that are kept, in place and in one pass. Each block
//
//   1. loads its records into shared memory, and meanwhile asks which to keep;
//   2. publishes their count, and adds up those of the blocks before it (decoupled look-back);
//   3. stores the kept ones from that sum on.
//
// A block overwrites only its own records and those of earlier blocks, and these published their
// counts only after they had read everything.

#include <cuda_runtime.h>

#include <cstdint>

#include "interlane/algorithm/for_each_cuda.cuh"
#include "interlane/algorithm/strips.cuh"
#include "interlane/device/prefetch.hpp"

namespace interlane::detail {

inline constexpr unsigned sector_words = 8;
// The pause between polls. Polling more often only takes bandwidth from the blocks being waited
// for.
inline constexpr unsigned look_back_nanoseconds = 1500;

/// A whole warp calls this. Returns how many records the earlier blocks keep.
__device__ inline std::uint64_t look_back(volatile std::uint64_t* progress, std::uint64_t kept) {
  const unsigned lane = threadIdx.x % warp_lanes;
  if (lane == 0) progress[blockIdx.x] = kept << progress_shift | counts_own;
  std::uint64_t before = 0;
  unsigned complete = 0;
  for (auto block = static_cast<int>(blockIdx.x - 1 - lane); complete == 0;
       block -= static_cast<int>(warp_lanes)) {
    std::uint64_t word = block < 0 ? counts_all_so_far : 0;
    while (word == 0 && (word = progress[block]) == 0) __nanosleep(look_back_nanoseconds);
    complete = __ballot_sync(whole_warp, (word & counts_all_so_far) != 0);
    if ((complete & ((1U << lane) - 1)) == 0) before += word >> progress_shift;
  }
  before = warp_sum(before);
  if (lane == 0) progress[blockIdx.x] = (before + kept) << progress_shift | counts_all_so_far;
  return before;
}

/// A block that waits in its look-back has no loads in flight. These keep the memory busy, and the
/// later block gets its records so soon that those after it hardly wait.
__device__ inline void prefetch_block(const compaction& work, std::uint64_t first) {
  // The last tile may be shorter than its stride.
  if (first + work.rows.count + work.records.width > work.count) return;
  const std::uint64_t tile = (work.records.first + first) >> work.records.width_shift;
  const std::uint32_t tiles = work.rows.count >> work.records.width_shift;
#pragma unroll 1
  for (unsigned i = threadIdx.x / warp_lanes; i < work.group_count; i += strip_warps) {
    const auto [address, stride] = work.groups[i];
    prefetch_run(address + tile * stride, static_cast<std::uint32_t>(tiles * stride));
  }
}

// Six blocks fill an H100's shared memory, and leave 40 registers a thread. Turing has room for
// four.
#if __CUDA_ARCH__ >= 800
inline constexpr int resident_compactions = 6;
#else
inline constexpr int resident_compactions = 4;
#endif

template <class Keeps>
__global__ void __launch_bounds__(strip_threads, resident_compactions)
    compact_kernel(const __grid_constant__ compaction work, Keeps keeps) {
  static_assert(most_rows_per_thread * strip_warps == warp_lanes);
  __shared__ unsigned warp_counts[warp_lanes];
  __shared__ std::uint16_t kept_rows[most_rows_per_thread * strip_threads];
  __shared__ std::uint64_t kept_before;
  const unsigned lane = threadIdx.x % warp_lanes;
  const unsigned warp = threadIdx.x / warp_lanes;
  const std::uint64_t first = std::uint64_t{blockIdx.x} * work.rows.count;
  const bool full = work.count - first >= work.rows.count;
  const unsigned count = full ? work.rows.count : static_cast<unsigned>(work.count - first);

  if (work.dense != nullptr && full) {
    const auto start = reinterpret_cast<std::uint64_t>(work.dense + first * work.rows.pitch);
    for (unsigned at = threadIdx.x * sizeof(uint4); at < count * work.rows.pitch;
         at += strip_threads * sizeof(uint4))
      load_word<uint4>(at, start + at);
  } else {
    move_rows<strip_way::load>(
        work.records, work.rows, count, [&](unsigned i) { return first + i; },
        [](unsigned i) { return i; });
  }
  prefetch_block(work, first + work.prefetch_records);
  bool marks[most_rows_per_thread];
#pragma unroll
  for (unsigned turn = 0; turn < most_rows_per_thread; ++turn) {
    const unsigned row = turn * strip_threads + threadIdx.x;
    marks[turn] = row < count && keeps(first + row);
  }
  unsigned ballots[most_rows_per_thread];
#pragma unroll
  for (unsigned turn = 0; turn < most_rows_per_thread; ++turn) {
    ballots[turn] = __ballot_sync(whole_warp, marks[turn]);
    if (lane == 0) warp_counts[turn * strip_warps + warp] = __popc(ballots[turn]);
  }
  await_rows();

  const unsigned sums = sum_up_to_lane(warp_counts[lane]);
  const unsigned kept = __shfl_sync(whole_warp, sums, warp_lanes - 1);
  if (warp == 0) {
    const std::uint64_t before = look_back(work.progress, kept);
    if (lane == 0) kept_before = before;
  }
#pragma unroll
  for (unsigned turn = 0; turn < most_rows_per_thread; ++turn) {
    const unsigned end = __shfl_sync(whole_warp, sums, static_cast<int>(turn * strip_warps + warp));
    if (marks[turn]) {
      kept_rows[end - __popc(ballots[turn] >> lane)] =
          static_cast<std::uint16_t>(turn * strip_threads + threadIdx.x);
    }
  }
  __syncthreads();

  const std::uint64_t before = kept_before;
  if (work.indices != nullptr) {
    for (unsigned i = threadIdx.x; i < kept; i += strip_threads)
      work.indices[before + i] = first + kept_rows[i];
  } else if (kept != 0 && (before != first || kept != count)) {
    // Shifting the records up by `skew` lanes makes each warp's part of a column of 4-byte values
    // start on a sector. The first `skew` lanes store the first record again.
    const auto skew = static_cast<unsigned>((work.records.first + before) % sector_words);
    const auto nth = [skew](unsigned i) { return max(i, skew) - skew; };
    move_rows<strip_way::store>(
        work.records, work.rows, kept + skew, [&](unsigned i) { return before + nth(i); },
        [&](unsigned i) { return kept_rows[nth(i)]; });
  }
}

/// `keeps(i)` says whether record `i` stays.
template <class Keeps>
void launch_compaction(const compaction& work, const strip_launch& shape, Keeps keeps) {
  if (shape.shared_bytes > compaction_block_bytes) {
    check_launch(
        cudaFuncSetAttribute(compact_kernel<Keeps>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             wide_block_bytes),
        "a compaction");
  }
  void* arguments[] = {const_cast<compaction*>(&work), &keeps};
  check_launch(cudaLaunchKernel(compact_kernel<Keeps>, shape.blocks, strip_threads, arguments,
                                shape.shared_bytes, shape.stream),
               "a compaction");
}

}  // namespace interlane::detail
