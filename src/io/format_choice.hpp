#pragma once

// Which format a file has. An option decides, or else the ending, or else the content.

#include <string>

#include "io/format_traits.hpp"

namespace interlane::detail {

/// Throws argument_error if the options cannot fit this path, whatever the file holds.
void check_input_options(const std::string& path, const load_options& options);

/// Where the content is looked at, throws file_error if it is a format that we do not read or that
/// a given record contradicts, and argument_error if it tells nothing.
file_format input_format(const input_file& file, const load_options& options);

/// For a file that failed to parse: throws file_error if that is because it has another format.
void refuse_other_format(const input_file& file, file_format tried);

/// Throws argument_error if nothing tells the format, or the options do not fit it.
file_format output_format(const std::string& path, const save_options& options);

}  // namespace interlane::detail
