#include "io/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace interlane::detail {

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text).valid) return false;
  }
  return true;
}

std::string_view without_plus(std::string_view number) {
  return number.substr(number.starts_with('+') && !number.starts_with("+-") ? 1 : 0);
}

std::optional<double> parse_real(std::string_view text) {
  text = without_plus(text);
  double value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<std::size_t> parse_count(std::string_view text) {
  std::size_t count = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (status == std::errc() && end == text.data() + text.size()) return count;
  const double value = parse_real(text).value_or(-1);
  // Up to 2^53 a double holds every whole number.
  if (value < 0 || value >= 0x1p53 || value != std::floor(value) || text.ends_with(".000")) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(value);
}

std::string percent_encode(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const character next = take_character(bytes);
    if (next.valid && next.code != '%') {
      text += next.bytes;
    } else {
      text += fmt::format("%{:02X}", std::uint32_t{next.code});
    }
  }
  return text;
}

std::string percent_decode(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char code = 0;
    const char* digits = text.data() + i + 1;
    const bool escape = text[i] == '%' && i + 2 < text.size() &&
                        std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    bytes += escape ? static_cast<char>(code) : text[i];
    if (escape) i += 2;
  }
  return bytes;
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const char32_t code = take_character(text).code;
    if (code == '\n') {
      json += "\\n";
    } else if (code < 0x20 || (code >= 0x7F && code < 0xA0)) {
      json += fmt::format("\\u{:04x}", std::uint32_t{code});
    } else {
      if (code == '"' || code == '\\') json += '\\';
      append_utf8(json, code);
    }
  }
  return json + '"';
}

}  // namespace interlane::detail
