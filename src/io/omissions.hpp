#pragma once

#include "io/format_traits.hpp"

namespace interlane::detail {

/// Notes the labels, metadata, comments and empty tables that the format has no place for.
void note_omissions(output_file& file, const format_traits& format, const contents& data);

}  // namespace interlane::detail
