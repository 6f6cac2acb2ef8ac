#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <new>

namespace interlane::detail {

namespace {

bool is_same_time(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/// A writer may set the time of modification back, as `cp -p` does, but not the time of change.
/// That also moves when the file is renamed, linked, replaced or given other permissions.
bool was_written(const std::string& path, const struct stat& before, const struct stat& now) {
  if (now.st_size != before.st_size || !is_same_time(now.st_mtim, before.st_mtim)) return true;
  if (is_same_time(now.st_ctim, before.st_ctim)) return false;
  struct stat named{};
  return stat(path.c_str(), &named) == 0 && named.st_ino == before.st_ino &&
         named.st_nlink == before.st_nlink && named.st_mode == before.st_mode &&
         named.st_uid == before.st_uid && named.st_gid == before.st_gid &&
         now.st_nlink == before.st_nlink;
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer before it could be refused.
input_file::input_file(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!descriptor_ || fstat(descriptor_.get(), &status_) != 0) {
    fail("cannot open it: {}", system_cause());
  }
  if (S_ISDIR(status_.st_mode)) fail("this is a folder, not a file");
  if (!S_ISREG(status_.st_mode)) fail("pipes and devices cannot be read; copy it to a file first");
}

void input_file::read(std::size_t offset, std::span<std::byte> bytes) const {
  read_unchecked(offset, bytes);
  check_unchanged();
}

void input_file::read_unchecked(std::size_t offset, std::span<std::byte> bytes) const {
  const std::size_t got = descriptor_.read(offset, bytes);
  if (got == bytes.size()) return;
  const std::string cause = system_cause();
  check_unchanged();
  fail("cannot read byte {}: {}", offset + got, cause);
}

void input_file::check_unchanged() const {
  struct stat now{};
  if (fstat(descriptor_.get(), &now) != 0) fail("cannot read it: {}", system_cause());
  if (was_written(path_, status_, now)) fail_as_changed();
}

void input_file::fail_as_changed() const {
  fail("the file changed while it was being read; try again once its writer has finished");
}

std::shared_ptr<std::byte> input_file::map() const {
  const std::size_t length = std::max<std::size_t>(size(), 1);
  // Without MAP_NORESERVE, a file larger than memory could not be mapped for writing.
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                     descriptor_.get(), 0);
  if (start == MAP_FAILED && errno == ENOMEM) throw std::bad_alloc();
  if (start == MAP_FAILED) fail("cannot map it: {}", system_cause());
  std::shared_ptr<std::byte> pages(static_cast<std::byte*>(start),
                                   [length](std::byte* first) { munmap(first, length); });
  check_unchanged();
  return pages;
}

std::string input_file::read_text(std::size_t offset, std::size_t most) const {
  std::string text(std::min(most, size() - std::min(offset, size())), '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace interlane::detail
