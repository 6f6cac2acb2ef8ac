#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "base/interruption.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/io/writer.hpp"
#include "io/file_access.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t least_reserved_bytes = std::size_t{64} << 10;

/// The names that a signal handler can remove. One writer may have several drafts at once.
std::array<std::atomic<const char*>, 16> hidden_drafts = {};

void replace_hidden_draft(const char* old_name, const char* new_name) {
  for (auto& slot : hidden_drafts) {
    const char* expected = old_name;
    if (slot.compare_exchange_strong(expected, new_name)) return;
  }
}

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
  const auto existing = check_target();
  // Until it has the old file's permissions, nobody else may open the draft.
  open_draft(kind, existing ? 0600 : 0666);
  try {
    // Only publish() needs this, but another user's file should be refused before the work.
    if (existing && existing->st_uid != geteuid())
      copy_access(target_, *existing, descriptor_, path_);
  } catch (...) {
    remove_draft();
    throw;
  }
}

output_file::~output_file() { remove_draft(); }

void output_file::remove_draft() {
  if (!hidden_.empty()) unlink(hidden_.c_str());
  forget_hidden_name();
}

std::optional<struct stat> output_file::check_target() const {
  struct stat existing{};
  if (stat(path_.c_str(), &existing) != 0) {
    if (errno != ENOENT) fail_to("create");
    return std::nullopt;
  }
  if (!S_ISREG(existing.st_mode)) {
    fail<file_error>("{}: this is a folder, a pipe or a device, and cannot be replaced", path_);
  }
  if (access(target_.c_str(), W_OK) != 0) fail_to("replace");
  return existing;
}

void output_file::open_draft([[maybe_unused]] draft kind, mode_t mode) {
#ifdef O_TMPFILE
  if (kind == draft::unnamed) {
    descriptor_.reset(open(folder_of(target_).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
    if (descriptor_ && access(path_through_proc(descriptor_).c_str(), F_OK) == 0) return;
    descriptor_.reset(-1);
  }
#endif
  choose_hidden_name();
  descriptor_.reset(open(hidden_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
  if (descriptor_) return;
  forget_hidden_name();  // No destructor will.
  fail_to("create");
}

/// Before a file has the name, so that no signal comes too early to remove it.
void output_file::choose_hidden_name() {
  hidden_ = hidden_name_beside(target_);
  replace_hidden_draft(nullptr, hidden_.c_str());
}

void output_file::forget_hidden_name() {
  replace_hidden_draft(hidden_.c_str(), nullptr);
  hidden_.clear();
}

void output_file::write(std::size_t offset, std::span<const std::byte> bytes) {
  size_ = std::max(size_, offset + bytes.size());
  if (descriptor_.write(offset, bytes) != bytes.size()) fail_to("write");
}

void output_file::read(std::size_t offset, std::span<std::byte> bytes) const {
  if (descriptor_.read(offset, bytes) != bytes.size()) fail_to("write");
}

std::size_t output_file::extend(std::size_t bytes) {
  const std::size_t start = std::exchange(size_, checked_add(size_, bytes));
  if (ftruncate(descriptor_.get(), static_cast<off_t>(size_)) != 0) fail_to("write");
  // Blocks that are reserved at once are quicker to fill. If they cannot be, a write will say why.
  if (bytes >= least_reserved_bytes)
    fallocate(descriptor_.get(), 0, static_cast<off_t>(start), static_cast<off_t>(bytes));
  return start;
}

void output_file::flush_to_disk() const {
#ifdef SYNC_FILE_RANGE_WRITE
  // fsync alone may take many seconds, and cannot be interrupted.
  for (std::size_t at = 0; at + file_step_bytes < size_; at += file_step_bytes) {
    poll_interruption();
    if (sync_file_range(descriptor_.get(), static_cast<off_t>(at), file_step_bytes,
                        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
                            SYNC_FILE_RANGE_WAIT_AFTER) != 0 &&
        (errno == EIO || errno == ENOSPC || errno == EDQUOT)) {
      fail_to("write");
    }
  }
#endif
  if (fsync(descriptor_.get()) != 0 && errno != EINVAL) fail_to("write");
}

void output_file::publish(const note_reader& review) {
  // A network file system may report a full disk only on close.
  const int twin = fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, 0);
  if (twin >= 0 && close(twin) != 0) fail_to("write");
  if (const auto existing = check_target()) {
    copy_access(target_, *existing, descriptor_, path_);
    if (existing->st_nlink > 1) {
      note(
          fmt::format("{}: the file has other names (hard links), which keep the old data", path_));
    }
    // A power cut must not take both the old file and the new one.
    flush_to_disk();
  }
  if (review) review(notes());
  poll_interruption();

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

}  // namespace interlane::detail

void interlane::remove_unfinished_file() noexcept {
  for (const auto& slot : detail::hidden_drafts) {
    if (const char* name = slot.load()) unlink(name);
  }
}

void interlane::write_file(const std::filesystem::path& path, std::string_view bytes) {
  detail::output_file file(path.string());
  file.append(bytes);
  file.publish();
}
