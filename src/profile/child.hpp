#pragma once

// Running the user's program, twice with the same input.

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "io/descriptor.hpp"

namespace interlane::detail {

/// While it lives, the signals that would end this process are noted, and passed on to the program.
class signal_relay {
 public:
  signal_relay();
  signal_relay(const signal_relay&) = delete;
  signal_relay& operator=(const signal_relay&) = delete;
  ~signal_relay();

 private:
  std::map<int, struct sigaction> before_;
};

/// Standard input for both runs. A file is read again. Anything else reaches the program through a
/// pipe, and what the first run was given is kept for the second.
class repeated_input {
 public:
  explicit repeated_input(const std::filesystem::path& copy);

  /// Returns the descriptor that the next run should read.
  int start();
  /// Gives the program what it takes, and returns within a few milliseconds.
  void feed();
  void stop();

 private:
  off_t start_;  ///< Negative unless standard input is a file.
  descriptor copy_;
  descriptor reading_;
  descriptor writing_;
  std::size_t copied_ = 0;
  std::size_t fed_ = 0;
  int runs_ = 0;
};

struct child_setup {
  std::vector<std::string> command;
  std::map<std::string, std::string> variables;  ///< Besides this process's.
  int output;                                    ///< Descriptors of this process.
  int errors;
  /// Is asked often. Once it says so, the program is interrupted, and if need be killed.
  std::function<bool()> has_run_enough = {};
};

struct child_ending {
  int exit_status = 0;
  int fatal_signal = 0;      ///< That ended the program.
  int interruption = 0;      ///< The signal that this process got meanwhile.
  bool was_stopped = false;  ///< By `has_run_enough`.
};

/// A signal_relay must be alive. Throws file_error if the program cannot be started.
child_ending run_child(const child_setup& setup, repeated_input& input);

}  // namespace interlane::detail
