#pragma once

// Printing a real takes ten times as long as anything else in a text file. So the writer leaves a
// hole for each, and several threads fill the holes just before the text goes to the file.

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "io/cursor.hpp"

namespace interlane::detail {

/// Appends to a file. What is not flushed is lost.
class text_writer {
 public:
  /// `threads` is as in convert_options.
  text_writer(output_file& file, unsigned threads);

  void put(char c) {
    make_room();
    text_[used_++] = c;
  }

  void put(std::string_view text) {
    for (const char c : text) put(c);
  }

  template <std::integral Integer>
  void put_number(Integer value) {
    make_room();
    char* room = &text_[used_];
    used_ += std::to_chars(room, room + most_number_bytes, value).ptr - room;
  }

  /// The shortest digits that read back to the same bits, but for the payload of a NaN.
  template <std::floating_point Real>
    requires(sizeof(Real) <= sizeof(double))
  void put_number(Real value) {
    if (holes_.size() == most_holes) flush();
    holes_.push_back({value, static_cast<std::uint32_t>(used_), std::same_as<Real, float>});
  }

  void flush();

 private:
  static constexpr std::size_t most_number_bytes = 32;
  static constexpr std::size_t most_holes = std::size_t{64} << 10;

  struct hole {
    double value;
    std::uint32_t place;  ///< In `text_`.
    bool is_float;
  };

  void make_room() {
    if (used_ > cursor_bytes - most_number_bytes) flush();
  }

  /// Where the text before this hole starts.
  std::size_t text_before(std::size_t index) const {
    return index == 0 ? 0 : holes_[index - 1].place;
  }

  /// Prints these holes, each after its text, into their own part of `printed_`.
  std::string_view fill(std::size_t first, std::size_t count) const;

  output_file& file_;
  unsigned threads_;
  std::unique_ptr<char[]> text_;
  std::size_t used_ = 0;
  std::vector<hole> holes_;
  std::unique_ptr<char[]> printed_;
  std::size_t printed_bytes_ = 0;
};

}  // namespace interlane::detail
