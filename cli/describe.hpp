#pragma once

// Tables, for people and as JSON.

#include <functional>
#include <string>
#include <vector>

#include "interlane/io/contents.hpp"
#include "json.hpp"

namespace interlane::cli {

/// Whole lines: a heading, then a row for each field and list.
std::string describe_table(const table_info& table);

/// The same, with a row for each tensor.
std::string describe_tensors(const std::vector<tensor_info>& tensors);

/// Like `packed in 32 lanes, sorted in windows of 256`.
std::string describe_packing(const dynamic_packed& packed);

/// The values of a table's list `indices`, or else of its first list.
std::size_t entry_count(const table_info& table);

/// A ratio of packed tables, such as their padding, for all of them together.
double overall_ratio(const std::vector<table_info>& tables,
                     const std::function<double(const dynamic_packed&)>& ratio_of);

/// Adds `records`, `entries` and `padding_ratio`. If any tables have lists, only they count.
void add_totals(json& report, const std::vector<table_info>& tables);

json json_tables(const std::vector<table_info>& tables);
json json_tensors(const std::vector<tensor_info>& tensors);

}  // namespace interlane::cli
