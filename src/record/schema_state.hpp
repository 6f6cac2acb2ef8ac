#pragma once

// What a schema holds. Its size follows the fields as they are declared, not the leaves.

#include <cstddef>
#include <string>
#include <vector>

#include "base/lazy.hpp"
#include "interlane/record/schema.hpp"

namespace interlane {

struct schema::state {
  std::vector<field> fields;
  std::vector<std::size_t> fields_by_name;
  std::vector<std::size_t> first_leaves;  ///< Of each field, then the number of all leaves.
  std::size_t size = 0;
  std::size_t alignment = 1;
  std::size_t value_bytes = 0;
  std::size_t leaf_alignment = 1;  ///< The largest of any leaf.
  bool is_native = true;
  bool has_holes = false;
  std::string text;
  detail::lazy<std::vector<leaf>> leaves;

  // For the limits, all with the nested records.
  std::size_t depth = 1;
  std::size_t declared_fields = 0;
  std::size_t longest_name = 0;     ///< Of any leaf.
  std::size_t name_bytes = 0;       ///< Of the declared fields.
  std::size_t kept_name_bytes = 0;  ///< The same once for each level, whose text repeats them.
};

namespace detail {

struct schema_access {
  static const schema::state& state(const schema& record) { return *record.state_; }
};

inline const auto& state_of(const schema& record) { return schema_access::state(record); }

}  // namespace detail
}  // namespace interlane
