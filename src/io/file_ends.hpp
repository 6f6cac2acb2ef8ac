#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

#include "base/scanner.hpp"
#include "io/input_file.hpp"

namespace interlane::detail {

inline bool has_control_bytes(std::string_view bytes) {
  return std::any_of(bytes.begin(), bytes.end(), [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  });
}

/// The first and last bytes of a file, by which its format is recognised.
class file_ends {
 public:
  explicit file_ends(const input_file& file)
      : file_(file), front_(file.read_text(0, binary_bytes)) {
    if (size() > binary_bytes && !has_control_bytes(front_)) front_ = file.read_text(0, end_bytes);
  }

  std::size_t size() const { return file_.size(); }
  std::string_view front() const { return front_; }
  std::string back() const {
    return file_.read_text(size() - std::min(size(), end_bytes), end_bytes);
  }

  /// The front as text in lower case, from its first word on.
  std::string first_words() const {
    std::string text = lower_case(front().substr(0, front().find('\0')));
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    return text.erase(0, text.find_first_not_of(" \t\r\n"));
  }

  bool has(std::size_t at, std::string_view bytes) const {
    if (at + bytes.size() <= front_.size()) return front().substr(at).starts_with(bytes);
    return at + bytes.size() <= size() && file_.read_text(at, bytes.size()) == bytes;
  }

  /// A little-endian number, or 0 if the file ends first.
  std::size_t number(std::size_t at, std::size_t bytes = 1) const {
    std::size_t value = 0;
    if (at + bytes <= front_.size()) std::memcpy(&value, front_.data() + at, bytes);
    return value;
  }

 private:
  /// Enough to tell any binary format, and cheap beside the load of a small raw file.
  static constexpr std::size_t binary_bytes = 4096;
  /// Room for the comments at the top of a text file, and for the one at the end of a ZIP archive.
  static constexpr std::size_t end_bytes = std::size_t{65} << 10;

  const input_file& file_;
  std::string front_;
};

}  // namespace interlane::detail
