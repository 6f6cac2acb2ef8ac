#pragma once

// The CPU's loops that change values. They work on *packets*: 32 numbers that follow each other, at
// any alignment. One call takes packets from many places, such as the same records of 50 columns,
// and no loop has a remainder.

#include <array>
#include <cstddef>
#include <cstdint>

#include "convert/cpu/kernels.hpp"
#include "record/value_change.hpp"

namespace interlane::detail::cpu {

inline constexpr std::size_t packet_numbers = 32;

/// The address of each packet is a sum, which may wrap.
struct packet_list {
  std::uintptr_t base = 0;
  const std::uintptr_t* offsets = nullptr;

  [[gnu::always_inline]] std::byte* operator[](std::size_t i) const {
    return reinterpret_cast<std::byte*>(base + offsets[i]);
  }
};

/// Changes `count` packets, and returns whether every number fits. The two sides do not overlap.
using change_kernel = bool (*)(packet_list from, packet_list to, std::size_t count,
                               const value_change& change);

inline constexpr std::size_t number_types = static_cast<std::size_t>(scalar::bytes);

/// Null for each pair of types that must go by way of a third.
struct kernels_by_types {
  std::array<std::array<change_kernel, number_types>, number_types> all;

  constexpr change_kernel operator()(scalar from, scalar to) const {
    return all[static_cast<std::size_t>(from)][static_cast<std::size_t>(to)];
  }
};

struct change_kernel_set {
  kernels_by_types cast;   ///< The third type is i32 or f32, which rounds no more.
  kernels_by_types scale;  ///< The third type is f64.
  // These two compute in f32, and so are right only for some factors and offsets.
  kernels_by_types scale_in_floats;
  kernels_by_types scale_in_float_pairs;  ///< For bytes. It is slower, but more often right.
  change_kernel unscale;
  // The rest are by the logarithm of the number's size.
  std::array<change_kernel, 4> copy;
  std::array<change_kernel, 5> reverse;
  std::array<change_kernel, 4> take_bits;
  std::array<change_kernel, 4> place_bits;  ///< Clamps and shifts them, and zeroes the others.
  std::array<change_kernel, 4> fill;
  std::array<change_kernel, 4> fill_nulls;  ///< `from` is the bools.
};

/// For the same SIMD target, or for the nearest one.
const change_kernel_set& change_kernels_beside(const kernel_set& kernels);

}  // namespace interlane::detail::cpu
