#include "describe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/text.hpp"
#include "ragged/state.hpp"
#include "record/rules.hpp"
#include "record/text.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

using detail::count_of;
using detail::join;
using detail::json_string;

using detail::table_info;

std::span<const field> fixed_fields(const table_info& table) {
  return table.record ? table.record->fields() : std::span<const field>();
}

std::string json_packing(const dynamic_packed& packed) {
  return fmt::format(R"({{"lanes": {}, "sort_window": {}, "bytes": {}, "padding_ratio": {}}})",
                     packed.lanes(), packed.sort_window(), packed.bytes().size(),
                     packed.padding_ratio());
}

std::string json_table(const table_info& table) {
  std::vector<std::string> fields;
  for (const field& member : fixed_fields(table)) {
    fields.push_back(fmt::format(R"({{"name": {}, "type": {}, "offset": {}, "bytes": {}}})",
                                 json_string(member.name), json_string(detail::type_text(member)),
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
                     R"("record_bytes": {}, "fields": [{}], "lists": [{}], "packed": {}}})",
                     json_string(table.name), table.count,
                     table.record && !table.packed ? json_string(table.layout.text()) : "null",
                     table.record ? json_string(table.record->text()) : "null",
                     table.record ? table.record->size() : 0, join(fields, ", "), join(lists, ", "),
                     table.packed ? json_packing(*table.packed) : "null");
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
  return table.lists[detail::index_of(table.lists, "indices") % table.lists.size()].values;
}

std::string json_totals(const std::vector<table_info>& tables) {
  const bool ragged = std::any_of(tables.begin(), tables.end(),
                                  [](const table_info& table) { return !table.lists.empty(); });
  std::size_t records = 0;
  std::size_t entries = 0;
  std::size_t stored = 0;
  std::size_t useful = 0;
  bool packed = false;
  for (const table_info& table : tables) {
    if (!ragged || !table.lists.empty()) records += table.count;
    entries += entry_count(table);
    if (!table.packed) continue;
    packed = true;
    stored += table.packed->bytes().size();
    useful += detail::state_of(*table.packed).useful_bytes();
  }
  return fmt::format(R"("records": {}, "entries": {}, "padding_ratio": {})", records, entries,
                     !packed ? "null" : fmt::format("{}", detail::padding_ratio(stored, useful)));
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
    rows.push_back({printable(member.name), printable(detail::type_text(member)),
                    fmt::format("offset {}", *member.offset)});
  }
  for (const list_info& list : table.lists) {
    rows.push_back(
        {printable(list.name), "list of " + to_string(list.type),
         fmt::format("{}, at most {} in a record", count_of(list.values, "value"), list.longest)});
  }
  return text + aligned(rows);
}

std::string describe_tensors(const std::vector<detail::tensor_info>& tensors) {
  std::vector<row> rows;
  rows.reserve(tensors.size());
  for (const auto& [name, dtype, shape] : tensors)
    rows.push_back(
        {printable(name), printable(dtype), fmt::format("[{}]", fmt::join(shape, ", "))});
  return count_of(tensors.size(), "tensor") + '\n' + aligned(rows);
}

std::string json_tensors(const std::vector<detail::tensor_info>& tensors) {
  std::vector<std::string> parts;
  parts.reserve(tensors.size());
  for (const auto& [name, dtype, shape] : tensors) {
    parts.push_back(fmt::format(R"({{"name": {}, "dtype": {}, "shape": [{}]}})", json_string(name),
                                json_string(dtype), fmt::join(shape, ", ")));
  }
  return fmt::format("[{}]", join(parts, ", "));
}

std::vector<std::string> notes_of(const detail::input_file& input,
                                  const detail::output_file& output) {
  std::vector<std::string> notes = input.notes();
  for (std::string& note : output.notes()) notes.push_back(std::move(note));
  return notes;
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
