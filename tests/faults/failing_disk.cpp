// Preloaded into a program, it numbers the system calls that make a file, and spoils one of them.
//
//   FAULT_STEP    Which call, from 0.
//   FAULT_SIGNAL  This signal follows the call. Without it, the call and all later ones find the
//                 disk full.
//   FAULT_NAMED   If set, the file system has no unnamed files.
//
// It prints the name of the call to standard error.

// A fortified open() is an inline function, which this file could not define.
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace {

long setting(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? -1 : std::strtol(text, nullptr, 10);
}

template <class Result, class... Arguments>
Result pass_on(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

long steps_taken = 0;

template <class Result, class... Arguments>
Result take_step(const char* name, Arguments... arguments) {
  const long ahead = setting("FAULT_STEP") - steps_taken++;
  const long signal = setting("FAULT_SIGNAL");
  if (ahead == 0) std::fprintf(stderr, "fault in %s\n", name);
  if (ahead <= 0 && signal < 0) {
    errno = ENOSPC;
    return -1;
  }
  const auto result = pass_on<Result>(name, arguments...);
  if (ahead == 0) std::raise(static_cast<int>(signal));
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int open(const char* path, int flags, ...) {  // NOLINT(modernize-avoid-variadic-functions)
  const bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  if (!unnamed && (flags & O_CREAT) == 0) return pass_on<int>("open", path, flags);
  if (unnamed && setting("FAULT_NAMED") >= 0) {
    errno = EOPNOTSUPP;
    return -1;
  }
  std::va_list rest;
  va_start(rest, flags);
  const auto mode = va_arg(rest, mode_t);
  va_end(rest);
  return take_step<int>("open", path, flags, mode);
}

ssize_t pwrite(int file, const void* data, size_t bytes, off_t offset) {
  return take_step<ssize_t>("pwrite", file, data, bytes, offset);
}

int ftruncate(int file, off_t bytes) noexcept { return take_step<int>("ftruncate", file, bytes); }

int fsync(int file) { return take_step<int>("fsync", file); }

int close(int file) {
  const bool written = (fcntl(file, F_GETFL) & O_ACCMODE) == O_RDWR;
  return written ? take_step<int>("close", file) : pass_on<int>("close", file);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  return take_step<int>("linkat", from_folder, from, to_folder, to, flags);
}

int rename(const char* from, const char* to) noexcept { return take_step<int>("rename", from, to); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
