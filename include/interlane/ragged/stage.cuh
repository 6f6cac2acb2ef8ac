#pragma once

// A block's tiles follow each other in memory, so they reach shared memory as one straight copy.
// Rows of 32 or 64 words keep each lane in one bank there.

#include <cuda_pipeline_primitives.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "interlane/ragged/view.hpp"

namespace interlane {

/// Packed records of which some tiles are in shared memory.
template <class T>
class staged_view {
 public:
  __device__ staged_view(const packed_view<T>& records, const detail::tile_memory& copy,
                         std::size_t first_slot, std::size_t end_slot)
      : records_(records), copy_(copy), first_slot_(first_slot), end_slot_(end_slot) {}

  __device__ std::size_t size() const noexcept { return records_.size(); }
  __device__ bool in_shared_memory(std::size_t t) const noexcept {
    return t >= first_slot_ && t < end_slot_;
  }

  /// As packed_view::slot(). A record that was not staged is read from global memory.
  __device__ __forceinline__ packed_reference<T> slot(std::size_t t) const {
    using access = detail::packed_access;
    const detail::tile_memory global{access::parts(records_).tiles, 0};
    return access::slot_in(records_, in_shared_memory(t) ? copy_ : global, t);
  }

 private:
  packed_view<T> records_;
  detail::tile_memory copy_;
  std::size_t first_slot_;
  std::size_t end_slot_;
};

/// Copies the tiles of one slot for each thread of the block, from `first_slot` on, into `buffer`
/// in shared memory: as many whole tiles as fit. Every thread of the block must call it, with the
/// same arguments. A barrier comes before the copy and another after it.
template <class T>
__device__ __forceinline__ staged_view<T> stage(const packed_view<T>& records,
                                                std::size_t first_slot,
                                                std::span<std::byte> buffer) {
  constexpr std::size_t piece = 16;
  const detail::packed_parts& parts = detail::packed_access::parts(records);
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(buffer.data()) % piece;
  const std::size_t room = buffer.size() - min(skipped, buffer.size());
  std::byte* copy = buffer.data() + skipped;

  const std::size_t first = first_slot >> parts.lane_bits;
  std::size_t end = first;
  std::int64_t start = 0;
  std::size_t bytes = 0;
  if (first_slot < records.size()) {
    end = min(parts.tile_count(), (first_slot + threads + parts.lanes - 1) >> parts.lane_bits);
    start = *parts.sections_of(first);
    while ((bytes = *parts.sections_of(end) - start) > room) --end;
  }
  __syncthreads();
  for (unsigned at = thread * piece; at < bytes; at += threads * piece)
    __pipeline_memcpy_async(copy + at, parts.tiles + start + at, piece);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  return {records, {copy, start}, first << parts.lane_bits, end << parts.lane_bits};
}

}  // namespace interlane
