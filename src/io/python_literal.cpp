#include "io/python_literal.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/fail.hpp"
#include "io/text.hpp"

namespace interlane::detail {

bool python_scanner::at_end() {
  position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
  return position_ == text_.size();
}

bool python_scanner::accept(std::string_view token) {
  if (at_end() || !text_.substr(position_).starts_with(token)) return false;
  position_ += token.size();
  return true;
}

void python_scanner::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("expected '{}'", token));
}

std::string python_scanner::string() {
  accept("u");  // Python 2
  if (!accept("'") && !accept("\"")) fail("expected a string");
  const char close = text_[position_ - 1];
  std::string value;
  while (position_ < text_.size()) {
    const char c = text_[position_++];
    if (c == close) return value;
    if (c != '\\') {
      value += c;
    } else if (const char32_t code = escaped_character(); code >= 0xDC80 && code <= 0xDCFF) {
      value += static_cast<char>(code);  // How Python spells a byte that is not UTF-8.
    } else {
      append_utf8(value, code);
    }
  }
  fail("a string is never closed");
}

char32_t python_scanner::escaped_character() {
  constexpr std::string_view letters = "\\'\"nrt";
  constexpr std::string_view meanings = "\\'\"\n\r\t";
  const char letter = position_ < text_.size() ? text_[position_++] : '?';
  if (const auto found = letters.find(letter); found != std::string_view::npos) {
    return meanings[found];
  }
  const std::size_t width = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  const std::string_view digits = text_.substr(position_, width);
  std::uint32_t code = 0;
  const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
  if (width == 0 || static_cast<std::size_t>(read.ptr - digits.data()) != width ||
      code > 0x10FFFF) {
    fail("a backslash starts no known escape");
  }
  position_ += width;
  return code;
}

std::size_t python_scanner::number() {
  at_end();
  std::size_t value = 0;
  const auto read = std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
  if (read.ec == std::errc::result_out_of_range) fail("this number is too large");
  if (read.ec != std::errc()) fail("expected a whole number");
  position_ = static_cast<std::size_t>(read.ptr - text_.data());
  accept("L");  // Python 2
  return value;
}

bool python_scanner::boolean() {
  if (accept("True")) return true;
  if (!accept("False")) fail("expected True or False");
  return false;
}

std::vector<std::size_t> python_scanner::numbers() {
  constexpr std::size_t most_dimensions = 64;  // NumPy's own limit.
  if (!accept("(")) return {number()};
  std::vector<std::size_t> values;
  items(")", [&] {
    if (values.size() == most_dimensions) fail("there are too many dimensions");
    values.push_back(number());
  });
  return values;
}

void python_scanner::fail(std::string_view cause) const {
  if (position_ == text_.size()) detail::fail("the header, at its end: {}", cause);
  detail::fail("the header, at column {} ({}): {}", position_ + 1, excerpt(text_.substr(position_)),
               cause);
}

std::string python_string(std::string_view text) {
  const auto has = [&](char c) { return text.find(c) != std::string_view::npos; };
  const char mark = has('\'') && !has('"') ? '"' : '\'';
  std::string literal(1, mark);
  while (!text.empty()) {
    const char32_t code = take_character(text).code;
    if (code < 0x20 || (code >= 0x7F && code <= 0xA0)) {
      literal += fmt::format("\\x{:02x}", std::uint32_t{code});
      continue;
    }
    if (code == '\\' || code == static_cast<char32_t>(mark)) literal += '\\';
    append_utf8(literal, code);
  }
  return literal + mark;
}

std::string python_tuple(const std::vector<std::size_t>& numbers) {
  std::vector<std::string> parts;
  parts.reserve(numbers.size());
  for (const std::size_t number : numbers) parts.push_back(std::to_string(number));
  return fmt::format("({}{})", join(parts, ", "), numbers.size() == 1 ? "," : "");
}

}  // namespace interlane::detail
