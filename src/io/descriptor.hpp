#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <span>
#include <string>
#include <system_error>

namespace interlane::detail {

/// The most that one system call moves, since a call cannot be interrupted.
inline constexpr std::size_t file_step_bytes = std::size_t{64} << 20;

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

  /// These return the bytes moved. If that is not all of them, errno has the cause. They poll for
  /// an interruption, so no format's loop has to.
  std::size_t read(std::size_t offset, std::span<std::byte> bytes) const;
  std::size_t write(std::size_t offset, std::span<const std::byte> bytes) const;

 private:
  int number_;
};

/// Why the last system call failed.
inline std::string system_cause() { return std::generic_category().message(errno); }

}  // namespace interlane::detail
