#include "profile/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <chrono>
#include <climits>

#include "base/fail.hpp"
#include "base/scanner.hpp"

namespace interlane::detail {
namespace {

constexpr int feeding_period_ms = 5;
constexpr std::chrono::seconds time_to_stop(2);

std::atomic<int> received_signal = 0;
std::atomic<int> signal_to_pass_on = 0;

void note_signal(int signal, siginfo_t* sender, void* /*context*/) {
  received_signal = signal;
  // The terminal has sent its own to the program too.
  if (sender->si_code != SI_KERNEL) signal_to_pass_on = signal;
}

std::vector<char*> null_ended(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const child_setup& setup, int input) {
  std::vector<std::string> variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string text = *each;
    if (!setup.variables.contains(text.substr(0, text.find('=')))) variables.push_back(text);
  }
  for (const auto& [name, value] : setup.variables)
    variables.push_back(fmt::format("{}={}", name, value));
  std::vector<std::string> command = setup.command;
  const std::vector<char*> arguments = null_ended(command);
  const std::vector<char*> environment = null_ended(variables);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] : {std::pair(input, STDIN_FILENO),
                                 {setup.output, STDOUT_FILENO},
                                 {setup.errors, STDERR_FILENO}}) {
    if (from != to) posix_spawn_file_actions_adddup2(&actions, from, to);
  }
  // Programs that use this library often ignore these two, and the child would inherit that.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGPIPE);
  sigaddset(&defaults, SIGXFSZ);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  errno = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(),
                       environment.data());
  const std::string cause = errno != 0 ? system_cause() : "";
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause.empty()) return child;
  std::error_code ignored;
  const bool is_here =
      command[0].find('/') == std::string::npos && std::filesystem::exists(command[0], ignored);
  fail<file_error>("cannot run {}: {}{}", quote(command[0]), cause,
                   is_here ? "; a program in this folder needs ./ before its name" : "");
}

bool is_ready(int descriptor, short event) {
  pollfd wanted{descriptor, event, 0};
  return poll(&wanted, 1, feeding_period_ms) > 0;
}

/// A job in the background would be stopped for reading its terminal.
bool may_read_input() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground < 0 || foreground == getpgrp();
}

}  // namespace

signal_relay::signal_relay() {
  received_signal = 0;
  signal_to_pass_on = 0;
  struct sigaction noting{};
  noting.sa_sigaction = note_signal;
  noting.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    sigaction(signal, nullptr, &before_[signal]);
    // Under nohup, a signal that is ignored must stay so.
    if (before_[signal].sa_handler != SIG_IGN) sigaction(signal, &noting, nullptr);
  }
  // While this one is ignored, the system discards the program's exit status.
  sigaction(SIGCHLD, nullptr, &before_[SIGCHLD]);
  if (before_[SIGCHLD].sa_handler == SIG_IGN) static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
}

signal_relay::~signal_relay() {
  for (const auto& [signal, action] : before_) sigaction(signal, &action, nullptr);
}

repeated_input::repeated_input(const std::filesystem::path& copy)
    : start_(lseek(STDIN_FILENO, 0, SEEK_CUR)),
      copy_(open(copy.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
  if (!copy_) fail<file_error>("cannot create {}: {}", copy.string(), system_cause());
}

int repeated_input::start() {
  ++runs_;
  if (start_ >= 0) {
    lseek(STDIN_FILENO, start_, SEEK_SET);
    return STDIN_FILENO;
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    fail<file_error>("cannot make a pipe: {}", system_cause());
  // With both ends held, a program that closes its input causes no SIGPIPE here.
  reading_.reset(ends[0]);
  writing_.reset(ends[1]);
  fed_ = 0;
  return ends[0];
}

void repeated_input::feed() {
  // A pipe that is ready takes this much without blocking.
  std::array<std::byte, PIPE_BUF> bytes{};
  if (writing_ && fed_ < copied_) {
    if (!is_ready(writing_.get(), POLLOUT)) return;
    const std::size_t size = copy_.read(fed_, bytes);
    fed_ += std::max<ssize_t>(0, write(writing_.get(), bytes.data(), size));
  } else if (writing_ && runs_ > 1) {
    writing_.reset(-1);
  } else if (is_ready(writing_ && may_read_input() ? STDIN_FILENO : -1, POLLIN)) {
    const auto size = std::max<ssize_t>(0, read(STDIN_FILENO, bytes.data(), bytes.size()));
    const std::size_t kept = copy_.write(copied_, std::span(bytes).first(size));
    if (kept < static_cast<std::size_t>(size))
      fail<file_error>("cannot keep the program's input for its second run: {}", system_cause());
    copied_ += kept;
    if (size == 0) writing_.reset(-1);
  }
}

void repeated_input::stop() {
  reading_.reset(-1);
  writing_.reset(-1);
}

child_ending run_child(const child_setup& setup, repeated_input& input) {
  using clock = std::chrono::steady_clock;
  const pid_t child = spawn(setup, input.start());
  child_ending ending;
  int status = 0;
  try {
    for (clock::time_point stopped; waitpid(child, &status, WNOHANG) == 0; input.feed()) {
      if (const int signal = signal_to_pass_on.exchange(0)) kill(child, signal);
      if (ending.was_stopped) {
        if (clock::now() > stopped + time_to_stop) kill(child, SIGKILL);
      } else if (setup.has_run_enough && setup.has_run_enough()) {
        ending.was_stopped = true;
        stopped = clock::now();
        kill(child, SIGINT);
      }
    }
  } catch (...) {
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    throw;
  }
  input.stop();
  signal_to_pass_on = 0;
  ending.interruption = received_signal.exchange(0);
  ending.fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  ending.exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return ending;
}

}  // namespace interlane::detail
