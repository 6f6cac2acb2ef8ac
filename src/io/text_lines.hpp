#pragma once

// Text files whose lines can be read in any order, and so by several threads.

#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include "io/input_file.hpp"

namespace interlane::detail {

struct line_fault {
  const char* at;
  std::string cause;
};

/// Reads whole lines, of which the last has its line ending too. LF, CR and CRLF each end a line.
class line_scanner {
 public:
  explicit line_scanner(std::string_view lines)
      : at_(lines.data()), end_(lines.data() + lines.size()) {}

  /// Moves to the first word of the next line that has one.
  bool next_line() {
    while (at_ != end_ && is_space(*at_)) ++at_;
    return at_ != end_;
  }

  /// Moves to the next word of this line.
  bool next_word() {
    while (*at_ == ' ' || *at_ == '\t') ++at_;
    return *at_ != '\n' && *at_ != '\r';
  }

  std::size_t bytes_left() const { return end_ - at_; }
  char peek() const { return *at_; }
  const char* position() const { return at_; }

  bool accept(char symbol) {
    if (*at_ != symbol) return false;
    ++at_;
    return true;
  }

  /// What remains of the word here, without moving.
  std::string_view word() const;
  void skip(std::size_t bytes) { at_ += bytes; }
  std::string_view rest_of_line();

  /// These read a number that ends at white space or at one of `followers`. `role` is for the
  /// error.
  template <class Number>
  Number number(const char* role, std::string_view followers = {}) {
    Number value{};
    const auto [after, status] = std::from_chars(at_, end_, value);
    const bool large = std::is_floating_point_v<Number> && std::fabs(value) >= 0x1p53;
    if (status != std::errc() || large || !ends_number(*after, followers)) [[unlikely]]
      return unusual_number<Number>(role, followers);
    at_ = after;
    return value;
  }

  /// Faster than number() on the short runs of digits that indices are.
  std::uint64_t index(const char* role, std::string_view followers = {}) {
    constexpr std::ptrdiff_t safe_digits = 19;
    std::uint64_t value = 0;
    const char* after = at_;
    for (unsigned digit = 0; (digit = *after - '0') < 10; ++after) value = 10 * value + digit;
    if (after == at_ || after - at_ > safe_digits || !ends_number(*after, followers)) [[unlikely]]
      return unusual_number<std::uint64_t>(role, followers);
    at_ = after;
    return value;
  }

  /// Throws what scan_lines() turns into a file_error with the number of this line.
  [[noreturn]] void fail(std::string cause) const;

 private:
  static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }
  static bool ends_number(char c, std::string_view followers) {
    for (const char follower : followers) {
      if (c == follower) return true;
    }
    return is_space(c);
  }

  /// `+1`, Fortran's `1.5D+02`, `3.0` for an integer, and a real that may be too long an integer.
  template <class Number>
  Number unusual_number(const char* role, std::string_view followers);

  const char* at_;
  const char* end_;
};

/// Where the text starts: after a byte-order mark, if there is one. Refuses UTF-16 and archives.
std::size_t text_start(const input_file& file);

/// Calls `scan` on ever more of the lines from `start` on, until it says that it has found the end
/// of the header. Returns the offset at which it stopped.
std::size_t scan_header(const input_file& file, std::size_t start,
                        const std::function<bool(line_scanner&)>& scan);

/// The pieces that scan_lines() cuts the file into.
std::size_t piece_count(const input_file& file, std::size_t start);

/// Calls `scan(piece, lines)` for each piece, on several threads. Of several faults, the one
/// nearest the start is reported.
void scan_lines(const input_file& file, std::size_t start, unsigned threads,
                const std::function<void(std::size_t, line_scanner&)>& scan);

}  // namespace interlane::detail
