#include "algorithm/cpu/gap_kernels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/cache.hpp"
#include "interlane/base/arithmetic.hpp"

// The loops need vectors of a size known at compile time, and gain nothing from longer ones.
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_SSSE3 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "algorithm/cpu/gap_kernels.cpp"
#include <hwy/foreach_target.h>

// This comes after the line above, which includes this file again for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t most_vector_bytes = 32;

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_bytes(Tag tag, const void* from) {
  return hn::LoadU(tag, static_cast<const std::uint8_t*>(from));
}

constexpr std::size_t word_marks = 64;

/// Bit `k` says whether byte `k` is not zero.
HWY_INLINE std::uint64_t marks_as_word(const std::byte* marks) {
  const hn::CappedTag<std::uint8_t, most_vector_bytes> tag;
  std::uint64_t zeros = 0;
  for (std::size_t at = 0; at < word_marks; at += hn::MaxLanes(tag)) {
    std::uint64_t some = 0;
    hn::StoreMaskBits(tag, hn::Eq(load_bytes(tag, marks + at), hn::Zero(tag)),
                      reinterpret_cast<std::uint8_t*>(&some));
    zeros |= some << at;
  }
  return ~zeros;
}

void list_gaps_here(std::span<const std::byte> marks, std::uint32_t* gaps) {
  std::size_t first = 0;
  for (; first + word_marks <= marks.size(); first += word_marks) {
    std::uint64_t word = marks_as_word(&marks[first]);
    const auto list_next = [&] {
      *gaps = static_cast<std::uint32_t>(first + std::countr_zero(word));
      gaps += word != 0 ? 1 : 0;
      word &= word - 1;
    };
    // A branch on each mark would be mispredicted, and few words have more than these.
    list_next();
    list_next();
    while (word != 0) list_next();
  }
  for (; first < marks.size(); ++first) {
    *gaps = static_cast<std::uint32_t>(first);
    gaps += marks[first] != std::byte{0} ? 1 : 0;
  }
}

/// Lanes `first` to `end` of a tile. Its lane 0 would come from lane `shift` of tile `source`.
struct tile_move {
  std::size_t tile;
  std::size_t source;
  std::size_t shift;
  std::size_t first;
  std::size_t end;
};

// The processor's own prefetcher falls behind loads that go across the rows.
constexpr std::size_t ahead_bytes = 2048;
// Longer rows repay a call of memmove.
constexpr std::size_t most_blended_bytes = 256;

/// A mask for a row, with the bits of its first `bytes` set.
const std::uint8_t* leading_ones(std::size_t bytes) {
  static constexpr auto ones_then_zeros = [] {
    std::array<std::uint8_t, 2 * most_blended_bytes> all{};
    std::fill_n(all.begin(), most_blended_bytes, 0xff);
    return all;
  }();
  return &ones_then_zeros[most_blended_bytes - bytes];
}

/// It reads both source tiles, and unless `Whole` it rewrites the target's other lanes.
template <std::size_t VectorBytes, bool Whole>
HWY_INLINE void blend_lanes(const lane_band band, const tile_move move) {
  const hn::CappedTag<std::uint8_t, VectorBytes> tag;
  const std::size_t seam = band.row_bytes - move.shift * band.leaf_bytes;
  std::byte* to = band.in_tile(move.tile);
  const std::byte* early = band.in_tile(move.source) + band.row_bytes - seam;
  const std::byte* late = band.in_tile(move.source + 1) - seam;
  for (std::size_t in_row = 0; in_row < band.row_bytes; in_row += hn::MaxLanes(tag)) {
    const auto before = [&](std::size_t bytes) {
      return load_bytes(tag, leading_ones(bytes) + in_row);
    };
    const auto is_early = hn::MaskFromVec(before(seam));
    const auto is_filled = hn::MaskFromVec(
        hn::AndNot(before(move.first * band.leaf_bytes), before(move.end * band.leaf_bytes)));
    for (std::size_t at = in_row; at < band.bytes; at += band.row_bytes) {
      auto moved =
          hn::IfThenElse(is_early, load_bytes(tag, early + at), load_bytes(tag, late + at));
      if constexpr (!Whole) moved = hn::IfThenElse(is_filled, moved, load_bytes(tag, to + at));
      prefetch<cache_level::first>(address_of(late + at) + ahead_bytes);
      hn::StoreU(moved, tag, reinterpret_cast<std::uint8_t*>(to + at));
    }
  }
}

/// It touches no other lanes than those that move.
HWY_NOINLINE void copy_lanes(const lane_band& band, const tile_move move) {
  const std::size_t skipped = move.shift * band.leaf_bytes;
  const std::size_t seam = band.row_bytes - skipped;
  const std::size_t first = move.first * band.leaf_bytes;
  const std::size_t end = move.end * band.leaf_bytes;
  const std::size_t split = std::clamp(seam, first, end);
  for (std::size_t row = 0; row < band.bytes; row += band.row_bytes) {
    std::byte* to = band.in_tile(move.tile) + row;
    if (first < split)
      std::memmove(to + first, band.in_tile(move.source) + row + skipped + first, split - first);
    if (split < end)
      std::memcpy(to + split, band.in_tile(move.source + 1) + row + split - seam, end - split);
  }
}

template <bool Whole>
HWY_INLINE void move_lanes(std::span<const lane_band> bands, const tile_move move, bool is_inside) {
  for (const lane_band& band : bands) {
    if (!is_inside || band.row_bytes > most_blended_bytes) {
      copy_lanes(band, move);
    } else if (band.row_bytes % most_vector_bytes == 0) {
      blend_lanes<most_vector_bytes, Whole>(band, move);
    } else {
      blend_lanes<least_vector_bytes, Whole>(band, move);
    }
  }
}

void close_in_tiles_here(std::span<const lane_band> bands, std::size_t width, std::size_t first,
                         gap_list gaps) {
  // Other threads may be using the lanes around a slice, so vectors stay within these tiles.
  const std::size_t first_inside = divide_up(first, width);
  const std::size_t end_inside = (first + gaps.back()) / width;
  for_each_run(gaps, [&](std::size_t from, std::size_t to, std::size_t count) HWY_ATTR {
    const std::size_t tile = (first + to) / width;
    tile_move move{tile, tile + (from - to) / width, (from - to) % width, (first + to) % width, 0};
    for (; count > 0; move.first = 0, ++move.tile, ++move.source) {
      move.end = std::min(width, move.first + count);
      count -= move.end - move.first;
      const bool is_inside = move.tile >= first_inside && move.source + 1 < end_inside;
      move.end - move.first == width ? move_lanes<true>(bands, move, is_inside)
                                     : move_lanes<false>(bands, move, is_inside);
    }
  });
}

}  // namespace
}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace interlane::detail::cpu {
namespace {

HWY_EXPORT(list_gaps_here);       // NOLINT(readability-identifier-naming)
HWY_EXPORT(close_in_tiles_here);  // NOLINT(readability-identifier-naming)

}  // namespace

void list_gaps(std::span<const std::byte> marks, std::uint32_t* gaps) {
  HWY_DYNAMIC_DISPATCH(list_gaps_here)(marks, gaps);
}

void close_in_tiles(std::span<const lane_band> bands, std::size_t width, std::size_t first,
                    gap_list gaps) {
  HWY_DYNAMIC_DISPATCH(close_in_tiles_here)(bands, width, first, gaps);
}

}  // namespace interlane::detail::cpu
#endif
