#pragma once

// Text files whose lines can be read in any order, and so by several threads.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "io/input_file.hpp"
#include "io/text_digits.hpp"
#include "io/text_numbers.hpp"

namespace interlane::detail {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

struct line_fault {
  const char* at;
  std::string cause;
};

/// Reads whole lines, of which the last has its line ending too. LF, CR and CRLF each end a line.
class line_scanner {
 public:
  explicit line_scanner(std::string_view lines)
      : start_(lines.data()), at_(start_), end_(lines.data() + lines.size()) {}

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

  /// Whether a blank stands before this word.
  bool follows_blank() const { return at_ != start_ && (at_[-1] == ' ' || at_[-1] == '\t'); }

  std::size_t bytes_left() const { return end_ - at_; }
  char peek() const { return *at_; }
  std::size_t offset() const { return at_ - start_; }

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
    if constexpr (std::is_floating_point_v<Number>) {
      if (const auto value = has_short_reals_ ? short_real() : std::nullopt) return *value;
    }
    Number value{};
    const auto [after, status] = std::from_chars(at_, end_, value);
    const bool large = std::is_floating_point_v<Number> && std::fabs(value) >= 0x1p53;
    // What looks like a comment may be the rest of `1.#INF`.
    if (status != std::errc() || large || *after == '#' || !ends_number(*after, followers))
        [[unlikely]]
      return unusual_number<Number>(role, followers);
    if constexpr (std::is_floating_point_v<Number>)
      has_short_reals_ = after - at_ <= short_real_bytes;
    at_ = after;
    return value;
  }

  /// As number<double>(), with its errors and oddities, but it does not work out the value.
  void pass_real(const char* role, std::string_view followers = {}) {
    // With at most 15 digits before the point and 2 in the exponent, it can have no oddity.
    const char* const first = at_ + (*at_ == '-' ? 1 : 0);
    const char* after = after_digits(first);
    bool plain = after != first && after - first <= exact_digits;
    if (*after == '.') after = after_many_digits(after + 1, end_);
    if (*after == 'e' || *after == 'E') {
      const char* const exponent = after + (after[1] == '-' || after[1] == '+' ? 2 : 1);
      after = after_digits(exponent);
      plain = plain && after != exponent && after - exponent <= 2;
    }
    if (plain && is_space(*after)) [[likely]] {
      at_ = after;
    } else {
      number<double>(role, followers);
    }
  }

  /// Faster than number() on the short runs of digits that indices are.
  std::uint64_t index(const char* role, std::string_view followers = {}) {
    constexpr std::ptrdiff_t safe_digits = 19;
    std::uint64_t value = 0;
    const char* const after = add_digits(at_, value);
    if (after == at_ || after - at_ > safe_digits || !ends_number(*after, followers)) [[unlikely]]
      return unusual_number<std::uint64_t>(role, followers);
    at_ = after;
    return value;
  }

  /// Counts an oddity of this line, at its distance from the start of the text.
  void notice(oddity kind, std::string_view written) { noticed_.add(kind, offset(), written); }
  const oddities& noticed() const { return noticed_; }

  /// Throws what text_pieces turns into a file_error with the number of this line.
  [[noreturn]] void fail(std::string cause) const;

 private:
  std::optional<double> short_real() {
    double value = 0;
    const char* const after = read_short_real(at_, value);
    if (after == nullptr || !is_space(*after)) return std::nullopt;
    at_ = after;
    return value;
  }

  static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }
  static bool ends_number(char c, std::string_view followers) {
    for (const char follower : followers) {
      if (c == follower) return true;
    }
    return is_space(c);
  }

  /// What parse_unusual_real() reads, `3.0` for an integer, and an integer that a real may round.
  template <class Number>
  Number unusual_number(const char* role, std::string_view followers);

  const char* start_;
  const char* at_;
  const char* end_;
  bool has_short_reals_ = true;
  oddities noticed_;
};

/// Where the text starts: after a byte-order mark, if there is one. Refuses UTF-16 and archives.
std::size_t text_start(const input_file& file);

/// Calls `scan(lines, whole)` on ever more of the lines from `start` on, until it says that it has
/// found the end of the header. `whole` says that the file has no more.
void scan_header(const input_file& file, std::size_t start,
                 const std::function<bool(line_scanner&, bool)>& scan);

/// The lines from an offset on, cut into pieces that are parsed side by side, from front to back.
class text_pieces {
 public:
  /// `at_once` parses the file in one step, and `in_steps` a few megabytes at a time.
  enum class pace { at_once, in_steps };

  text_pieces(const input_file& file, std::size_t start, unsigned threads, pace speed);

  unsigned threads() const { return threads_; }
  bool done() const { return next_ == count_; }

  /// What `parse(lines)` makes of each piece of the next step. Of several faults, the one nearest
  /// the start is reported.
  template <class Parse>
  auto step(const Parse& parse) {
    std::vector<std::invoke_result_t<const Parse&, line_scanner&>> parsed(
        std::min(step_, count_ - next_));
    scan(parsed.size(), [&](std::size_t i, line_scanner& lines) { parsed[i] = parse(lines); });
    return parsed;
  }

  /// Leaves the file a note on each kind of oddity so far.
  void note_oddities() const;

 private:
  void scan(std::size_t pieces, const std::function<void(std::size_t, line_scanner&)>& visit);

  const input_file* file_;
  std::size_t start_;
  unsigned threads_;
  std::size_t count_;
  std::size_t step_;
  std::size_t next_ = 0;
  oddities noticed_;  ///< By their offsets in the file.
};

}  // namespace interlane::detail
