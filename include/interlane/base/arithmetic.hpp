#pragma once

#include <cstddef>
#include <cstdint>

#include "interlane/base/annotations.hpp"
#include "interlane/base/error.hpp"

namespace interlane::detail {

/// No size may pass this, so that any difference of two addresses fits a std::ptrdiff_t.
inline constexpr std::size_t max_bytes = PTRDIFF_MAX;

template <class T>
INTERLANE_HOST_DEVICE constexpr T divide_up(T value, T divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <class T>
INTERLANE_HOST_DEVICE constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

[[noreturn]] inline void throw_too_large() {
  throw argument_error("these records would take more than 2^63 bytes");
}

constexpr std::size_t checked_add(std::size_t a, std::size_t b) {
  if (a > max_bytes || b > max_bytes - a) throw_too_large();
  return a + b;
}

constexpr std::size_t checked_multiply(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > max_bytes) throw_too_large();
  return product;
}

}  // namespace interlane::detail
