#pragma once

// Wide structs, or wide groups of fields, of which a function uses most. A warp's are one stretch
// of memory, which it copies to shared memory and back in chunks of 16 bytes, so that both
// directions coalesce:
//
//   global:  a a a b b b c c c  <-->  shared:  a a a .  <-->  lane 0's registers
//                                              b b b .        lane 1's
//                                              c c c .        lane 2's
//
// The compiler can then take each value from shared memory when it is needed, and put it back at
// once, so a struct need not fit the registers.

#include <cuda_pipeline_primitives.h>

#include <cstddef>
#include <cstdint>

#include "interlane/algorithm/struct_changes.cuh"

namespace interlane::detail {

inline constexpr unsigned chunk_bytes = 16;

/// From one staged struct to the next. A gap keeps the lanes in different banks.
__host__ __device__ constexpr std::size_t staged_pitch(std::size_t size) {
  return size % (2 * chunk_bytes) == 0 ? size + chunk_bytes : size;
}

/// The most shared memory that a warp takes for structs of this size, with their change masks.
constexpr std::size_t staging_bytes(std::size_t size) {
  return size == 0 ? 0 : warp_lanes * (staged_pitch(size) + size / 8 + 12);
}

/// The calling warp's `Bytes` for a group of the operand at this index in a zip. A source and a
/// destination of one size get the same, which is safe since a lane's struct has the same place in
/// both.
template <unsigned Bytes, std::size_t Index, std::size_t Group, unsigned Threads>
__device__ __forceinline__ std::byte* own_staging_area() {
  __shared__ word_vector<chunk_bytes> area[Threads / warp_lanes][Bytes / chunk_bytes];
  return reinterpret_cast<std::byte*>(area[threadIdx.x / warp_lanes]);
}

/// The structs of a warp's first `lanes`, which must all make each call. The first struct must be
/// aligned for a chunk.
template <class Row, std::size_t Index, unsigned Threads>
class staged_structs {
 public:
  /// `own` is this lane's struct, and `left` counts the structs from it to the end of the array.
  __device__ __forceinline__ staged_structs(std::byte* own, std::size_t left)
      : lane_(threadIdx.x % warp_lanes),
        lanes_(left + lane_ < warp_lanes ? static_cast<unsigned>(left) + lane_ : warp_lanes),
        global_(own - lane_ * size),
        shared_(own_staging_area<warp_lanes * pitch, Index, Row::group, Threads>()) {}

  __device__ __forceinline__ void load(void* copy) const {
    __syncwarp(members());
    for_each_chunk([&](std::byte* global, std::byte* shared) {
      __pipeline_memcpy_async(shared, global, chunk_bytes);
    });
    for_each_last_byte([&](unsigned at) { shared_[at] = global_[at]; });
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp(members());
    load_row(row(), shared_ + lane_ * pitch, true, copy);
    // The words at both ends hold bytes of the neighbours, which may write them next.
    if constexpr (row::alignment < 4) __syncwarp(members());
  }

  __device__ __forceinline__ void store_all(const void* copy) const {
    stage(copy);
    store_chunks();
  }

  __device__ __forceinline__ void store_changes(const void* before, const void* after) const {
    const mask changes(row(), before, after);
    stage(after);
    const bool is_full = changes.is_full(row());
    if (__all_sync(members(), is_full) && is_full) return store_chunks();
    store_words(changes);
  }

 private:
  static constexpr unsigned size = Row::size;
  static constexpr unsigned pitch = staged_pitch(size);

  /// A struct has this alignment in shared memory.
  struct row : Row {
    static constexpr unsigned alignment = alignment_at<Row::size, chunk_bytes>;
  };
  using mask = change_mask<row>;

  __device__ __forceinline__ unsigned members() const {
    return whole_warp >> (warp_lanes - lanes_);
  }

  /// Where the byte at this offset from the first struct is in shared memory.
  __device__ __forceinline__ std::byte* staged(unsigned at) const {
    return shared_ + at + at / size * (pitch - size);
  }

  template <class Move>
  __device__ __forceinline__ void for_each_chunk(const Move& move) const {
#pragma unroll 8
    for (unsigned j = 0; j < (size + chunk_bytes - 1) / chunk_bytes; ++j) {
      const unsigned at = (j * lanes_ + lane_) * chunk_bytes;
      if (size % chunk_bytes == 0 || at + chunk_bytes <= lanes_ * size)
        move(global_ + at, staged(at));
    }
  }

  /// The array may end inside a chunk. Structs of such a size have no gaps.
  template <class Move>
  __device__ __forceinline__ void for_each_last_byte(const Move& move) const {
    const unsigned end = lanes_ * size;
#pragma unroll 1
    for (unsigned at = end - end % chunk_bytes + lane_; at < end; at += lanes_) move(at);
  }

  /// Puts the copy in this lane's place, with zeros in its padding.
  __device__ __forceinline__ void stage(const void* copy) const {
    std::byte* own = shared_ + lane_ * pitch;
    auto image = image_of(row(), copy);
    if constexpr (row::alignment >= 4) {
#pragma unroll
      for (unsigned at = 0; at < size; at += row::alignment)
        store_vector<row::alignment>(own + at, image.words + at / 4);
    } else {
      // The words at both ends may be shared with a neighbour.
#pragma unroll
      for (unsigned at = 0; at < size; ++at) {
        if (at < 4 || at + 3 >= size / 4 * 4) own[at] = image.template get<std::byte>(at);
      }
      shift_up(image.words, 8 * lead_of<row>(own));
      auto* aligned = reinterpret_cast<word_vector<4>*>(own - lead_of<row>(own));
#pragma unroll
      for (unsigned k = 1; k < size / 4; ++k) aligned[k].words[0] = image.words[k];
    }
    __syncwarp(members());
  }

  __device__ __forceinline__ void store_chunks() const {
    for_each_chunk([](std::byte* global, const std::byte* shared) {
      using chunk = word_vector<chunk_bytes>;
      *reinterpret_cast<chunk*>(global) = *reinterpret_cast<const chunk*>(shared);
    });
    for_each_last_byte([&](unsigned at) { global_[at] = shared_[at]; });
  }

  /// Neighbouring lanes store neighbouring words, as far as their owners' masks say.
  __device__ __forceinline__ void store_words(mask changes) const {
    if constexpr (size % 4 != 0) {
      // A word that starts in a struct may end with bytes of the next.
      const std::uint32_t next = __shfl_down_sync(members(), changes.parts[0], 1);
#pragma unroll
      for (unsigned at = 0; at < 3; at += row::grain) {
        changes.mark(size + at, row::grain,
                     lane_ + 1 < lanes_ && (next >> at / row::grain & 1) != 0);
      }
    }
    constexpr unsigned parts = mask::count + 1;
    __shared__ std::uint32_t all_masks[Threads][parts | 1];
    auto* masks = all_masks + (threadIdx.x - lane_);
#pragma unroll
    for (unsigned k = 0; k < parts; ++k) masks[lane_][k] = changes.parts[k];
    __syncwarp(members());
#pragma unroll 8
    for (unsigned j = 0; j < (size + 3) / 4; ++j) {
      const unsigned at = 4 * (j * lanes_ + lane_);
      if (size % 4 != 0 && at >= lanes_ * size) continue;
      const unsigned bit = at % size / row::grain;
      const std::uint32_t* part = masks[at / size] + bit / 32;
      mask::store_word(global_ + at, reinterpret_cast<const word_vector<4>*>(staged(at))->words[0],
                       __funnelshift_r(part[0], size % 4 != 0 ? part[1] : 0, bit));
    }
    __syncwarp(members());
  }

  unsigned lane_;
  unsigned lanes_;
  std::byte* global_;
  std::byte* shared_;
};

}  // namespace interlane::detail
