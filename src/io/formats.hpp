#pragma once

// Opens a file of any format, and has what the formats' sinks share.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/io/file.hpp"
#include "io/format_choice.hpp"
#include "io/format_traits.hpp"

namespace interlane::detail {

/// Reads the header and checks it against the file, which must outlive the source. Packed tables
/// are read whole.
std::unique_ptr<source> inspect_source(const input_file& file, const load_options& options,
                                       reading way = reading::streamed);

/// Writes the header, and notes what the format has no place for. The file and `data` must outlive
/// the sink. `data` may gain empty tables: see keep_tables_of_origin().
std::unique_ptr<sink> open_sink(output_file& file, file_format format, contents& data,
                                const save_options& options);

/// The table to put in a file that holds one. Refuses to lose any records.
const table_info& only_filled_table(std::string_view format, const contents& data);
/// The same for a file of fixed-size fields.
const table_info& only_table(file_format format, const contents& data);

}  // namespace interlane::detail
