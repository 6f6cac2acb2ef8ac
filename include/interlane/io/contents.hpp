#pragma once

// What a file holds, without the data.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "interlane/base/error.hpp"
#include "interlane/io/format.hpp"
#include "interlane/layout/layout.hpp"
#include "interlane/ragged/dynamic_packed.hpp"
#include "interlane/record/schema.hpp"

namespace interlane {

/// What a file says of one table: its name, its number of records, its fields and its lists.
struct table_info {
  std::string name;
  std::size_t count = 0;
  std::optional<schema> record = {};  ///< The fields of fixed size.
  interlane::layout layout = "aos";
  std::vector<list_info> lists = {};
  /// The records themselves, if they are stored packed.
  std::optional<dynamic_packed> packed = {};

  /// Whether there is nothing to read or write.
  bool empty() const { return count == 0 || (!record && lists.empty()); }

  /// The bytes of the records and the lists' values, as `aos`.
  std::size_t data_bytes() const;
};

/// One tensor of a `.safetensors` file.
struct tensor_info {
  std::string name;
  std::string dtype;  ///< As the file spells it.
  std::vector<std::size_t> shape;
};

/// A description of a file: its format, its tables and its metadata.
struct file_contents {
  std::string path;
  file_format format = {};
  std::size_t bytes = 0;  ///< The size of the file.
  std::vector<table_info> tables = {};
  /// As in a dataset, with the reserved keys.
  std::map<std::string, std::string> metadata = {};
  /// A sentence for each thing that was left out, made up, or read in spite of a fault.
  std::vector<std::string> notes = {};

  /// Every tensor of a `.safetensors` file that is being read.
  std::vector<tensor_info> tensors = {};
  /// What reading would throw, because some tensors belong to no table. A selection of fields
  /// leaves those out.
  std::optional<file_error> obstacle = {};

  /// The metadata without the keys that keep the header of the file that the data came from.
  std::map<std::string, std::string> user_metadata() const;
  /// These three come from that header: its comment lines, a PLY's encoding, and a matrix's width.
  std::vector<std::string> comments() const;
  std::optional<ply_encoding> encoding() const;
  std::optional<std::size_t> columns() const;
};

}  // namespace interlane
