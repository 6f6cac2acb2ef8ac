#include "base/scanner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <initializer_list>
#include <utility>

#include "base/fail.hpp"

namespace interlane::detail {
namespace {

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// The size of whichever of `marks` starts `text`, or 0.
std::size_t mark_size(std::string_view text, std::initializer_list<std::string_view> marks) {
  for (const std::string_view mark : marks) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

/// Text from a web page or a file brings no-break and zero-width spaces and byte-order marks, which
/// would otherwise become an unseen part of a name.
std::size_t space_size(std::string_view text) {
  return mark_size(text, {" ", "\t", "\r", "\n", "\u00A0", "\u200B", "\u202F", "\uFEFF"});
}

std::size_t word_size(std::string_view text) {
  std::size_t size = 0;
  // Every schema prints its names, so ASCII is spared the search among the spaces.
  while (size < text.size() && is_word_character(text[size]) &&
         (static_cast<unsigned char>(text[size]) < 0x80 || space_size(text.substr(size)) == 0))
    ++size;
  return size;
}

bool is_utf8_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

bool has_invisible(std::string_view text) {
  while (!text.empty()) {
    if (is_invisible(take_character(text).code)) return true;
  }
  return false;
}

}  // namespace

character take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  character found{lead, text.substr(0, 1), lead < 0x80};
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length >= 2 && length <= 4 && length <= text.size()) {
    char32_t code = lead & (0x7FU >> length);
    bool continued = true;
    for (const char next : text.substr(1, length - 1)) {
      continued &= (next & 0xC0) == 0x80;
      code = code << 6 | (next & 0x3F);
    }
    constexpr std::array<char32_t, 5> least = {0, 0, 0x80, 0x800, 0x10000};
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (continued && code >= least[length] && code <= 0x10FFFF && !surrogate) {
      found = {code, text.substr(0, length), true};
    }
  }
  text.remove_prefix(found.bytes.size());
  return found;
}

bool starts_with_curly_quote(std::string_view text) {
  return mark_size(text, {"\u2018", "\u201C", "\u201D", "\u201E"}) > 0;
}

bool is_invisible(char32_t code) {
  if (code < 0x7F) return code < 0x20;
  constexpr std::array<std::pair<char32_t, char32_t>, 13> ranges = {{
      {0x7F, 0xA0},        // Controls, and the no-break space.
      {0xAD, 0xAD},        // The soft hyphen.
      {0x61C, 0x61C},      // The Arabic letter mark.
      {0x1680, 0x1680},    // The Ogham space.
      {0x180E, 0x180E},    // The Mongolian vowel separator.
      {0x2000, 0x200F},    // Spaces of every width, joiners and direction marks.
      {0x2028, 0x202F},    // Line separators, direction overrides and the narrow no-break space.
      {0x205F, 0x206F},    // Invisible operators and direction isolates.
      {0x3000, 0x3000},    // The ideographic space.
      {0x3164, 0x3164},    // The Hangul filler.
      {0xFEFF, 0xFEFF},    // The byte-order mark.
      {0xFFF9, 0xFFFB},    // Annotation marks.
      {0xE0000, 0xE007F},  // Tags.
  }};
  return std::any_of(ranges.begin(), ranges.end(),
                     [&](auto range) { return code >= range.first && code <= range.second; });
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const auto [code, bytes, valid] = take_character(text);
    if (is_invisible(code)) {
      for (const char byte : bytes)
        quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      continue;
    }
    if (code == '"' || code == '\\') quoted += '\\';
    quoted += bytes;
  }
  return quoted + '"';
}

void append_utf8(std::string& text, char32_t code) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> lead = {0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead[more] | code >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most_characters = 48;
  std::string start;
  for (std::size_t i = 0; i < most_characters && !text.empty(); ++i) {
    const character next = take_character(text);
    // quote() shows an invisible character by its bytes, which must be those of the file.
    if (is_invisible(next.code)) {
      start += next.bytes;
    } else {
      append_utf8(start, next.code);
    }
  }
  return quote(text.empty() ? start : start + "...");
}

std::string quote_if_needed(std::string_view name) {
  const bool bare = !name.empty() && word_size(name) == name.size() &&
                    !starts_with_curly_quote(name) && !has_invisible(name);
  return bare ? std::string(name) : quote(name);
}

void scanner::skip_space() {
  while (const std::size_t size = space_size(text_.substr(position_))) position_ += size;
  token_ = position_;
}

std::string_view scanner::space() {
  const std::size_t start = position_;
  skip_space();
  return text_.substr(start, position_ - start);
}

bool scanner::at_end() {
  skip_space();
  return position_ == text_.size();
}

bool scanner::next_is(char symbol) { return !at_end() && text_[position_] == symbol; }

bool scanner::accept(char symbol) {
  if (!next_is(symbol)) return false;
  ++position_;
  return true;
}

bool scanner::accept_adjacent(char symbol) {
  return text_.substr(position_).starts_with(symbol) && accept(symbol);
}

void scanner::refuse_curly_quote() {
  skip_space();
  if (starts_with_curly_quote(text_.substr(position_)))
    fail("this quote is curly; type a straight one");
}

void scanner::expect(char symbol, std::string_view purpose) {
  if (!accept(symbol)) fail(fmt::format("expected '{}' {}", symbol, purpose));
}

bool scanner::accept_keyword(std::string_view keyword) {
  const std::size_t start = position_;
  if (lower_case(word()) == keyword && !next_is(':')) return true;
  position_ = start;
  return false;
}

std::string_view scanner::word() {
  skip_space();
  position_ += word_size(text_.substr(position_));
  return text_.substr(token_, position_ - token_);
}

std::string_view scanner::unspaced(std::string_view stops) {
  skip_space();
  while (position_ < text_.size() && stops.find(text_[position_]) == std::string_view::npos &&
         space_size(text_.substr(position_)) == 0) {
    ++position_;
  }
  return text_.substr(token_, position_ - token_);
}

std::string scanner::name() {
  if (!accept('"')) {
    refuse_curly_quote();
    const std::string_view bare = word();
    if (bare.empty()) fail("expected a field's name");
    return std::string(bare);
  }
  std::string unquoted;
  while (position_ < text_.size()) {
    const char c = text_[position_++];
    if (c == '"') return unquoted;
    unquoted += c == '\\' ? escaped_character() : c;
  }
  fail("this quote is never closed");
}

char scanner::escaped_character() {
  const std::string_view rest = text_.substr(position_);
  if (rest.starts_with('"') || rest.starts_with('\\')) return text_[position_++];
  unsigned char code = 0;
  if (rest.size() < 3 || rest[0] != 'x' ||
      std::from_chars(rest.data() + 1, rest.data() + 3, code, 16).ptr != rest.data() + 3) {
    fail(R"(a backslash in a name must start \", \\ or \x and two hexadecimal digits)");
  }
  position_ += 3;
  return static_cast<char>(code);
}

std::size_t scanner::number(std::string_view purpose) {
  const std::string_view digits = word();
  std::size_t value = 0;
  const auto [end, status] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (status == std::errc::result_out_of_range) fail(fmt::format("{} is too large", purpose));
  if (status != std::errc() || end != digits.data() + digits.size()) {
    fail(fmt::format("expected {}, a whole number", purpose));
  }
  return value;
}

void scanner::fail(std::string_view cause) const {
  if (token_ == text_.size()) detail::fail("{}, at its end: {}", subject_, cause);
  constexpr std::size_t excerpt_bytes = 24;
  std::size_t end = std::min(token_ + excerpt_bytes, text_.size());
  while (end > token_ && end < text_.size() && is_utf8_continuation(text_[end])) --end;
  detail::fail("{}, at column {} ({}): {}", subject_, token_ + 1,
               quote(text_.substr(token_, end - token_)), cause);
}

}  // namespace interlane::detail
