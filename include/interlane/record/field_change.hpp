#pragma once

// What a selection does to the values of a field on their way.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "interlane/record/scalar.hpp"

namespace interlane {

/// A constant of any numeric type. An integer of 64 bits stays exact.
struct missing_value : std::variant<double, std::int64_t, std::uint64_t> {
  using variant::variant;

  /// By their bits, so that a NaN equals itself.
  friend bool operator==(const missing_value& a, const missing_value& b) noexcept {
    return a.index() == b.index() && a.bits() == b.bits();
  }

 private:
  std::uint64_t bits() const noexcept {
    if (const auto* real = std::get_if<double>(this)) return std::bit_cast<std::uint64_t>(*real);
    const auto* whole = std::get_if<std::int64_t>(this);
    return whole ? static_cast<std::uint64_t>(*whole) : *std::get_if<std::uint64_t>(this);
  }
};

/// What becomes of a NaN, or of a value out of range, that goes to an integer type.
enum class overflow {
  error,  ///< The call throws value_error.
  clamp,  ///< It gives the nearest integer of that type, and 0 for a NaN.
};

/// `count` bits of an integer, from bit `first` upwards. Bit 0 is the least significant.
struct bit_range {
  unsigned first;
  unsigned count;

  friend bool operator==(const bit_range&, const bit_range&) = default;
};

/// The steps apply in this order: `bits`, `shape`, `axes`, `scale` and `offset`, `type`.
struct field_change {
  /// Of each number in the result. Without it they keep their type, but scaled integers become f64.
  std::optional<scalar> type = {};
  /// `x * scale + offset` in f64, with each operation rounded. Each has one number, or one for each
  /// index of the result's last axis, or one for each element.
  std::vector<double> scale = {};
  std::vector<double> offset = {};
  /// Takes these bits as an unsigned number.
  std::optional<bit_range> bits = {};
  /// Reads the elements, in row-major order, as an array of this shape. One extent may be -1.
  std::vector<std::ptrdiff_t> shape = {};
  /// Axis `i` of the result is axis `axes[i]` of that array, as in NumPy's transpose.
  std::vector<std::size_t> axes = {};
  /// The result where a source is absent or null. It is not scaled.
  std::optional<missing_value> missing = {};
  std::optional<interlane::overflow> overflow = {};
  /// A dictionary column of an Arrow table gives its codes. Other fields are not affected.
  bool codes = false;
  /// The type of the numbers before the change. It is checked, and `undo` makes it.
  std::optional<scalar> stored = {};
  /// Runs the steps backwards, to write what the same change read.
  bool undo = false;

  friend bool operator==(const field_change&, const field_change&) = default;
};

/// What holds for each entry of a selection that does not say otherwise.
struct selection_defaults {
  /// A float type applies to the floats, and an integer type to the integers.
  std::optional<scalar> type = {};
  /// For nulls. An absent field needs a `missing` of its own.
  std::optional<missing_value> missing = {};
  std::optional<interlane::overflow> overflow = {};
  /// Every dictionary column of an Arrow table gives its codes.
  bool codes = false;
  /// If not empty, the result has one field of this name: an array of all the numbers, in `type`.
  std::string matrix = {};

  friend bool operator==(const selection_defaults&, const selection_defaults&) = default;
};

}  // namespace interlane
