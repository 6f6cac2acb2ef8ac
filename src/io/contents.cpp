#include "io/contents.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "io/text.hpp"
#include "layout/geometry.hpp"
#include "record/schema_state.hpp"

namespace interlane::detail {

table_info packed_table(std::string name, const dynamic_packed& packed) {
  return {std::move(name),
          packed.size(),
          packed.schema(),
          "aos",
          {packed.lists().begin(), packed.lists().end()},
          packed};
}

void check_totals(std::size_t tables, std::size_t parts) {
  if (tables > max_tables) fail("a file holds at most {} tables", max_tables);
  if (parts > max_file_parts) {
    fail(
        "the tables of a file have at most {} fields and lists together, where an array that is "
        "split counts as its leaves",
        max_file_parts);
  }
}

std::size_t count_parts(const table_info& table) {
  std::size_t parts = 0;
  if (table.record) {
    parts = state_of(*table.record).declared_fields;
    // Only an array can have more runs than fields.
    if (table.record->leaf_count() > parts)
      parts = std::max(parts, arrange(*table.record, table.layout)->runs.size());
  }
  for (const list_info& list : table.lists)
    parts += list.item ? state_of(*list.item).declared_fields : 1;
  return parts;
}

void check_header_size(std::size_t bytes) {
  if (bytes > max_header_bytes)
    fail("a header takes at most 16 MiB, and this one would take {} bytes", bytes);
}

void check_contents(const contents& data) {
  std::set<std::string_view> tables;
  std::size_t parts = 0;
  for (const table_info& table : data.tables) {
    if (!tables.insert(table.name).second) fail("two tables are named {}", excerpt(table.name));
    if (data.tables.size() > 1) check_totals(tables.size(), parts += count_parts(table));
    if (table.lists.size() > max_lists) fail("a table has at most {} lists", max_lists);
    std::set<std::string_view> lists;
    for (const list_info& list : table.lists) {
      if (list.name.empty()) fail("{} has a list without a name", table_label(table));
      if (!lists.insert(list.name).second || (table.record && table.record->find_leaf(list.name))) {
        fail("{} has two fields named {}", table_label(table), excerpt(list.name));
      }
    }
  }
}

std::string table_label(const table_info& table) {
  return table.name.empty() ? "the table" : "table " + excerpt(table.name);
}

}  // namespace interlane::detail
