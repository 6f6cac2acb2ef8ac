#pragma once

// A data file that a command reads.

#include <string>

#include "commands.hpp"
#include "io/format_choice.hpp"

namespace interlane::cli {

/// The options for reading `path` with `--record` and `--format`, either of which may be empty.
/// Throws usage_error if they cannot fit it.
inline load_options input_options(const std::string& path, const std::string& record,
                                  const std::string& format) {
  return as_usage([&] {
    load_options options{.format = detail::format_named(format)};
    if (!record.empty()) options.record = record;
    detail::check_input_options(path, options);
    return options;
  });
}

/// Sets the format of `options` to the file's. If nothing tells it, that is a usage_error.
inline file_format settle_format(const detail::input_file& file, load_options& options) {
  return options.format.emplace(as_usage([&] { return detail::input_format(file, options); }));
}

}  // namespace interlane::cli
