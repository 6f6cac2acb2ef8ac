// Moves records by index, and pages by a table. A block of move_kernel loads its records in the
// shape that suits the source, and stores them in the shape that suits the destination:
//
//   from[from_indices[i]]  -->  row i of shared memory  -->  to[to_indices[i]]
//
// Routes of kilobytes need no shared memory, and have a kernel of their own.

#include <algorithm>

#include "algorithm/cuda/kernels.hpp"
#include "algorithm/cuda/numbers.cuh"
#include "convert/cuda/early_launch.cuh"
#include "device/cuda_runtime.hpp"
#include "interlane/algorithm/compact_kernel.cuh"
#include "interlane/layout/formula.hpp"

namespace interlane::detail::cuda {
namespace {

__global__ void __launch_bounds__(strip_threads)
    move_kernel(const __grid_constant__ indexed_move work) {
  const std::uint64_t first = std::uint64_t{blockIdx.x} * work.rows.count;
  const auto count = static_cast<unsigned>(min(work.count - first, std::uint64_t{work.rows.count}));
  const auto listed = [first](const number_list& indices) {
    return [first, &indices](unsigned i) {
      return indices.data == nullptr ? first + i : read_number(indices, first + i);
    };
  };
  const auto same = [](unsigned i) { return i; };
  move_rows<strip_way::load>(work.from, work.rows, count, listed(work.from_indices), same);
  await_rows();
  move_rows<strip_way::store>(work.to, work.rows, count, listed(work.to_indices), same);
}

constexpr unsigned span_warps = 8;
constexpr unsigned span_words_per_lane = 8;
constexpr unsigned span_share_bytes = 4 * warp_lanes * span_words_per_lane;

/// The shares of a record. They count from the aligned word in which its destination starts.
__host__ __device__ std::size_t shares_of(std::size_t bytes) {
  return divide_up<std::size_t>(bytes + 3, span_share_bytes);
}

__device__ std::byte* span_address(const span_side& side, std::size_t i, std::size_t bytes) {
  const std::size_t record = side.indices.data == nullptr ? i : read_number(side.indices, i);
  return side.base + lane_offset(side.first + record, side.width, side.tile_stride, bytes);
}

/// A warp stores a share of one record as aligned words, each shifted together from the two aligned
/// words that hold it in the source. Near the ends it goes byte by byte.
__global__ void __launch_bounds__(span_warps* warp_lanes)
    move_spans_kernel(const __grid_constant__ indexed_span work) {
  const std::size_t warp = std::size_t{blockIdx.x} * span_warps + threadIdx.x / warp_lanes;
  const std::size_t i = warp / shares_of(work.bytes);
  if (i >= work.count) return;
  const std::byte* from = span_address(work.from, i, work.bytes);
  std::byte* to = span_address(work.to, i, work.bytes);
  const auto size = static_cast<int>(work.bytes);
  const auto start =
      static_cast<int>(warp % shares_of(work.bytes) * span_share_bytes +
                       4 * (threadIdx.x % warp_lanes) - reinterpret_cast<std::uintptr_t>(to) % 4);
  const auto skew = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from + start) % 4);
  const auto offset_of = [&](int turn) { return start + turn * 4 * static_cast<int>(warp_lanes); };
  const auto is_inner = [&](int at) { return at >= 4 && at + 8 <= size; };
  std::uint32_t low[span_words_per_lane] = {};
  std::uint32_t high[span_words_per_lane] = {};
#pragma unroll
  for (int turn = 0; turn < static_cast<int>(span_words_per_lane); ++turn) {
    const auto* words = reinterpret_cast<const std::uint32_t*>(from + offset_of(turn) - skew);
    if (is_inner(offset_of(turn))) low[turn] = words[0];
    if (is_inner(offset_of(turn)) && skew != 0) high[turn] = words[1];
  }
#pragma unroll
  for (int turn = 0; turn < static_cast<int>(span_words_per_lane); ++turn) {
    const int at = offset_of(turn);
    if (is_inner(at)) {
      *reinterpret_cast<std::uint32_t*>(to + at) = __funnelshift_r(low[turn], high[turn], 8 * skew);
    } else {
      for (int byte = max(at, 0); byte < min(at + 4, size); ++byte) to[byte] = from[byte];
    }
  }
}

constexpr unsigned aligned_words_per_lane = 4;
constexpr unsigned aligned_share_words = warp_lanes * aligned_words_per_lane;

/// The same where both sides are whole aligned words of 16 bytes.
__global__ void __launch_bounds__(span_warps* warp_lanes)
    move_aligned_spans_kernel(const __grid_constant__ indexed_span work) {
  const auto words = static_cast<unsigned>(work.bytes / sizeof(uint4));
  const unsigned shares = divide_up(words, aligned_share_words);
  const std::size_t warp = std::size_t{blockIdx.x} * span_warps + threadIdx.x / warp_lanes;
  const std::size_t i = warp / shares;
  if (i >= work.count) return;
  const auto* from = reinterpret_cast<const uint4*>(span_address(work.from, i, work.bytes));
  auto* to = reinterpret_cast<uint4*>(span_address(work.to, i, work.bytes));
  const unsigned first =
      static_cast<unsigned>(warp % shares) * aligned_share_words + threadIdx.x % warp_lanes;
  uint4 values[aligned_words_per_lane];
#pragma unroll
  for (unsigned turn = 0; turn < aligned_words_per_lane; ++turn) {
    if (const unsigned at = first + turn * warp_lanes; at < words) values[turn] = from[at];
  }
#pragma unroll
  for (unsigned turn = 0; turn < aligned_words_per_lane; ++turn) {
    if (const unsigned at = first + turn * warp_lanes; at < words) to[at] = values[turn];
  }
}

struct keeps_by_mask {
  number_list mask;
  bool marked;

  __device__ bool operator()(std::size_t i) const { return (read_number(mask, i) != 0) == marked; }
};

constexpr unsigned page_threads = 256;
constexpr unsigned page_words_in_flight = 4;
constexpr std::size_t most_grid_rows = 65535;

struct page_writes {
  page_space space;
  std::size_t first_tile;
  std::size_t tiles;
};

/// A group's last word may reach into the gap that follows the group. The stores are marked as
/// streaming, which leaves the cache to the bounce buffer.
template <class Word>
__global__ void __launch_bounds__(page_threads)
    write_pages_kernel(const __grid_constant__ page_writes work) {
  constexpr unsigned turn_bytes = page_threads * sizeof(Word);
  const page_space& space = work.space;
  // The tables may be read before the wait: they were uploaded before the previous kernel started.
  const paged_group group = space.groups[blockIdx.x];
  const std::size_t start = group.block_offset + work.first_tile * group.tile_stride;
  const std::size_t end = min(work.tiles * group.tile_stride, group.skipped + page_piece_bytes);
  await_earlier_kernels();
  for (std::size_t first = group.skipped + threadIdx.x * sizeof(Word); first < end;
       first += page_words_in_flight * turn_bytes) {
    Word values[page_words_in_flight];
    std::byte* places[page_words_in_flight] = {};
#pragma unroll
    for (unsigned turn = 0; turn < page_words_in_flight; ++turn) {
      const std::size_t at = first + turn * turn_bytes;
      if (at >= end) continue;
      values[turn] = *reinterpret_cast<const Word*>(space.bounce + group.bounce_offset + at);
      places[turn] = space.place_of(start + at);
    }
#pragma unroll
    for (unsigned turn = 0; turn < page_words_in_flight; ++turn) {
      if (places[turn] != nullptr) __stcs(reinterpret_cast<Word*>(places[turn]), values[turn]);
    }
  }
}

struct page_moves {
  page_space space;
  chain_list chains;
};

/// A thread takes the same word of every page in a chain, and so waits for no other.
template <class Word>
__global__ void __launch_bounds__(page_threads)
    move_pages_kernel(const __grid_constant__ page_moves work) {
  await_earlier_kernels();
  const std::size_t at = (std::size_t{blockIdx.x} * page_threads + threadIdx.x) * sizeof(Word);
  if (at >= work.space.page_bytes) return;
  const std::uint32_t* pages = work.chains.pages;
  const auto word_in = [&](std::uint32_t link) {
    return reinterpret_cast<Word*>(work.space.page(pages[link]) + at);
  };
  for (std::size_t chain = blockIdx.y; chain < work.chains.count; chain += gridDim.y) {
    const std::uint32_t first = work.chains.starts[chain];
    const std::uint32_t last = work.chains.starts[chain + 1] - 1;
    const Word last_value = *word_in(last);
    for (std::uint32_t link = first; link + 1 < last; link += page_words_in_flight) {
      Word values[page_words_in_flight];
#pragma unroll
      for (unsigned turn = 0; turn < page_words_in_flight; ++turn) {
        if (link + turn + 1 < last) values[turn] = *word_in(link + turn + 1);
      }
#pragma unroll
      for (unsigned turn = 0; turn < page_words_in_flight; ++turn) {
        if (link + turn + 1 < last) *word_in(link + turn) = values[turn];
      }
    }
    *word_in(last - 1) = last_value;
  }
}

}  // namespace

void launch_move(const indexed_move& work, cuda_stream stream) {
  void* arguments[] = {const_cast<indexed_move*>(&work)};
  const auto blocks = static_cast<unsigned>(divide_up<std::size_t>(work.count, work.rows.count));
  check_cuda(cudaLaunchKernel(move_kernel, blocks, strip_threads, arguments,
                              work.rows.count * work.rows.pitch, stream),
             "launch a move of records");
}

void load_span_kernel() {
  load_kernel(move_spans_kernel);
  load_kernel(move_aligned_spans_kernel);
}

void launch_span_move(const indexed_span& work, cuda_stream stream) {
  void* arguments[] = {const_cast<indexed_span*>(&work)};
  const auto bits_of = [](const span_side& side) {
    return reinterpret_cast<std::uintptr_t>(side.base) | side.tile_stride;
  };
  const bool is_aligned = (bits_of(work.from) | bits_of(work.to) | work.bytes) % sizeof(uint4) == 0;
  const std::size_t shares =
      is_aligned ? divide_up<std::size_t>(work.bytes / sizeof(uint4), aligned_share_words)
                 : shares_of(work.bytes);
  const auto blocks =
      static_cast<unsigned>(divide_up<std::size_t>(work.count * shares, span_warps));
  check_cuda(cudaLaunchKernel(is_aligned ? move_aligned_spans_kernel : move_spans_kernel, blocks,
                              span_warps * warp_lanes, arguments, 0, stream),
             "launch a move of records");
}

void launch_masked(const compaction& work, const strip_launch& shape, const number_list& mask,
                   bool marked) {
  launch_compaction(work, shape, keeps_by_mask{mask, marked});
}

void load_page_kernels() {
  load_kernel(write_pages_kernel<uint4>);
  load_kernel(write_pages_kernel<char>);
  load_kernel(move_pages_kernel<uint4>);
  load_kernel(move_pages_kernel<char>);
}

void launch_page_writes(const page_space& space, std::size_t first_tile, std::size_t tiles,
                        cuda_stream stream) {
  const page_writes work{space, first_tile, tiles};
  const auto grid = static_cast<unsigned>(space.group_count);
  check_cuda(launch_early(space.aligned ? write_pages_kernel<uint4> : write_pages_kernel<char>,
                          &work, grid, page_threads, 0, stream),
             "launch a conversion in place");
}

void launch_page_moves(const page_space& space, const chain_list& chains, cuda_stream stream) {
  const page_moves work{space, chains};
  const std::size_t word_bytes = space.aligned ? sizeof(uint4) : 1;
  const dim3 grid = {static_cast<unsigned>(divide_up(space.page_bytes, word_bytes * page_threads)),
                     static_cast<unsigned>(std::min(chains.count, most_grid_rows))};
  check_cuda(launch_early(space.aligned ? move_pages_kernel<uint4> : move_pages_kernel<char>, &work,
                          grid, page_threads, 0, stream),
             "launch a conversion in place");
}

}  // namespace interlane::detail::cuda
