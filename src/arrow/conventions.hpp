#pragma once

// What import and export agree on: metadata, extension types, units of time and bitmaps.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

namespace interlane::detail {

using arrow_entries = std::map<std::string, std::string>;

inline constexpr const char* extension_name_key = "ARROW:extension:name";
inline constexpr const char* extension_metadata_key = "ARROW:extension:metadata";
/// On strings that had this fixed length, so that they can have it again.
inline constexpr const char* string_length_key = "interlane.string_length";

/// The letters of Arrow's units of time, and the same units as labels have them.
inline constexpr std::string_view arrow_unit_letters = "smun";
inline constexpr std::string_view arrow_unit_labels[] = {"s", "ms", "us", "ns"};

/// These have 32 bits in Arrow, and 64 in a record.
inline bool is_narrow_time(std::string_view format) {
  return format == "tdD" || format == "tts" || format == "ttm";
}

/// A datetime or a duration that is "no time", and in Arrow a null.
inline constexpr std::int64_t no_time = INT64_MIN;

/// Whether an extension type is just a name for values of this format, which a label can keep.
bool is_leaf_extension(std::string_view extension, std::string_view format);

/// Empty if there are no entries.
std::string encode_metadata(const arrow_entries& entries);

/// Without entries that are not text, and without other libraries' notes on the columns' types,
/// which a selection would make wrong.
arrow_entries users_metadata(arrow_entries entries);

/// Arrow's buffers may have any alignment.
template <class Value>
Value value_at(const std::byte* array, std::size_t i) {
  Value value;
  std::memcpy(&value, array + i * sizeof value, sizeof value);
  return value;
}

inline bool bit_at(const std::byte* bitmap, std::size_t i) {
  return (std::to_integer<unsigned>(bitmap[i / 8]) >> i % 8 & 1U) != 0;
}

}  // namespace interlane::detail
