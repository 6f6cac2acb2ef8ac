#pragma once

#include "interlane/io/file.hpp"
#include "io/contents.hpp"
#include "io/output_file.hpp"

namespace interlane::detail {

/// Notes the metadata, comments and empty tables that the format has no place for.
void note_omissions(output_file& file, file_format format, const contents& data);

}  // namespace interlane::detail
