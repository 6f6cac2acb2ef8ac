#pragma once

// What LIBSVM and Matrix Market share. Both hold one table of sparse rows, which is read and
// written whole, in memory.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/io/dataset.hpp"
#include "io/cursor.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

/// A line that holds only a comment.
struct comment_line {
  std::size_t record;  ///< The one that follows it.
  std::string text;    ///< After the `#` or `%`.
};

void keep_comments(const std::vector<comment_line>& comments, dataset& data);
std::vector<comment_line> kept_comments(const std::map<std::string, std::string>& metadata);

/// The columns that a Matrix Market file declared, or 0.
std::size_t kept_columns(const std::map<std::string, std::string>& metadata);

/// Checks that there is one table, with a list `indices` and only fields and lists of these names.
/// Collects it, and at the end calls `write`.
std::unique_ptr<sink> sparse_rows_sink(
    const contents& data, std::string_view format, std::initializer_list<std::string_view> names,
    std::function<void(const dataset& data, const table& rows)> write);

/// A list of numbers, or a field taken as a list of one number a record. It may be absent.
class row_numbers {
 public:
  row_numbers(const table& rows, const std::string& name);

  explicit operator bool() const { return present_; }
  const leaf_type& type() const { return type_; }
  const std::string& name() const { return name_; }

  /// Record `i` has the numbers from `start(i)` up to `start(i + 1)`.
  std::size_t start(std::size_t i) const { return offsets_ ? offsets_[i] : present_ ? i : 0; }
  std::size_t length(std::size_t i) const { return start(i + 1) - start(i); }
  const std::byte* at(std::size_t j) const { return values_ + j * pitch_; }

  std::uint64_t index(std::size_t j) const;
  long double value(std::size_t j) const;

  /// Throws argument_error if it is present, and differs from `other` in any length.
  void require_lengths_of(const row_numbers& other, std::size_t count) const;

 private:
  std::string name_;
  bool present_ = false;
  leaf_type type_ = leaf_type::of(scalar::f64);
  const std::size_t* offsets_ = nullptr;
  const std::byte* values_ = nullptr;
  std::size_t pitch_ = 0;
};

class text_writer {
 public:
  explicit text_writer(output_file& file) : out_(file) {}

  void put(char c) {
    *out_.reserve(1) = c;
    out_.advance(1);
  }
  void put(std::string_view text);
  void put_index(std::uint64_t index);

  /// The shortest digits that read back to the same bits. `read_as` is `f64` or `i64`, and must
  /// hold the number.
  void put(const row_numbers& list, std::size_t j, scalar read_as = scalar::f64);

  void flush() { out_.flush(); }

 private:
  write_cursor out_;
};

}  // namespace interlane::detail
