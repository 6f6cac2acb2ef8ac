#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "io/descriptor.hpp"
#include "io/hints.hpp"
#include "io/notebook.hpp"

namespace interlane::detail {

/// A regular file, read at any offset. It is mapped only on request: its pages would count as our
/// memory, and a file that shrinks would raise SIGBUS.
class input_file {
 public:
  explicit input_file(std::string path);

  const std::string& path() const { return path_; }
  std::size_t size() const { return static_cast<std::size_t>(status_.st_size); }
  /// As it was when the file was opened.
  const struct stat& status() const { return status_; }

  /// Throws file_error if the file has been written to since it was opened.
  void read(std::size_t offset, std::span<std::byte> bytes) const;

  /// The two halves of read(), so that many small reads can share one check.
  void read_unchecked(std::size_t offset, std::span<std::byte> bytes) const;
  void check_unchanged() const;

  /// The whole file. Writes to the memory change a private copy of its pages.
  std::shared_ptr<std::byte> map() const;

  /// Up to `most` bytes; fewer where the file ends first.
  std::string read_text(std::size_t offset, std::size_t most) const;

  /// Tells the user of something that was left out or read in spite of a fault, with the path in
  /// front. Any thread may call it.
  void note(std::string_view text) const { notebook_.add(fmt::format("{}: {}", path_, text)); }
  std::vector<std::string> notes() const { return notebook_.notes(); }

  /// Throws file_error, with the path in front.
  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    detail::fail<file_error>("{}: {}", path_,
                             fmt::format(cause, std::forward<Arguments>(arguments)...));
  }
  [[noreturn]] void fail_with(const hinted_text& cause) const {
    detail::fail_with<file_error>(path_ + ": " + cause);
  }
  /// Also for a second pass that finds other records than the first did.
  [[noreturn]] void fail_as_changed() const;

 private:
  std::string path_;
  descriptor descriptor_;
  struct stat status_{};
  mutable notebook notebook_;
};

}  // namespace interlane::detail
