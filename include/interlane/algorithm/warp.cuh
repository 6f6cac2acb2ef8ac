#pragma once

// Loads and stores of whole structs that a warp makes together, so that they coalesce. The warp
// accesses its 32 neighbouring records as consecutive 4-byte words, one for each lane at a time,
// and shuffles take each word from or to the lane whose record it is in (warp_transpose.cuh).
//
// Each lane owns the aligned words that begin in its record. If the size is no multiple of four,
// its last word ends with bytes of the next lane's record, which a shuffle brings.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "interlane/algorithm/warp_transpose.cuh"
#include "interlane/record/traits.hpp"
#include "interlane/view/unaligned.hpp"

namespace interlane {
namespace detail {

/// The 32 neighbouring records of a full warp.
template <class T>
class warp_records {
 public:
  static constexpr unsigned size = sizeof(T);
  static constexpr unsigned words = (size + 3) / 4;
  /// Records of up to a word coalesce as they are.
  static constexpr bool helps = size > 4;

  __device__ __forceinline__ explicit warp_records(const T* mine) {
    asm("mov.u32 %0, %%laneid;" : "=r"(lane_));
    first_ = reinterpret_cast<unsigned char*>(const_cast<T*>(mine)) - lane_ * size;
    lead_ = whole_words ? 0 : static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(first_) % 4);
  }

  __device__ __forceinline__ bool is_whole() const {
    if (__activemask() != whole_warp) return false;
    const auto address = reinterpret_cast<std::uintptr_t>(first_);
    return __all_sync(whole_warp, address == __shfl_sync(whole_warp, address, 0));
  }

  __device__ __forceinline__ void store(const T& value) const {
    std::uint32_t all[words + 1] = {};
    memcpy(all, &value, size);
    store_words(all);
  }

  /// `all` has the record and then zeros, and is overwritten.
  __device__ __forceinline__ void store_words(std::uint32_t (&all)[words + 1]) const {
    if constexpr (!whole_words) {
      const std::uint32_t next = __shfl_down_sync(whole_warp, all[0], 1);
      all[size / 4] |= next << size % 4 * 8;
      if constexpr (size % 4 != 0) all[words] = next >> (32 - size % 4 * 8);
      for_each_edge_byte([&](unsigned i) {
        first_[lane_ * size + i] = static_cast<unsigned char>(all[i / 4] >> i % 4 * 8);
      });
#pragma unroll
      for (unsigned i = 0; i < words; ++i)
        all[i] = __funnelshift_r(all[i], all[i + 1], 8 * head(lane_));
    }
    if constexpr (size % 4 != 0 && words <= 4) {
      store_few_words(all);
    } else {
      move_pieces<true>(all);
    }
    __syncwarp();  // A lane may now read what another stored for it.
  }

  __device__ __forceinline__ T load() const {
    __syncwarp();  // A lane reads what others may have stored.
    std::uint32_t all[words + 1] = {};
    move_pieces<false>(all);
    __syncwarp();
    if constexpr (!whole_words) {
      const std::uint32_t last =
          head(lane_) + 4 * (words - 1) < size ? all[words - 1] : all[words - 2];
      std::uint32_t before = __shfl_up_sync(whole_warp, last, 1);
#pragma unroll
      for (unsigned i = 0; i < words; ++i) {
        const std::uint32_t own = all[i];
        all[i] = __funnelshift_l(before, own, 8 * head(lane_));
        before = own;
      }
      for_each_edge_byte([&](unsigned i) {
        all[i / 4] = (all[i / 4] & ~(0xFFU << i % 4 * 8)) | std::uint32_t{first_[lane_ * size + i]}
                                                                << i % 4 * 8;
      });
    }
    value_room<T> room;
    memcpy(room.bytes, all, size);
    return room.value;
  }

 private:
  static constexpr bool whole_words = alignof(T) >= 4;
  /// Larger records move in pieces of this many words, since more would not fit the registers.
  static constexpr unsigned piece_words = 64;

  /// The bytes of a lane's record before its first word.
  __device__ __forceinline__ unsigned head(unsigned lane) const {
    return whole_words ? 0 : (0U - lead_ - lane * size) % 4;
  }

  /// Visits this lane's bytes in the warp's first and last word. If the records are misaligned,
  /// those words also hold other data, so they are accessed byte by byte.
  template <class Visit>
  __device__ __forceinline__ void for_each_edge_byte(const Visit& visit) const {
    if (lead_ == 0) return;
#pragma unroll
    for (unsigned i = 0; i < 3; ++i) {
      if (lane_ == 0 && i < 4 - lead_) visit(i);
      if (lane_ == warp_lanes - 1 && i < lead_) visit(size - 1 - i);
    }
  }

  /// For records of up to four words. Each lane fetches all the words of the lane that owns the
  /// word it must store, and keeps one. That costs less than computing warp_transpose's indices.
  __device__ __forceinline__ void store_few_words(const std::uint32_t (&all)[words + 1]) const {
    const unsigned start = head(0) + 4 * lane_;
    auto* mine = reinterpret_cast<std::uint32_t*>(first_ + start);
#pragma unroll
    for (unsigned j = 0; j < words; ++j) {
      const unsigned offset = start + 4 * warp_lanes * j;
      const unsigned owner = offset / size;
      const unsigned within = offset - owner * size;
      std::uint32_t word = 0;
#pragma unroll
      for (unsigned i = 0; i < words; ++i) {
        const std::uint32_t offered = __shfl_sync(whole_warp, all[i], owner);
        if (within >= 4 * i) word = offered;
      }
      if (offset + 4 <= warp_lanes * size) mine[warp_lanes * j] = word;
    }
  }

  template <bool Store, unsigned First = 0>
  __device__ __forceinline__ void move_pieces(std::uint32_t (&all)[words + 1]) const {
    constexpr unsigned count = words - First < piece_words ? words - First : piece_words;
    std::uint32_t piece[count];
#pragma unroll
    for (unsigned i = 0; i < count; ++i) piece[i] = all[First + i];
    if (Store) warp_transpose<count>::to_memory_order(piece, lane_);
#pragma unroll
    for (unsigned j = 0; j < count; ++j) {
      const unsigned index = j * warp_lanes + lane_;
      unsigned offset = head(0) + 4 * index;
      if constexpr (size % 4 == 0 && count == words) {
        if (!whole_words && j + 1 == count && offset + 4 > warp_lanes * size) continue;
      } else {
        const unsigned owner = index / count;
        const unsigned within = head(owner) + 4 * (First + index % count);
        offset = owner * size + within;
        if (within >= size || offset + 4 > warp_lanes * size) continue;
      }
      auto* word = reinterpret_cast<std::uint32_t*>(first_ + offset);
      Store ? * word = piece[j] : piece[j] = *word;
    }
    if (!Store) warp_transpose<count>::to_rows(piece, lane_);
#pragma unroll
    for (unsigned i = 0; i < count; ++i) all[First + i] = piece[i];
    if constexpr (First + count < words) move_pieces<Store, First + count>(all);
  }

  unsigned lane_;
  unsigned char* first_;
  unsigned lead_;  ///< How far the first record starts into a word.
};

}  // namespace detail

/// `*record`, for any struct that copies as bytes. It coalesces when all 32 lanes of a warp call it
/// for neighbouring records, in order; otherwise each lane loads its own.
template <class T>
__device__ __forceinline__ T warp_load(const T* record) {
  static_assert(copies_as_bytes<T>, "interlane: this type cannot be copied as bytes");
  if constexpr (detail::warp_records<T>::helps) {
    const detail::warp_records<T> together(record);
    if (together.is_whole()) return together.load();
  }
  return *record;
}

/// `*record = value`, likewise.
template <class T>
__device__ __forceinline__ void warp_store(T* record, const std::type_identity_t<T>& value) {
  static_assert(copies_as_bytes<T>, "interlane: this type cannot be copied as bytes");
  if constexpr (detail::warp_records<T>::helps) {
    const detail::warp_records<T> together(record);
    if (together.is_whole()) return together.store(value);
  }
  *record = value;
}

}  // namespace interlane
