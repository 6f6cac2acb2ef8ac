#pragma once

// The suite's records as the compiler would see them, for the hand-written contenders.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interlane/base/annotations.hpp"

namespace interlane::bench {

/// Leaves of these sizes, without padding. `Repeat` is for long arrays.
template <std::size_t Repeat, std::size_t... Sizes>
struct fixed_record {
  static constexpr std::size_t leaves = Repeat * sizeof...(Sizes);
  static constexpr std::size_t size = Repeat * (Sizes + ...);

  INTERLANE_HOST_DEVICE static constexpr std::size_t size_of(std::size_t leaf) {
    const std::size_t sizes[] = {Sizes...};
    return sizes[leaf % sizeof...(Sizes)];
  }
  INTERLANE_HOST_DEVICE static constexpr std::size_t offset_of(std::size_t leaf) {
    std::size_t offset = 0;
    for (std::size_t i = 0; i < leaf; ++i) offset += size_of(i);
    return offset;
  }
};

/// Calls `visit(name, text, fixed_record)` for each record of the suite.
template <class Visit>
void for_each_suite_record(const Visit& visit) {
  visit("abc", "a:f32 b:f32 c:f32", fixed_record<3, 4>{});
  visit("xyzrgb", "packed x:f32 y:f32 z:f32 rgb:u8[3]", fixed_record<1, 4, 4, 4, 1, 1, 1>{});
  visit("particle", "pos:f32[3] vel:f32[3] mass:f32", fixed_record<7, 4>{});
  visit("mixed", "t:f64 p:f32[4] id:u16 a:u8 b:u8 n:i32",
        fixed_record<1, 8, 4, 4, 4, 4, 2, 1, 1, 4>{});
  visit("lidar", "packed xyz:i32[3] intensity:u16 flags:u8[4] source:u16 time:f64 rgb:u16[3]",
        fixed_record<1, 4, 4, 4, 2, 1, 1, 1, 1, 2, 8, 2, 2, 2>{});
  visit("pair6", "f:f64[6]", fixed_record<6, 8>{});
  visit("wide16", "f:f32[16]", fixed_record<16, 4>{});
  visit("splat", "f:f32[62]", fixed_record<62, 4>{});
}

enum class fixed_layout { aos, soa, aosoa };

inline constexpr std::size_t suite_width = 32;

/// Calls `visit(from text, to text, from, to)` for each conversion, the last two as constants.
template <class Visit>
void for_each_suite_conversion(const Visit& visit) {
  constexpr std::integral_constant<fixed_layout, fixed_layout::aos> aos;
  constexpr std::integral_constant<fixed_layout, fixed_layout::soa> soa;
  constexpr std::integral_constant<fixed_layout, fixed_layout::aosoa> aosoa;
  visit("aos", "soa", aos, soa);
  visit("soa", "aos", soa, aos);
  visit("aos", "aosoa:32", aos, aosoa);
  visit("aosoa:32", "aos", aosoa, aos);
  visit("soa", "aosoa:32", soa, aosoa);
}

/// What a hand-written loop holds: one pointer, or for `soa` one for each column.
template <class Record, fixed_layout Layout>
struct fixed_arrays {
  static constexpr std::size_t pointers = Layout == fixed_layout::soa ? Record::leaves : 1;
  std::byte* data[pointers];

  template <class View>
  explicit fixed_arrays(const View& view) {
    for (std::size_t i = 0; i < pointers; ++i)
      data[i] = static_cast<std::byte*>(view.address(i, 0));
  }

  /// Record `first + lane`, where `first` starts a tile.
  template <std::size_t Leaf>
  INTERLANE_HOST_DEVICE std::byte* at(std::size_t first, std::size_t lane) const {
    constexpr std::size_t size = Record::size_of(Leaf);
    constexpr std::size_t offset = Record::offset_of(Leaf);
    if constexpr (Layout == fixed_layout::aos) {
      return data[0] + (first + lane) * Record::size + offset;
    } else if constexpr (Layout == fixed_layout::soa) {
      return data[Leaf] + (first + lane) * size;
    } else {
      return data[0] + first * Record::size + offset * suite_width + lane * size;
    }
  }
};

template <std::size_t Size>
using bits_of = std::conditional_t<
    Size == 1, std::uint8_t,
    std::conditional_t<Size == 2, std::uint16_t,
                       std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>>;

}  // namespace interlane::bench
