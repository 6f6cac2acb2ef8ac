#pragma once

// What happens to a number between a source and a destination. Each step is optional:
//
//   reverse its bytes -> take some bits -> scale -> change the type -> put it into some bits ->
//   reverse its bytes

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "interlane/record/scalar.hpp"
#include "record/pixel_map.hpp"

namespace interlane::detail {

enum class scaling : std::uint8_t {
  none,
  forwards,   ///< `x * scale + offset`
  backwards,  ///< `(x - offset) / scale`
};

enum class bit_use : std::uint8_t {
  none,
  takes,
  puts,  ///< Into the number that the destination holds, whose other bits stay.
};

/// The part of a change that decides which code runs.
struct change_steps {
  /// Both are `bytes` if at most the byte order changes.
  scalar from = scalar::bytes;
  scalar to = scalar::bytes;
  std::uint8_t from_size = 1;  ///< 0 for a constant, which has no source.
  std::uint8_t to_size = 1;
  bool reverses_source = false;
  bool reverses_result = false;
  detail::scaling scaling = detail::scaling::none;
  bit_use bits = bit_use::none;
  std::uint8_t first_bit = 0;
  std::uint8_t bit_count = 0;
  bool clamps = false;
  bool has_nulls = false;  ///< A bool in the source says where `missing` takes the value's place.

  friend auto operator<=>(const change_steps&, const change_steps&) = default;
};

struct value_change : change_steps {
  // These hold the bits of their numbers, so that -0.0 differs from 0.0 and a NaN equals itself.
  std::uint64_t scale = 0;
  std::uint64_t offset = 0;
  std::uint64_t missing = 0;  ///< Of the type `to`, before any reversal.
  /// With this, the numbers are an array that cannot be cut, and each channel has its own `scale`
  /// and `offset`.
  shared_pixel_map pixels = {};

  /// Reverses the bytes of each number of this size. With 1, nothing changes.
  static value_change reversal(std::size_t size);

  bool computes() const { return to != scalar::bytes; }
  bool is_none() const { return !computes() && !reverses_source && !pixels; }
  bool is_constant() const { return from_size == 0; }
  bool puts_bits() const { return bits == bit_use::puts; }
  /// Whether each piece and route with this change has just one number.
  bool is_solitary() const { return is_constant() || puts_bits() || has_nulls; }
  /// Whether two neighbours with this change may become one.
  bool can_join() const { return !is_solitary() && !pixels; }
  /// What a change with pixels does to each number of a channel.
  value_change of_channel(std::size_t channel) const;
  /// Whether some value would not fit, and that is an error.
  bool is_checked() const;

  std::size_t source_bytes(std::size_t result_bytes) const {
    return from_size == to_size ? result_bytes : result_bytes / to_size * from_size;
  }
  std::size_t result_bytes(std::size_t source_bytes) const {
    return from_size == to_size ? source_bytes : source_bytes / from_size * to_size;
  }

  /// `missing`, and the bits that a change puts, as they lie in the destination.
  std::uint64_t stored_missing() const;
  std::uint64_t stored_bit_mask() const;

  friend bool operator==(const value_change&, const value_change&) = default;
};

constexpr std::uint64_t low_bits(unsigned count) {
  return count == 0 ? 0 : ~std::uint64_t{0} >> (64 - count);
}

constexpr bool is_integer(scalar kind) {
  return traits_of(kind).family == scalar_family::signed_integer ||
         traits_of(kind).family == scalar_family::unsigned_integer;
}

constexpr bool is_float(scalar kind) { return traits_of(kind).family == scalar_family::floating; }

constexpr scalar unsigned_scalar(std::size_t size) {
  return size == 1 ? scalar::u8 : size == 2 ? scalar::u16 : size <= 4 ? scalar::u32 : scalar::u64;
}

struct integer_range {
  std::int64_t least;
  std::uint64_t greatest;
};

/// Of an integer type or bool.
constexpr integer_range range_of_type(scalar kind) {
  const auto bits = static_cast<unsigned>(8 * traits_of(kind).size);
  if (traits_of(kind).family != scalar_family::signed_integer)
    return {0, kind == scalar::boolean ? 1 : low_bits(bits)};
  return {static_cast<std::int64_t>(~low_bits(bits - 1)), low_bits(bits - 1)};
}

/// The integers that a change's result can be.
constexpr integer_range result_range(const change_steps& steps) {
  return steps.bits == bit_use::puts ? integer_range{0, low_bits(steps.bit_count)}
                                     : range_of_type(steps.to);
}

/// One change after another. Nothing if both compute. With pixels, the other must be none.
std::optional<value_change> chained(value_change first, value_change second);

/// The change that gives back the source of this one, which is no constant.
value_change undone(value_change change);

}  // namespace interlane::detail
