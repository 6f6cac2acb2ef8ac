// The kernels that survey and size, which read only the offsets, and every launch.

#include <algorithm>
#include <bit>
#include <cub/device/device_scan.cuh>

#include "device/cuda_runtime.hpp"
#include "ragged/interleave.cuh"
#include "ragged/kernels.hpp"
#include "ragged/sort.cuh"

namespace interlane::detail::cuda {
namespace {

constexpr unsigned pack_threads = 256;

unsigned blocks_for(std::size_t threads) {
  return static_cast<unsigned>(divide_up<std::size_t>(threads, pack_threads));
}

__device__ std::size_t thread_number() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

template <class Value, class Combine>
__device__ Value across_warp(Value value, Combine combine) {
  for (unsigned step = 16; step > 0; step /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, step));
  return value;
}

__device__ std::uint32_t warp_most(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0U, value);
#else
  return across_warp(value, [](std::uint32_t a, std::uint32_t b) { return max(a, b); });
#endif
}

/// A warp for each survey block.
__global__ void __launch_bounds__(pack_threads)
    survey_kernel(const pack_job job, survey_sums* sums, list_totals* totals, word_range* ranges,
                  std::uint32_t* keys) {
  static_assert(survey_lanes == 32, "a warp stands for a tile");
  constexpr unsigned steps = survey_block / 32;
  const std::size_t block = thread_number() / 32;
  const bool leads = threadIdx.x % 32 == 0;
  constexpr unsigned warps = pack_threads / 32;
  static_assert(warps * survey_block == records_per_range);
  __shared__ counter warp_sums[warps][2];
  __shared__ word_range warp_ranges[warps];
  // Threads beyond the last record repeat it, which changes no extreme.
  const std::size_t first = block * survey_block + threadIdx.x % 32;
  const auto index_at = [&](unsigned step) { return min(first + 32 * step, job.count - 1); };

  counter words[steps] = {};
  counter unsorted_words = 0;
  for (unsigned k = 0; k < job.shape.lists; ++k) {
    const csr_arrays list = job.lists[k];
    offset_pair bounds[steps];
#pragma unroll
    for (unsigned step = 0; step < steps; ++step) bounds[step] = list.bounds(index_at(step));
    std::uint32_t longest = 0;
#pragma unroll
    for (unsigned step = 0; step < steps; ++step) {
      const std::size_t length = bounds[step].length();
      if (!list.holds(bounds[step]) || !list_fits(length, list.item_size))
        atomicMax(&sums->first_fault_inverted, ~counter{index_at(step)});
      const std::uint32_t in_tile = warp_most(static_cast<std::uint32_t>(length));
      longest = max(longest, in_tile);
      words[step] += list_words(length, list.item_size);
      if (first + 32 * step < job.count) unsorted_words += list_words(in_tile, list.item_size);
    }
    // Atomics on one address take over a nanosecond each, so most are spared.
    if (leads && longest > __ldcg(&totals[k].longest))
      atomicMax(&totals[k].longest, counter{longest});
    if (first == 0) totals[k].values = list.bounds(job.count - 1).end - bounds[0].first;
  }

  counter all_words = 0;
  word_range range{UINT32_MAX, 0};
#pragma unroll
  for (unsigned step = 0; step < steps; ++step) {
    const auto key = static_cast<std::uint32_t>(min(words[step], counter{UINT32_MAX}));
    range = {min(range.least, key), max(range.most, key)};
    if (first + 32 * step >= job.count) continue;
    keys[first + 32 * step] = key;
    all_words += words[step];
  }
  const auto add = [](counter a, counter b) { return a + b; };
  range = {~warp_most(~range.least), warp_most(range.most)};
  all_words = across_warp(all_words, add);
  unsorted_words = across_warp(unsorted_words, add);
  if (leads) {
    warp_ranges[threadIdx.x / 32] = range;
    warp_sums[threadIdx.x / 32][0] = all_words;
    warp_sums[threadIdx.x / 32][1] = unsorted_words;
  }
  __syncthreads();
  if (threadIdx.x >= 32) return;
  const bool has_warp = threadIdx.x < warps;
  all_words = across_warp(has_warp ? warp_sums[threadIdx.x][0] : 0, add);
  unsorted_words = across_warp(has_warp ? warp_sums[threadIdx.x][1] : 0, add);
  range = warp_ranges[threadIdx.x % warps];
  for (unsigned level = 0; level < surveyed_spreads; ++level) {
    const unsigned width = 1U << level;
    const bool counts = has_warp && threadIdx.x % width == 0;
    const counter spread = across_warp(counter{counts ? range.most - range.least : 0}, add);
    if (leads) atomicAdd(&sums->spreads[level], spread);
    range = {min(range.least, __shfl_xor_sync(~0U, range.least, width)),
             max(range.most, __shfl_xor_sync(~0U, range.most, width))};
  }
  if (!leads) return;
  ranges[blockIdx.x] = range;
  atomicAdd(&sums->words, all_words);
  atomicAdd(&sums->unsorted_words, unsorted_words);
}

/// A warp for each tile, and one more for the entry after the last section.
__global__ void size_sections(const pack_job job, const std::int32_t* to_index,
                              std::int64_t* sizes) {
  const tile_shape shape = job.shape;
  const std::size_t tile = thread_number() / 32;
  const std::size_t first = tile * shape.lanes;
  const bool leads = threadIdx.x % 32 == 0;
  sizes += tile * shape.sections();
  if (first >= job.count) {
    if (leads && first < job.count + shape.lanes) *sizes = 0;
    return;
  }
  std::size_t size = shape.head_rows() * shape.row_bytes();
  std::size_t bytes = size;
  for (unsigned k = 0; k < shape.lists; ++k) {
    if (leads) sizes[k] = static_cast<std::int64_t>(size);
    const csr_arrays list = job.lists[k];
    std::uint32_t longest = 0;
    for (std::size_t slot = first + threadIdx.x % 32; slot < min(first + shape.lanes, job.count);
         slot += 32) {
      const std::size_t index = to_index ? slot + to_index[slot] : slot;
      longest = max(longest, static_cast<std::uint32_t>(list.bounds(index).length()));
    }
    size = list_words(warp_most(longest), list.item_size) * shape.row_bytes();
    bytes += size;
  }
  if (leads) sizes[shape.lists] = static_cast<std::int64_t>(size + tile_shape::filler_after(bytes));
}

std::size_t scan_bytes(std::size_t count) {
  std::size_t bytes = 0;
  std::int64_t* none = nullptr;
  check_cuda(cub::DeviceScan::ExclusiveSum(nullptr, bytes, none, none, count), "size a prefix sum");
  return round_up<std::size_t>(bytes, 256);
}

void add_up(std::int64_t* numbers, std::size_t count, std::span<std::byte> work,
            cuda_stream stream) {
  std::size_t bytes = work.size();
  check_cuda(cub::DeviceScan::ExclusiveSum(work.data(), bytes, numbers, numbers, count, stream),
             "launch a prefix sum");
}

void check_pack_launch() { check_cuda(cudaGetLastError(), "launch a packing kernel"); }

}  // namespace

void launch_survey(const pack_job& job, survey_sums* sums, list_totals* totals, word_range* ranges,
                   std::uint32_t* keys) {
  const unsigned blocks = blocks_for(32 * divide_up<std::size_t>(job.count, survey_block));
  survey_kernel<<<blocks, pack_threads, 0, job.stream>>>(job, sums, totals, ranges, keys);
  check_pack_launch();
}

void launch_sort(const pack_job& job, const std::uint32_t* keys, word_range range,
                 std::size_t window, const workspace& work, std::int32_t* to_index,
                 std::int32_t* to_slot) {
  const auto bits = [](std::size_t most) {
    return static_cast<unsigned>(std::bit_width(most | 1));
  };
  const unsigned key_bits = bits(range.most - range.least);
  // A small window has few digits, so that its counts are no larger than it is.
  const unsigned passes = divide_up(key_bits, std::min(most_digit_bits, bits(window - 1)));
  sort_pass pass{keys,
                 range.most,
                 job.count,
                 window,
                 divide_up<std::size_t>(window, run_records),
                 divide_up(key_bits, passes)};
  const std::size_t counts = pass.runs() << pass.digit_bits;
  const std::size_t scanning = scan_bytes(counts);
  std::byte* memory = work(scanning + counts * sizeof(std::int64_t) +
                           (passes > 1 ? job.count * sizeof(std::int32_t) : 0));
  pass.counts = reinterpret_cast<std::int64_t*>(memory + scanning);
  auto* spare = reinterpret_cast<std::int32_t*>(pass.counts + counts);
  const auto blocks = static_cast<unsigned>(divide_up<std::size_t>(pass.runs(), sort_warps));
  for (unsigned left = passes; left > 0; --left, pass.shift += pass.digit_bits) {
    pass.order_in = pass.order_out;
    pass.order_out = left % 2 == 1 ? to_index : spare;
    pass.to_slot = left == 1 ? to_slot : nullptr;
    count_digits<<<blocks, 32 * sort_warps, 0, job.stream>>>(pass);
    check_pack_launch();
    add_up(pass.counts, counts, {memory, scanning}, job.stream);
    place_records<<<blocks, 32 * sort_warps, 0, job.stream>>>(pass);
    check_pack_launch();
  }
}

void launch_sections(const pack_job& job, const std::int32_t* to_index, const workspace& work,
                     std::int64_t* sections) {
  const std::size_t tiles = job.shape.tiles_for(job.count);
  const std::size_t count = tiles * job.shape.sections() + 1;
  const std::size_t scanning = scan_bytes(count);
  size_sections<<<blocks_for(32 * (tiles + 1)), pack_threads, 0, job.stream>>>(job, to_index,
                                                                               sections);
  check_pack_launch();
  add_up(sections, count, {work(scanning), scanning}, job.stream);
}

void launch_interleave(const pack_job& job, const std::int32_t* to_index,
                       const std::int64_t* sections, const workspace& work,
                       std::span<std::byte> tiles) {
  if (tiles.empty()) return;
  const std::size_t slices = divide_up(tiles.size(), slice_bytes);
  const interleave_job whole{
      job,
      to_index,
      sections,
      tiles.data(),
      job.shape.tiles_for(job.count),
      slices,
      reinterpret_cast<section_place*>(work(slices * sizeof(section_place)))};
  find_slices<<<blocks_for(whole.tile_count), pack_threads, 0, job.stream>>>(whole);
  check_pack_launch();
  const auto blocks = static_cast<unsigned>(divide_up<std::size_t>(slices, interleave_warps));
  const auto kernel = job.shape.lanes == 32 ? interleave_kernel<32> : interleave_kernel<0>;
  kernel<<<blocks, 32 * interleave_warps, 0, job.stream>>>(whole);
  check_pack_launch();
}

}  // namespace interlane::detail::cuda
