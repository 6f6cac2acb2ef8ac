#pragma once

// Tables, for people and as JSON.

#include <string>
#include <vector>

#include "io/contents.hpp"

namespace interlane::cli {

/// Whole lines: a heading, then a row for each field and list.
std::string describe_table(const detail::table_info& table);

std::string json_tables(const std::vector<detail::table_info>& tables);
std::string json_strings(const std::vector<std::string>& texts);

}  // namespace interlane::cli
