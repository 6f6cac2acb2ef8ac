#pragma once

// Keeps a file from losing a table by being saved over from itself. Arrays and views carry no trace
// of their file, so the process remembers the files of several tables that it has read, and knows
// their records by their description.

#include "interlane/io/file.hpp"
#include "io/contents.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"

namespace interlane::detail {

/// For a file of several tables, or with tensors outside any table.
void remember_origin(const input_file& file);

/// If `data` comes from the file that it is to replace, adds that file's empty tables to it, and
/// throws argument_error if it lacks another table or a tensor outside any table. It counts as
/// coming from there if one of its tables shares two of these with one of the file's: the name, the
/// number of records, and the name of a field. A field's name alone gives a note.
void keep_tables_of_origin(output_file& file, file_format format, contents& data);

}  // namespace interlane::detail
