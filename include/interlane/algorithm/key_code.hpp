#pragma once

#include <cstdint>

#include "interlane/base/annotations.hpp"
#include "interlane/record/leaf_type.hpp"

namespace interlane::detail {

/// Turns the bits of any number into an unsigned one that sorts alike.
struct key_code {
  std::uint64_t sign = 0;      ///< The sign bit, if there is one.
  std::uint64_t infinity = 0;  ///< Its bits, or 0 for an integer.

  INTERLANE_HOST_DEVICE static constexpr key_code of(const leaf_type& type) {
    const std::uint64_t top = std::uint64_t{1} << (8 * type.size - 1);
    switch (type.kind) {
      case scalar::i8:
      case scalar::i16:
      case scalar::i32:
      case scalar::i64: return {top, 0};
      case scalar::f16: return {top, 0x7C00};
      case scalar::bf16: return {top, 0x7F80};
      case scalar::f32: return {top, 0x7F80'0000};
      case scalar::f64: return {top, 0x7FF0'0000'0000'0000};
      default: return {};
    }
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

}  // namespace interlane::detail
