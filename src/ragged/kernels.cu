// The kernel that sizes the sections, and every launch.

#include <algorithm>
#include <bit>
#include <cub/device/device_scan.cuh>

#include "device/cuda_runtime.hpp"
#include "ragged/interleave.cuh"
#include "ragged/kernels.hpp"
#include "ragged/sort.cuh"
#include "ragged/survey.cuh"

namespace interlane::detail::cuda {
namespace {

constexpr unsigned pack_threads = 256;

unsigned blocks_for(std::size_t threads) {
  return static_cast<unsigned>(divide_up<std::size_t>(threads, pack_threads));
}

__device__ std::size_t thread_number() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

/// Writes the size of each section, and a zero after the last. `Team` threads share a tile. A team
/// of a warp looks at every slot. A team of one relies on lengths falling within each `window`, and
/// looks only at the slots that start a tile or a window.
template <unsigned Team>
__global__ void size_sections(const pack_job job, const std::int32_t* to_index, std::size_t window,
                              std::int64_t* sizes) {
  const tile_shape shape = job.shape;
  const std::size_t tile = thread_number() / Team;
  const std::size_t first = tile * shape.lanes;
  const bool leads = threadIdx.x % Team == 0;
  sizes += tile * shape.sections();
  if (first >= job.count) {
    if (leads && first < job.count + shape.lanes) *sizes = 0;
    return;
  }
  std::size_t size = shape.head_rows() * shape.row_bytes();
  std::size_t bytes = size;
  std::uint32_t longest = 0;
  for (unsigned k = 0; k < shape.lists; ++k) {
    if (leads) sizes[k] = static_cast<std::int64_t>(size);
    const csr_arrays list = job.lists[k];
    if (k == 0 || !job.shares_offsets) {
      longest = 0;
      for (std::size_t slot = first + threadIdx.x % Team;
           slot < min(first + shape.lanes, job.count);
           slot += Team == 1 ? window - slot % window : Team) {
        const std::size_t index = to_index ? slot + to_index[slot] : slot;
        longest = max(longest, static_cast<std::uint32_t>(list.bounds(index).length()));
      }
      if constexpr (Team > 1) longest = warp_most(longest);
    }
    size = list_words(longest, list.item_size) * shape.row_bytes();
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
  const auto blocks = static_cast<unsigned>(divide_up(job.count, records_per_range));
  survey_kernel<<<blocks, survey_warps * warp_lanes, 0, job.stream>>>(job, sums, totals, ranges,
                                                                      keys);
  check_pack_launch();
}

void launch_sort(const pack_job& job, const std::uint32_t* keys, word_range range,
                 std::size_t window, const workspace& work, std::int32_t* to_index,
                 std::int32_t* to_slot) {
  const auto key_bits = static_cast<unsigned>(std::bit_width((range.most - range.least) | 1));
  const unsigned passes = divide_up(key_bits, most_digit_bits);
  const auto warps = static_cast<unsigned>(std::min<std::size_t>(
      divide_up<std::size_t>(window, warp_records), most_sort_threads / warp_lanes));
  sort_pass pass{keys,
                 range.most,
                 job.count,
                 window,
                 divide_up(static_cast<unsigned>(window), warps * warp_records),
                 divide_up(key_bits, passes)};
  const std::size_t runs = divide_up(job.count, window) * pass.runs_per_window;
  const std::size_t counts = pass.runs_per_window > 1 ? runs << pass.digit_bits : 0;
  const std::size_t scanning = scan_bytes(counts);
  const std::size_t spare_at = scanning + counts * sizeof(std::int64_t);
  std::byte* memory = work(spare_at + (passes > 1 ? job.count * sizeof(std::int32_t) : 0));
  if (counts > 0) pass.counts = reinterpret_cast<std::int64_t*>(memory + scanning);
  const auto blocks = static_cast<unsigned>(runs);
  for (unsigned left = passes; left > 0; --left, pass.shift += pass.digit_bits) {
    pass.order_in = pass.order_out;
    pass.order_out = left % 2 == 1 ? to_index : reinterpret_cast<std::int32_t*>(memory + spare_at);
    pass.to_slot = left == 1 ? to_slot : nullptr;
    if (pass.counts) {
      count_digits<<<blocks, warps * warp_lanes, 0, job.stream>>>(pass);
      check_pack_launch();
      add_up(pass.counts, counts, {memory, scanning}, job.stream);
    }
    place_records<<<blocks, warps * warp_lanes, warps * sizeof(sort_memory), job.stream>>>(pass);
    check_pack_launch();
  }
}

void launch_sections(const pack_job& job, const std::int32_t* to_index, std::size_t falling,
                     const workspace& work, std::int64_t* sections) {
  const std::size_t tiles = job.shape.tiles_for(job.count);
  const std::size_t count = tiles * job.shape.sections() + 1;
  const std::size_t scanning = scan_bytes(count);
  const bool by_thread = falling >= job.shape.lanes;
  const auto kernel = by_thread ? size_sections<1> : size_sections<warp_lanes>;
  kernel<<<blocks_for((by_thread ? 1 : warp_lanes) * (tiles + 1)), pack_threads, 0, job.stream>>>(
      job, to_index, falling, sections);
  check_pack_launch();
  add_up(sections, count, {work(scanning), scanning}, job.stream);
}

std::byte* prepare_interleave(std::size_t tile_bytes, const workspace& work) {
  load_kernel(find_slices);
  load_kernel(interleave_kernel<warp_lanes>);
  load_kernel(interleave_kernel<0>);
  return work(divide_up(tile_bytes, slice_bytes) * sizeof(section_place));
}

void launch_interleave(const pack_job& job, const std::int32_t* to_index,
                       const std::int64_t* sections, std::byte* prepared,
                       std::span<std::byte> tiles) {
  if (tiles.empty()) return;
  const std::size_t slices = divide_up(tiles.size(), slice_bytes);
  const interleave_job whole{job,
                             to_index,
                             sections,
                             tiles.data(),
                             job.shape.tiles_for(job.count),
                             slices,
                             reinterpret_cast<section_place*>(prepared)};
  find_slices<<<blocks_for(whole.tile_count), pack_threads, 0, job.stream>>>(whole);
  check_pack_launch();
  const auto blocks = static_cast<unsigned>(divide_up<std::size_t>(slices, interleave_warps));
  const auto kernel =
      job.shape.lanes == warp_lanes ? interleave_kernel<warp_lanes> : interleave_kernel<0>;
  kernel<<<blocks, warp_lanes * interleave_warps, 0, job.stream>>>(whole);
  check_pack_launch();
}

}  // namespace interlane::detail::cuda
