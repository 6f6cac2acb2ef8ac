#include "describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "terminal.hpp"

namespace interlane::cli {
namespace {

std::span<const field> fixed_fields(const table_info& table) {
  return table.record ? table.record->fields() : std::span<const field>();
}

std::string item_text(const list_info& list) { return type_text(list.values_schema().fields()[0]); }

json json_packing(const dynamic_packed& packed) {
  return {{"lanes", packed.lanes()},
          {"sort_window", packed.sort_window()},
          {"bytes", packed.bytes().size()},
          {"padding_ratio", packed.padding_ratio()}};
}

json json_table(const table_info& table) {
  json fields = json::array();
  for (const field& member : fixed_fields(table)) {
    fields.push_back({{"name", member.name},
                      {"type", type_text(member)},
                      {"offset", *member.offset},
                      {"bytes", member.size()}});
  }
  json lists = json::array();
  for (const list_info& list : table.lists) {
    lists.push_back({{"name", list.name},
                     {"type", item_text(list)},
                     {"values", list.values},
                     {"longest", list.longest}});
  }
  return {{"name", table.name},
          {"count", table.count},
          {"layout", table.record && !table.packed ? json(table.layout.text()) : json()},
          {"record", table.record ? json(table.record->text()) : json()},
          {"record_bytes", table.record ? table.record->size() : 0},
          {"fields", std::move(fields)},
          {"lists", std::move(lists)},
          {"packed", table.packed ? json_packing(*table.packed) : json()}};
}

struct row {
  std::string name;
  std::string type;
  std::string remark;
};

std::string aligned(const std::vector<row>& rows) {
  // One long name or nested record must not push every other row off the screen.
  constexpr std::size_t widest = 32;
  std::size_t name_width = 0;
  std::size_t type_width = 0;
  for (const auto& [name, type, remark] : rows) {
    name_width = std::max(name_width, std::min(name.size(), widest));
    type_width = std::max(type_width, std::min(type.size(), widest));
  }
  std::string text;
  for (const auto& [name, type, remark] : rows) {
    text += fmt::format("  {:<{}}  {:<{}}  {}\n", name, name_width, type, type_width, remark);
  }
  return text;
}

}  // namespace

std::string describe_packing(const dynamic_packed& packed) {
  const std::size_t window = packed.sort_window();
  return fmt::format("packed in {} lanes, {}", packed.lanes(),
                     window == 1               ? "in their own order"
                     : window == packed.size() ? "sorted by length"
                                               : fmt::format("sorted in windows of {}", window));
}

std::size_t entry_count(const table_info& table) {
  if (table.lists.empty()) return 0;
  const auto indices = std::ranges::find(table.lists, "indices", &list_info::name);
  return (indices == table.lists.end() ? table.lists[0] : *indices).values;
}

double overall_ratio(const std::vector<table_info>& tables,
                     const std::function<double(const dynamic_packed&)>& ratio_of) {
  double stored = 0;
  double useful = 0;
  for (const table_info& table : tables) {
    if (!table.packed) continue;
    const double own = std::round(static_cast<double>(table.packed->bytes().size()) /
                                  table.packed->padding_ratio());
    stored += std::round(own * ratio_of(*table.packed));
    useful += own;
  }
  return useful == 0 ? 1 : stored / useful;
}

void add_totals(json& report, const std::vector<table_info>& tables) {
  const bool ragged = std::any_of(tables.begin(), tables.end(),
                                  [](const table_info& table) { return !table.lists.empty(); });
  std::size_t records = 0;
  std::size_t entries = 0;
  bool packed = false;
  for (const table_info& table : tables) {
    if (!ragged || !table.lists.empty()) records += table.count;
    entries += entry_count(table);
    packed |= table.packed.has_value();
  }
  report["records"] = records;
  report["entries"] = entries;
  report["padding_ratio"] =
      packed ? json(overall_ratio(tables, &dynamic_packed::padding_ratio)) : json();
}

std::string describe_table(const table_info& table) {
  std::string text = table.name.empty() ? "" : printable(table.name) + ": ";
  text += count_of(table.count, "record");
  if (table.record) {
    text += fmt::format(" of {}{}", count_of(table.record->size(), "byte"),
                        table.lists.empty() ? "" : " and " + count_of(table.lists.size(), "list"));
  }
  if (table.packed) {
    text += fmt::format(", {}, {:.2f}x their size", describe_packing(*table.packed),
                        table.packed->padding_ratio());
  } else if (table.record) {
    text += ", layout " + printable(table.layout.text());
  }
  text += '\n';

  std::vector<row> rows;
  for (const field& member : fixed_fields(table)) {
    rows.push_back({printable(member.name), printable(type_text(member)),
                    fmt::format("offset {}", *member.offset)});
  }
  for (const list_info& list : table.lists) {
    rows.push_back(
        {printable(list.name), "list of " + printable(item_text(list)),
         fmt::format("{}, at most {} in a record", count_of(list.values, "value"), list.longest)});
  }
  return text + aligned(rows);
}

std::string describe_tensors(const std::vector<tensor_info>& tensors) {
  std::vector<row> rows;
  rows.reserve(tensors.size());
  for (const auto& [name, dtype, shape] : tensors)
    rows.push_back(
        {printable(name), printable(dtype), fmt::format("[{}]", fmt::join(shape, ", "))});
  return count_of(tensors.size(), "tensor") + '\n' + aligned(rows);
}

json json_tensors(const std::vector<tensor_info>& tensors) {
  json all = json::array();
  for (const auto& [name, dtype, shape] : tensors)
    all.push_back({{"name", name}, {"dtype", dtype}, {"shape", shape}});
  return all;
}

json json_tables(const std::vector<table_info>& tables) {
  json all = json::array();
  for (const table_info& table : tables) all.push_back(json_table(table));
  return all;
}

}  // namespace interlane::cli
