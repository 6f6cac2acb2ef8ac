#include <fmt/core.h>

#include "commands.hpp"
#include "describe.hpp"
#include "input.hpp"
#include "io/formats.hpp"
#include "io/ply_header.hpp"
#include "io/sparse_rows.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"
#include "terminal.hpp"

namespace interlane::cli {

void run_info(const info_arguments& arguments) {
  using namespace detail;
  load_options options = input_options(arguments.path, arguments.record, arguments.format);
  const input_file file(arguments.path);
  const file_format format = settle_format(file, options);
  const auto opened = inspect_source(file, options);
  if (const auto obstacle = opened->obstacle()) file.note(with_flags(*obstacle));
  const contents& held = opened->contents();
  const ply_header ply = kept_ply_header(held).value_or(ply_header{});
  const std::string_view encoding =
      format == file_format::ply ? ply_encoding_name(ply.encoding) : "";
  auto metadata = held.metadata;
  std::erase_if(metadata, [](const auto& entry) {
    const auto own = split_table_key(entry.first);
    return describes_origin(own ? own->second : entry.first);
  });
  std::vector<std::string> comments = ply.comments;
  const std::string mark(traits_of(format).comment_mark);
  for (const comment_line& line : kept_comments(held.metadata))
    comments.push_back((mark.empty() ? "#" : mark) + line.text);
  const bool has_columns = held.metadata.contains(columns_key);

  print_notes(file.notes());
  if (arguments.json) {
    json report = {{"path", file.path()},
                   {"format", format_name(format)},
                   {"ply_encoding", encoding.empty() ? json() : json(encoding)},
                   {"bytes", file.size()}};
    add_totals(report, held.tables);
    report["columns"] = has_columns ? json(kept_columns(held.metadata)) : json();
    report["tables"] = json_tables(held.tables);
    report["tensors"] = json_tensors(opened->tensors());
    report["comments"] = comments;
    // All at once, since adding a key searches the keys before it.
    report["metadata"] = json::object_t(metadata.begin(), metadata.end());
    report["notes"] = file.notes();
    return print_json(report);
  }
  fmt::print("{}: {}{}, {}\n", printable(file.path()), format_name(format),
             encoding.empty() ? "" : fmt::format(" ({})", encoding), readable_size(file.size()));
  for (const std::string& comment : comments) fmt::print("{}\n", printable(comment));
  if (has_columns) fmt::print("{}\n", count_of(kept_columns(held.metadata), "column"));
  for (const auto& [key, value] : metadata) {
    fmt::print("metadata {} = {}\n", printable(key), printable(value));
  }
  for (const table_info& table : held.tables) fmt::print("\n{}", describe_table(table));
  if (opened->obstacle()) fmt::print("\n{}", describe_tensors(opened->tensors()));
}

}  // namespace interlane::cli
