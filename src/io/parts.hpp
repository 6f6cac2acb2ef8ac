#pragma once

// Sources that offer a part of another source. They compose, and share what they are made from.
// Failures are argument_error.

#include <memory>
#include <string>
#include <vector>

#include "interlane/record/selection.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

using shared_source = std::shared_ptr<const source>;

/// As reader::select_tables(), for at least one name.
shared_source with_tables(shared_source all, const std::vector<std::string>& names);

/// As reader::select().
shared_source with_fields(shared_source all, const selection& fields);

/// As save_options::fields, which may apply backwards. Reads of records on the GPU are ordered on
/// `stream`.
shared_source with_fields_to_save(shared_source all, const selection& fields, file_format format,
                                  cuda_stream stream);

/// Records `first` to `first + count`, which exist, of a source of one table. If that has lists,
/// it reads those records to count their values, and a value_error names the file at `path`.
shared_source with_rows(shared_source all, std::size_t first, std::size_t count,
                        const std::string& path);

/// The records of one source of one table, and then those of another with the same fields.
shared_source joined(shared_source first, shared_source second);

/// The same source, which can also read the tables that it holds packed.
shared_source with_unpacking(shared_source all, unsigned threads);

/// Gives every table the layout. Of the fields that `groups` lists, each table takes those it has.
void set_layout(contents& data, const layout& rule);

/// For a layout that nobody asked for: `rule`, unless the record has too many leaves for it.
layout fitting_layout(const layout& rule, const std::optional<schema>& record);

}  // namespace interlane::detail
