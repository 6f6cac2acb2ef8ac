#pragma once

// Buffers for reading and writing a file from front to back, a few bytes at a time.

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "io/input_file.hpp"
#include "io/output_file.hpp"

namespace interlane::detail {

/// The most that a cursor shows or reserves at once. It fits the L2 cache.
inline constexpr std::size_t cursor_bytes = std::size_t{256} << 10;

class read_cursor {
 public:
  read_cursor(const input_file& file, std::size_t offset) : file_(&file), start_(offset) {}

  std::size_t offset() const { return start_ + next_; }
  std::size_t remaining() const { return file_->size() - offset(); }

  /// The bytes ahead: at least `least` of them, unless the file ends first. If there are any, a
  /// zero byte follows them.
  std::string_view peek(std::size_t least) {
    if (end_ - next_ < least) refill();
    return {buffer_.data() + next_, end_ - next_};
  }

  /// `bytes` is at most remaining().
  void skip(std::size_t bytes) {
    next_ += bytes;
    end_ = std::max(end_, next_);
  }

 private:
  void refill();

  const input_file* file_;
  std::vector<char> buffer_;
  std::size_t start_;  ///< Where the buffer lies in the file.
  std::size_t next_ = 0;
  std::size_t end_ = 0;
};

/// Appends to a file. What is not flushed is lost.
class write_cursor {
 public:
  explicit write_cursor(output_file& file) : file_(file), buffer_(cursor_bytes) {}

  /// Room for `bytes`, of which advance() then keeps some.
  char* reserve(std::size_t bytes) {
    if (buffer_.size() - used_ < bytes) flush();
    return buffer_.data() + used_;
  }
  void advance(std::size_t bytes) { used_ += bytes; }

  void flush();

 private:
  output_file& file_;
  std::vector<char> buffer_;
  std::size_t used_ = 0;
};

}  // namespace interlane::detail
