#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/base/error.hpp"
#include "interlane/base/printable.hpp"

namespace interlane::cli {

/// Like `1 record` and `2 records`.
std::string count_of(std::size_t count, std::string_view noun);

/// Lowers ASCII letters only.
std::string lower_case(std::string text);

/// A message of the library's, with our flags for the options that it names.
std::string with_flags(const error& fault);

/// Prints the notes on standard error.
void print_notes(const std::vector<std::string>& notes);

/// Like `248 bytes` and `1.2 GB`.
std::string readable_size(std::size_t bytes);

/// A bar on standard error, if that is a terminal. It leaves nothing behind.
class progress_bar {
 public:
  explicit progress_bar(bool wanted);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  void show(double fraction);

 private:
  bool enabled_;
  std::chrono::steady_clock::time_point next_drawing_ = {};
};

/// Makes Ctrl-C and its kin clear the bar and remove an unfinished file before they take effect.
void tidy_up_on_signals();

}  // namespace interlane::cli
