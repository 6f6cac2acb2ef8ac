#pragma once

// What a CUDA program's kernels did to memory, and how long they took.

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/base/error.hpp"

#pragma GCC visibility push(default)

namespace interlane {

/// The program ran, but there is nothing to advise on: it launched no kernel, for example.
class no_trace_error : public error {
 public:
  no_trace_error(const std::string& message, int exit_status)
      : error(message), exit_status_(exit_status) {}

  /// As in traced_run.
  int exit_status() const noexcept { return exit_status_; }

 private:
  int exit_status_;
};

}  // namespace interlane

#pragma GCC visibility pop

namespace interlane {

namespace detail {
struct trace_data;
}

/// The times of a program's kernels, and the addresses of some warps in some of their calls. It
/// holds none of the program's data. Immutable, and cheap to copy.
class trace {
 public:
  /// Reads what save() wrote, and needs no GPU. Throws file_error if the file is unreadable or
  /// damaged.
  static trace load(const std::filesystem::path& path);

  std::string json() const;

  /// Writes json(). The file appears whole or not at all.
  void save(const std::filesystem::path& path) const;

  /// Whether the program crashed or was interrupted, or some of its accesses could not be sampled.
  bool is_partial() const noexcept;

  // There is no move, so that no trace is ever empty.
  trace(const trace&) = default;
  trace& operator=(const trace&) = default;

 private:
  friend struct detail::trace_data;
  explicit trace(std::shared_ptr<const detail::trace_data> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::trace_data> data_;
};

/// Options of trace_program().
struct run_options {
  /// Sends the program's standard output to standard error, and so keeps it apart from the
  /// caller's.
  bool output_to_stderr = false;
  /// Is called between the two runs, with a sentence for the user.
  std::function<void(std::string_view)> on_second_run = {};
};

/// What trace_program() returns.
struct traced_run {
  interlane::trace trace;
  /// Of the first run. For a program that a signal ended it is 128 plus its number, as in a shell.
  int exit_status = 0;
};

/// Runs a program with its arguments twice: to time its kernels, and to sample their accesses. Both
/// runs get this process's standard input, and the output of the first is shown. Meanwhile, SIGINT,
/// SIGQUIT, SIGHUP and SIGTERM go to the program, and the trace is then partial. One thread at a
/// time may call it.
///
/// Throws device_error without a GPU or NVIDIA's libraries, file_error if the program cannot be
/// started, and no_trace_error.
traced_run trace_program(const std::vector<std::string>& command, const run_options& options = {});

}  // namespace interlane
