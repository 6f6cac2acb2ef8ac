#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/descriptor.hpp"
#include "io/notebook.hpp"

namespace interlane::detail {

/// Sees a file's notes just before it is published, and may throw to prevent that.
using note_reader = std::function<void(const std::vector<std::string>&)>;

/// A file that appears at its path whole, on publish(), or not at all. One that replaces another
/// keeps its owner, permissions and attributes.
class output_file {
 public:
  /// Where the bytes wait. A file without a name vanishes however the process ends, but only some
  /// file systems have such files; on the others `unnamed` falls back to a hidden name.
  enum class draft { unnamed, hidden };

  explicit output_file(std::string path, draft kind = draft::unnamed);
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file();

  const std::string& path() const { return path_; }
  std::size_t size() const { return size_; }

  void write(std::size_t offset, std::span<const std::byte> bytes);
  void append(std::string_view text) { write(size_, std::as_bytes(std::span(text))); }
  void read(std::size_t offset, std::span<std::byte> bytes) const;

  /// Adds bytes to be written later, and returns where they start. Those never written are zero.
  std::size_t extend(std::size_t bytes);

  /// Tells the user of something that was left out or made up. Any thread may call it.
  void note(std::string text) { notebook_.add(std::move(text)); }
  std::vector<std::string> notes() const { return notebook_.notes(); }

  void publish(const note_reader& review = {});

 private:
  [[noreturn]] void fail_to(std::string_view action) const;
  /// The file to replace, if there is one. Throws file_error if it must not be replaced.
  std::optional<struct stat> check_target() const;
  void open_draft(draft kind, mode_t mode);
  void remove_draft();
  void flush_to_disk() const;
  void choose_hidden_name();
  void forget_hidden_name();

  std::string path_;
  std::string target_;  ///< The path, with symbolic links followed.
  std::string hidden_;  ///< The draft's name, while it has one.
  descriptor descriptor_;
  std::size_t size_ = 0;
  notebook notebook_;
};

}  // namespace interlane::detail
