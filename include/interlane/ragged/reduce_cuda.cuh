#pragma once

// One kernel, with two kinds of block.
//
//   The first blocks look for tiles with long lists, and share each among their eight warps. They
//   start first, so that no long record runs alone at the end. Past the point where only a few
//   lanes have items left, all 256 threads take those records one by one.
//
//   In the other blocks, each thread reduces one record, unless its tile is a long one.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "interlane/algorithm/for_each_cuda.cuh"
#include "interlane/algorithm/warp_sums.cuh"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/cuda.hpp"
#include "interlane/ragged/reduce.hpp"

namespace interlane {
namespace detail {

inline constexpr unsigned reduce_warps = 8;
inline constexpr unsigned reduce_threads = warp_lanes * reduce_warps;
/// Terms whose loads are in flight together. Memory needs about four rows from every warp.
inline constexpr unsigned reduce_batch = 8;
/// A warp takes about 30 us over this many items, which is short beside a kernel that fills the
/// GPU.
inline constexpr unsigned long_list_items = 256;
/// Lanes that are few enough to take one by one. Each then wastes 7/8 of its sectors anyway.
inline constexpr unsigned few_lanes = 2;
/// As many blocks as a large GPU runs at once. A prime, since long tiles recur with each window.
inline constexpr unsigned long_tile_blocks = 1021;

/// Folds the batches `first`, `first + step`, ... of the items before `end` into `sum`.
template <class Job, class Reference, class Result>
__device__ __forceinline__ Result fold_batches(const Job& job, const Reference& one, Result sum,
                                               std::uint32_t first, std::uint32_t step,
                                               std::uint32_t end) {
  std::uint32_t batch = first;
  for (; batch < end / reduce_batch; batch += step) {
    value_room<Result> terms[reduce_batch];
#pragma unroll
    for (unsigned k = 0; k < reduce_batch; ++k)
      terms[k].value = job.term(one, std::size_t{batch} * reduce_batch + k);
#pragma unroll
    for (const auto& term : terms) sum = job.combine(sum, term.value);
  }
  const std::uint32_t rest = end % reduce_batch;
  if (batch != end / reduce_batch || rest == 0) return sum;
  // The last term is repeated and dropped. A branch around each would wait for each load in turn.
  value_room<Result> terms[reduce_batch - 1];
#pragma unroll
  for (unsigned k = 0; k < reduce_batch - 1; ++k)
    terms[k].value = job.term(one, std::size_t{batch * reduce_batch + min(k, rest - 1)});
#pragma unroll
  for (unsigned k = 0; k < reduce_batch - 1; ++k) {
    if (k < rest) sum = job.combine(sum, terms[k].value);
  }
  return sum;
}

template <class Job>
__device__ __forceinline__ auto lane_of_slot(const Job& job, std::size_t slot) {
  return job.lane(slot >> job.parts().lane_bits, slot & (job.parts().lanes - 1));
}

template <class Job>
__device__ __forceinline__ bool in_long_tile(const Job& job, std::size_t slot) {
  const std::int64_t* list =
      job.parts().sections_of(slot >> job.parts().lane_bits) + 1 + job.list_number();
  return static_cast<std::size_t>(list[1] - list[0]) >> job.parts().lane_bits >
         long_list_items * Job::item_size;
}

/// The block reduces those of the 32 slots from `first` on that are in long tiles.
template <class Job, class Result>
__device__ void reduce_long_slots(const Job& job, std::size_t first, Result* sums) {
  using reference = typename decltype(job.records)::reference;
  const unsigned lane = threadIdx.x % warp_lanes;
  const std::size_t slot = min(first + lane, job.records.size() - 1);
  const bool mine = slot == first + lane && in_long_tile(job, slot);
  const auto at = lane_of_slot(job, slot);
  const std::uint32_t length = mine ? job.length(at) : 0;

  unsigned longer = 0;
  for (unsigned other = 0; other < warp_lanes; ++other) {
    const std::uint32_t theirs = __shfl_sync(~0U, length, other);
    longer += theirs > length || (theirs == length && other < lane) ? 1 : 0;
  }
  const std::uint32_t cut = max(warp_most(longer >= few_lanes ? length : 0), long_list_items) /
                            reduce_batch * reduce_batch;
  const bool outlier = length > cut && length - cut > long_list_items;
  unsigned outliers = __ballot_sync(~0U, outlier);

  sums[threadIdx.x] = fold_batches(job, reference(at), job.identity, threadIdx.x / warp_lanes,
                                   reduce_warps, outlier ? cut : length);
  __syncthreads();
  Result total = sums[lane];
  if (threadIdx.x < warp_lanes) {
    for (unsigned warp = 1; warp < reduce_warps; ++warp)
      total = job.combine(total, sums[warp_lanes * warp + lane]);
  }
  for (; outliers != 0; outliers &= outliers - 1) {
    const unsigned owner = __ffs(outliers) - 1;
    const auto theirs = lane_of_slot(job, first + owner);
    __syncthreads();
    sums[threadIdx.x] =
        fold_batches(job, reference(theirs), job.identity, cut / reduce_batch + threadIdx.x,
                     reduce_threads, job.length(theirs));
    for (unsigned half = reduce_threads / 2; half > 0; half /= 2) {
      __syncthreads();
      if (threadIdx.x < half)
        sums[threadIdx.x] = job.combine(sums[threadIdx.x], sums[threadIdx.x + half]);
    }
    __syncthreads();
    if (threadIdx.x == owner) total = job.combine(total, sums[0]);
  }
  if (threadIdx.x < warp_lanes && mine) job.results[job.parts().index_at(slot)] = total;
  __syncthreads();
}

/// Block `b` of `blocks` has the warps' worths of slots `b`, `b + blocks`, and so on.
template <class Result, class Job>
__device__ void reduce_long_tiles(const Job& job, unsigned blocks) {
  alignas(Result) __shared__ std::byte sums[reduce_threads * sizeof(Result)];
  const std::size_t count = job.records.size();
  const std::size_t step = std::size_t{warp_lanes} * blocks;
  for (std::size_t start = warp_lanes * blockIdx.x; start < count; start += warp_lanes * step) {
    const std::size_t first = start + threadIdx.x % warp_lanes * step;
    bool is_long = false;
    for (std::size_t slot = first; slot < min(first + warp_lanes, count); slot += job.parts().lanes)
      is_long |= in_long_tile(job, slot);
    for (unsigned found = __ballot_sync(~0U, is_long); found != 0; found &= found - 1)
      reduce_long_slots(job, start + (__ffs(found) - 1) * step, reinterpret_cast<Result*>(sums));
  }
}

// Without the second bound, nvcc saves registers by waiting for some of a batch's loads before it
// starts the others. A batch of larger terms may need all the registers there are.
template <class Result, class Job>
__global__ void __launch_bounds__(reduce_threads, sizeof(Result) <= 8 ? 4 : 1)
    reduce_each_kernel(const __grid_constant__ Job job, unsigned long_blocks) {
  if (blockIdx.x < long_blocks) return reduce_long_tiles<Result>(job, long_blocks);
  const std::size_t slot = std::size_t{blockIdx.x - long_blocks} * reduce_threads + threadIdx.x;
  if (slot >= job.records.size() || (long_blocks != 0 && in_long_tile(job, slot))) return;
  const auto at = lane_of_slot(job, slot);
  const typename decltype(job.records)::reference one(at);
  const std::size_t index = job.parts().index_at(slot);
  job.results[index] = fold_batches(job, one, job.identity, 0, 1, job.length(at));
}

}  // namespace detail

/// reduce_each() as a kernel, for records and results on the GPU. Long records are shared among
/// threads. The same records always give the same bits. Unless the options name a stream, results
/// in pinned or managed memory are there on return.
template <auto List, class T, class Result, class Term, class Combine = std::plus<>>
void reduce_each_on_gpu(const packed_view<T>& records, Result* results,
                        const std::type_identity_t<Result>& identity, Term term,
                        Combine combine = {}, const for_each_options& options = {}) {
  using namespace detail;
  static_assert(copies_as_bytes<Result> && sizeof(Result) <= 128,
                "interlane: a result must be at most 128 plain bytes");
  if (records.empty()) return;
  reduction<List, T, Result, Term, Combine> job{records, results, identity, term, combine};
  require(job.parts().where == device::cuda,
          "these packed records are on the host; move them with to(device::cuda)");
  const gpu_scope scope(gpu_of_memory(job.parts().sections));
  unsigned long_blocks = 0;
  if (job.parts().longest_list > long_list_items) {
    long_blocks = static_cast<unsigned>(std::min<std::size_t>(
        long_tile_blocks, divide_up<std::size_t>(records.size(), warp_lanes)));
  }
  const auto blocks = static_cast<unsigned>(divide_up<std::size_t>(records.size(), reduce_threads));
  void* arguments[] = {&job, &long_blocks};
  check_launch(cudaLaunchKernel(reduce_each_kernel<Result, decltype(job)>, long_blocks + blocks,
                                reduce_threads, arguments, 0, options.stream),
               "reduce_each_on_gpu");
  finish_if_shared(results, options.stream, "reduce_each_on_gpu");
}

}  // namespace interlane
