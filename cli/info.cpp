#include <fmt/core.h>

#include "commands.hpp"
#include "describe.hpp"
#include "io/formats.hpp"
#include "io/ply_header.hpp"
#include "io/text.hpp"
#include "terminal.hpp"

namespace interlane::cli {

void run_info(const info_arguments& arguments) {
  using namespace detail;
  std::optional<schema> record;
  const file_format format = as_usage([&] {
    if (!arguments.record.empty()) record = arguments.record;
    return input_format(arguments.path, record);
  });
  const input_file file(arguments.path);
  const auto opened = open_source(file, record);
  const contents& held = opened->contents();
  const ply_header ply = kept_ply_header(held).value_or(ply_header{});
  const std::string_view encoding =
      format == file_format::ply ? ply_encoding_name(ply.encoding) : "";
  auto metadata = held.metadata;
  metadata.erase(ply_header_key);
  metadata.erase(npy_header_key);

  if (arguments.json) {
    std::vector<std::string> entries;
    entries.reserve(metadata.size());
    for (const auto& [key, value] : metadata) {
      entries.push_back(json_string(key) + ": " + json_string(value));
    }
    fmt::print(R"({{"path": {}, "format": "{}", "ply_encoding": {}, "bytes": {}, "tables": {}, )"
               R"("comments": {}, "metadata": {{{}}}}})"
               "\n",
               json_string(file.path()), format_name(format),
               encoding.empty() ? "null" : json_string(encoding), file.size(),
               json_tables(held.tables), json_strings(ply.comments), join(entries, ", "));
    return;
  }
  fmt::print("{}: {}{}, {}\n", printable(file.path()), format_name(format),
             encoding.empty() ? "" : fmt::format(" ({})", encoding), readable_size(file.size()));
  for (const std::string& comment : ply.comments) fmt::print("{}\n", printable(comment));
  for (const auto& [key, value] : metadata) {
    fmt::print("metadata {} = {}\n", printable(key), printable(value));
  }
  for (const table_info& table : held.tables) fmt::print("\n{}", describe_table(table));
}

}  // namespace interlane::cli
