#include "io/ply_decoders.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "io/text.hpp"
#include "io/text_digits.hpp"

namespace interlane::detail {
namespace {

/// A double written out in full with `%f` takes some 320 characters.
constexpr std::size_t max_word_bytes = 2048;

bool ends_ply_line(char c) { return c == '\n' || c == '\r'; }
bool is_ply_blank(char c) { return static_cast<unsigned char>(c) <= ' ' && !ends_ply_line(c); }

/// The bytes before the first that is at most `last`. It looks at eight at a time, because a branch
/// on each one is mispredicted at the end of nearly every number.
std::size_t bytes_above(unsigned char last, std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::size_t size = 0;
  for (std::uint64_t bytes = 0; size + sizeof bytes <= text.size(); size += sizeof bytes) {
    std::memcpy(&bytes, text.data() + size, sizeof bytes);
    const std::uint64_t ends = (bytes - ones * (last + 1)) & ~bytes & ones * 0x80;
    if (ends != 0) return size + std::countr_zero(ends) / 8;
  }
  while (size < text.size() && static_cast<unsigned char>(text[size]) > last) ++size;
  return size;
}

/// Reads a short number without an exponent, and returns its end. For any other word, it returns
/// null.
template <class Number>
const char* read_plain_number(const char* at, Number& value) {
  const char* after = nullptr;
  if constexpr (std::is_integral_v<Number>) {
    const bool negative = std::is_signed_v<Number> && *at == '-';
    const char* const first = at + (negative ? 1 : 0);
    std::uint64_t size = 0;
    after = add_digits(first, size);
    if (after == first || after - first > exact_digits || !std::in_range<Number>(size))
      return nullptr;
    value = static_cast<Number>(negative ? -size : size);
  } else {
    double wide = 0;
    after = read_short_real(at, wide);
    if (after == nullptr) return nullptr;
    // Rounding to an f64 and then to an f32 can miss the nearest f32, but only with 14 decimals or
    // more.
    value = static_cast<Number>(wide);
  }
  return static_cast<unsigned char>(*after) <= ' ' ? after : nullptr;
}

const ply_property& property_at(const ply_run& run, std::size_t index) {
  return run.first[run.first->length_type ? 0 : index];
}

std::size_t checked_length(const ply_run& list, std::int64_t length) {
  if (length < 0) fail<ply_fault>("list {} has the length {}", excerpt(list.first->name), length);
  return static_cast<std::size_t>(length);
}

/// A comma, a semicolon, or a byte of a character such as the no-break space.
bool has_foreign_separator(std::string_view word) {
  return word.find_first_of(",;\xC2\xE2") != std::string_view::npos;
}

[[noreturn]] void fail_number(std::string_view word, const std::string& name) {
  fail<ply_fault>("property {} is {}, which is not a number{}", excerpt(name), excerpt(word),
                  has_foreign_separator(word)
                      ? "; PLY has plain spaces between values, and a point before the decimals"
                      : "");
}

/// The spellings that from_chars refuses though their meaning is clear, such as `+1` and `255.0`.
template <class Number>
Number parse_unusual_integer(std::string_view word, scalar type, const std::string& name) {
  if (type == scalar::u8) {  // A `bool` is one.
    const std::string lower = lower_case(word);
    if (lower == "true" || lower == "false") return lower == "true" ? 1 : 0;
  }
  const auto parsed = parse_unusual_real<long double>(word);
  if (!parsed) fail_number(word, name);
  const long double wide = parsed->value;
  if (wide != std::floor(wide) || wide < std::numeric_limits<Number>::min() ||
      wide > std::numeric_limits<Number>::max()) {
    fail<ply_fault>("property {} is {}, which does not fit the type {}", excerpt(name),
                    excerpt(word), ply_type_name(type));
  }
  return static_cast<Number>(wide);
}

}  // namespace

std::size_t ply_binary_decoder::length_of_any_type(const ply_run& list) {
  const auto length = with_ply_type(*list.first->length_type, [&](auto value) {
    std::array<std::byte, sizeof value> bytes{};
    read_values(bytes.data(), bytes.size(), 1);
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bits |= std::to_integer<std::uint64_t>(bytes[i])
              << ply_length_shift(encoding_, bytes.size(), i);
    return static_cast<std::int64_t>(static_cast<decltype(value)>(bits));
  });
  return checked_length(list, length);
}

void ply_binary_decoder::read_in_pieces(std::byte* values, std::size_t bytes) {
  if (bytes > in_.remaining()) fail_end();
  while (bytes > 0) {
    const std::string_view piece = in_.peek(1).substr(0, bytes);
    std::memcpy(values, piece.data(), piece.size());
    in_.skip(piece.size());
    values += piece.size();
    bytes -= piece.size();
  }
}

void ply_binary_decoder::fail_end() { throw ply_fault("the file ends inside this record"); }

bool ply_text_decoder::at_end() {
  for (;; in_.skip(1)) {
    const std::string_view ahead = in_.peek(2);
    if (ahead.empty()) return true;
    if (ends_ply_line(ahead[0])) {
      line_ += ahead[0] == '\r' && ahead.size() > 1 && ahead[1] == '\n' ? 0 : 1;
    } else if (!is_ply_blank(ahead[0])) {
      return false;
    }
  }
}

void ply_text_decoder::skip_line() {
  for (;;) {
    const std::string_view ahead = in_.peek(1);
    const std::size_t size = bytes_above('\r', ahead);
    in_.skip(size);
    if (ahead.empty() || (size < ahead.size() && ends_ply_line(ahead[size]))) return;
    if (size < ahead.size()) in_.skip(1);
  }
}

inline std::string_view ply_text_decoder::word() {
  std::string_view ahead = in_.peek(max_word_bytes);
  while (!ahead.empty() && is_ply_blank(ahead[0])) {
    in_.skip(1);
    ahead = in_.peek(max_word_bytes);
  }
  const std::size_t size = bytes_above(' ', ahead.substr(0, max_word_bytes));
  if (size == max_word_bytes) fail<ply_fault>("{} is too long to be a number", excerpt(ahead));
  in_.skip(size);
  return ahead.substr(0, size);
}

inline std::string_view ply_text_decoder::word_for(const ply_run& run, std::size_t index) {
  const std::string_view found = word();
  if (found.empty()) {
    fail<ply_fault>("the {} ends where a value of {} should stand",
                    in_.remaining() == 0 ? "file" : "line", excerpt(property_at(run, index).name));
  }
  return found;
}

template <class Number>
Number ply_text_decoder::parse(std::string_view word, scalar type, const std::string& name) {
  Number value{};
  const auto [end, status] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (status == std::errc() && end == word.data() + word.size()) return value;
  if constexpr (std::is_integral_v<Number>) {
    return parse_unusual_integer<Number>(word, type, name);
  } else {
    const auto parsed = parse_unusual_real<Number>(word);
    if (!parsed) fail_number(word, name);
    if (parsed->too_large) noticed_.add(oddity::too_large, line_, word);
    return parsed->value;
  }
}

template <class Number>
inline Number ply_text_decoder::number(const ply_run& run, std::size_t index, scalar type) {
  // A number that the bytes ahead cut off would be too long to be plain.
  const std::string_view ahead = in_.peek(max_word_bytes);
  if (!ahead.empty() && (std::is_integral_v<Number> || has_short_reals_)) {
    Number value{};
    if (const char* after = read_plain_number(ahead.data() + (ahead[0] == ' ' ? 1 : 0), value)) {
      in_.skip(after - ahead.data());
      return value;
    }
  }
  const std::string_view found = word_for(run, index);
  if constexpr (!std::is_integral_v<Number>)
    has_short_reals_ = std::ssize(found) <= short_real_bytes;
  return parse<Number>(found, type, property_at(run, index).name);
}

void ply_text_decoder::begin_record() {
  if (at_end()) throw ply_fault("the file ends before this record");
}

void ply_text_decoder::end_record() {
  if (const std::string_view extra = word(); !extra.empty()) {
    fail<ply_fault>("{} follows the last value that the header declares", excerpt(extra));
  }
}

std::size_t ply_text_decoder::length(const ply_run& list) {
  const scalar type = *list.first->length_type;
  const auto value = with_ply_type(type, [&](auto zero) {
    return static_cast<std::int64_t>(number<decltype(zero)>(list, 0, type));
  });
  return checked_length(list, value);
}

void ply_text_decoder::read(const ply_run& run, std::byte* values, std::size_t count) {
  with_ply_type(run.first->type, [&](auto value) {
    for (std::size_t i = 0; i < count; ++i) {
      value = number<decltype(value)>(run, i, run.first->type);
      std::memcpy(values + i * sizeof value, &value, sizeof value);
    }
  });
}

void ply_text_decoder::skip(const ply_run& run, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view skipped = word_for(run, i);
    if (checks_separators_ && has_foreign_separator(skipped))
      fail_number(skipped, property_at(run, i).name);
  }
}

}  // namespace interlane::detail
