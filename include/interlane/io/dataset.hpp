#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/ragged/table.hpp"

namespace interlane {

/// Everything that a file holds.
struct dataset {
  std::vector<table> tables;

  /// The metadata of a `.safetensors` file. Keys that start with `interlane.` are reserved: they
  /// carry what else save() needs to write a file as it was, such as a PLY's comments.
  std::map<std::string, std::string> metadata = {};

  /// From load(): a sentence for each thing that it left out, or read in spite of a fault.
  std::vector<std::string> notes = {};

  /// The table with this name. Throws argument_error if there is none.
  table& at(std::string_view name);
  const table& at(std::string_view name) const;
};

/// A file's metadata may have keys that belong to one table. This removes those, and returns them
/// by the table's name. What is left holds for every table, unless the table has that key itself.
std::map<std::string, std::map<std::string, std::string>> take_table_metadata(
    std::map<std::string, std::string>& metadata);

}  // namespace interlane
