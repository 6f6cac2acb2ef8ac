#pragma once

// A thread for each packed record. The user's loop has only a few loads in flight, so a long record
// would wait for DRAM thousands of times, and end long after the others. The kernel therefore goes
// over the tiles twice:
//
//   The first blocks take only the tall tiles, so that those start first. In each, three warps call
//   the function and report how far they have read each list. The fourth, the scout, loads the rows
//   that come next into the first-level cache.
//
//   The other blocks take the remaining tiles, which are short enough to hide each other's waits.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "interlane/algorithm/for_each_cuda.cuh"
#include "interlane/algorithm/warp_sums.cuh"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/prefetch.hpp"
#include "interlane/ragged/for_each.hpp"

namespace interlane {
namespace detail {

inline constexpr unsigned scouted_warps = 3;
inline constexpr unsigned scouted_threads = scouted_warps * warp_lanes;
inline constexpr unsigned packed_threads = scouted_threads + warp_lanes;
inline constexpr unsigned scout_lead_rows = 48;
/// In flight at once. Each takes a word of 32 sectors.
inline constexpr unsigned scout_loads = 32;
inline constexpr unsigned scout_pause_nanoseconds = 100;
inline constexpr unsigned warp_row_bytes = warp_lanes * sizeof(packed_word);
inline constexpr unsigned scout_load_rows = warp_lanes * sector_bytes / warp_row_bytes;

static_assert(scouted_warps * followed_lists <= warp_lanes);

/// Each word has one writer, and is read by an atomic operation.
struct scout_board {
  unsigned sinks[scout_loads][warp_lanes];  ///< Where the scout's loads land. Nobody reads them.
  unsigned rows_reached[scouted_warps * followed_lists][warp_lanes];
  unsigned finished_warps;
};

/// The tiles have a warp's lanes.
__device__ inline bool in_tall_tile(const packed_parts& parts, std::size_t slot) {
  const std::size_t tile = slot / warp_lanes;
  return slot < parts.count &&
         *parts.sections_of(tile + 1) - parts.sections_of(tile)[1] > parts.tall_tile_bytes;
}

/// A prefetch would reach only the second-level cache, and a load into a register would have to be
/// waited for. Before sm_80 there is no other kind.
__device__ inline void load_into_cache([[maybe_unused]] const std::byte* from,
                                       [[maybe_unused]] unsigned& sink) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(
                   static_cast<std::uint32_t>(__cvta_generic_to_shared(&sink))),
               "l"(from));
#else
  asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
#endif
}

/// Each lane looks after one list of one warp's tile, and the whole warp loads for it.
__device__ inline void scout(const packed_parts& parts, std::size_t first_slot,
                             scout_board& board) {
  const unsigned lane = threadIdx.x % warp_lanes;
  const std::size_t slot = first_slot + lane / followed_lists * warp_lanes;
  std::int64_t start = 0;
  unsigned rows = 0;
  if (lane < scouted_warps * followed_lists &&
      1 + lane % followed_lists < parts.sections_per_tile && in_tall_tile(parts, slot)) {
    const std::int64_t* list = parts.sections_of(slot / warp_lanes) + 1 + lane % followed_lists;
    start = list[0];
    rows = static_cast<unsigned>((list[1] - list[0]) / warp_row_bytes);
  }
  unsigned fetched = 0;
  unsigned loads = 0;
  for (unsigned open = 0; (open = __ballot_sync(whole_warp, fetched < rows)) != 0;) {
    for (; open != 0; open &= open - 1) {
      const int owner = __ffs(static_cast<int>(open)) - 1;
      const unsigned reached = warp_most(atomicMax(&board.rows_reached[owner][lane], 0));
      const unsigned all = __shfl_sync(whole_warp, rows, owner);
      // A list that the function has not begun may be one that it never reads. A row past its end
      // is that of a later list which shares the word.
      if (reached == 0 || reached >= all) continue;
      unsigned row = max(reached, __shfl_sync(whole_warp, fetched, owner));
      const std::byte* list = parts.tiles + __shfl_sync(whole_warp, start, owner);
      const unsigned end = reached + min(scout_lead_rows, all - reached);
      for (; row < end; row += min(scout_load_rows, all - row)) {
        if (lane * sector_bytes / warp_row_bytes < all - row) {
          load_into_cache(list + std::size_t{row} * warp_row_bytes + lane * sector_bytes,
                          board.sinks[loads][lane]);
        }
        loads = (loads + 1) % scout_loads;
        if (loads == 0) await_copies();
      }
      if (lane == static_cast<unsigned>(owner)) fetched = row;
    }
    if (__any_sync(whole_warp, lane == 0 && atomicMax(&board.finished_warps, 0) == scouted_warps))
      break;
    __nanosleep(scout_pause_nanoseconds);
  }
  await_copies();
}

template <class T, class Function>
__device__ __forceinline__ void visit_tall_tiles(packed_view<T> records, Function& function) {
  __shared__ scout_board board;
  // With a constant here, the rows of an unrolled loop are offsets from one address.
  packed_parts& parts = packed_access::parts(records);
  parts.lanes = warp_lanes;
  parts.lane_bits = 5;
  const std::size_t first_slot = std::size_t{blockIdx.x} * scouted_threads;
  const bool is_scout = threadIdx.x >= scouted_threads;
  const bool is_mine = !is_scout && in_tall_tile(parts, first_slot + threadIdx.x);
  if (__syncthreads_or(is_mine) == 0) return;
  if (is_scout) {
    for (auto& list : board.rows_reached) list[threadIdx.x % warp_lanes] = 0;
    if (threadIdx.x == scouted_threads) board.finished_warps = 0;
  }
  __syncthreads();
  if (is_scout) return scout(parts, first_slot, board);
  if (is_mine) {
    const auto progress = static_cast<std::uint32_t>(__cvta_generic_to_shared(
        &board.rows_reached[threadIdx.x / warp_lanes * followed_lists][threadIdx.x % warp_lanes]));
    const auto one = packed_access::slot_in(records, {parts.tiles, 0, {true, progress}},
                                            first_slot + threadIdx.x);
    function(one);
  }
  __syncwarp();
  if (threadIdx.x % warp_lanes == 0) atomicAdd(&board.finished_warps, 1);
}

// Without the 1, nvcc saves registers by waiting for each of a loop's loads in turn.
template <class T, class Function>
__global__ void __launch_bounds__(packed_threads, 1)
    packed_for_each_kernel(const __grid_constant__ packed_view<T> records, Function function,
                           unsigned tall_blocks) {
  if (blockIdx.x < tall_blocks) return visit_tall_tiles(records, function);
  const std::size_t slot = std::size_t{blockIdx.x - tall_blocks} * packed_threads + threadIdx.x;
  if (slot >= records.size() ||
      (tall_blocks != 0 && in_tall_tile(packed_access::parts(records), slot)))
    return;
  const auto one = records.slot(slot);
  function(one);
}

}  // namespace detail

/// Launches a kernel that calls `function(reference)` in a thread for each packed record on the
/// GPU. Long records start first, and their lists are fetched ahead of the function's loops. It
/// only launches, since it cannot know what memory the function uses. A reference and its lists are
/// valid only during the call.
template <class T, class Function>
void for_each(on_gpu_t /*where*/, packed_view<T> records, Function function,
              const for_each_options& options = {}) {
  using namespace detail;
  if (records.empty()) return;
  const packed_parts& parts = packed_access::parts(records);
  require(parts.where == device::cuda,
          "these packed records are on the host; move them with to(device::cuda)");
  const gpu_scope scope(gpu_of_memory(parts.sections));
  const auto blocks_of = [&](std::size_t threads) {
    return static_cast<unsigned>(divide_up(records.size(), threads));
  };
  unsigned tall_blocks = parts.tall_tile_bytes != 0 ? blocks_of(scouted_threads) : 0;
  void* arguments[] = {&records, &function, &tall_blocks};
  check_launch(
      cudaLaunchKernel(packed_for_each_kernel<T, Function>, tall_blocks + blocks_of(packed_threads),
                       packed_threads, arguments, 0, options.stream),
      "for_each");
}

}  // namespace interlane
