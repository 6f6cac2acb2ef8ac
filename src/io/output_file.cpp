#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

std::atomic<const char*> newest_hidden_draft = nullptr;

/// Renaming onto a link would replace the link, where the user means the file behind it.
std::string follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;
  std::error_code not_a_link;
  for (int i = 0; i < most_links; ++i) {
    const std::filesystem::path next = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path.string();
}

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

std::string hidden_name_beside(const std::string& path) {
  static std::atomic<unsigned> serial = 0;
  return fmt::format("{}.interlane-{}-{}-{:x}.tmp", folder_of(path), getpid(), serial++,
                     std::chrono::system_clock::now().time_since_epoch().count());
}

std::string path_through_proc(const descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

bool give_name(const descriptor& file, const std::string& name) {
  return linkat(AT_FDCWD, path_through_proc(file).c_str(), AT_FDCWD, name.c_str(),
                AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace

output_file::output_file(std::string path, draft kind)
    : path_(std::move(path)), target_(follow_links(path_)) {
  struct stat existing{};
  const bool replaces = stat(target_.c_str(), &existing) == 0;
  if (!replaces && errno != ENOENT) fail_to("create");
  if (replaces && !S_ISREG(existing.st_mode)) {
    fail<file_error>("{}: this is a folder, a pipe or a device, and cannot be replaced", path_);
  }
  if (replaces && access(target_.c_str(), W_OK) != 0) fail_to("replace");
  open_draft(kind);
  // Some file systems have no permissions to keep, so a failure is no error.
  if (replaces) fchmod(descriptor_.get(), existing.st_mode & 0777);
}

output_file::~output_file() {
  if (!hidden_.empty()) unlink(hidden_.c_str());
  forget_hidden_name();
}

void output_file::open_draft([[maybe_unused]] draft kind) {
#ifdef O_TMPFILE
  if (kind == draft::unnamed) {
    descriptor_.reset(open(folder_of(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
    if (descriptor_ && access(path_through_proc(descriptor_).c_str(), F_OK) == 0) return;
    descriptor_.reset(-1);
  }
#endif
  choose_hidden_name();
  descriptor_.reset(open(hidden_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
  if (descriptor_) return;
  forget_hidden_name();  // No destructor will.
  fail_to("create");
}

/// Before a file has the name, so that no signal comes too early to remove it.
void output_file::choose_hidden_name() {
  hidden_ = hidden_name_beside(target_);
  newest_hidden_draft = hidden_.c_str();
}

void output_file::forget_hidden_name() {
  const char* ours = hidden_.c_str();
  newest_hidden_draft.compare_exchange_strong(ours, nullptr);
  hidden_.clear();
}

void output_file::write(std::size_t offset, std::span<const std::byte> bytes) {
  size_ = std::max(size_, offset + bytes.size());
  while (!bytes.empty()) {
    const auto put =
        pwrite(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (put < 0 && errno == EINTR) continue;
    if (put <= 0) fail_to("write");
    offset += static_cast<std::size_t>(put);
    bytes = bytes.subspan(static_cast<std::size_t>(put));
  }
}

std::size_t output_file::extend(std::size_t bytes) {
  const std::size_t start = std::exchange(size_, checked_add(size_, bytes));
  if (ftruncate(descriptor_.get(), static_cast<off_t>(size_)) != 0) fail_to("write");
  return start;
}

void output_file::publish() {
  // A network file system may report a full disk only on close.
  const int twin = fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, 0);
  if (twin >= 0 && close(twin) != 0) fail_to("write");
  // A power cut must not take both the old file and the new one.
  const bool replaces = access(target_.c_str(), F_OK) == 0;
  if (replaces && fsync(descriptor_.get()) != 0 && errno != EINVAL) fail_to("write");

  if (hidden_.empty()) {
    if (give_name(descriptor_, target_)) return;
    // Only rename replaces a file in one step, and it needs a name to start from.
    choose_hidden_name();
    if (!give_name(descriptor_, hidden_)) fail_to("create");
  }
  if (std::rename(hidden_.c_str(), target_.c_str()) != 0) fail_to("replace");
  forget_hidden_name();
}

void output_file::fail_to(std::string_view action) const {
  fail<file_error>("{}: cannot {} it: {}", path_, action, system_cause());
}

void remove_hidden_draft() noexcept {
  if (const char* name = newest_hidden_draft.load()) unlink(name);
}

}  // namespace interlane::detail
