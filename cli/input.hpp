#pragma once

// The data files that a command names.

#include <string>

#include "choices.hpp"
#include "commands.hpp"
#include "interlane/io/writer.hpp"

namespace interlane::cli {

/// Opens `path` with `--record` and `--format`, either of which may be empty. Throws usage_error if
/// they cannot fit it, or nothing tells its format.
inline reader open_input(const std::string& path, const std::string& record,
                         const std::string& format, open_options options = {}) {
  return as_usage([&] {
    options.format = choice_named(file_formats(), format);
    if (!record.empty()) options.record = record;
    return reader(path, options);
  });
}

/// Opening an input can take minutes, so an output that cannot be written is refused first.
inline void require_writable(const std::string& path, const save_options& options) {
  const writer abandoned(path, options);
}

}  // namespace interlane::cli
