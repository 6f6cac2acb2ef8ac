#include <fmt/core.h>

#include "commands.hpp"
#include "describe.hpp"
#include "input.hpp"
#include "terminal.hpp"

namespace interlane::cli {

void run_info(const info_arguments& arguments) {
  const selection fields = selection_of(arguments.chosen);
  file_contents file = open_input(arguments.path, arguments.record, arguments.format)
                           .select_tables(arguments.tables)
                           .select(fields)
                           .contents();
  if (file.obstacle) file.notes.push_back(with_flags(*file.obstacle));
  const std::string encoding = file.format == file_format::ply ? to_string(*file.encoding()) : "";
  const auto metadata = file.user_metadata();
  const std::optional<std::size_t> columns = file.columns();

  print_notes(file.notes);
  if (arguments.json) {
    json report = {{"path", file.path},
                   {"format", to_string(file.format)},
                   {"ply_encoding", encoding.empty() ? json() : json(encoding)},
                   {"bytes", file.bytes}};
    add_totals(report, file.tables);
    report["columns"] = columns ? json(*columns) : json();
    report["tables"] = json_tables(file.tables);
    report["tensors"] = json_tensors(file.tensors);
    report["comments"] = file.comments();
    // All at once, since adding a key searches the keys before it.
    report["metadata"] = json::object_t(metadata.begin(), metadata.end());
    report["notes"] = file.notes;
    return print_json(report);
  }
  fmt::print("{}: {}{}, {}\n", printable(file.path), to_string(file.format),
             encoding.empty() ? "" : fmt::format(" ({})", encoding), readable_size(file.bytes));
  for (const std::string& comment : file.comments()) fmt::print("{}\n", printable(comment));
  if (columns) fmt::print("{}\n", count_of(*columns, "column"));
  for (const auto& [key, value] : metadata) {
    fmt::print("metadata {} = {}\n", printable(key), printable(value));
  }
  for (const table_info& table : file.tables) fmt::print("\n{}", describe_table(table));
  if (file.obstacle) fmt::print("\n{}", describe_tensors(file.tensors));
}

}  // namespace interlane::cli
