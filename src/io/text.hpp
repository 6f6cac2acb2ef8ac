#pragma once

// Names and comments in files are bytes in no promised encoding. These make them fit elsewhere.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "base/scanner.hpp"

namespace interlane::detail {

bool is_utf8(std::string_view text);

/// `number` without the sign of `+1`, which from_chars refuses.
std::string_view without_plus(std::string_view number);

/// Like `0.5`, `+2` and `1E5`, whatever the locale.
std::optional<double> parse_real(std::string_view text);

/// Like `4096` and, below 2^53, `+1e7`; but not `10.000`, which to some is ten thousand.
std::optional<std::size_t> parse_count(std::string_view text);

/// Valid UTF-8 for any bytes: `%` and the bytes that are not valid become `%` and two hex digits.
std::string percent_encode(std::string_view bytes);
std::string percent_decode(std::string_view text);

/// A JSON string, quotes included. Bytes that are not UTF-8 are read as Latin-1.
std::string json_string(std::string_view text);

/// The same for bytes that must come back as they are, through percent_decode().
inline std::string json_bytes(std::string_view bytes) { return json_string(percent_encode(bytes)); }

}  // namespace interlane::detail
