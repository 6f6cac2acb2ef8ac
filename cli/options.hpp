#pragma once

// Options that several commands have.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>
#include <vector>

#include "choices.hpp"
#include "commands.hpp"
#include "numbers.hpp"
#include "terminal.hpp"

namespace interlane::cli {

/// For CLI11, which would read 010 as octal and refuse 1e7.
inline std::string in_digits(const std::string& text) {
  const std::optional<std::size_t> number = interlane::whole_number(text);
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

/// An option with the text of a selection. Each repeat adds its entries.
template <class Use>
void add_selection_option(CLI::App& command, const char* flags, const char* shown, const char* help,
                          Use use) {
  const auto parse = [use](const std::vector<std::string>& texts) {
    use(as_usage([&] { return joined_selection(texts); }));
  };
  command.add_option_function<std::vector<std::string>>(flags, parse, help)
      ->option_text(shown)
      ->allow_extra_args(false)
      ->check(is_given);
}

inline void add_fields_option(CLI::App& command, const char* flags, selection& fields,
                              const char* help) {
  add_selection_option(command, flags, "SELECTION", help,
                       [&fields](const selection& given) { fields = given; });
}

/// Names are written as in a selection.
inline void add_names_option(CLI::App& command, const char* flags, std::vector<std::string>& names,
                             const char* help) {
  add_selection_option(command, flags, "A,B", help, [&names](const selection& given) {
    const auto has_type = [](const selection_entry& entry) {
      return entry.change != field_change();
    };
    if (given.defaults() != selection_defaults() || std::ranges::any_of(given.entries(), has_type))
      throw usage_error("a table has no type; put a name with a colon in double quotes");
    for (const selection_entry& entry : given.entries()) {
      if (!entry.names.empty() || entry.stacks)
        throw usage_error("a table cannot be renamed; put a name with = or ( in double quotes");
      names.push_back(entry.sources[0]);
    }
  });
}

/// An option that takes one of the library's names for these values, in either case.
template <class Values>
CLI::Option* add_choice_option(CLI::App& command, const char* flag, std::string& name,
                               const Values& values, const std::string& help) {
  return command.add_option(flag, name, help)
      ->transform(lower_case)
      ->check(CLI::IsMember(choice_names(values)))
      ->option_text("NAME");
}

inline std::string format_help() {
  const std::vector<std::string> names = choice_names(file_formats());
  return fmt::format("The input is {} or {}, whatever its name",
                     fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

inline CLI::Option* add_format_option(CLI::App& command, std::string& format,
                                      const char* flag = "--format",
                                      const std::string& help = format_help()) {
  return add_choice_option(command, flag, format, file_formats(), help);
}

inline CLI::Option* add_device_option(CLI::App& command, std::string& device,
                                      const std::string& help) {
  return command.add_option("--device", device, help)
      ->transform(lower_case)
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
