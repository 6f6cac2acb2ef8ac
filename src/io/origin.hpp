#pragma once

// Keeps a file from losing a table by being saved over from itself. Records from a file of several
// tables carry its marks in their metadata, which follows them through every call that makes new
// records from them. The marks are never written to a file.

#include <string>

#include "interlane/io/file.hpp"
#include "io/contents.hpp"
#include "io/input_file.hpp"

namespace interlane::detail {

/// One word for the file's path, which outlasts its replacement, and one for the file itself, which
/// outlasts its renaming.
std::string origin_marks(const input_file& file);

/// Takes the marks out of `data`, which is to be written to `path`. If it came from the file there,
/// adds that file's empty tables, and throws argument_error if it lacks any other. Tensors that
/// make no table count as tables.
void keep_tables_of_origin(const std::string& path, file_format format, contents& data);

/// The same check for packed records, which have no metadata and are known by their description.
void keep_tables_beside(const std::string& path, const dynamic_packed& packed);

}  // namespace interlane::detail
