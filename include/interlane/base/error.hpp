#pragma once

#include <stdexcept>

namespace interlane {

/// The base of every exception that interlane throws, apart from std::bad_alloc, and the
/// std::out_of_range and std::length_error that a `vector` throws as std::vector does.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call cannot work as written: bad record or layout text, a missing field, unequal counts.
class argument_error : public error {
 public:
  using error::error;
};

/// A file is malformed, or cannot be read or written.
class file_error : public error {
 public:
  using error::error;
};

/// CUDA is missing, or one of its calls failed.
class device_error : public error {
 public:
  using error::error;
};

}  // namespace interlane
