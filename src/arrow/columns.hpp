#pragma once

// Arrow's types as fields. A column is read from an ArrowSchema once, before any values are.

#include <cstddef>
#include <string>
#include <vector>

#include "interlane/arrow/abi.hpp"
#include "interlane/base/error.hpp"
#include "interlane/record/schema.hpp"

namespace interlane::detail {

/// How Arrow stores a column's values.
enum class arrow_storage {
  plain,       ///< As a record does.
  bits,        ///< Bools, eight to a byte.
  times,       ///< Integers that may be null.
  strings,     ///< Offsets, and bytes of text.
  structs,     ///< A child for each member.
  fixed_list,  ///< One child, with the same number of items for each value.
  list,        ///< Offsets, and one child. Only a table's own columns can be such.
  nothing,     ///< Only nulls, and no buffer. They count as f64.
  codes,       ///< Indices into a dictionary, whose type is the one child.
  // Only a dictionary's values can be these.
  varying_strings,  ///< As `strings`, but of any length.
  string_views,     ///< The same, with 16 bytes for each in place of offsets.
};

struct arrow_column {
  std::string path;  ///< For messages, like `pos.x`.
  arrow_storage storage;
  field type;                   ///< For a list, that of an item.
  std::size_t number_size = 0;  ///< Of Arrow's times or offsets: 4 or 8.
  std::vector<arrow_column> children = {};
  scalar index_type = {};       ///< Of a dictionary column.
  bool is_ordered = false;      ///< Whether the order of its dictionary has a meaning.
  bool has_null_value = false;  ///< Whether its leaves can hold a null, as times do.
  bool is_in_list = false;      ///< Also of the list itself.
};

/// What the caller can take besides plain values.
struct column_options {
  bool codes = false;
  bool nulls = false;
  bool casts_times = false;
};

/// Throws unsupported_type_error if no field or list can hold it.
arrow_column read_column(const ArrowSchema& type, const std::string& name,
                         const column_options& options);

/// The names of a struct type's children. Throws as read_column() does for an extension type.
std::vector<std::string> column_names(const ArrowSchema& type);

/// Throws argument_error unless it has a format and the children that it declares.
const ArrowSchema& checked_type(const ArrowSchema* type);

/// Throws `field PATH CAUSE, or leave it out with arrow_options::fields`.
template <class Error>
[[noreturn]] void refuse_column(const std::string& path, const std::string& cause);

}  // namespace interlane::detail
