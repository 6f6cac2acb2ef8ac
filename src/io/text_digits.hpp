#pragma once

// Runs of decimal digits, which are most of what a text file's parser sees. The text must not end
// in a digit.

#include <bit>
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
