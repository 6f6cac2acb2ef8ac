#pragma once

// The values of a PLY body, one after another. The two decoders have the same members, and throw
// ply_fault, to which the reader adds the table and the record.

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#include "io/cursor.hpp"
#include "io/ply_header.hpp"
#include "io/text_numbers.hpp"

namespace interlane::detail {

struct ply_position {
  std::size_t offset;
  std::size_t line;  ///< Counted only in text.
};

class ply_fault : public error {
 public:
  using error::error;
};

/// Values keep the file's byte order.
class ply_binary_decoder {
 public:
  ply_binary_decoder(const input_file& file, ply_position start, ply_encoding encoding)
      : in_(file, start.offset), encoding_(encoding) {}

  ply_position position() const { return {in_.offset(), 0}; }
  std::string place() const { return fmt::format("byte {}", in_.offset()); }

  static oddities noticed() { return {}; }

  void begin_record() {}
  void end_record() {}

  std::size_t length(const ply_run& list) {
    const std::string_view ahead = in_.peek(1);
    if (list.first->length_type != scalar::u8 || ahead.empty()) return length_of_any_type(list);
    in_.skip(1);
    return static_cast<unsigned char>(ahead[0]);
  }

  void read(const ply_run& run, std::byte* values, std::size_t count) {
    read_values(values, run.size, count);
  }

  void skip(const ply_run& run, std::size_t count) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, run.size, &bytes) || bytes > in_.remaining()) fail_end();
    in_.skip(bytes);
  }

 private:
  [[gnu::always_inline]] void read_values(std::byte* values, std::size_t size, std::size_t count) {
    const std::string_view ahead = in_.peek(size * count);
    if (ahead.size() >= size * count) {
      std::memcpy(values, ahead.data(), size * count);
      in_.skip(size * count);
    } else {
      read_in_pieces(values, size * count);
    }
  }

  std::size_t length_of_any_type(const ply_run& list);
  void read_in_pieces(std::byte* values, std::size_t bytes);
  [[noreturn]] static void fail_end();

  read_cursor in_;
  ply_encoding encoding_;
};

/// A record is a line. Blank lines are passed over, and any kind of line ending is taken.
class ply_text_decoder {
 public:
  ply_text_decoder(const input_file& file, ply_position start, ply_encoding /*encoding*/)
      : in_(file, start.offset), line_(start.line) {}

  ply_position position() const { return {in_.offset(), line_}; }
  std::string place() const { return fmt::format("line {}", line_); }

  /// By their lines.
  const oddities& noticed() const { return noticed_; }

  void begin_record();
  void end_record();
  std::size_t length(const ply_run& list);
  void read(const ply_run& run, std::byte* values, std::size_t count);
  void skip(const ply_run& run, std::size_t count);

  /// Passes over white space and control characters, and returns whether the file ends there.
  bool at_end();
  void skip_line();
  /// Whether skip() refuses `1,2,3`, which would otherwise be reported as too few values.
  void check_separators(bool checks) { checks_separators_ = checks; }

 private:
  /// Empty at the end of the line.
  std::string_view word();
  std::string_view word_for(const ply_run& run, std::size_t index);
  template <class Number>
  Number parse(std::string_view word, scalar type, const std::string& name);
  template <class Number>
  Number number(const ply_run& run, std::size_t index, scalar type);

  read_cursor in_;
  oddities noticed_;
  std::size_t line_;
  bool checks_separators_ = false;
  bool has_short_reals_ = true;
};

}  // namespace interlane::detail
