#pragma once

// Tables, for people and as JSON.

#include <string>
#include <vector>

#include "io/contents.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "json.hpp"

namespace interlane::cli {

/// Whole lines: a heading, then a row for each field and list.
std::string describe_table(const detail::table_info& table);

/// The same, with a row for each tensor.
std::string describe_tensors(const std::vector<detail::tensor_info>& tensors);

/// Like `packed in 32 lanes, sorted in windows of 256`.
std::string describe_packing(const dynamic_packed& packed);

/// The values of a table's list `indices`, or else of its first list.
std::size_t entry_count(const detail::table_info& table);

/// Adds `records`, `entries` and `padding_ratio`. If any tables have lists, only they count.
void add_totals(json& report, const std::vector<detail::table_info>& tables);

/// The input's notes, then the output's.
std::vector<std::string> notes_of(const detail::input_file& input,
                                  const detail::output_file& output);

json json_tables(const std::vector<detail::table_info>& tables);
json json_tensors(const std::vector<detail::tensor_info>& tensors);

}  // namespace interlane::cli
