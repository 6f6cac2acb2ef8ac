#include "terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <csignal>

#include "interlane/io/writer.hpp"

namespace interlane::cli {
namespace {

std::atomic<bool> bar_is_showing = false;

// No stdio, since a signal handler calls this.
void draw(std::string_view text) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
}

void clear_bar() {
  if (bar_is_showing.exchange(false)) draw("\r                                        \r");
}

void tidy_up_and_end(int signal) {
  remove_unfinished_file();
  clear_bar();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::string flag_for(const option_hint& hint) {
  // In the order of `file_option`.
  constexpr std::array flags = {"--record", "--fields", "--table", "--format", "--output-format"};
  const char* flag = flags.at(static_cast<std::size_t>(hint.option));
  if (hint.value.empty()) return flag;
  return fmt::format("{0} {1}{2}{1}", flag, hint.option == file_option::record ? "'" : "",
                     hint.value);
}

}  // namespace

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string lower_case(std::string text) {
  // The command never leaves the C locale.
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string with_flags(const error& fault) { return fault.message(flag_for); }

void print_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes)
    fmt::print(stderr, "interlane: note: {}\n", printable(note));
}

std::string readable_size(std::size_t bytes) {
  if (bytes < 1000) return count_of(bytes, "byte");
  double size = static_cast<double>(bytes) / 1000;
  std::size_t prefix = 0;
  for (; size >= 999.95; ++prefix) size /= 1000;
  return fmt::format("{:.1f} {}B", size, "kMGTPE"[prefix]);
}

progress_bar::progress_bar(bool wanted) : enabled_(wanted && isatty(STDERR_FILENO) == 1) {}

progress_bar::~progress_bar() { clear_bar(); }

void progress_bar::show(double fraction) {
  const auto now = std::chrono::steady_clock::now();
  if (!enabled_ || now < next_drawing_) return;
  next_drawing_ = now + std::chrono::milliseconds(100);
  constexpr std::size_t width = 30;
  const auto filled = std::min(width, static_cast<std::size_t>(fraction * width + 0.01));
  bar_is_showing = true;
  draw(fmt::format("\r[{:<{}}] {:3.0f}%", std::string(filled, '#'), width, fraction * 100));
}

void tidy_up_on_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    // Under nohup, a signal that is ignored must stay so.
    if (std::signal(signal, tidy_up_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // A limit on file size then fails the write, with a message, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace interlane::cli
