#pragma once

// How a warp stores the pieces that changed in its rows (struct_rows.cuh), and no others.
//
// If all changed, it stores whole rows. If few did, each thread stores its own. Otherwise they pass
// through shared memory, one *segment* of each row at a time:
//
//   lane 0: a b c      shared: a b c mask      global: a b c d e f g h i ...
//   lane 1: d e f  -->         d e f mask  -->         lanes 0, 1, 2 and so on store a word each,
//   lane 2: g h i              g h i mask              if its bit in the owner's mask is set

#include <cstddef>
#include <cstdint>

#include "interlane/algorithm/struct_rows.cuh"

namespace interlane::detail {

/// Two sectors of each row. Longer segments would take more shared memory from the cache.
inline constexpr unsigned segment_words = 16;

/// The calling warp's shared memory, of at least `Pitch` words for each lane.
template <unsigned Pitch>
__device__ __forceinline__ std::uint32_t* warp_scratch() {
  __shared__ std::uint32_t scratch[struct_threads * Pitch];
  return scratch + threadIdx.x / warp_lanes * (warp_lanes * Pitch);
}

/// What a thread has to store of one row.
template <class Row>
class row_changes {
 public:
  /// A bit of the mask stands for a word, or else for a byte.
  static constexpr unsigned bit_bytes = Row::only_words ? 4 : 1;

  __device__ __forceinline__ bool operator==(const row_changes& other) const {
    std::uint32_t differences = 0;
#pragma unroll
    for (unsigned k = 0; k < mask_words; ++k) differences |= mask_[k] ^ other.mask_[k];
    return differences == 0;
  }

  __device__ __forceinline__ void mark(unsigned at, unsigned size, bool changed) {
    const unsigned first = at / bit_bytes;
    const std::uint64_t bits = ((std::uint64_t{1} << size / bit_bytes) - 1) << first % 32;
    mask_[first / 32] |= changed ? static_cast<std::uint32_t>(bits) : 0;
    mask_[first / 32 + 1] |= changed ? static_cast<std::uint32_t>(bits >> 32) : 0;
  }
  __device__ __forceinline__ bool is_marked(unsigned at) const {
    return (mask_[at / bit_bytes / 32] >> at / bit_bytes % 32 & 1) != 0;
  }

  /// Every lane of the warp must call it.
  __device__ __forceinline__ void store_together(const Row& row, std::byte* address,
                                                 const void* after) {
    for_each_piece(row, image_.bytes(), [&](const auto& piece, unsigned at) {
      // A zero in place of an unchanged piece lets the compiler drop its load.
      const auto bits = piece.in(after);
      const auto kept = Row::only_words || is_marked(at) ? bits : decltype(bits){};
      memcpy(piece.address, &kept, piece.size);
    });
    lane_ = threadIdx.x % warp_lanes;
    first_ = address - lane_ * Row::size;
    if constexpr (Row::alignment < 4) align_words(address);
    store_segments<0>();
  }

 private:
  static constexpr unsigned words = row_image<Row::size>::count;
  static constexpr unsigned word_bits = 4 / bit_bytes;
  static constexpr unsigned mask_words = (words * word_bits + 31) / 32;

  /// Odd, so that the lanes' banks differ.
  __host__ __device__ static constexpr unsigned pitch_for(unsigned count) {
    return (count + (count * word_bits + 31) / 32) | 1;
  }
  /// Few different ones, since each is an array of its own.
  static constexpr unsigned scratch_pitch = pitch_for(words < 8 ? 7 : segment_words);

  /// The bytes of a lane's row before the first aligned word that begins in it.
  __device__ __forceinline__ unsigned head(unsigned lane) const {
    const auto start = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(first_));
    return Row::alignment >= 4 ? 0 : (0U - start - lane * Row::size) % 4;
  }

  /// Gives each lane the aligned words that begin in its row. The last of them ends with bytes of
  /// the next lane's.
  __device__ __forceinline__ void align_words(std::byte* address) {
#pragma unroll
    for (unsigned i = 0; i < 3; ++i) {
      if (lane_ == 0 && i < head(0) && is_marked(i)) address[i] = image_.bytes()[i];
    }
    const std::uint32_t start = (image_.words[0] & 0xFFFFFF) | mask_[0] << 24;
    const std::uint32_t next = __shfl_down_sync(whole_warp, start, 1);
#pragma unroll
    for (unsigned i = 0; i < 3; ++i) {
      image_.bytes()[Row::size + i] = static_cast<std::byte>(next >> 8 * i);
      mark(Row::size + i, 1, lane_ + 1 < warp_lanes && (next >> (24 + i) & 1) != 0);
    }
#pragma unroll
    for (unsigned k = 0; k < words; ++k)
      image_.words[k] = __funnelshift_r(image_.words[k], image_.words[k + 1], 8 * head(lane_));
#pragma unroll
    for (unsigned k = 0; k < mask_words; ++k)
      mask_[k] = __funnelshift_r(mask_[k], mask_[k + 1], head(lane_));
  }

  /// `bits` has one for each byte.
  __device__ __forceinline__ static void store_part(std::byte* to, std::uint32_t word,
                                                    unsigned bits) {
#pragma unroll
    for (unsigned half = 0; half < 4; half += 2) {
      const unsigned pair = bits >> half & 3;
      const auto value = static_cast<std::uint16_t>(word >> 8 * half);
      if (pair == 3) memcpy(__builtin_assume_aligned(to + half, 2), &value, 2);
      if (pair == 1 || pair == 2)
        to[half + pair - 1] = static_cast<std::byte>(value >> 8 * (pair - 1));
    }
  }

  template <unsigned First>
  __device__ __forceinline__ void store_segments() const {
    constexpr unsigned count = words - First < segment_words ? words - First : segment_words;
    constexpr unsigned masks = (count * word_bits + 31) / 32;
    constexpr unsigned pitch = pitch_for(count);
    std::uint32_t own[masks];
    std::uint32_t any = 0;
#pragma unroll
    for (unsigned k = 0; k < masks; ++k) {
      own[k] = mask_[First * word_bits / 32 + k] >> First * word_bits % 32;
      if (count * word_bits - 32 * k < 32) own[k] &= (1U << count * word_bits % 32) - 1;
      any |= own[k];
    }
    if (__any_sync(whole_warp, any != 0)) {
      std::uint32_t* scratch = warp_scratch<scratch_pitch>();
#pragma unroll
      for (unsigned k = 0; k < count; ++k) {
        if (!Row::only_words || (own[0] >> k & 1) != 0)
          scratch[lane_ * pitch + k] = image_.words[First + k];
      }
#pragma unroll
      for (unsigned k = 0; k < masks; ++k) scratch[lane_ * pitch + count + k] = own[k];
      __syncwarp();
#pragma unroll
      for (unsigned j = 0; j < count; ++j) {
        const unsigned owner = (j * warp_lanes + lane_) / count;
        const unsigned k = (j * warp_lanes + lane_) % count;
        const unsigned within = head(owner) + 4 * (First + k);
        const std::uint32_t* row = scratch + owner * pitch;
        const unsigned bits =
            row[count + k * word_bits / 32] >> k * word_bits % 32 & ((1U << word_bits) - 1);
        if (bits == 0 || (Row::size % 4 != 0 && within >= Row::size)) continue;
        std::byte* to = first_ + owner * Row::size + within;
        if (bits == (1U << word_bits) - 1) {
          reinterpret_cast<word_vector<4>*>(to)->words[0] = row[k];
        } else {
          store_part(to, row[k], bits);
        }
      }
      __syncwarp();
    }
    if constexpr (First + count < words) store_segments<First + count>();
  }

  row_image<Row::size> image_;
  std::uint32_t mask_[mask_words + 2] = {};
  unsigned lane_ = 0;
  std::byte* first_ = nullptr;
};

/// Whether going through shared memory, which costs about as much as three stores of a sector in
/// each lane, would save this thread more.
template <class Row>
__device__ __forceinline__ bool gains_together(const Row& row, const row_changes<Row>& changes) {
  bool sector_changed[(Row::size + sector_bytes - 1) / sector_bytes] = {};
  unsigned saved_stores = 0;
  for_each_piece(row, nullptr, [&](const auto& piece, unsigned at) {
    sector_changed[at / sector_bytes] |= changes.is_marked(at);
    saved_stores += changes.is_marked(at) ? piece.size / piece.alignment : 0;
  });
#pragma unroll
  for (const bool changed : sector_changed) saved_stores -= changed;
  return saved_stores * (Row::size < sector_bytes ? Row::size : sector_bytes) >= 3 * sector_bytes;
}

/// Stores the pieces of `after` that differ from `before`. Every lane of the warp must call it.
template <class Row>
__device__ __forceinline__ void store_changed_pieces(const Row& row, std::byte* address,
                                                     bool follow_each_other, bool active,
                                                     const void* before, const void* after) {
  if constexpr (!is_unrolled<Row> || Row::size < 4) {
    if (active) row.pieces(address, piece_storer<true>{before, after});
  } else {
    if constexpr (is_one_vector<Row>) {
      bool is_whole = active;
      row.pieces(address,
                 [&](const auto& piece) { is_whole &= piece.in(after) != piece.in(before); });
      if (is_whole) store_whole_row(row, address, after);
      active &= !is_whole;
    }
    row_changes<Row> changes;
    row_changes<Row> everything;
    for_each_piece(row, address, [&](const auto& piece, unsigned at) {
      changes.mark(at, piece.size, active && piece.in(after) != piece.in(before));
      everything.mark(at, piece.size, true);
    });
    if constexpr (!is_one_vector<Row>) {
      // The compiler cannot see through a vote, but it may know `is_whole`.
      const bool is_whole = changes == everything;
      if (__all_sync(whole_warp, is_whole) && is_whole) return store_whole_row(row, address, after);
    }
    if constexpr (Row::size > 8) {
      if (follow_each_other && __any_sync(whole_warp, gains_together(row, changes)))
        return changes.store_together(row, address, after);
    }
    for_each_piece(row, address, [&](const auto& piece, unsigned at) {
      if (changes.is_marked(at)) piece.store(piece.in(after));
    });
  }
}

}  // namespace interlane::detail
