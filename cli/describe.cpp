#include "describe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/text.hpp"
#include "record/rules.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

using detail::count_of;
using detail::join;
using detail::json_string;
using detail::list_info;
using detail::table_info;

std::string field_type(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  std::string type =
      nested ? '{' + nested->text() + '}' : to_string(std::get<leaf_type>(member.element));
  for (const std::size_t extent : member.extents) type += fmt::format("[{}]", extent);
  return type;
}

std::span<const field> fixed_fields(const table_info& table) {
  return table.record ? table.record->fields() : std::span<const field>();
}

std::string json_table(const table_info& table) {
  std::vector<std::string> fields;
  for (const field& member : fixed_fields(table)) {
    fields.push_back(fmt::format(R"({{"name": {}, "type": {}, "offset": {}, "bytes": {}}})",
                                 json_string(member.name), json_string(field_type(member)),
                                 *member.offset, detail::field_size(member)));
  }
  std::vector<std::string> lists;
  lists.reserve(table.lists.size());
  for (const list_info& list : table.lists) {
    lists.push_back(fmt::format(R"({{"name": {}, "type": "{}", "values": {}, "longest": {}}})",
                                json_string(list.name), to_string(list.type), list.values,
                                list.longest));
  }
  return fmt::format(R"({{"name": {}, "count": {}, "layout": {}, "record": {}, )"
                     R"("record_bytes": {}, "fields": [{}], "lists": [{}]}})",
                     json_string(table.name), table.count,
                     table.record ? json_string(table.layout.text()) : "null",
                     table.record ? json_string(table.record->text()) : "null",
                     table.record ? table.record->size() : 0, join(fields, ", "),
                     join(lists, ", "));
}

}  // namespace

std::string describe_table(const table_info& table) {
  std::string text = table.name.empty() ? "" : printable(table.name) + ": ";
  text += count_of(table.count, "record");
  if (table.record) {
    text += fmt::format(" of {}{}, layout {}", count_of(table.record->size(), "byte"),
                        table.lists.empty() ? "" : " and " + count_of(table.lists.size(), "list"),
                        printable(table.layout.text()));
  }
  text += '\n';

  struct row {
    std::string name;
    std::string type;
    std::string remark;
  };
  std::vector<row> rows;
  for (const field& member : fixed_fields(table)) {
    rows.push_back({printable(member.name), printable(field_type(member)),
                    fmt::format("offset {}", *member.offset)});
  }
  for (const list_info& list : table.lists) {
    rows.push_back(
        {printable(list.name), "list of " + to_string(list.type),
         fmt::format("{}, at most {} in a record", count_of(list.values, "value"), list.longest)});
  }
  // One long name or nested record must not push every other row off the screen.
  constexpr std::size_t widest = 32;
  std::size_t name_width = 0;
  std::size_t type_width = 0;
  for (const auto& [name, type, remark] : rows) {
    name_width = std::max(name_width, std::min(name.size(), widest));
    type_width = std::max(type_width, std::min(type.size(), widest));
  }
  for (const auto& [name, type, remark] : rows) {
    text += fmt::format("  {:<{}}  {:<{}}  {}\n", name, name_width, type, type_width, remark);
  }
  return text;
}

std::string json_tables(const std::vector<table_info>& tables) {
  std::vector<std::string> parts(tables.size());
  std::transform(tables.begin(), tables.end(), parts.begin(), json_table);
  return fmt::format("[{}]", join(parts, ", "));
}

std::string json_strings(const std::vector<std::string>& texts) {
  std::vector<std::string> parts(texts.size());
  std::transform(texts.begin(), texts.end(), parts.begin(), json_string);
  return fmt::format("[{}]", join(parts, ", "));
}

}  // namespace interlane::cli
