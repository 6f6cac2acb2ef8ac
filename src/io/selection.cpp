#include "io/selection.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"
#include "layout/rule.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

const field* top_level_field(const table_info& table, std::string_view name) {
  const auto index = table.record ? table.record->find_field(name) : std::nullopt;
  return index ? &table.record->fields()[*index] : nullptr;
}

/// Whether the records are rows of structs with this member, as in a .npy file of two axes.
bool has_rows_of_structs_with(const table_info& table, std::string_view name) {
  if (!table.record || table.record->fields().size() != 1) return false;
  const field& row = table.record->fields()[0];
  const auto* element = std::get_if<schema>(&row.element);
  return element != nullptr && !row.extents.empty() && element->find_field(name);
}

void require_all_found(const std::vector<std::string>& names, const std::set<std::string>& found,
                       const contents& data, std::string_view purpose) {
  for (const std::string& name : names) {
    if (found.contains(name)) continue;
    std::vector<std::string> known;
    for (const table_info& table : data.tables) {
      if (has_rows_of_structs_with(table, name)) {
        fail(
            "there is no field {} {}: each record is a row of structs named {}; flatten the array "
            "first",
            excerpt(name), purpose, excerpt(table.record->fields()[0].name));
      }
      if (table.record) {
        for (const field& member : table.record->fields()) known.push_back(member.name);
      }
      for (const list_info& list : table.lists) known.push_back(list.name);
    }
    fail("there is no field {} {}; the fields are {}", excerpt(name), purpose, list_names(known));
  }
}

/// The wanted names that mean something in this table, in their order. Trying each name on each
/// of thousands of tables would take seconds.
std::vector<std::string> names_within(const table_info& table,
                                      const std::multimap<std::string, std::size_t>& positions) {
  std::map<std::size_t, std::string_view> in_order;
  const auto look_up = [&](const auto& members) {
    for (const auto& member : members) {
      for (const std::string& name : {member.name, table.name + '.' + member.name}) {
        for (auto [at, end] = positions.equal_range(name); at != end; ++at)
          in_order[at->second] = at->first;
      }
    }
  };
  if (table.record) {
    look_up(table.record->fields());
    look_up(table.record->leaves());
  }
  look_up(table.lists);
  std::vector<std::string> names;
  names.reserve(in_order.size());
  for (const auto& [position, name] : in_order) names.emplace_back(name);
  return names;
}

/// The part of a table that `names` asks for. Adds the names that it has to `found`.
table_info select_in_table(const table_info& table, const std::vector<std::string>& names,
                           std::set<std::string>& found) {
  table_info part{.name = table.name, .count = table.count, .layout = table.layout};
  std::vector<field> fields;
  const auto add = [&](const std::string& name) {
    if (const field* member = top_level_field(table, name)) {
      fields.push_back(*member);
    } else if (const auto leaf = table.record ? table.record->find_leaf(name) : std::nullopt) {
      // A field named like the leaf has a leaf of that name again, so conversion matches them.
      fields.push_back({name, table.record->leaves()[*leaf].type});
    } else if (const std::size_t list = index_of(table.lists, name); list < table.lists.size()) {
      part.lists.push_back(table.lists[list]);
    } else {
      return false;
    }
    return true;
  };
  const std::string prefix = table.name + '.';
  for (const std::string& name : names) {
    if (add(name) || (name.starts_with(prefix) && add(name.substr(prefix.size())))) {
      found.insert(name);
    }
  }
  if (!fields.empty()) part.record = schema::dense(std::move(fields));
  return part;
}

}  // namespace

contents select_contents(contents all, const std::vector<std::string>& tables,
                         const std::vector<std::string>& fields) {
  for (const std::string& name : tables) {
    if (index_of(all.tables, name) == all.tables.size()) {
      fail("there is no table {}; the tables are {}", excerpt(name),
           list_names(names_of(all.tables)));
    }
  }
  if (!tables.empty()) {
    std::erase_if(all.tables, [&](const table_info& table) {
      return std::find(tables.begin(), tables.end(), table.name) == tables.end();
    });
  }
  for (table_info& table : all.tables) table.packed.reset();
  narrow_metadata(all);
  if (fields.empty()) return all;

  std::multimap<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < fields.size(); ++i) positions.emplace(fields[i], i);
  std::set<std::string> found;
  std::vector<table_info> parts;
  for (const table_info& table : all.tables) {
    table_info part = select_in_table(table, names_within(table, positions), found);
    part.layout = table.layout.restricted_to(part.record);
    if (part.record || !part.lists.empty()) parts.push_back(std::move(part));
  }
  require_all_found(fields, found, all, "to select");
  all.tables = std::move(parts);
  narrow_metadata(all);
  check_contents(all);
  return all;
}

void set_layout(contents& data, const layout& rule) {
  std::vector<std::string> listed;
  for (const auto& group : parse_layout(rule.text()).groups) {
    listed.insert(listed.end(), group.begin(), group.end());
  }
  std::set<std::string> found;
  for (table_info& table : data.tables) {
    table.layout = rule.restricted_to(table.record);
    for (const std::string& name : listed) {
      if (top_level_field(table, name)) found.insert(name);
    }
  }
  require_all_found(listed, found, data, "of fixed size to put in a group");
}

}  // namespace interlane::detail
