#pragma once

// The little of Python's syntax that the header of a .npy file uses.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace interlane::detail {

/// Reads tokens from UTF-8 text, passing over white space. Failures are argument_error.
class python_scanner {
 public:
  explicit python_scanner(std::string_view text) : text_(text) {}

  bool at_end();
  bool accept(std::string_view token);
  void expect(std::string_view token);

  std::string string();
  std::size_t number();
  bool boolean();
  /// A tuple of numbers, or one number.
  std::vector<std::size_t> numbers();

  /// Calls `read_item` for each item up to `close`. The last may have a comma after it.
  template <class ReadItem>
  void items(std::string_view close, const ReadItem& read_item) {
    while (!accept(close)) {
      read_item();
      if (!accept(",")) return expect(close);
    }
  }

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  char32_t escaped_character();

  std::string_view text_;
  std::size_t position_ = 0;
};

/// As Python's repr() writes them, in UTF-8.
std::string python_string(std::string_view text);
std::string python_tuple(const std::vector<std::size_t>& numbers);

}  // namespace interlane::detail
