// Surveying, sorting and sizing, which read only the offsets. interleave.cuh moves the items.

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "device/cuda_runtime.hpp"
#include "ragged/interleave.cuh"
#include "ragged/kernels.hpp"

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

__global__ void __launch_bounds__(survey_block)
    survey_kernel(const pack_job job, survey_sums* sums, list_totals* totals, key_range* ranges,
                  std::uint64_t* keys) {
  static_assert(survey_lanes == 32, "a warp stands for a tile");
  constexpr unsigned warps = survey_block / 32;
  __shared__ key_range warp_ranges[warps];
  __shared__ counter warp_sums[warps][2];
  const std::size_t index = thread_number();
  const bool real = index < job.count;
  counter words = 0;
  counter unsorted_words = 0;
  for (unsigned k = 0; k < job.shape.lists; ++k) {
    const csr_arrays list = job.lists[k];
    std::uint32_t length = 0;
    if (real) {
      const std::int64_t first = list.offset(index);
      const std::int64_t end = list.offset(index + 1);
      if (list.holds(first, end) && list_fits(end - first, list.item_size)) {
        length = static_cast<std::uint32_t>(end - first);
      } else {
        atomicMax(&sums->first_fault_inverted, ~counter{index});
      }
      if (index == 0) totals[k].values = list.offset(job.count) - first;
    }
    const std::uint32_t longest = warp_most(length);
    // Nearly every warp finds the longest known already, and is spared the atomic.
    if (threadIdx.x % 32 == 0 && longest > __ldcg(&totals[k].longest))
      atomicMax(&totals[k].longest, counter{longest});
    words += list_words(length, list.item_size);
    if (real) unsorted_words += list_words(longest, list.item_size);
  }
  const auto key = static_cast<std::uint32_t>(min(words, counter{UINT32_MAX}));
  if (real) keys[index] = key;

  const auto add = [](counter a, counter b) { return a + b; };
  const key_range range{~warp_most(real ? ~key : 0), warp_most(key)};
  words = across_warp(words, add);
  unsorted_words = across_warp(unsorted_words, add);
  if (threadIdx.x % 32 == 0) {
    warp_ranges[threadIdx.x / 32] = range;
    warp_sums[threadIdx.x / 32][0] = words;
    warp_sums[threadIdx.x / 32][1] = unsorted_words;
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  key_range all = range;
  for (unsigned warp = 1; warp < warps; ++warp) {
    all = {min(all.least, warp_ranges[warp].least), max(all.most, warp_ranges[warp].most)};
    words += warp_sums[warp][0];
    unsorted_words += warp_sums[warp][1];
  }
  ranges[blockIdx.x] = all;
  atomicAdd(&sums->words, words);
  atomicAdd(&sums->unsorted_words, unsorted_words);
}

__global__ void compose_keys(std::uint64_t* keys, std::size_t count, const sort_key_format format) {
  const std::size_t index = thread_number();
  if (index >= count) return;
  const std::uint64_t upper =
      index / format.window << format.key_bits | (format.most - keys[index]);
  keys[index] = upper << format.place_bits | index % format.window;
}

__global__ void write_permutation(const std::uint64_t* keys, std::size_t count,
                                  const sort_key_format format, std::int32_t* to_index,
                                  std::int32_t* to_slot) {
  const std::size_t slot = thread_number();
  if (slot >= count) return;
  const std::uint64_t key = keys[slot];
  const std::size_t index = (key >> format.place_bits >> format.key_bits) * format.window +
                            (key & ((std::uint64_t{1} << format.place_bits) - 1));
  to_index[slot] = static_cast<std::int32_t>(index - slot);
  to_slot[index] = static_cast<std::int32_t>(slot - index);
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
      longest =
          max(longest, static_cast<std::uint32_t>(list.offset(index + 1) - list.offset(index)));
    }
    size = list_words(warp_most(longest), list.item_size) * shape.row_bytes();
    bytes += size;
  }
  if (leads) sizes[shape.lists] = static_cast<std::int64_t>(size + tile_shape::filler_after(bytes));
}

std::size_t section_count(const pack_job& job) {
  return job.shape.tiles_for(job.count) * job.shape.sections();
}

/// With no workspace, these two only say how much they need.
void sort_keys(const pack_job& job, const sort_key_format& format,
               cub::DoubleBuffer<std::uint64_t>& keys, workspace& work) {
  check_cuda(
      cub::DeviceRadixSort::SortKeys(
          work.data, work.bytes, keys, job.count, static_cast<int>(format.place_bits),
          static_cast<int>(format.place_bits + format.key_bits + format.window_bits), job.stream),
      "sort records by length");
}

void add_up_sections(const pack_job& job, std::int64_t* sections, workspace& work) {
  check_cuda(cub::DeviceScan::ExclusiveSum(work.data, work.bytes, sections, sections,
                                           section_count(job) + 1, job.stream),
             "place the tiles");
}

void check_pack_launch() { check_cuda(cudaGetLastError(), "launch a packing kernel"); }

}  // namespace

void launch_survey(const pack_job& job, survey_sums* sums, list_totals* totals, key_range* ranges,
                   std::uint64_t* keys) {
  static_assert(survey_block == pack_threads);
  survey_kernel<<<blocks_for(job.count), pack_threads, 0, job.stream>>>(job, sums, totals, ranges,
                                                                        keys);
  check_pack_launch();
}

std::size_t workspace_bytes(const pack_job& job, const sort_key_format& format) {
  workspace sorting{};
  workspace adding{};
  cub::DoubleBuffer<std::uint64_t> none;
  if (format.window > 1) sort_keys(job, format, none, sorting);
  add_up_sections(job, nullptr, adding);
  return std::max(sorting.bytes, adding.bytes);
}

void launch_sort(const pack_job& job, const sort_key_format& format, std::uint64_t* keys,
                 std::uint64_t* spare, workspace work, std::int32_t* to_index,
                 std::int32_t* to_slot) {
  const unsigned blocks = blocks_for(job.count);
  compose_keys<<<blocks, pack_threads, 0, job.stream>>>(keys, job.count, format);
  cub::DoubleBuffer<std::uint64_t> both(keys, spare);
  sort_keys(job, format, both, work);
  write_permutation<<<blocks, pack_threads, 0, job.stream>>>(both.Current(), job.count, format,
                                                             to_index, to_slot);
  check_pack_launch();
}

void launch_sections(const pack_job& job, const std::int32_t* to_index, workspace work,
                     std::int64_t* sections) {
  const unsigned blocks = blocks_for(32 * (job.shape.tiles_for(job.count) + 1));
  size_sections<<<blocks, pack_threads, 0, job.stream>>>(job, to_index, sections);
  check_pack_launch();
  add_up_sections(job, sections, work);
}

void launch_interleave(const pack_job& job, const std::int32_t* to_index,
                       const std::int64_t* sections, std::byte* tiles, std::size_t bytes) {
  if (bytes == 0) return;
  const auto blocks = static_cast<unsigned>(divide_up(bytes, interleave_warps * slice_bytes));
  interleave_kernel<<<blocks, 32 * interleave_warps, 0, job.stream>>>(
      {job, to_index, sections, section_count(job), tiles, bytes});
  check_pack_launch();
}

}  // namespace interlane::detail::cuda
