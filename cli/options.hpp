#pragma once

// Options that several commands have.

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace interlane::cli {

/// CLI11 would read 010 as octal.
inline std::string drop_leading_zeros(std::string text) {
  while (text.size() > 1 && text[0] == '0') text.erase(0, 1);
  return text;
}

inline void add_json_flag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print one JSON object instead of text");
}

inline void add_names_option(CLI::App& command, const std::string& flags,
                             std::vector<std::string>& names, const std::string& help) {
  // Without the last setting, the option would take the file names that follow it.
  command.add_option(flags, names, help)
      ->option_text("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
}

inline CLI::Option* add_device_option(CLI::App& command, std::string& device,
                                      const std::string& help) {
  return command.add_option("--device", device, help)
      ->check(CLI::IsMember({"cpu", "cuda"}))
      ->option_text("cpu|cuda");
}

template <class Count>
void add_threads_option(
    CLI::App& command, Count& threads,
    const std::string& help = "The most CPU threads to use; by default the data's size decides") {
  command.add_option("--threads", threads, help)
      ->transform(drop_leading_zeros)
      ->check(CLI::Range(0, 4096))
      ->option_text("N");
}

}  // namespace interlane::cli
