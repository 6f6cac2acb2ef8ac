#pragma once

// The packed array is cut into equal slices, one for each warp, so that a long tile delays nobody.
// A warp writes the chunks that start in its slice: up to 32 rows of a section, for 32 lanes.
//
//   one record at a time, a word for each thread --> shared memory, 32 x 33 --> one row at a time
//
// Both sides are then contiguous. A chunk of a few rows skips that: each thread reads its own lane.

#include <cstddef>
#include <cstdint>

#include "ragged/kernels.hpp"

namespace interlane::detail::cuda {

inline constexpr unsigned interleave_warps = 4;
inline constexpr unsigned chunk_rows = 32;
inline constexpr unsigned most_direct_rows = 8;
/// Large enough that finding its first section, four dependent loads, counts for little.
inline constexpr std::size_t slice_bytes = 16 << 10;

struct interleave_job {
  pack_job source;
  const std::int32_t* to_index;
  const std::int64_t* sections;
  std::size_t section_count;
  std::byte* tiles;
  std::size_t bytes;
};

/// What one lane gives to a section or a chunk.
struct lane_bytes {
  const std::byte* data;
  std::size_t size;
};

/// The part of an array that whole aligned words cover.
struct aligned_range {
  std::uintptr_t first;
  std::uintptr_t end;

  __device__ aligned_range(const std::byte* data, std::size_t size)
      : first((reinterpret_cast<std::uintptr_t>(data) + 3) & ~std::uintptr_t{3}),
        end((reinterpret_cast<std::uintptr_t>(data) + size) & ~std::uintptr_t{3}) {}

  __device__ bool covers(const lane_bytes& part) const {
    const auto start = reinterpret_cast<std::uintptr_t>(part.data);
    return part.size == 0 || (start >= first && start + part.size <= end);
  }
};

/// A lane's part of a chunk, as aligned words. It is 16 bytes, which one load broadcasts.
struct alignas(16) lane_words {
  const std::uint32_t* words;
  std::uint32_t skipped;  ///< Bytes of the first word.
  std::uint32_t size;     ///< In bytes.

  __device__ explicit lane_words(const lane_bytes& part)
      : skipped(reinterpret_cast<std::uintptr_t>(part.data) % 4),
        size(static_cast<std::uint32_t>(part.size)) {
    words = reinterpret_cast<const std::uint32_t*>(part.data - skipped);
  }
  lane_words() = default;

  /// Word `w` of the part, with zeros past its end.
  template <bool Whole>
  __device__ __forceinline__ std::uint32_t load(unsigned w) const {
    const int left = static_cast<int>(size - 4 * w);
    const std::uint32_t low = left > 0 ? __ldg(words + w) : 0;
    if constexpr (Whole) return low;
    const std::uint32_t high =
        skipped != 0 && left + static_cast<int>(skipped) > 4 ? __ldg(words + w + 1) : 0;
    const std::uint32_t mask = __funnelshift_lc(~0U, 0, 8 * max(left, 0));
    return __funnelshift_r(low, high, 8 * skipped) & mask;
  }
};

struct warp_memory {
  std::uint32_t words[32][chunk_rows + 1];
  lane_words lanes[32];
};

/// A thread's column of a chunk. `to` is null in a thread beyond the lanes.
struct chunk_target {
  std::uint32_t* to;
  unsigned lanes;
  unsigned rows;
};

template <bool Whole>
__device__ __forceinline__ void move_chunk(const lane_words& own, const chunk_target& target,
                                           warp_memory& memory) {
  const unsigned thread = threadIdx.x % 32;
  if (target.rows <= most_direct_rows) {
    std::uint32_t words[most_direct_rows];
#pragma unroll
    for (unsigned w = 0; w < most_direct_rows; ++w) words[w] = own.load<Whole>(w);
#pragma unroll
    for (unsigned w = 0; w < most_direct_rows; ++w) {
      if (target.to && w < target.rows) target.to[w * target.lanes] = words[w];
    }
    return;
  }
  memory.lanes[thread] = own;
  __syncwarp();
  constexpr unsigned in_flight = Whole ? 16 : 8;
#pragma unroll 1
  for (unsigned first = 0; first < 32; first += in_flight) {
    std::uint32_t words[in_flight];
#pragma unroll
    for (unsigned l = 0; l < in_flight; ++l)
      words[l] = lane_words(memory.lanes[first + l]).load<Whole>(thread);
#pragma unroll
    for (unsigned l = 0; l < in_flight; ++l) memory.words[first + l][thread] = words[l];
  }
  __syncwarp();
  if (target.to) {
#pragma unroll 8
    for (unsigned w = 0; w < target.rows; ++w)
      target.to[w * target.lanes] = memory.words[thread][w];
  }
}

/// For a chunk at the very start or end of an array, where a whole word would stick out.
__device__ inline void move_chunk_by_bytes(const lane_bytes& part, const chunk_target& target) {
  for (unsigned w = 0; target.to && w < target.rows; ++w) {
    std::uint32_t word = 0;
    for (unsigned b = 0; b < 4 && 4 * w + b < part.size; ++b)
      word |= static_cast<std::uint32_t>(part.data[4 * w + b]) << (8 * b);
    target.to[w * target.lanes] = word;
  }
}

/// Rows `first` to `end` of a thread's column, which starts at `to`.
__device__ __forceinline__ void move_rows(const lane_bytes& from, const aligned_range& array,
                                          std::uint32_t* to, unsigned lanes, std::size_t first,
                                          std::size_t end, warp_memory& memory) {
  for (std::size_t row = first; row < end; row += chunk_rows) {
    const std::size_t done = min(row * word_bytes, from.size);
    const lane_bytes part{from.data + done, min(from.size - done, chunk_rows * word_bytes)};
    const chunk_target target{to ? to + row * lanes : nullptr, lanes,
                              static_cast<unsigned>(min(end - row, std::size_t{chunk_rows}))};
    const lane_words own(part);
    if (__all_sync(~0U, own.skipped == 0 && own.size % 4 == 0)) {
      move_chunk<true>(own, target, memory);
    } else if (__all_sync(~0U, array.covers(part))) {
      move_chunk<false>(own, target, memory);
    } else {
      move_chunk_by_bytes(part, target);
    }
  }
}

/// The last section that starts before `byte`, or the first. The threads probe 32 places at once.
__device__ inline std::size_t section_before(const interleave_job& job, std::int64_t byte) {
  std::size_t found = 0;
  for (std::size_t span = job.section_count; span > 1;) {
    span = (span + 31) / 32;
    const std::size_t probe = found + threadIdx.x % 32 * span;
    const unsigned before =
        __ballot_sync(~0U, probe < job.section_count && job.sections[probe] < byte);
    found += (max(__popc(before), 1) - 1) * span;
  }
  return found;
}

/// The rows from `first` to `end` of one section, for the 32 lanes from `first_lane` on.
__device__ __forceinline__ void write_section(const interleave_job& job, std::size_t tile,
                                              unsigned number, unsigned first_lane,
                                              std::byte* section, std::size_t first,
                                              std::size_t end, warp_memory& memory) {
  const pack_job& source = job.source;
  const tile_shape shape = source.shape;
  const unsigned lane = first_lane + threadIdx.x % 32;
  const std::size_t slot = tile * shape.lanes + lane;
  const bool used = lane < shape.lanes && slot < source.count;
  const std::size_t index = used && job.to_index ? slot + job.to_index[slot] : slot;
  std::uint32_t* to =
      lane < shape.lanes ? reinterpret_cast<std::uint32_t*>(section) + lane : nullptr;

  lane_bytes from{};
  aligned_range array(source.fields.data,
                      (source.count - 1) * source.fields.pitch + shape.field_bytes);
  if (number == 0) {
    if (used) from = {source.fields.data + index * source.fields.pitch, shape.field_bytes};
    for (std::size_t row = max(first, shape.field_rows()); to && row < end; ++row) {
      std::int64_t length = 0;
      if (used && row < shape.head_rows()) {
        const csr_arrays list = source.lists[row - shape.field_rows()];
        length = list.offset(index + 1) - list.offset(index);
      }
      to[row * shape.lanes] = static_cast<std::uint32_t>(length);
    }
    end = min(end, shape.field_rows());
  } else {
    const csr_arrays list = source.lists[number - 1];
    array = {list.values, list.value_count * list.item_size};
    if (used) {
      const std::size_t start = list.offset(index);
      from = {list.values + start * list.item_size,
              (list.offset(index + 1) - start) * list.item_size};
    }
  }
  move_rows(from, array, to, shape.lanes, first, end, memory);
}

static __global__ void __launch_bounds__(32 * interleave_warps, 8)
    interleave_kernel(const __grid_constant__ interleave_job job) {
  __shared__ warp_memory memory[interleave_warps];
  const tile_shape shape = job.source.shape;
  const unsigned warp = threadIdx.x / 32;
  const std::size_t slice = (std::size_t{blockIdx.x} * interleave_warps + warp) * slice_bytes;
  if (slice >= job.bytes) return;
  const unsigned row_bits = __ffs(shape.lanes) + 1;
  // The first row of the first chunk that starts at `byte` or later, in a section at `start`.
  const auto chunk_from = [&](std::size_t start, std::size_t byte) {
    return round_up<std::size_t>((max(byte, start) - start) >> row_bits, chunk_rows);
  };

  std::size_t section = section_before(job, static_cast<std::int64_t>(slice));
  std::size_t tile = section / shape.sections();
  auto number = static_cast<unsigned>(section - tile * shape.sections());
  for (std::size_t start = job.sections[section];
       section < job.section_count && start < slice + slice_bytes;) {
    const std::size_t next = job.sections[++section];
    const std::size_t first = chunk_from(start, slice);
    const std::size_t end = min((next - start) >> row_bits, chunk_from(start, slice + slice_bytes));
    for (unsigned lane = 0; first < end && lane < shape.lanes; lane += 32)
      write_section(job, tile, number, lane, job.tiles + start, first, end, memory[warp]);
    start = next;
    if (number++ == shape.lists) {
      number = 0;
      ++tile;
    }
  }
}

}  // namespace interlane::detail::cuda
