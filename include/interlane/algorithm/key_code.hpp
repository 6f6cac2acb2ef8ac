#pragma once

#include <cstdint>

#include "interlane/base/annotations.hpp"
#include "interlane/record/scalar.hpp"

namespace interlane::detail {

/// Turns the bits of any number into an unsigned one that sorts alike.
struct key_code {
  std::uint64_t sign = 0;      ///< The sign bit, if there is one.
  std::uint64_t infinity = 0;  ///< Its bits, or 0 for an integer.

  static constexpr key_code of(scalar kind) {
    const scalar_traits& type = traits_of(kind);
    const bool has_sign =
        type.family == scalar_family::signed_integer || type.family == scalar_family::floating;
    return {has_sign ? std::uint64_t{1} << (8 * type.size - 1) : 0, type.infinity};
  }

  /// Both zeros get one code, and all NaNs the greatest.
  INTERLANE_HOST_DEVICE constexpr std::uint64_t encode(std::uint64_t bits) const {
    if (infinity == 0) return bits ^ sign;
    const std::uint64_t magnitude = bits & (sign - 1);
    if (magnitude > infinity) return sign + infinity + 1;
    return magnitude == bits ? sign + magnitude : sign - magnitude;
  }

  INTERLANE_HOST_DEVICE constexpr std::uint64_t decode(std::uint64_t code) const {
    if (infinity == 0) return code ^ sign;
    return code >= sign ? code - sign : sign | (sign - code);
  }
};

/// A variable, since device code cannot read the table of scalars.
template <scalar Kind>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): clang-tidy takes the substituted value for one.
inline constexpr key_code key_code_of = key_code::of(Kind);

}  // namespace interlane::detail
