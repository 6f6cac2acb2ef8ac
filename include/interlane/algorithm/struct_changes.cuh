#pragma once

// How a warp stores the pieces that changed in its rows (struct_rows.cuh), and no others.
//
// If every piece changed in every lane, the warp stores whole rows. Otherwise a lane with few
// changes stores its own, and the lanes with many pass theirs through shared memory, one *segment*
// of each row at a time:
//
//   lane 0: a b c      shared: a b c mask      global: a b c d e f g h i ...
//   lane 1: d e f  -->         d e f mask  -->         neighbouring lanes store neighbouring words,
//   lane 2: g h i              g h i mask              if their bits in the owner's mask are set
//
// The compiler cannot see through a vote. So each branch also tests the lane's own condition, which
// it often can work out, and then it drops the branch and its shared memory.

#include <cstddef>
#include <cstdint>

#include "interlane/algorithm/struct_rows.cuh"

namespace interlane::detail {

/// Which bytes of a row changed, with a bit for each grain.
template <class Row>
struct change_mask {
  static constexpr unsigned word_bits = 4 / Row::grain;
  static constexpr unsigned count = (Row::size / Row::grain + 31) / 32;

  /// The last is spare, for the bits of a word that ends past the row.
  std::uint32_t parts[count + 1] = {};

  change_mask() = default;
  __device__ __forceinline__ change_mask(const Row& row, const void* before, const void* after) {
    for_each_piece(row, nullptr, [&](const auto& piece, unsigned at) {
      mark(at, piece.size, piece.in(after) != piece.in(before));
    });
  }

  __device__ __forceinline__ void mark(unsigned at, unsigned size, bool changed) {
    const unsigned first = at / Row::grain;
    const std::uint64_t bits = ((std::uint64_t{1} << size / Row::grain) - 1) << first % 32;
    parts[first / 32] |= changed ? static_cast<std::uint32_t>(bits) : 0;
    if (bits >> 32 != 0)
      parts[first / 32 + 1] |= changed ? static_cast<std::uint32_t>(bits >> 32) : 0;
  }

  __device__ __forceinline__ bool is_marked(unsigned at) const {
    return (parts[at / Row::grain / 32] >> at / Row::grain % 32 & 1) != 0;
  }

  /// Whether every piece changed. Padding has no marks.
  __device__ __forceinline__ bool is_full(const Row& row) const {
    change_mask full;
    for_each_piece(row, nullptr,
                   [&](const auto& piece, unsigned at) { full.mark(at, piece.size, true); });
    std::uint32_t missing = 0;
#pragma unroll
    for (unsigned k = 0; k < count; ++k) missing |= full.parts[k] ^ parts[k];
    return missing == 0;
  }

  /// Stores the changed bytes of an aligned word, whose bits are the lowest of `bits`.
  __device__ __forceinline__ static void store_word(std::byte* to, std::uint32_t word,
                                                    std::uint32_t bits) {
    constexpr unsigned whole = (1U << word_bits) - 1;
    bits &= whole;
    store_if(bits == whole, to, word);
    if constexpr (Row::grain <= 2) {
      constexpr unsigned low = (1U << word_bits / 2) - 1;
      const unsigned half = (bits & low) == low ? 0 : 2;
      store_if(bits != whole && (bits >> half / Row::grain & low) == low, to + half,
               static_cast<std::uint16_t>(word >> 8 * half));
    }
    if constexpr (Row::grain == 1) {
#pragma unroll
      for (unsigned half = 0; half < 4; half += 2) {
        const unsigned at = half + (bits >> (half + 1) & 1);
        store_if(((bits ^ bits >> 1) >> half & 1) != 0, to + at,
                 static_cast<std::uint8_t>(word >> 8 * at));
      }
    }
  }

 private:
  template <class Bits>
  __device__ __forceinline__ static void store_if(bool condition, std::byte* to, Bits bits) {
    if (condition) leaf_piece<Bits, sizeof(Bits)>{0, to}.store(bits);
  }
};

/// Two sectors of each row. Longer segments would take more shared memory from the cache.
inline constexpr unsigned segment_words = 16;

/// A warp's shared memory: for each lane, the address of its row and `Pitch` words.
template <unsigned Pitch>
struct segment_scratch {
  std::byte* addresses[warp_lanes];
  std::uint32_t words[warp_lanes * Pitch];
};

template <unsigned Pitch, unsigned Threads>
__device__ __forceinline__ segment_scratch<Pitch>& own_segment_scratch() {
  __shared__ segment_scratch<Pitch> scratch[Threads / warp_lanes];
  return scratch[threadIdx.x / warp_lanes];
}

/// With a bit for each byte, a segment's mask has a second word.
template <unsigned Threads>
__device__ __forceinline__ std::uint32_t* own_upper_masks() {
  __shared__ std::uint32_t masks[Threads / warp_lanes][warp_lanes];
  return masks[threadIdx.x / warp_lanes];
}

/// The aligned words that a lane's row touches, and which of their bytes changed.
template <class Row, unsigned Threads>
class changed_words {
 public:
  __device__ __forceinline__ changed_words(const Row& row, std::byte* address,
                                           const change_mask<Row>& changes, const void* after)
      : changes_(changes), start_(address - lead_of<Row>(address)) {
    for_each_piece(row, nullptr, [&](const auto& piece, unsigned at) {
      // A zero in place of an unchanged piece lets the compiler drop its load.
      const auto bits = piece.in(after);
      image_.put(at, Row::grain == 4 || changes.is_marked(at) ? bits : decltype(bits){});
    });
    if constexpr (Row::alignment < 4) {
      shift_up(image_.words, 8 * lead_of<Row>(address));
      shift_up(changes_.parts, lead_of<Row>(address) / Row::grain);
    }
  }

  /// Each of `lanes` must call it. Those with changes in a segment share the work of storing it.
  template <unsigned First = 0>
  __device__ __forceinline__ void store_together(unsigned lanes) const {
    constexpr unsigned count = words - First < segment_words ? words - First : segment_words;
    constexpr unsigned masks = (count * word_bits + 31) / 32;
    std::uint32_t own[masks];
    std::uint32_t any = 0;
#pragma unroll
    for (unsigned k = 0; k < masks; ++k) {
      own[k] = changes_.parts[First * word_bits / 32 + k] >> First * word_bits % 32;
      if (count * word_bits - 32 * k < 32) own[k] &= (1U << count * word_bits % 32) - 1;
      any |= own[k];
    }
    const unsigned sharing = __ballot_sync(lanes, any != 0);
    if (any != 0) store_segment<First, count>(sharing, own);
    if constexpr (First + count < words) {
      __syncwarp(lanes);  // Other lanes may write the next segment over this one.
      store_together<First + count>(lanes);
    }
  }

 private:
  static constexpr unsigned word_bits = change_mask<Row>::word_bits;
  static constexpr unsigned words =
      (Row::size + (Row::alignment < 4 ? 4 - Row::alignment : 0) + 3) / 4;

  /// Of a segment and the first word of its mask. It is odd, so that the lanes' banks differ.
  __host__ __device__ static constexpr unsigned pitch_for(unsigned count) {
    return (count + 1) | 1;
  }
  /// Each size is an array of its own, and a block has room for two.
  static constexpr unsigned scratch_pitch = pitch_for(words < 8 ? 7 : segment_words);

  template <unsigned First, unsigned Count, unsigned Masks>
  __device__ __forceinline__ void store_segment(unsigned lanes,
                                                const std::uint32_t (&own)[Masks]) const {
    constexpr unsigned pitch = pitch_for(Count);
    auto& scratch = own_segment_scratch<scratch_pitch, Threads>();
    const unsigned rank = __popc(lanes & ((1U << threadIdx.x % warp_lanes) - 1));
    scratch.addresses[rank] = start_;
#pragma unroll
    for (unsigned k = 0; k < Count; ++k) {
      if (Row::grain < 4 || (own[0] >> k & 1) != 0)
        scratch.words[rank * pitch + k] = image_.words[First + k];
    }
    scratch.words[rank * pitch + Count] = own[0];
    if constexpr (Masks > 1) own_upper_masks<Threads>()[rank] = own[1];
    __syncwarp(lanes);
#pragma unroll 4
    for (unsigned j = 0; j < Count; ++j) {
      const unsigned owner = (j * __popc(lanes) + rank) / Count;
      const unsigned k = (j * __popc(lanes) + rank) % Count;
      const std::uint32_t* segment = scratch.words + owner * pitch;
      std::byte* to = scratch.addresses[owner] + 4 * (First + k);
      __builtin_assume(__isGlobal(to));
      const std::uint32_t* mask = segment + Count;
      if constexpr (Masks > 1) {
        if (k * word_bits >= 32) mask = own_upper_masks<Threads>() + owner;
      }
      change_mask<Row>::store_word(to, segment[k], *mask >> k * word_bits % 32);
    }
  }

  row_image<Row::size> image_;
  change_mask<Row> changes_;
  std::byte* start_;
};

/// Whether going through shared memory, which costs about as much as three stores of a sector in
/// each lane, would save this thread more.
template <class Row>
__device__ __forceinline__ bool gains_together(const Row& row, const change_mask<Row>& changes) {
  bool sector_changed[(Row::size + sector_bytes - 1) / sector_bytes] = {};
  unsigned saved_stores = 0;
  for_each_piece(row, nullptr, [&](const auto& piece, unsigned at) {
    sector_changed[at / sector_bytes] |= changes.is_marked(at);
    saved_stores += changes.is_marked(at) ? piece.size / piece.alignment : 0;
  });
#pragma unroll
  for (const bool changed : sector_changed) saved_stores -= changed;
  unsigned marks = 0;
#pragma unroll
  for (const std::uint32_t part : changes.parts) marks += __popc(part);
  constexpr unsigned least_saved_bytes = (Row::grain == 2 ? 1 : 3) * sector_bytes;
  // The first test follows from the second, but the compiler can work it out more often.
  return marks > 3 &&
         saved_stores * (Row::size < sector_bytes ? Row::size : sector_bytes) >= least_saved_bytes;
}

/// Stores the pieces of `after` that differ from `before`. Every lane of the warp that has not
/// exited must call it, in a block of at most `Threads`. `is_first` is for a thread's first row.
template <unsigned Threads, class Row>
__device__ __forceinline__ void store_changed_pieces(const Row& row, std::byte* address,
                                                     const void* before, const void* after,
                                                     bool is_first) {
  if constexpr (!is_unrolled<Row> || Row::size < 4) {
    row.pieces(address, piece_storer<true>{before, after});
  } else {
    const change_mask<Row> changes(row, before, after);
    const bool is_full = changes.is_full(row);
    // A row that is one vector needs no other lane.
    const bool is_whole = (is_one_vector<Row> || __all_sync(whole_warp, is_full)) && is_full;
    if constexpr (Row::size > 8) {
      if (!is_first) __syncwarp();  // An earlier row may still be in shared memory.
      const bool gains = !is_whole && gains_together(row, changes);
      const unsigned lanes = __ballot_sync(whole_warp, gains);
      if (gains)
        return changed_words<Row, Threads>(row, address, changes, after).store_together(lanes);
    }
    if (is_whole) return store_whole_row(row, address, after);
    for_each_piece(row, address, [&](const auto& piece, unsigned at) {
      if (changes.is_marked(at)) piece.store(piece.in(after));
    });
  }
}

}  // namespace interlane::detail
