#include <fmt/format.h>

#include <chrono>

#include "commands.hpp"
#include "describe.hpp"
#include "input.hpp"
#include "interlane/io/writer.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

save_options output_options(const convert_arguments& arguments) {
  save_options options{.ply_encoding = choice_named(ply_encodings, arguments.ply_encoding),
                       .symmetry = *choice_named(matrix_symmetries, arguments.symmetry),
                       .threads = arguments.threads,
                       .index_base = arguments.index_base,
                       .format = choice_named(file_formats(), arguments.output_format),
                       .fields = selection_of(arguments.chosen)};
  if (!arguments.layout.empty()) options.layout = arguments.layout;
  options.format = format_to_save(arguments.output, options);
  return options;
}

std::string summarize(const file_contents& written) {
  std::vector<std::string> parts;
  for (const table_info& table : written.tables) {
    if (table.empty()) continue;
    std::string& part = parts.emplace_back(
        count_of(table.count, table.name.empty() ? "record" : table.name + " record"));
    // Raw bytes cannot be read again without their description.
    if (written.format == file_format::raw) part += fmt::format(" of '{}'", table.record->text());
    if (written.format == file_format::safetensors && table.record)
      part += " as " + table.layout.text();
  }
  return parts.empty() ? "no records" : fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void run_convert(const convert_arguments& arguments) {
  save_options options = as_usage([&] { return output_options(arguments); });
  const device through = arguments.device == "cuda" ? device::cuda : device::cpu;
  if (through == device::cuda) require_cuda();

  const auto start = std::chrono::steady_clock::now();
  require_writable(arguments.output, options);
  const reader input = open_input(arguments.input, arguments.record, arguments.format,
                                  {.threads = arguments.threads});
  const file_contents written = [&] {
    progress_bar bar(!arguments.quiet);
    options.progress = [&](double fraction) { bar.show(fraction); };
    return convert_file(input.select_tables(arguments.tables), arguments.output, options, through);
  }();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  print_notes(written.notes);
  if (arguments.json) {
    json report = {{"input", arguments.input},
                   {"output", written.path},
                   {"format", to_string(written.format)},
                   {"device", arguments.device},
                   {"input_bytes", input.contents().bytes},
                   {"output_bytes", written.bytes},
                   {"seconds", rounded(elapsed.count())}};
    add_totals(report, written.tables);
    report["tables"] = json_tables(written.tables);
    report["notes"] = written.notes;
    print_json(report);
  } else if (!arguments.quiet) {
    fmt::print("{}: {}; {} in {:.2f} s\n", printable(written.path), printable(summarize(written)),
               readable_size(written.bytes), elapsed.count());
  }
}

}  // namespace interlane::cli
