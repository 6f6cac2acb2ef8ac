#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

namespace interlane::detail {

// Without O_NONBLOCK, opening a pipe would wait for a writer before it could be refused.
input_file::input_file(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!descriptor_ || fstat(descriptor_.get(), &status) != 0) {
    fail("cannot open it: {}", system_cause());
  }
  if (S_ISDIR(status.st_mode)) fail("this is a folder, not a file");
  if (!S_ISREG(status.st_mode)) fail("pipes and devices cannot be read; copy it to a file first");
  size_ = static_cast<std::size_t>(status.st_size);
}

void input_file::read(std::size_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto got =
        pread(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail("cannot read byte {}: {}", offset, system_cause());
    if (got == 0) fail("the file shrank to {} bytes or fewer while it was being read", offset);
    offset += static_cast<std::size_t>(got);
    bytes = bytes.subspan(static_cast<std::size_t>(got));
  }
}

std::string input_file::read_text(std::size_t offset, std::size_t most) const {
  std::string text(std::min(most, size_ - std::min(offset, size_)), '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace interlane::detail
