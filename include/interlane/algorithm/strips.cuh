#pragma once

// Moves records between global memory and rows of shared memory, a warp at a time.
//
// Each lane computes the address of one record and of its row. For a strip of columns, the lane
// then moves that record's words itself. For a strip of consecutive words, the lanes go through the
// words of all 32 records in order, and get each record's address from its lane by a shuffle, so
// that neighbouring lanes touch neighbouring bytes:
//
//   record   0 0 0 1 1 1 2 2 2 ...
//   lane     0 1 2 3 4 5 6 7 8 ...

#include <cstdint>

#include "interlane/algorithm/strips.hpp"
#include "interlane/algorithm/warp_transpose.cuh"
#include "interlane/device/prefetch.hpp"

namespace interlane::detail {

__device__ inline char* shared_rows() {
  extern __shared__ __align__(16) char interlane_rows[];
  return interlane_rows;
}

/// From sm_80 on the copy needs no register, so a thread can have any number in flight.
template <class Word>
__device__ void load_word(std::uint32_t row, std::uint64_t address) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Word) >= 4) {
    const auto to = static_cast<std::uint32_t>(__cvta_generic_to_shared(shared_rows())) + row;
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(address),
                 "n"(sizeof(Word)));
  } else
#endif
  {
    const auto* from = reinterpret_cast<const Word*>(address);
    __builtin_assume(__isGlobal(from));
    *reinterpret_cast<Word*>(shared_rows() + row) = *from;
  }
}

/// Waits until the whole block has loaded its rows.
__device__ inline void await_rows() {
  await_copies();
  __syncthreads();
}

enum class strip_way { load, store };

template <strip_way Way, class Word>
__device__ void move_word(std::uint32_t row, std::uint64_t address) {
  if constexpr (Way == strip_way::load) {
    load_word<Word>(row, address);
  } else {
    auto* to = reinterpret_cast<Word*>(address);
    __builtin_assume(__isGlobal(to));
    *to = *reinterpret_cast<const Word*>(shared_rows() + row);
  }
}

template <strip_way Way, class Word>
__device__ void move_strip(const strip& part, std::uint32_t row, std::uint64_t address,
                           unsigned records) {
  const unsigned lane = threadIdx.x % warp_lanes;
  const unsigned words = part.words;
  const unsigned reciprocal = part.reciprocal;
  if (reciprocal == 0) {
    const std::int64_t step = part.column_step;
    const std::uint32_t end = lane < records ? row + words * unsigned{sizeof(Word)} : row;
#pragma unroll 4
    for (; row != end; row += sizeof(Word), address += step) move_word<Way, Word>(row, address);
    return;
  }
#pragma unroll 4
  for (unsigned turn = 0; turn < words; ++turn) {
    const unsigned word = turn * warp_lanes + lane;
    const unsigned record = word * reciprocal >> strip_reciprocal_shift;
    const auto skipped = static_cast<unsigned>((word - record * words) * sizeof(Word));
    const std::uint32_t its_row = __shfl_sync(whole_warp, row, record);
    const std::uint64_t its_address = __shfl_sync(whole_warp, address, record);
    if (record < records) move_word<Way, Word>(its_row + skipped, its_address + skipped);
  }
}

/// Moves the first `count` of a block's records. `record_of(i)` says where each is in global
/// memory, and `row_of(i)` in shared memory.
template <strip_way Way, class RecordOf, class RowOf>
__device__ void move_rows(const strip_side& side, const strip_rows& rows, unsigned count,
                          const RecordOf& record_of, const RowOf& row_of) {
  const unsigned warp = threadIdx.x / warp_lanes;
  const unsigned sharers = 1U << rows.sharing_shift;
  for (unsigned first = (warp >> rows.sharing_shift) * warp_lanes; first < count;
       first += strip_threads >> rows.sharing_shift) {
    const unsigned records = count - first;
    const unsigned mine = min(first + threadIdx.x % warp_lanes, count - 1);
    const std::uint64_t record = side.first + record_of(mine);
    const std::uint32_t row = row_of(mine) * rows.pitch;
    const std::uint64_t tile =
        side.width == 1U << side.width_shift ? record >> side.width_shift : record / side.width;
    const auto lane = static_cast<std::uint32_t>(record - tile * side.width);
#pragma unroll 1
    for (unsigned i = warp & (sharers - 1); i < side.count; i += sharers) {
      const strip& part = side.strips[i];
      const std::uint64_t address =
          part.address + tile * part.tile_stride + std::uint64_t{lane} * part.lane_step;
      if (part.word_bytes == 4) {
        move_strip<Way, std::uint32_t>(part, row + part.row_offset, address, records);
      } else if (part.word_bytes == 2) {
        move_strip<Way, std::uint16_t>(part, row + part.row_offset, address, records);
      } else {
        move_strip<Way, std::uint8_t>(part, row + part.row_offset, address, records);
      }
    }
  }
}

}  // namespace interlane::detail
