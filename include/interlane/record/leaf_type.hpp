#pragma once

#include <bit>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "interlane/record/scalar.hpp"

namespace interlane {

/// What an opaque leaf holds. The library moves it whole, but will not mix up two meanings.
enum class meaning {
  none,         ///< Plain bytes, which convert to and from any meaning of their size.
  string,       ///< Bytes of text, padded with zeros.
  unicode,      ///< Code points of 4 bytes each, padded with zeros.
  complex,      ///< Two floats: the real part, then the imaginary one.
  datetime,     ///< An i64 count of `unit` since 1970 in UTC. The least value is "no time".
  duration,     ///< An i64 count of `unit`, likewise.
  long_double,  ///< As the machine that made it defines it.
};

/// The keys of the labels that the library knows. It carries any others along.
namespace label {
/// Like "km", or for a time "ns". A conversion between two units is refused.
inline constexpr const char* unit = "unit";
/// The zone in which a datetime is shown.
inline constexpr const char* timezone = "timezone";
/// Another library's name for opaque bytes. A conversion between two such names is refused.
inline constexpr const char* type = "type";
/// The Arrow format or extension that the values came as, where their type does not say it.
inline constexpr const char* arrow = "arrow";
}  // namespace label

/// The type of one leaf.
struct leaf_type {
  scalar kind;
  std::size_t size;
  std::size_t alignment;
  /// Of each number in the leaf. A conversion between the two orders reverses their bytes.
  std::endian order = std::endian::native;
  interlane::meaning meaning = interlane::meaning::none;  ///< Only where `kind` is `bytes`.
  std::map<std::string, std::string, std::less<>> labels = {};

  /// A number or a bool, aligned to its size.
  static leaf_type of(scalar kind) { return {kind, traits_of(kind).size, traits_of(kind).size}; }

  static leaf_type bytes(std::size_t size, std::size_t alignment = 1) {
    return {scalar::bytes, size, alignment};
  }

  /// An opaque leaf of `size` bytes, aligned as its numbers are.
  static leaf_type of(interlane::meaning held, std::size_t size);

  /// Reads what to_string() writes, such as `>f32` or `datetime(unit=ns)`.
  static leaf_type parse(std::string_view text);

  /// The size of each number in the leaf: 4 for `complex64`, and 1 for bytes that have no order.
  std::size_t number_size() const noexcept;

  /// Empty if there is no such label.
  std::string_view label(std::string_view key) const {
    const auto found = labels.find(key);
    return found == labels.end() ? std::string_view() : found->second;
  }

  friend bool operator==(const leaf_type&, const leaf_type&) = default;
};

/// The type as record text spells it: `f32`, `bytes12`.
std::string to_string(const leaf_type& type);

}  // namespace interlane
