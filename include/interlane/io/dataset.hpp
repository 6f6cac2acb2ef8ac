#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/container/dynamic_vector.hpp"

namespace interlane {

/// A field whose length differs from record to record, such as the corners of a PLY face. Record
/// `i` has the values from `offsets[i]` up to `offsets[i + 1]`.
struct list_field {
  std::string name;
  dynamic_vector offsets;  ///< One `i64` leaf; one more than there are records, the first being 0.
  dynamic_vector values;   ///< One leaf.
};

/// Records of one kind: a PLY element, or the array of a `.npy` file.
struct table {
  std::string name;                       ///< Empty where the file gives none.
  std::optional<dynamic_vector> records;  ///< The fields of fixed size, if there are any.
  std::vector<list_field> lists = {};

  /// The number of records.
  std::size_t size() const noexcept;
};

/// Everything that a file holds.
struct dataset {
  std::vector<table> tables;

  /// The metadata of a `.safetensors` file. Keys that start with `interlane.` are reserved: they
  /// carry what else save() needs to write a file as it was, such as a PLY's comments.
  std::map<std::string, std::string> metadata = {};

  /// The table with this name. Throws argument_error if there is none.
  table& at(std::string_view name);
  const table& at(std::string_view name) const;
};

}  // namespace interlane
