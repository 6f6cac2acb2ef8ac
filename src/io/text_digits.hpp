#pragma once

// Runs of decimal digits, which are most of what a text file's parser sees. The text must not end
// in a digit.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace interlane::detail {

/// Appends the digits that stand here to `value`, which may wrap around, and returns their end.
inline const char* add_digits(const char* at, std::uint64_t& value) {
  for (unsigned digit = 0; (digit = *at - '0') < 10; ++at) value = 10 * value + digit;
  return at;
}

inline const char* after_digits(const char* at) {
  std::uint64_t unused = 0;
  return add_digits(at, unused);
}

/// An f64 holds every integer of this many digits.
inline constexpr std::ptrdiff_t exact_digits = 15;

/// A file's numbers tend to be alike, so after a real longer than this, the next is not first tried
/// as a short one. It is one less than in `1.234567e+00`, the usual spelling with an exponent.
inline constexpr std::ptrdiff_t short_real_bytes = 11;

/// Reads a number like `-0.25`, of at most 14 digits and a point, and returns its end or else null.
/// Its digits and its power of ten are both exact in an f64, so one division rounds it correctly.
/// A reader of f32 relies on there being at most 13 decimals.
inline const char* read_short_real(const char* at, double& value) {
  static constexpr std::array<double, exact_digits + 1> powers_of_ten = {
      1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const bool negative = *at == '-';
  const char* const first = at + (negative || *at == '+' ? 1 : 0);
  std::uint64_t digits = 0;
  const char* const point = add_digits(first, digits);
  const char* const decimals = point + (*point == '.' ? 1 : 0);
  const char* const after = add_digits(decimals, digits);
  if (point == first || after - first > exact_digits) return nullptr;
  const double size =
      static_cast<double>(static_cast<std::int64_t>(digits)) / powers_of_ten[after - decimals];
  value = negative ? -size : size;
  return after;
}

/// As after_digits(), but faster on long runs: it tests eight bytes at a time.
inline const char* after_many_digits(const char* at, const char* end) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  for (std::uint64_t bytes = 0; end - at >= 8; at += 8) {
    std::memcpy(&bytes, at, sizeof bytes);
    // Only a digit has the top bit clear in both. Digits cause no carry into the next byte.
    const std::uint64_t below = bytes - '0' * each_byte;
    const std::uint64_t above = bytes + (0x7F - '9') * each_byte;
    if (const std::uint64_t others = (below | above) & 0x80 * each_byte)
      return at + std::countr_zero(others) / 8;
  }
  return after_digits(at);
}

}  // namespace interlane::detail
