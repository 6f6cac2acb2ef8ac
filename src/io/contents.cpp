#include "io/contents.hpp"

#include <set>
#include <utility>

#include "base/fail.hpp"
#include "io/text.hpp"
#include "record/rules.hpp"

namespace interlane::detail {

table_info packed_table(std::string name, const dynamic_packed& packed) {
  return {std::move(name),
          packed.size(),
          packed.schema(),
          "aos",
          {packed.lists().begin(), packed.lists().end()},
          packed};
}

void check_totals(std::size_t tables, std::size_t leaves) {
  if (tables > max_tables) fail("a file holds at most {} tables", max_tables);
  if (leaves > max_file_leaves) {
    fail("the tables of a file have at most {} leaves together", max_file_leaves);
  }
}

void check_header_size(std::size_t bytes) {
  if (bytes > max_header_bytes)
    fail("a header takes at most 16 MiB, and this one would take {} bytes", bytes);
}

void check_contents(const contents& data) {
  std::set<std::string_view> tables;
  std::size_t leaves = 0;
  for (const table_info& table : data.tables) {
    if (!tables.insert(table.name).second) fail("two tables are named {}", excerpt(table.name));
    leaves += table.lists.size() + (table.record ? table.record->leaves().size() : 0);
    check_totals(tables.size(), leaves);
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
