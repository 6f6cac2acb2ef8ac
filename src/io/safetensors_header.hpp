#pragma once

// The JSON at the head of a .safetensors file. docs/safetensors.md specifies our part of it, which
// every later release must go on reading. Failures are argument_error.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/record/schema.hpp"
#include "io/contents.hpp"
#include "io/format_traits.hpp"
#include "io/input_file.hpp"

namespace interlane::detail {

/// The latest version. Raise it only for files that an earlier release would misread or not parse.
inline constexpr unsigned safetensors_version = 2;

/// Nothing for a dtype that we lack, such as F8_E4M3.
std::optional<leaf_type> leaf_of_dtype(std::string_view dtype);
/// Empty for a type that safetensors lacks.
std::string_view dtype_of_leaf(const leaf_type& type);

struct tensor : tensor_info {
  std::size_t begin = 0;  ///< From the end of the header.
  std::size_t bytes = 0;
};

/// Of a dtype that we have.
tensor make_tensor(std::string name, std::string dtype, std::vector<std::size_t> shape);

struct stored_list {
  std::string name;
  std::string type;     ///< Of an item, as in record text.
  std::string offsets;  ///< A tensor's name.
  std::string values;   ///< Likewise.
};

/// The same for the layout of packed records.
inline constexpr unsigned packing_version = 1;

struct stored_packing {
  std::size_t lanes;
  std::size_t sort_window;
  std::string tiles;  ///< A tensor's name, like the next two.
  std::string sections;
  std::string order;
};

struct stored_table {
  std::string name;
  std::size_t count;
  std::string record = {};  ///< Record text; empty if there are only lists.
  std::string layout = {};
  std::vector<std::string> groups = {};  ///< The name of each group's tensor.
  std::vector<stored_list> lists = {};
  /// With it there is no layout, and no group or list has a tensor of its own.
  std::optional<stored_packing> packed = {};
};

struct safetensors_header {
  std::vector<tensor> tensors;                      ///< In the order of their data, without holes.
  std::optional<std::vector<stored_table>> tables;  ///< Nothing if another program wrote the file.
  std::map<std::string, std::string> metadata;      ///< Apart from the version and the tables.
  unsigned version = 1;
  std::size_t data_start = 0;  ///< In the file that was read.
};

/// Checks that the tensors fill the rest of the file exactly.
safetensors_header read_safetensors_header(const input_file& file);

std::string print_safetensors_header(const safetensors_header& header);

std::unique_ptr<source> safetensors_source(const input_file& file, const load_options& options,
                                           reading way);

}  // namespace interlane::detail
