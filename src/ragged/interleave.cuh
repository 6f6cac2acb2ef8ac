#pragma once

// The packed array is cut into equal slices, one for each warp, so that a long tile is shared among
// warps. A warp writes the patches that start in its slice. A patch is up to 32 rows of a section,
// for 32 lanes, and is transposed in shared memory:
//
//   one record at a time, a word for each thread --> shared memory, 32 x 33 --> one row at a time
//
// Both the reads and the writes then coalesce. A patch of a few rows skips shared memory: each
// thread reads its own lane.

#include <cstddef>
#include <cstdint>

#include "interlane/device/prefetch.hpp"
#include "ragged/kernels.hpp"

namespace interlane::detail::cuda {

inline constexpr unsigned interleave_warps = 4;
inline constexpr int patch_rows = 32;
inline constexpr int most_direct_rows = 8;
/// Neighbouring records share cache lines, but may be in different tiles. The larger the slices in
/// progress, the more of those lines leave the L2 cache between their two reads.
inline constexpr std::size_t slice_bytes = 4 << 10;

struct alignas(16) section_place {
  std::size_t tile;
  unsigned number;
};

struct interleave_job {
  pack_job source;
  const std::int32_t* to_index;
  const std::int64_t* sections;
  std::byte* tiles;
  std::size_t tile_count;
  std::size_t slice_count;
  section_place* slices;  ///< The section that holds the first byte of each.
};

/// What one lane gives to a section or a patch.
struct lane_bytes {
  const std::byte* data;
  std::size_t size;
};

/// Whether the aligned words that hold the parts of the warp's threads are all within `array`.
__device__ inline bool words_stay_inside(const lane_bytes& part, const lane_bytes& array) {
  const auto first = reinterpret_cast<std::uintptr_t>(part.data);
  const auto start = reinterpret_cast<std::uintptr_t>(array.data);
  return (start | array.size) % 4 == 0 ||
         __all_sync(~0U, part.size == 0 || (first / 4 * 4 >= start &&
                                            (first + part.size + 3) / 4 * 4 <= start + array.size));
}

/// The aligned words that hold a lane's part of a patch. It is 16 bytes, which one load broadcasts.
struct alignas(16) lane_words {
  const std::uint32_t* words;
  std::uint32_t count;
};

struct warp_memory {
  /// A part that starts inside a word needs one word more. The odd pitch also avoids bank
  /// conflicts.
  std::uint32_t words[warp_lanes][patch_rows + 1];
  lane_words lanes[warp_lanes];
};

/// A thread's words in the tiles. A thread beyond the lanes has none.
struct lane_output {
  std::uint32_t* words;
  unsigned lanes;
  bool present;

  __device__ lane_output below(std::size_t rows) const {
    return {words + rows * lanes, lanes, present};
  }

  /// The tiles are not read again soon, so they are the first to leave the cache.
  __device__ void put(int row, std::uint32_t word) const {
    if (present) __stcs(words + row * static_cast<int>(lanes), word);
  }
};

/// Copies a word to an address in shared memory, if it is `wanted`. With CUDA's own wrapper, the
/// address would be worked out anew under each condition.
__device__ __forceinline__ void start_copy(unsigned to, const std::uint32_t* from, bool wanted) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], 4; }" ::"r"(
          to),
      "l"(from), "r"(static_cast<unsigned>(wanted))
      : "memory");
#else
  if (wanted) *static_cast<std::uint32_t*>(__cvta_shared_to_generic(to)) = __ldg(from);
#endif
}

/// The word at `skipped` bytes into `low`, with zeros after its first `left` bytes.
__device__ __forceinline__ std::uint32_t cut_word(std::uint32_t low, std::uint32_t high,
                                                  unsigned skipped, int left) {
  return __funnelshift_r(low, high, 8 * skipped) & __funnelshift_lc(~0U, 0, max(8 * left, 0));
}

/// Each thread reads its own lane, for at most `Rows`.
template <int Rows>
__device__ __forceinline__ void move_directly(const lane_words& own, unsigned skipped, int size,
                                              const lane_output& to, int rows) {
  std::uint32_t words[Rows + 1];
#pragma unroll
  for (unsigned w = 0; w <= Rows; ++w) words[w] = w < own.count ? __ldg(own.words + w) : 0;
#pragma unroll
  for (int w = 0; w < Rows; ++w) {
    if (w < rows) to.put(w, cut_word(words[w], words[w + 1], skipped, size - 4 * w));
  }
}

__device__ __forceinline__ void move_patch(const lane_bytes& part, const lane_output& to, int rows,
                                           warp_memory& memory) {
  const unsigned thread = threadIdx.x % warp_lanes;
  const auto skipped = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(part.data) % 4);
  const auto size = static_cast<int>(part.size);
  const lane_words own{reinterpret_cast<const std::uint32_t*>(part.data - skipped),
                       size == 0 ? 0 : (skipped + size + 3) / 4};
  if (rows <= 2) return move_directly<2>(own, skipped, size, to, rows);
  if (rows <= 4) return move_directly<4>(own, skipped, size, to, rows);
  if (rows <= most_direct_rows)
    return move_directly<most_direct_rows>(own, skipped, size, to, rows);
  memory.lanes[thread] = own;
  __syncwarp();
  const auto base = static_cast<unsigned>(__cvta_generic_to_shared(memory.words));
  constexpr unsigned pitch = sizeof memory.words[0];
  // ptxas 13.0 puts three idle instructions between a shared load and an asynchronous copy.
  constexpr unsigned batch = 4;
#pragma unroll
  for (unsigned first = 0; first < warp_lanes; first += batch) {
    lane_words lanes[batch];
#pragma unroll
    for (unsigned l = 0; l < batch; ++l) lanes[l] = memory.lanes[first + l];
#pragma unroll
    for (unsigned l = 0; l < batch; ++l)
      start_copy(base + 4 * thread + (first + l) * pitch, lanes[l].words + thread,
                 thread < lanes[l].count);
  }
  start_copy(base + thread * pitch + 4 * patch_rows, own.words + patch_rows,
             own.count > patch_rows);
  await_copies();
  const std::uint32_t* words = memory.words[thread];
  __syncwarp();
  if (__all_sync(~0U, skipped == 0 && size == 4 * patch_rows)) {
#pragma unroll
    for (int w = 0; w < patch_rows; ++w) to.put(w, words[w]);
    return;
  }
#pragma unroll 4
  for (int w = 0; w < rows; ++w) to.put(w, cut_word(words[w], words[w + 1], skipped, size - 4 * w));
}

/// For the very start and end of an array, where a whole word would stick out.
__device__ inline void move_patch_by_bytes(const lane_bytes& part, const lane_output& to,
                                           int rows) {
#pragma unroll 1
  for (int w = 0; w < rows; ++w) {
    std::uint32_t word = 0;
    for (unsigned b = 0; b < 4; ++b) {
      if (4 * w + b < part.size)
        word |= static_cast<std::uint32_t>(part.data[4 * w + b]) << (8 * b);
    }
    to.put(w, word);
  }
}

/// A thread's record in a tile. An unused slot has empty lists.
class lane_record {
 public:
  __device__ void load(const interleave_job& job, std::size_t slot, bool in_tile) {
    used = in_tile && slot < job.source.count;
    index = used && job.to_index ? slot + __ldg(job.to_index + slot) : slot;
    shared_run_ = job.source.shares_offsets ? own_run(job.source, 0) : offset_pair{};
  }

  __device__ offset_pair run(const pack_job& source, std::size_t list) const {
    return source.shares_offsets ? shared_run_ : own_run(source, list);
  }

  bool used;
  std::size_t index;

 private:
  __device__ offset_pair own_run(const pack_job& source, std::size_t list) const {
    return used ? source.lists[list].bounds(index) : offset_pair{};
  }

  offset_pair shared_run_;
};

/// The rows from `first` to `end` of a tile's section `number`.
__device__ __forceinline__ void write_section(const pack_job& source, const tile_shape& shape,
                                              unsigned number, const lane_record& record,
                                              const lane_output& to, std::size_t first,
                                              std::size_t end, warp_memory& memory) {
  lane_bytes from{};
  lane_bytes array{};
  if (number == 0) {
    array = {source.fields.data, (source.count - 1) * source.fields.pitch + shape.field_bytes};
    if (record.used)
      from = {source.fields.data + record.index * source.fields.pitch, shape.field_bytes};
#pragma unroll 1
    for (std::size_t row = max(first, shape.field_rows()); row < end; ++row) {
      const std::size_t k = row - shape.field_rows();
      const std::size_t length = k < shape.lists ? record.run(source, k).length() : 0;
      to.below(row).put(0, static_cast<std::uint32_t>(length));
    }
    end = min(end, shape.field_rows());
  } else {
    const csr_arrays list = source.lists[number - 1];
    const offset_pair run = record.run(source, number - 1);
    array = {list.values, list.value_count * list.item_size};
    from = {list.values + run.first * list.item_size, run.length() * list.item_size};
  }
  const bool by_words = words_stay_inside(from, array);
  for (std::size_t row = first; row < end; row += patch_rows) {
    const std::size_t done = min(row * word_bytes, from.size);
    const lane_bytes part{from.data + done, min(from.size - done, patch_rows * word_bytes)};
    const auto rows = static_cast<int>(min(end - row, std::size_t{patch_rows}));
    by_words ? move_patch(part, to.below(row), rows, memory)
             : move_patch_by_bytes(part, to.below(row), rows);
  }
}

/// A thread for each tile.
static __global__ void find_slices(const interleave_job job) {
  const std::size_t tile = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (tile >= job.tile_count) return;
  const std::int64_t* starts = job.sections + tile * job.source.shape.sections();
  auto slice = divide_up<std::size_t>(starts[0], slice_bytes);
  for (unsigned number = 0; number <= job.source.shape.lists; ++number) {
    for (const std::size_t end = starts[number + 1]; slice * slice_bytes < end; ++slice)
      job.slices[slice] = {tile, number};
  }
}

/// `Lanes` is the number of lanes, which then folds into the addresses, or 0 for any.
template <unsigned Lanes>
__global__ void __launch_bounds__(warp_lanes* interleave_warps, 8)
    interleave_kernel(const __grid_constant__ interleave_job job) {
  __shared__ warp_memory memory[interleave_warps];
  tile_shape shape = job.source.shape;
  if constexpr (Lanes != 0) shape.lanes = Lanes;
  const unsigned warp = threadIdx.x / warp_lanes;
  const std::size_t number = std::size_t{blockIdx.x} * interleave_warps + warp;
  if (number >= job.slice_count) return;
  const std::size_t slice = number * slice_bytes;
  const unsigned row_bits = __ffs(shape.lanes) + 1;
  // The first row of the first patch that starts at `byte` or later, in a section at `start`.
  const auto patch_from = [&](std::size_t start, std::size_t byte) {
    return (((max(byte, start) - start) >> row_bits) + patch_rows - 1) / patch_rows * patch_rows;
  };

  for (unsigned first_lane = 0; first_lane < shape.lanes; first_lane += warp_lanes) {
    const unsigned lane = first_lane + threadIdx.x % warp_lanes;
    section_place place = job.slices[number];
    const std::int64_t* starts = job.sections + place.tile * shape.sections() + place.number;
    lane_record record;
    bool loaded = false;
    for (std::size_t start = __ldg(starts);
         place.tile < job.tile_count && start < slice + slice_bytes;) {
      const std::size_t next = __ldg(++starts);
      const std::size_t first = patch_from(start, slice);
      const std::size_t end =
          min((next - start) >> row_bits, patch_from(start, slice + slice_bytes));
      if (first < end) {
        if (!loaded) record.load(job, place.tile * shape.lanes + lane, lane < shape.lanes);
        loaded = true;
        const lane_output to{reinterpret_cast<std::uint32_t*>(job.tiles + start) + lane,
                             shape.lanes, lane < shape.lanes};
        write_section(job.source, shape, place.number, record, to, first, end, memory[warp]);
      }
      start = next;
      if (place.number++ < shape.lists) continue;
      place = {place.tile + 1, 0};
      loaded = false;
    }
  }
}

}  // namespace interlane::detail::cuda
