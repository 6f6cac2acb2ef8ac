#pragma once

// What LIBSVM and Matrix Market share. Both hold one table of sparse rows, which streams in chunks:
// tables in host memory of a few megabytes, or of one row if that is larger.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "interlane/io/dataset.hpp"
#include "io/input_file.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

/// A line that holds only a comment.
struct comment_line {
  std::size_t record;  ///< The one that follows it.
  std::string text;    ///< After the `#` or `%`.
};

/// `first` is added to the number of each one's record.
void keep_comments(const std::vector<comment_line>& comments,
                   std::map<std::string, std::string>& metadata, std::size_t first = 0);
std::vector<comment_line> kept_comments(const std::map<std::string, std::string>& metadata);

/// The columns that a matrix declared, or 0.
std::size_t kept_columns(const std::map<std::string, std::string>& metadata);

/// Each call gives the next chunk, which may be empty, with all the table's fields and lists.
using chunk_supplier = std::function<table()>;

/// A source of one table. Each of its readers calls a copy of `chunks`.
std::unique_ptr<source> chunked_source(const input_file& file, contents held,
                                       chunk_supplier chunks);

/// A list of numbers, or a field taken as a list of one number a record. It may be absent.
class row_numbers {
 public:
  row_numbers(const table& rows, const std::string& name);

  explicit operator bool() const { return present_; }
  /// `u8` for bools.
  const leaf_type& type() const { return type_; }
  const std::string& name() const { return name_; }

  /// Record `i` has the numbers from `start(i)` up to `start(i + 1)`.
  std::size_t start(std::size_t i) const { return offsets_ ? offsets_[i] : present_ ? i : 0; }
  std::size_t length(std::size_t i) const { return start(i + 1) - start(i); }
  const std::byte* at(std::size_t j) const { return values_ + j * pitch_; }

  std::uint64_t index(std::size_t j) const;
  long double value(std::size_t j) const;

  /// Throws argument_error if it is present, and differs from `other` in any length. The message
  /// numbers the `count` records from `first`.
  void require_lengths_of(const row_numbers& other, std::size_t first, std::size_t count) const;

 private:
  std::string name_;
  bool present_ = false;
  leaf_type type_ = leaf_type::of(scalar::f64);
  const std::size_t* offsets_ = nullptr;
  const std::byte* values_ = nullptr;
  std::size_t pitch_ = 0;
};

}  // namespace interlane::detail
