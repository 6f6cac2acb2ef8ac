#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace interlane::detail {

/// Owns a file descriptor.
class descriptor {
 public:
  explicit descriptor(int number = -1) : number_(number) {}
  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;
  ~descriptor() { reset(-1); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  void reset(int number) {
    if (number_ >= 0) close(number_);
    number_ = number;
  }

 private:
  int number_;
};

/// Why the last system call failed.
inline std::string system_cause() { return std::generic_category().message(errno); }

}  // namespace interlane::detail
