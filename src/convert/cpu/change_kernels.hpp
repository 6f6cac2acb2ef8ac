#pragma once

// The CPU's loops that change values, each over a plain array of numbers at any alignment.

#include <array>
#include <cstddef>

#include "convert/cpu/kernels.hpp"
#include "record/value_change.hpp"

namespace interlane::detail::cpu {

/// Returns whether every number fits. The two arrays do not overlap.
using change_kernel = bool (*)(const std::byte* from, std::byte* to, std::size_t count,
                               const value_change& change);

inline constexpr std::size_t number_types = static_cast<std::size_t>(scalar::bytes);

struct change_kernel_set {
  /// By the two types. Null for a pair that must go by way of i32 or f32, which rounds no more.
  std::array<std::array<change_kernel, number_types>, number_types> casts;
  /// From f64 to an f32 that can be rounded again to f16, with the result of rounding once.
  change_kernel round_to_odd;
  /// To f64, by the source's type. Null but for i32, f32 and f64.
  std::array<change_kernel, number_types> scale;
  change_kernel unscale;
  // The rest are by the logarithm of the number's size.
  std::array<change_kernel, 4> take_bits;
  std::array<change_kernel, 4> place_bits;  ///< Clamps and shifts them, and zeroes the others.
  std::array<change_kernel, 4> fill;
  std::array<change_kernel, 4> fill_nulls;  ///< `from` is the bools.
};

/// For the same SIMD target, or for the nearest one.
const change_kernel_set& change_kernels_beside(const kernel_set& kernels);

}  // namespace interlane::detail::cpu
