#pragma once

// Options that several commands have.

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "base/scanner.hpp"
#include "io/format_choice.hpp"
#include "name_lists.hpp"
#include "numbers.hpp"

namespace interlane::cli {

/// For CLI11, which would read 010 as octal and refuse 1e7.
inline std::string in_digits(const std::string& text) {
  const std::optional<std::size_t> number = whole_number(text);
  if (!number) throw CLI::ValidationError(whole_number_hint);
  return std::to_string(*number);
}

/// An empty value, as from a shell variable that is not set, must not pass for no option.
inline std::string is_given(const std::string& text) { return text.empty() ? "it is empty" : ""; }

template <class Value>
CLI::Option* add_text_option(CLI::App& command, const char* flags, Value& value, const char* shown,
                             const char* help) {
  return command.add_option(flags, value, help)
      ->option_text(shown)
      ->allow_extra_args(false)
      ->check(is_given);
}

inline void add_json_flag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print one JSON object instead of text");
}

inline void add_names_option(CLI::App& command, const char* flags, std::vector<std::string>& names,
                             const char* help) {
  const auto split = [&names](const std::vector<std::string>& lists) {
    names = split_names(lists);
  };
  command.add_option_function<std::vector<std::string>>(flags, split, help)
      ->option_text("A,B")
      ->allow_extra_args(false)
      ->check(is_given);
}

inline std::string format_help() {
  std::vector<std::string> names = detail::format_names();
  const std::string last = names.back();
  names.pop_back();
  return fmt::format("The input is {} or {}, whatever its name", detail::join(names, ", "), last);
}

inline CLI::Option* add_format_option(CLI::App& command, std::string& format,
                                      const char* flag = "--format",
                                      const std::string& help = format_help()) {
  return command.add_option(flag, format, help)
      ->transform(detail::lower_case)
      ->check(CLI::IsMember(detail::format_names()))
      ->option_text("NAME");
}

inline CLI::Option* add_device_option(CLI::App& command, std::string& device,
                                      const std::string& help) {
  return command.add_option("--device", device, help)
      ->transform(detail::lower_case)
      ->check(CLI::IsMember({"cpu", "cuda"}))
      ->option_text("cpu|cuda");
}

template <class Count>
void add_threads_option(
    CLI::App& command, Count& threads,
    const std::string& help = "The most CPU threads to use; by default the data's size decides") {
  command.add_option("--threads", threads, help)
      ->transform(in_digits)
      ->check(CLI::Range(0, 4096))
      ->option_text("N");
}

}  // namespace interlane::cli
