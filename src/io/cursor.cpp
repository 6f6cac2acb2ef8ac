#include "io/cursor.hpp"

#include <span>

namespace interlane::detail {

void read_cursor::refill() {
  if (end_ - next_ == remaining() && next_ < buffer_.size()) return;
  start_ = offset();
  next_ = 0;
  end_ = std::min(cursor_bytes, remaining());
  buffer_.resize(end_ + 1);
  buffer_.back() = 0;
  file_->read(start_, std::as_writable_bytes(std::span(buffer_).first(end_)));
}

void write_cursor::flush() {
  file_.append({buffer_.data(), used_});
  used_ = 0;
}

}  // namespace interlane::detail
